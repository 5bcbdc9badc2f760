"""Which function of the prelude stands for each built-in, and which built-ins CPython runs itself."""

from collections.abc import Callable
from types import GeneratorType
from typing import Any, NamedTuple

from backtrax.compiler.contents import CONTAINER_KINDS
from backtrax.compiler.prelude import combinatorics, containers, iterators, library, mappings, set_types, text
from backtrax.compiler.runtime import copying, layout
from backtrax.compiler.runtime.layout import BOOL, FLOAT, INT, LIST, NONE, STRING, TUPLE
from backtrax.compiler.targets import HASH_STATE, NOTIFY

MODULE_PREFIXES = {
    "builtin": "builtins", "stdout": "sys.stdout", "dict": "builtins.dict", "chain": "itertools.chain",
    **{name: name for name in ("sys", "math", "copy", "functools", "heapq", "bisect", "operator")},
}  # fmt: skip
ITERTOOLS_NAMES = (
    "accumulate", "chain", "combinations", "combinations_with_replacement", "count", "islice", "pairwise",
    "permutations", "product", "repeat",
)  # fmt: skip

FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{
        f"{MODULE_PREFIXES[prefix]}.{name.removeprefix(prefix + '_')}": function
        for module in (combinatorics, containers, iterators, mappings, set_types, library, text)
        for name, function in vars(module).items()
        if (prefix := name.partition("_")[0]) in MODULE_PREFIXES
    },
    **{f"itertools.{name}": getattr(combinatorics, name) for name in ITERTOOLS_NAMES},
    HASH_STATE: copying.hash_state,
    "functools.reduce": iterators.reduce,
    "collections.deque": containers.deque,
    "collections.defaultdict": mappings.defaultdict,
    "collections.Counter": mappings.counter,
}
"""A function called `math_gcd` stands for `math.gcd`."""

HOST_FUNCTIONS: dict[str, tuple[int, ...]] = {
    **{f"builtins.{name}": (STRING,) for name in ("ascii", "format", "hex", "oct")},
    **{f"math.{name}": (INT,) for name in ("comb", "factorial", "lcm", "perm", "trunc")},
    **{f"math.{name}": (BOOL,) for name in ("isclose", "isfinite", "isinf")},
    **{
        f"math.{name}": (FLOAT,)
        for name in ("atan2", "cos", "exp", "log", "log10", "log2", "pow", "sin", "tan")
    },
    NOTIFY: (INT,),
    "sys.stdin.readline": (STRING,),
    "sys.stdin.read": (STRING,),
    "sys.stdin.readlines": (LIST, STRING),
}
"""The kinds of each result, and of its items. Only `notify` and reading input have side effects."""


class HostMethod(NamedTuple):
    name: str
    result: tuple[int, ...]


STRING_HOST_METHODS = {
    (STRING,): "__mod__ capitalize center format ljust lstrip removeprefix removesuffix replace rjust rstrip "
    "strip swapcase title zfill",
    (BOOL,): "isalnum isdecimal islower isnumeric isspace isupper",
    (INT,): "rfind rindex",
    (LIST, STRING): "rsplit split splitlines",
    (TUPLE, STRING): "partition rpartition",
}


def _list_methods(cls: type) -> dict[str, Any]:
    members = {name: member for base in reversed(cls.__mro__[:-1]) for name, member in vars(base).items()}
    return {name: member for name, member in members.items() if callable(member)}


METHODS: dict[int, dict[str, Any]] = {
    layout.TUPLE: _list_methods(containers.SequenceMethods),
    layout.LIST: _list_methods(containers.ListMethods),
    layout.DEQUE: _list_methods(containers.DequeMethods),
    layout.RANGE: _list_methods(containers.RangeMethods),
    layout.FROZENSET: _list_methods(set_types.SetMethods),
    layout.SET: _list_methods(set_types.MutableSetMethods),
    layout.DICT | layout.DEFAULTDICT: _list_methods(mappings.PlainDictMethods),
    layout.COUNTER: _list_methods(mappings.CounterMethods),
    layout.WIDE_INT: {name: HostMethod(f"int.{name}", (INT,)) for name in ("bit_count", "bit_length")},
    layout.INTEGRAL: _list_methods(library.IntegerMethods),
    layout.FLOAT: {"is_integer": HostMethod("float.is_integer", (BOOL,))},
    layout.STRING: {
        **{
            name: HostMethod(f"str.{name}", result)
            for result, names in STRING_HOST_METHODS.items()
            for name in names.split()
        },
        **_list_methods(text.StringMethods),
    },
}

PYTHON_TYPES: dict[int, type] = {
    **{kind: python_type for python_type, kind in CONTAINER_KINDS.items()},
    INT: int,
    layout.WIDE_INT: int,
    BOOL: bool,
    FLOAT: float,
    NONE: type(None),
    layout.CHAR: str,
    layout.TEXT: str,
    TUPLE: tuple,
    layout.GENERATOR: GeneratorType,
}
