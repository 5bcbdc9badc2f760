"""Numbers, and the rest of the supported standard library."""

from typing import Any

from backtrax.compiler.prelude.mappings import find_value
from backtrax.compiler.prelude.primitives import (
    OMITTED,
    assume,
    box,
    call_host,
    count_fields,
    create_cached,
    fail,
    get_builtin,
    get_kinds,
    is_constant,
    is_instance,
    is_kind,
    is_missing,
    is_omitted,
    is_only,
    narrow,
    reject,
    share_type,
)
from backtrax.compiler.runtime import bridge, copying, numbers, strings
from backtrax.compiler.runtime.layout import (
    ANY_SET,
    DEQUE,
    FLOAT,
    FUNCTION,
    INSTANCE,
    INT,
    INTEGRAL,
    LIST,
    MAPPING,
    NONE,
    NUMBER,
    STRING,
    TUPLE,
    WIDE_INT,
)

INFINITY = float("inf")
MAX_SMALL_FLOAT = 4e18


def join_arguments(leading: Any, rest: Any) -> Any:
    return rest if count_fields(leading) == 0 else box(leading) + rest


def builtin_int(value: Any = 0, base: int = OMITTED) -> Any:
    if not is_omitted(base):
        return call_host("builtins.int", INT, value, base)
    if is_kind(value, FLOAT):
        if -MAX_SMALL_FLOAT < narrow(value, FLOAT) < MAX_SMALL_FLOAT:
            return numbers.truncate_float(value)
        return call_host("builtins.int", INT, value)
    if is_kind(value, STRING):
        parsed_integer = strings.parse_digits(value)
        return parsed_integer if parsed_integer >= 0 else call_host("builtins.int", INT, value)
    return narrow(value, INTEGRAL | WIDE_INT) + 0


def builtin_float(value: Any = 0.0) -> Any:
    if is_constant(value, "inf"):
        return INFINITY
    if is_constant(value, "-inf"):
        return -INFINITY
    if is_only(value, INTEGRAL | FLOAT):
        return value * 1.0
    return call_host("builtins.float", FLOAT, value)


def builtin_bool(value: Any = False) -> bool:
    return not not value  # noqa: SIM208


def builtin_abs(value: Any) -> Any:
    if is_only(value, INTEGRAL):
        return numbers.compute_absolute(value)
    return -value if value < 0 else value + 0  # adding 0 turns -0.0 into 0.0


def builtin_divmod(dividend: Any, divisor: Any) -> Any:
    return narrow(dividend, NUMBER) // divisor, dividend % divisor


def builtin_pow(base: Any, exp: Any, mod: Any = None) -> Any:
    return base**exp if mod is None else call_host("builtins.pow", INT, base, exp, mod)


def builtin_round(number: Any, ndigits: Any = None) -> Any:
    if ndigits is None:
        return call_host("builtins.round", INT, number)
    return call_host("builtins.round", INT | FLOAT, number, ndigits)


def builtin_isinstance(value: Any, classes: Any) -> bool:
    return is_instance(value, classes)


def builtin_bin(number: Any) -> Any:
    return (
        strings.format_binary(number) if is_kind(number, INT) else call_host("builtins.bin", STRING, number)
    )


class IntegerMethods:
    def bit_count(self: Any) -> int:
        return numbers.count_bits(self)

    def bit_length(self: Any) -> int:
        return numbers.compute_bit_length(self)


def sys_exit(code: Any = None) -> Any:
    bridge.exit_program(code)
    fail()


def math_sqrt(number: Any) -> float:
    return numbers.compute_square_root(number)


def math_hypot(*coordinates: Any) -> Any:
    if count_fields(coordinates) == 2:
        x, y = math_fabs(coordinates[0]), math_fabs(coordinates[1])
        if (x == 0.0 or 1e-50 < x < 1e50) and (y == 0.0 or 1e-50 < y < 1e50):
            return numbers.compute_hypotenuse(x, y)
    return call_host("math.hypot", FLOAT, *coordinates)


def math_dist(first: Any, second: Any) -> Any:
    if is_only(first, TUPLE | LIST) and is_only(second, TUPLE | LIST) and len(first) == len(second) == 2:
        return math_hypot(first[0] * 1.0 - second[0] * 1.0, first[1] * 1.0 - second[1] * 1.0)
    return call_host("math.dist", FLOAT, first, second)


def math_floor(number: Any) -> Any:
    truncated_integer = int(narrow(number, NUMBER))
    return truncated_integer - (truncated_integer > number)


def math_ceil(number: Any) -> Any:
    truncated_integer = int(narrow(number, NUMBER))
    return truncated_integer + (truncated_integer < number)


def math_fabs(number: Any) -> Any:
    return abs(number * 1.0)


def math_gcd(*integers: Any) -> Any:
    divisor = 0
    for integer in integers:
        remainder = abs(narrow(integer, INTEGRAL))
        while remainder:
            divisor, remainder = remainder, divisor % remainder
    return divisor


def math_isqrt(number: int) -> Any:
    root = int(numbers.compute_square_root(narrow(number, INTEGRAL)))
    return root - (root * root > number)


def math_prod(iterable: Any, *, start: Any = 1) -> Any:
    for factor in iterable:
        start = start * factor
    return start


def copy_copy(value: Any) -> Any:
    if is_kind(value, LIST | DEQUE | ANY_SET | MAPPING):
        return assume(value, LIST | DEQUE | ANY_SET | MAPPING).copy()
    if is_kind(value, INSTANCE):
        reject("`copy.copy` of an instance is not supported")
    return value


def copy_deepcopy(value: Any) -> Any:
    boxed_value = box(value)
    return share_type(copying.copy_deeply(boxed_value), boxed_value, get_kinds(boxed_value))


def functools_cache(function: Any) -> Any:
    return create_cached(narrow(function, FUNCTION), {})


def functools_lru_cache(maxsize: Any = 128) -> Any:
    if not is_only(maxsize, NONE):
        reject("`lru_cache` is supported only with `maxsize=None`")
    return get_builtin("functools.cache")


def call_cached(function: Any, memo: Any, *arguments: Any) -> Any:
    """The keys are CPython's, so the cache can be shared with it."""
    key = box(
        arguments[0]
        if count_fields(arguments) == 1 and is_kind(arguments[0], INT | WIDE_INT | STRING)
        else arguments
    )
    result = find_value(memo, key)
    if is_missing(result):
        memo[key] = computed_result = function(*arguments)
        return computed_result
    return result


def sift_toward_root(heap: Any, start: int, index: int) -> None:
    item = heap[index]
    while index > start and item < heap[(index - 1) >> 1]:
        heap[index] = heap[(index - 1) >> 1]
        index = (index - 1) >> 1
    heap[index] = item


def sift_toward_leaves(heap: Any, start: int) -> None:
    """Move the item to a leaf and then back up, as CPython does: the layout of the list is observable."""
    item = heap[start]
    index = start
    while (child := 2 * index + 1) < len(heap):
        if child + 1 < len(heap) and not heap[child] < heap[child + 1]:
            child += 1
        heap[index] = heap[child]
        index = child
    heap[index] = item
    sift_toward_root(heap, start, index)


def heapq_heappush(heap: Any, item: Any) -> None:
    narrow(heap, LIST).append(item)
    sift_toward_root(heap, 0, len(heap) - 1)


def heapq_heappop(heap: Any) -> Any:
    last_item = narrow(heap, LIST).pop()
    return heapq_heapreplace(heap, last_item) if heap else last_item


def heapq_heapreplace(heap: Any, item: Any) -> Any:
    smallest_item = narrow(heap, LIST)[0]
    heap[0] = item
    sift_toward_leaves(heap, 0)
    return smallest_item


def heapq_heapify(heap: Any) -> None:
    for index in range(len(narrow(heap, LIST)) // 2 - 1, -1, -1):
        sift_toward_leaves(heap, index)


def find_insertion_point(items: Any, item: Any, low: int, high: int, is_after_equal: bool) -> int:
    if low < 0 or high < 0:
        fail()
    while low < high:
        middle = (low + high) // 2
        if not item < items[middle] if is_after_equal else items[middle] < item:
            low = middle + 1
        else:
            high = middle
    return low


def bisect_bisect_left(items: Any, item: Any, lo: int = 0, hi: Any = None) -> int:
    return find_insertion_point(items, item, lo, len(items) if hi is None else hi, False)


def bisect_bisect_right(items: Any, item: Any, lo: int = 0, hi: Any = None) -> int:
    return find_insertion_point(items, item, lo, len(items) if hi is None else hi, True)


def bisect_insort_right(items: Any, item: Any) -> None:
    items.insert(bisect_bisect_right(items, item), item)


def operator_add(left: Any, right: Any) -> Any:
    return left + right


def operator_sub(left: Any, right: Any) -> Any:
    return left - right


def operator_mul(left: Any, right: Any) -> Any:
    return left * right


def operator_truediv(left: Any, right: Any) -> Any:
    return left / right


def operator_floordiv(left: Any, right: Any) -> Any:
    return left // right


def operator_xor(left: Any, right: Any) -> Any:
    return left ^ right


def operator_or_(left: Any, right: Any) -> Any:
    return left | right
