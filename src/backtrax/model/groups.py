"""Lists, grids and dicts of variables."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from backtrax.model.domain import sort_canonically
from backtrax.model.guards import iterate_keys
from backtrax.util.validation import whole_number

type Axis = Sequence[Any]
"""The keys along one dimension of a group: a range from 0 for a list, or a tuple for a dict."""


class Grid(list[Any]):
    """A list of lists, in which `grid[r, c]` is `grid[r][c]` and `grid[:, c]` is a column."""

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, tuple):
            return super().__getitem__(index)
        if isinstance(index[0], slice):
            return [_index_row(row, index) for row in self[index[0]]]
        return _index_row(self[index[0]], index)


class VariableDict(dict[Any, Any]):
    """A dict of variables that detects a loop which mistakes its keys for its variables."""

    def __iter__(self) -> Iterator[Any]:
        return iterate_keys(self)


class KeyedGrid(VariableDict):
    """A dict of lists or dicts, in which `grid[key, c]` is `grid[key][c]`."""

    def __missing__(self, index: Any) -> Any:
        if not isinstance(index, tuple) or len(index) < 2:
            raise KeyError(index)
        return _index_row(self[index[0]], index)


def parse_shape(name: str, shape: Any, max_size: int) -> list[Axis]:
    """A shape is a count, a collection of keys, or a tuple of those. A tuple of strings is keys."""
    is_multidimensional = isinstance(shape, tuple) and shape and not any(isinstance(a, str) for a in shape)
    axes = [
        _parse_axis(name, dimension, max_size) for dimension in (shape if is_multidimensional else [shape])
    ]
    if math.prod(len(axis) or 1 for axis in axes) > max_size:
        raise ValueError(f"{name} has too many variables: the model can take at most {max_size:,} more")
    return axes


def build_group(name: str, axes: Sequence[Axis], get_member: Callable[[str], Any]) -> Any:
    """Return a group with `get_member("name[0][1]")` at `[0][1]`, and so on."""
    if not axes:
        return get_member(name)
    keys = axes[0]
    labels = keys if isinstance(keys, range) else _format_keys(name, keys)
    members = [build_group(f"{name}[{label}]", axes[1:], get_member) for label in labels]
    if isinstance(keys, range):
        return Grid(members) if len(axes) > 1 else members
    return (KeyedGrid if len(axes) > 1 else VariableDict)(zip(keys, members, strict=True))


def _format_keys(name: str, keys: Axis) -> Iterator[str]:
    """Distinct keys with equal text are numbered from the second on: `Guest`, `Guest#2`."""
    seen_keys, label_counts = set(), Counter[str]()
    for key in keys:
        if key in seen_keys:
            raise ValueError(f"the model already has a variable named '{name}[{key}]': keys must be distinct")
        seen_keys.add(key)
        label_counts[label := f"{key}"] += 1
        yield label if label_counts[label] == 1 else f"{label}#{label_counts[label]}"


def _parse_axis(name: str, dimension: Any, max_size: int) -> Axis:
    if isinstance(dimension, str):
        raise TypeError(
            f"the keys of {name} must be a list, such as {list(dimension[:3])}, not {dimension!r}"
        )
    if not isinstance(dimension, Iterable):
        return range(whole_number(dimension, f"the count of {name}", 0, max_size))
    if isinstance(dimension, range) and dimension.start == 0 and dimension.step == 1:
        return dimension[: max_size + 1]
    if isinstance(dimension, set | frozenset):
        return tuple(sort_canonically(dimension))
    return tuple(islice(dimension, max_size + 1))


def _index_row(row: Any, index: tuple[Any, ...]) -> Any:
    return row[index[1:] if len(index) > 2 else index[1]]
