"""Guards against Python operations that would evaluate a variable before the model sees it.

`x in {1, 2}`, `len(set(xs))`, `prices.get(x)` and `x is None` cannot be overloaded, and would silently
become constants. Each guard inspects the calling instruction and raises a `TypeError` with the correct
syntax, while `{x: 3}`, `hint[x]` and `x in hint` keep working.
"""

import sys
from collections.abc import Collection, Iterator, Set
from functools import cache
from itertools import islice, takewhile
from opcode import opmap
from types import CodeType, FrameType, FunctionType
from typing import Any
from weakref import WeakValueDictionary

from backtrax.model.bytecode import (
    ANY_SET,
    UNKNOWN,
    Instruction,
    decode_instructions,
    get_current_instruction,
)
from backtrax.util.code_objects import iterate_code_objects

_SET_OPNAMES = ("BUILD_SET", "SET_ADD", "SET_UPDATE")
# `Counter` calls `_count_elements`.
_SET_FUNCTIONS = {"set", "frozenset", "_count_elements", *dir(set)} - {*dir(dict)}
_SET_MESSAGE = (
    "a set or a Counter would compare {} by identity, not by value: write bt.all_different(xs), "
    "bt.apply(lambda *values: len(set(values)), *xs) for len(set(xs)), sum(x == value for x in xs) for a "
    "count, or keep the variables in a list or as dict keys"
)
_KEYS_MESSAGE = (
    "iterating over a dict of variables yields its keys, such as {!r}: "
    "write xs.values() for the variables, or xs.keys() if the keys are intended"
)
_LOOKUP_METHODS = ("get", "pop", "setdefault", "__contains__", "__getitem__")
_IDENTITY_OPNAMES = ("IS_OP", "POP_JUMP_IF_NONE", "POP_JUMP_IF_NOT_NONE")
_CONSTRAINT_MODULES = [
    f"backtrax.model.{name}" for name in ("constraints", "functions", "global_constraints")
]
_BINARY_OP = opmap["BINARY_OP"]

_monitored_code = WeakValueDictionary[int, CodeType]()


class Symbol:
    """A placeholder for a value that is unknown while the model is built. It is hashed by identity."""

    _is_dict_key = False

    def may_equal(self, value: Any) -> bool:
        return True

    def __hash__(self) -> int:
        if not is_internal_frame(frame := sys._getframe(1)):
            _validate_hash(self, frame)
        return id(self) >> 4


def is_internal_frame(frame: FrameType) -> bool:
    return str(frame.f_globals.get("__name__")).startswith("backtrax.")


def is_calling_sum(frame: FrameType) -> bool:
    """Return whether the addition that `frame` is waiting for comes from the built-in `sum`, not from `+`."""
    code = frame.f_code
    if code.co_code[frame.f_lasti] == _BINARY_OP:
        return False
    if "sum" in code.co_names and "reduce" not in code.co_names:  # the common case, without decoding
        return True
    call = get_current_instruction(frame)
    return call.is_call and call.inputs[0].evaluate(frame) is sum


def _validate_hash(symbol: Symbol, frame: FrameType) -> None:
    instruction = get_current_instruction(frame)
    function_name, receiver = _resolve_callee(instruction, frame)
    if instruction.opname == "CONTAINS_OP":
        _validate_lookup(symbol, instruction.inputs[1].evaluate_keys(frame))
    elif function_name in ("contains", "getitem"):  # of `operator`
        _validate_lookup(symbol, instruction.inputs[2].evaluate_keys(frame))
    elif instruction.opname == "BINARY_OP" and instruction.argument in (
        "&",
        "-",
        "^",
    ):  # `prices.keys() & xs`
        for operand in instruction.inputs:
            _validate_lookup(symbol, operand.evaluate_keys(frame))
    elif function_name in _LOOKUP_METHODS:
        symbol._is_dict_key |= function_name == "setdefault"
        _validate_lookup(symbol, receiver)
    elif instruction.is_subscript:
        symbol._is_dict_key = True  # a `defaultdict` stores it, and a plain dict raises `KeyError`
        _validate_lookup(symbol, instruction.inputs[0].evaluate_keys(frame))
    elif instruction.opname in _SET_OPNAMES or function_name in _SET_FUNCTIONS or isinstance(receiver, set):
        # A set is harmless as a direct argument, as in `bt.count(m, over={x, y})`.
        modules = (
            getattr(function, "__module__", "") for function in _find_consumer_functions(instruction, frame)
        )
        if not any(str(module).startswith("backtrax.") for module in modules):
            raise TypeError(_SET_MESSAGE.format(symbol))
    elif function_name == "fromkeys" and len in _find_consumer_functions(instruction, frame):
        raise TypeError(_SET_MESSAGE.format(symbol))
    else:
        symbol._is_dict_key = True


def _resolve_callee(call: Instruction, frame: FrameType) -> tuple[str | None, Any]:
    """Return the name of the built-in function that `call` applies and, for a method, its receiver's keys."""
    if not call.is_call:
        return None, UNKNOWN
    for argument in call.inputs[2:]:
        if argument.is_call and argument.inputs[0].loaded_name in ("map", "filter") and argument.inputs[2:]:
            name, receiver = _resolve_function(argument.inputs[2], frame)
            if name in (*_LOOKUP_METHODS, "set", "frozenset"):
                return name, receiver
    return _resolve_function(call.inputs[0], frame)


def _resolve_function(function: Instruction, frame: FrameType) -> tuple[str | None, Any]:
    if function.opname == "LOAD_ATTR":
        return function.argument, function.inputs[0].evaluate_keys(frame)
    value = function.evaluate(frame)
    return getattr(value, "__name__", None), getattr(value, "__self__", UNKNOWN)


def _find_consumer_functions(instruction: Instruction, frame: FrameType) -> list[Any]:
    return [call.inputs[0].evaluate(frame) for call in instruction.consumers if call.is_call]


def _validate_lookup(symbol: Symbol, keys: Any) -> None:
    if keys is ANY_SET:
        is_valid = False  # variables are never members of a set
    elif not isinstance(keys, Collection):
        is_valid = symbol._is_dict_key
    elif _is_disjoint_from_domain(symbol, keys):
        is_valid = True
    else:
        has_symbol = any(map(_contains_symbol, reversed(keys) if isinstance(keys, dict) else keys))
        is_valid = has_symbol or not any(isinstance(key, tuple) or symbol.may_equal(key) for key in keys)
    if not is_valid:
        raise TypeError(
            f"{symbol} has no value yet, so it cannot be looked up in a set or dict of values: write "
            "x.is_in(values) for `x in values`, bt.table([x, y], rows) for `(x, y) in rows`, "
            "bt.apply(prices, x) for prices[x], bt.apply(prices.get, x, 0) for prices.get(x, 0), "
            "or bt.element(xs, x) for xs[x] of variables"
        )


def _is_disjoint_from_domain(symbol: Symbol, keys: Collection[Any]) -> bool:
    """A test in the size of the domain, so that a loop over a large dict does not take quadratic time."""
    domain = getattr(symbol, "domain", keys)
    if len(domain) >= len(keys) or not isinstance(keys, Set | dict) or isinstance(next(iter(keys)), tuple):
        return False
    return not any(value in keys for value in domain)


def _contains_symbol(key: Any) -> bool:
    return isinstance(key, Symbol) or (isinstance(key, tuple) and any(map(_contains_symbol, key)))


def guard_identity_tests(frame: FrameType) -> None:
    """Make `x is None` raise in the module that `frame` runs, if x is a variable that can take that value.

    `is` calls no special method, so this uses `sys.monitoring`. An instruction is monitored only until it
    first runs without such an error.
    """
    if is_internal_frame(frame) or id(frame.f_code) in _monitored_code or (tool := _register_tool()) is None:
        return
    opcodes = {opmap[opname] for opname in _IDENTITY_OPNAMES}
    for root in _find_module_code(frame):
        for code in iterate_code_objects(root) if id(root) not in _monitored_code else ():
            _monitored_code[id(code)] = code
            if not opcodes.isdisjoint(code.co_code[::2]):
                sys.monitoring.set_local_events(tool, code, sys.monitoring.events.INSTRUCTION)


def _find_module_code(frame: FrameType) -> Iterator[CodeType]:
    """Yield the code of the running frames, functions and methods that share the globals of `frame`."""
    caller: FrameType | None = frame
    while caller is not None:
        if caller.f_globals is frame.f_globals:
            yield caller.f_code
        caller = caller.f_back
    for value in list(frame.f_globals.values()):
        for member in vars(value).values() if isinstance(value, type) else [value]:
            if isinstance(member, FunctionType) and member.__globals__ is frame.f_globals:
                yield member.__code__


@cache
def _register_tool() -> int | None:
    tool = sys.monitoring.OPTIMIZER_ID
    if sys.monitoring.get_tool(tool) is not None:
        return None
    sys.monitoring.use_tool_id(tool, "backtrax.model")
    sys.monitoring.register_callback(tool, sys.monitoring.events.INSTRUCTION, _validate_identity_test)
    return tool


def _validate_identity_test(code: CodeType, offset: int) -> object:
    instruction = decode_instructions(code)[offset][0]
    if instruction.opname in _IDENTITY_OPNAMES:
        frame = sys._getframe(1)
        left, right, *_ = *(operand.evaluate(frame) for operand in instruction.inputs), None
        for symbol, value in (left, right), (right, left):
            is_constant = value is not UNKNOWN and not isinstance(value, Symbol)
            if isinstance(symbol, Symbol) and is_constant and symbol.may_equal(value):
                raise TypeError(
                    f"`{symbol} is {value!r}` tests the variable itself, not its value: write "
                    f"{symbol} == {value!r} or {symbol} != {value!r} for a condition, "
                    "or isinstance(x, bt.Expression) to tell a variable from a constant"
                )
    return sys.monitoring.DISABLE


def iterate_keys(variables: dict[Any, Any]) -> Iterator[Any]:
    """Yield the keys of a dict of variables, or raise if the caller uses them as if they were variables."""
    for index, key in enumerate(dict.keys(variables)):
        yield key
        # The caller has now bound the first key to its loop variable.
        is_checked = index == 0 and not is_internal_frame(frame := sys._getframe(1))
        if is_checked and _is_key_used_as_variable(key, variables[key], frame):
            raise TypeError(_KEYS_MESSAGE.format(key))


def guard_plain_dict_iteration(frame: FrameType) -> None:
    """Raise if the current statement of `frame`, whose result has no variable, iterates over a dict of them.

    A dict that the user built cannot intercept iteration, as the dict from `Model.variables` does.
    """
    positions = list(frame.f_code.co_positions())
    first_line, last_line, *_ = positions[frame.f_lasti // 2]
    for offset, parts in decode_instructions(frame.f_code).items():
        if not (first_line or 0) <= (positions[offset // 2][0] or 0) <= (last_line or 0):
            continue
        for load in parts:
            is_iterated = any(use.is_call or use.opname == "GET_ITER" for use in load.consumers)
            value = load.evaluate(frame) if is_iterated and load.loaded_name else None
            if (
                isinstance(value, dict)
                and value
                and all(isinstance(member, Symbol) for member in value.values())
            ):
                raise TypeError(_KEYS_MESSAGE.format(next(iter(dict.keys(value)))))


def _is_key_used_as_variable(key: Any, member: Any, frame: FrameType) -> bool:
    loop, listing = get_current_instruction(frame), decode_instructions(frame.f_code)
    following_instructions = (
        part for offset, parts in listing.items() if offset >= frame.f_lasti for part in parts
    )
    if loop.is_call:  # sum(xs), or bt.all_different(list(xs))
        calls = [loop, *(call for call in loop.consumers if call.is_call and len(call.inputs) == 3)]
        return any(_expects_variables(call, key, frame) for call in calls)
    if loop.opname in ("LIST_EXTEND", "CALL_FUNCTION_EX"):  # bt.where(function, *xs)
        calls = [
            successor
            for successor in islice(following_instructions, 4)
            if successor.opname == "CALL_FUNCTION_EX"
        ]
        return any(_expects_variables(call, key, frame) for call in calls)
    if loop.opname != "FOR_ITER":
        return False
    body = [
        part for offset, parts in listing.items() if frame.f_lasti < offset < loop.argument for part in parts
    ]
    targets = takewhile(
        lambda instruction: instruction.opname.startswith(("STORE_", "UNPACK_", "EXTENDED_ARG")), body
    )
    names = [
        target.argument
        for target in targets
        if Instruction("LOAD_NAME", target.argument).evaluate(frame) is key
    ]
    if not names or any(
        names[-1] in getattr(body_instruction.argument, "co_names", ()) for body_instruction in body
    ):
        return False
    uses = [(use, load) for load in body if load.loaded_name == names[-1] for use in load.consumers]
    return bool(uses) and all(_is_value_operation(use, load, member, frame) for use, load in uses)


def _expects_variables(call: Instruction, key: Any, frame: FrameType) -> bool:
    function = call.inputs[0].evaluate(frame)
    if any(function is builtin for builtin in (sum, min, max, abs)):
        return isinstance(key, int | float) and call.opname != "CALL_KW"
    return getattr(function, "__module__", None) in _CONSTRAINT_MODULES


def _is_value_operation(use: Instruction, load: Instruction, member: Any, frame: FrameType) -> bool:
    """Return whether `use` treats the key that `load` pushes as it would treat the key's `member`."""
    key = load.evaluate(frame)
    is_number = isinstance(key, int | float)
    if not isinstance(member, Symbol):  # a row of variables, whose key must not be indexed or iterated over
        is_generator_input = use.is_call and len(use.inputs) == 2
        is_indexed = use.is_subscript and use.inputs[0] is load
        return isinstance(key, str) and (use.opname == "GET_ITER" or is_generator_input or is_indexed)
    if use.is_call:  # abs(x), or bt.apply(costs, x)
        return len(use.inputs) <= 4 and _expects_variables(use, key, frame)
    if use.opname == "YIELD_VALUE" and (caller := frame.f_back):  # bt.sum(x for x in xs)
        if is_internal_frame(caller):
            return caller.f_code.co_name == "flatten_expressions"
        return (call := get_current_instruction(caller)).is_call and _expects_variables(call, key, caller)
    if use.opname not in ("COMPARE_OP", "CONTAINS_OP"):
        return use.opname == "BINARY_OP" and is_number and not _is_index(use)
    operands = [operand.evaluate(frame) for operand in use.inputs if operand is not load]
    if use.opname == "CONTAINS_OP" and isinstance(operands[0], Set | dict | list | tuple):
        operands = list(operands[0])
    return any(
        is_number if value is UNKNOWN or isinstance(value, Symbol) else member.may_equal(value)
        for value in operands
    )


def _is_index(instruction: Instruction) -> bool:
    """Return whether `instruction` is a subscript, or arithmetic that leads to one, as in `xs[day + 1]`."""
    arithmetic_consumers = (
        consumer for consumer in instruction.consumers if consumer.opname in ("BINARY_OP", "BUILD_TUPLE")
    )
    return instruction.is_subscript or any(map(_is_index, arithmetic_consumers))
