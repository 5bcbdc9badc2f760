"""`bt.circuit`, `bt.element`, `bt.inverse`, `bt.regular`, `bt.cardinality` and `bt.lex_less_equal`.

Each node's `compute` is its definition. `flat/global_conditions.py` translates the nodes for propagation.
"""

from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence, Set
from numbers import Number
from typing import Any

from backtrax.model import functions
from backtrax.model.arguments import unwrap_numpy, validate_iterable
from backtrax.model.bounds import compute_bounds
from backtrax.model.expression import (
    Constant,
    Constraint,
    Expression,
    Operation,
    UndefinedValueError,
    Variable,
    as_expression,
    find_divisors,
    flatten_expressions,
)
from backtrax.model.formatting import format_items

type Transitions = Mapping[tuple[Hashable, Hashable], Hashable]
"""The next state of an automaton, by its current state and an input value."""


class Parameterized(Operation):
    """An operation whose function is determined by its `name` and `parameters`, which fingerprints hash."""

    @property
    def parameters(self) -> Sequence[Any]:
        return ()


class GlobalConstraint(Constraint, Parameterized):
    pass


class Circuit(GlobalConstraint):
    def compute(self, *values: Any) -> bool:
        unvisited_successors, node = dict(enumerate(values)), 0
        while node in unvisited_successors:
            node = unvisited_successors.pop(node)
        return node == 0 and not unvisited_successors

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.operands)}])"


class IsIndex(GlobalConstraint):
    """The operand is in `range(length)`."""

    def __init__(self, index: Expression, length: int) -> None:
        super().__init__("is_index", index)
        self.length = length

    @property
    def parameters(self) -> Sequence[Any]:
        return [self.length]

    def compute(self, *values: Any) -> bool:
        return values[0] in range(self.length)


class Element(Parameterized):
    """The operands are the index, then the members. An index out of range is like a division by zero."""

    def __init__(self, members: Sequence[Expression], index: Expression) -> None:
        super().__init__("bt.element", index, *members)
        self.guard = build_index_guard(index, len(members))
        self.is_boolean = all(member.is_boolean for member in members) and not find_divisors(self)

    def compute(self, *values: Any) -> Any:
        if values[0] not in range(len(values) - 1):
            raise UndefinedValueError
        return values[1 + int(values[0])]

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.operands[1:])}], {self.operands[0]})"


class ListRelation(GlobalConstraint):
    """A relation between two lists, whose concatenation is the operands."""

    def __init__(self, name: str, left: Sequence[Expression], right: Sequence[Expression]) -> None:
        super().__init__(name, *left, *right)
        self.left_length = len(left)

    @property
    def parameters(self) -> Sequence[Any]:
        return [self.left_length]

    def split_lists[T](self, items: Sequence[T]) -> tuple[Sequence[T], Sequence[T]]:
        return items[: self.left_length], items[self.left_length :]

    def __repr__(self) -> str:
        left, right = map(format_items, self.split_lists(self.operands))
        return f"{self.name}([{left}], [{right}])"


class Inverse(ListRelation):
    def compute(self, *values: Any) -> bool:
        forward_values, backward_values = self.split_lists(values)
        return {value: index for index, value in enumerate(forward_values)} == dict(
            enumerate(backward_values)
        )


class LexLessEqual(ListRelation):
    def compute(self, *values: Any) -> bool:
        left, right = self.split_lists(values)
        return tuple(left) <= tuple(right)


class Regular(GlobalConstraint):
    def __init__(
        self,
        inputs: Sequence[Expression],
        transitions: Transitions,
        start: Hashable,
        accepting: Set[Hashable],
    ) -> None:
        super().__init__("bt.regular", *inputs)
        self.transitions, self.start, self.accepting = transitions, start, accepting

    @property
    def parameters(self) -> Sequence[Any]:
        return [sorted(self.transitions.items(), key=repr), self.start, sorted(self.accepting, key=repr)]

    def compute(self, *values: Any) -> bool:
        state = self.start
        for value in values:
            if (state, value) not in self.transitions:
                return False
            state = self.transitions[state, value]
        return state in self.accepting

    def __repr__(self) -> str:
        accepting_text = format_items(sorted(self.accepting, key=repr))
        return f"{self.name}([{format_items(self.operands)}], ..., {self.start!r}, [{accepting_text}])"


class Cardinality(GlobalConstraint):
    """The operands are the counted members, then the expected count of each of `exact_values`."""

    def __init__(
        self, members: Sequence[Expression], counts: Mapping[Any, Expression | Sequence[int]]
    ) -> None:
        self.counts, self.member_count = counts, len(members)
        exact_counts = {value: count for value, count in counts.items() if isinstance(count, Expression)}
        self.exact_values = list(exact_counts)
        self.allowed_counts = {
            value: count for value, count in counts.items() if not isinstance(count, Expression)
        }
        super().__init__("bt.cardinality", *members, *exact_counts.values())

    @property
    def parameters(self) -> Sequence[Any]:
        return [self.exact_values, list(self.allowed_counts.items())]

    def compute(self, *values: Any) -> bool:
        counts = Counter(values[: self.member_count])
        return [counts[value] for value in self.exact_values] == list(values[self.member_count :]) and all(
            counts[value] in allowed for value, allowed in self.allowed_counts.items()
        )

    def decompose(self) -> list[Constraint]:
        """Return linear constraints whose conjunction is this one, if no operand is undefined."""
        members, parts, counts = self.operands[: self.member_count], [], []
        for value, expected in self.counts.items():
            count = functions.sum(member == value for member in members)
            if isinstance(expected, Expression):
                parts.append(count == expected)
                counts.append(expected)
            elif expected and expected[-1] - expected[0] < len(expected):
                parts += [count >= expected[0], count <= expected[-1]]
                counts.append(count)
            else:
                parts.append(count.is_in(expected))
        if any(count.scope for count in counts[1:]) and self.exact_values:  # redundant, but prunes earlier
            parts.append(functions.sum(counts) <= len(members))
        return parts

    def __repr__(self) -> str:
        return f"{self.name}([{format_items(self.operands[: self.member_count])}], {self.counts})"


def circuit(successors: Iterable[Any]) -> Constraint:
    """Return the condition that the edges from each index i to `successors[i]` form one cycle through all.

    If `successors` is a dict, its keys replace the indexes.
    """
    operands = _convert_to_indexes(successors, successors, "successors", "bt.circuit")
    return Circuit("bt.circuit", *operands)


def element(members: Iterable[Any], index: Any, *other_indexes: Any) -> Expression:
    """Return `members[index]`, where both may be expressions. A grid takes one index per dimension.

    An index out of range, or a key that a dict lacks, makes the nearest enclosing condition false.
    """
    items = list_members(members, "members", "bt.element")
    if not items:
        raise ValueError("bt.element needs at least one member")
    if other_indexes:
        rows = [row if isinstance(row, Mapping) else list_members(row, "rows", "bt.element") for row in items]
        if len({frozenset(row.keys()) if isinstance(row, Mapping) else len(row) for row in rows}) > 1:
            raise ValueError("the rows given to bt.element must all have the same length or keys")
        items = [element(row, *other_indexes) for row in rows]
    elif any(isinstance(item, list | dict) for item in items):
        raise TypeError("bt.element takes one index per dimension, as in bt.element(grid, row, column)")
    (position,) = _convert_to_indexes([index], members, "index", "bt.element")
    return Element(list(map(as_expression, items)), position)


def inverse(forward: Iterable[Any], backward: Iterable[Any]) -> Constraint:
    """Return the condition that `forward` and `backward` are permutations, each the inverse of the other.

    That is, `forward[i] == j` if and only if `backward[j] == i`. A dict's keys replace the indexes.
    """
    left = _convert_to_indexes(forward, backward, "forward", "bt.inverse")
    right = _convert_to_indexes(backward, forward, "backward", "bt.inverse")
    if len(left) != len(right):
        raise ValueError(f"bt.inverse takes two lists of one length, not {len(left)} and {len(right)}")
    return Inverse("bt.inverse", left, right)


def regular(inputs: Iterable[Any], transitions: Any, start: Hashable, accepting: Iterable[Any]) -> Constraint:
    """Return the condition that a deterministic finite automaton accepts the values of `inputs`, in order.

    transitions  `{(state, value): next_state}`, `{state: {value: next_state}}`, or a list of
                 `(state, value, next_state)`. A missing transition rejects.
    start        the initial state
    accepting    the states in which the automaton may end
    """
    if isinstance(accepting, str) or not isinstance(accepting, Iterable):
        raise TypeError(f"accepting must be a collection of states, such as [{accepting!r}]")
    table, accepting_states = _parse_transitions(transitions), frozenset(map(unwrap_numpy, accepting))
    states = {state for state, _ in table}.union(table.values())
    if table and start not in states | accepting_states:
        raise ValueError(f"the start state {start!r} given to bt.regular is in none of the transitions")
    return Regular(flatten_expressions(inputs, "bt.regular"), table, unwrap_numpy(start), accepting_states)


def cardinality(members: Iterable[Any], counts: Mapping[Any, Any]) -> Constraint:
    """Return the condition that each key of `counts` is the value of as many `members` as its entry allows.

    An entry is a number, an expression, or a collection of numbers such as `range(3)`. Values that are not
    keys may occur any number of times.
    """
    if not isinstance(counts, Mapping):
        raise TypeError(f"counts must be a dict from values to counts, such as {{'a': 2}}, not {counts!r}")
    operands = flatten_expressions(members, "bt.cardinality")
    parsed_counts: dict[Any, Expression | Sequence[int]] = {}
    for value, count in counts.items():
        if isinstance(value, Expression):
            raise TypeError(f"{value} is not a constant: write sum(x == {value} for x in xs) to count it")
        description = f"the count of {value!r}"
        if isinstance(count, tuple) and len(count) == 2:
            raise TypeError(
                f"{description} is the tuple {count}, which is ambiguous: write range(low, high + 1) for "
                f"bounds, or {list(count)} for these two counts"
            )
        if isinstance(count, Collection) and not isinstance(count, str):
            for bound in () if isinstance(count, range) else count:
                if not isinstance(unwrap_numpy(bound), int):
                    raise TypeError(f"{description} must hold integers, not {bound!r}")
            parsed_counts[unwrap_numpy(value)] = [
                total for total in range(len(operands) + 1) if total in count
            ]
        else:
            parsed_counts[unwrap_numpy(value)] = validate_number(as_expression(count), description)
    return Cardinality(operands, parsed_counts)


def lex_less_equal(left: Iterable[Any], right: Iterable[Any]) -> Constraint:
    """Return the condition that `left <= right`, as Python compares lists of their values."""
    name = "bt.lex_less_equal"
    return LexLessEqual(name, flatten_expressions(left, name), flatten_expressions(right, name))


def build_index_guard(index: Expression, length: int) -> Expression | None:
    """Return the condition that `index` is in `range(length)`, or None if its bounds prove that."""
    bounds = compute_bounds(index, ())
    return None if bounds and bounds[0] >= 0 and bounds[1] < length else IsIndex(index, length)


def list_members(collection: Any, parameter_name: str, caller_name: str) -> list[Any]:
    """Return the items of an ordered collection, or the values of a dict."""
    if not isinstance(collection, Iterable) or isinstance(collection, str):
        raise TypeError(f"{caller_name} takes a list as its {parameter_name}, not {collection!r}")
    if isinstance(collection, set | frozenset):
        raise TypeError(f"{caller_name} takes a list as its {parameter_name}, not a set, which has no order")
    return list(collection.values() if isinstance(collection, Mapping) else collection)


def validate_number(expression: Expression, description: str) -> Expression:
    """Raise `TypeError` if `expression` is a constant or a variable with a value that is not a number."""
    values: Sequence[Any] = ()
    if isinstance(expression, Constant):
        values = [expression.constant]
    elif isinstance(expression, Variable) and not isinstance(expression.domain, range):
        values = expression.domain
    for value in values:
        if not isinstance(value, Number):
            origin = f", a value of {expression}" if expression.scope else ""
            raise TypeError(f"{description} must be a number, not {value!r}{origin}")
    return expression


def _convert_to_indexes(items: Any, target: Any, parameter_name: str, caller_name: str) -> list[Expression]:
    """Return `items` as indexes into `target`. If that is a dict, they are its keys, and -1 is no key."""
    operands = list(map(as_expression, list_members(items, parameter_name, caller_name)))
    if not isinstance(target, Mapping):
        return [validate_number(operand, f"an index in {caller_name}") for operand in operands]
    indexes = {key: index for index, key in enumerate(target)}
    return [functions.apply(indexes.get, operand, -1) for operand in operands]


def _parse_transitions(transitions: Any) -> Transitions:
    triples: list[Any] = []
    if isinstance(transitions, Mapping):
        for key, target in transitions.items():
            if isinstance(target, Mapping):
                triples += [(key, value, next_state) for value, next_state in target.items()]
            else:
                triples.append((*key, target) if isinstance(key, tuple) else (key, target))
    else:
        triples += validate_iterable(transitions, "bt.regular")
    table: dict[tuple[Hashable, Hashable], Hashable] = {}
    for triple in triples:
        parts = list(map(unwrap_numpy, triple)) if isinstance(triple, Iterable) else []
        if len(parts) != 3 or any(isinstance(a, Expression) or not isinstance(a, Hashable) for a in parts):
            raise TypeError(f"a transition is a constant state, value and next state, not {triple!r}")
        state, value, next_state = parts
        if table.setdefault((state, value), next_state) != next_state:
            raise ValueError(
                f"bt.regular takes a deterministic automaton, but state {state!r} on {value!r} goes to both "
                f"{table[state, value]!r} and {next_state!r}"
            )
    return table
