"""Exact cover: choose options so that each primary item is in exactly one, and secondary items agree."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from backtrax.core.phrase import Phrase
from backtrax.core.problem import Offers, Problem

MAX_MATRIX_SIZE = 2_000_000_000  # items times options
MAX_COMPARED_COUNT = 255
"""Items with at least this many compatible options are tied, so that an engine can count in bytes."""

NO_COLOR = 0

type Entry = tuple[int, int]
"""The index of an item, and the number of its color or `NO_COLOR`."""


class CoverMatrix:
    """An exact cover problem as plain data. Items below `primary_count` are primary.

    A set of options is an integer with one bit per option index.
    """

    def __init__(self, options: Sequence[Sequence[Entry]], primary_count: int, item_count: int) -> None:
        self.options, self.primary_count, self.item_count = options, primary_count, item_count

    @cached_property
    def options_by_item(self) -> list[int]:
        bitsets = [0] * self.item_count
        for (item, _), options in self._options_by_entry.items():
            bitsets[item] |= options
        return bitsets

    @cached_property
    def _options_by_entry(self) -> dict[Entry, int]:
        indexes_by_entry = defaultdict(list)
        for index, option in enumerate(self.options):
            for entry in option:
                indexes_by_entry[entry].append(index)
        return {entry: _build_bitset(indexes) for entry, indexes in indexes_by_entry.items()}

    def apply_path(self, path: Iterable[int]) -> tuple[int, list[int]]:
        """Return the options that are compatible with those in `path`, and the uncovered primary items."""
        conflicts, covered_items = 0, set()
        for index in path:
            for item, color in self.options[index]:
                covered_items.add(item)
                conflicts |= self.options_by_item[item] ^ (color and self._options_by_entry[item, color])
        uncovered_items = [item for item in range(self.primary_count) if item not in covered_items]
        return (1 << len(self.options)) - 1 ^ conflicts, uncovered_items

    def select_item(self, compatible: int, uncovered: Sequence[int]) -> int:
        """Return the first of the `uncovered` items with the fewest `compatible` options."""
        bitsets = self.options_by_item
        return min(
            uncovered, key=lambda item: min((bitsets[item] & compatible).bit_count(), MAX_COMPARED_COUNT)
        )


def list_indexes(bitset: int) -> list[int]:
    digits, indexes, index = f"{bitset:b}"[::-1], [], -1
    while (index := digits.find("1", index + 1)) >= 0:
        indexes.append(index)
    return indexes


def _build_bitset(ascending_indexes: Sequence[int]) -> int:
    data = bytearray(ascending_indexes[-1] // 8 + 1)
    for index in ascending_indexes:
        data[index >> 3] |= 1 << (index & 7)
    return int.from_bytes(data, "little")


class CoverOffers(Offers):
    """The problem as a matrix. Option `index` appears in a path as `keys[index]`."""

    def __init__(self, matrix: CoverMatrix, keys: Sequence[Any]) -> None:
        super().__init__()
        self.matrix, self.keys = matrix, keys


class ExactCover(Problem[Any]):
    """Knuth's Algorithm X. A solution lists the chosen options: their indexes, or their keys in a dict.

    options    each a collection of items, or a dict from each item to its color or None
    secondary  items that need not be covered. Options may share one if they give it the same color, which
               can also be written "item:color".
    primary    the items that must be covered, if they are not simply all the others in `options`
    """

    def __init__(
        self,
        options: Iterable[Iterable[Hashable]] | Mapping[Hashable, Iterable[Hashable]],
        secondary: Iterable[Hashable] = (),
        primary: Iterable[Hashable] | None = None,
    ) -> None:
        secondary_items = dict.fromkeys(_order_items(secondary))
        pairs = options.items() if isinstance(options, Mapping) else enumerate(options)
        colors_by_key = {key: _parse_option(key, option, secondary_items) for key, option in pairs}
        if primary is None:
            primary = (
                item for option in colors_by_key.values() for item in option if item not in secondary_items
            )
        primary_items = dict.fromkeys(_order_items(primary))
        if shared_items := primary_items.keys() & secondary_items.keys():
            raise ValueError(f"item {shared_items.pop()!r} is both primary and secondary")
        colored_items = {
            item for option in colors_by_key.values() for item in option if option[item] is not None
        }
        self.items = [*primary_items, *sorted(secondary_items, key=colored_items.__contains__)]
        self.keys = list(colors_by_key)
        if len(self.items) * len(self.keys) > MAX_MATRIX_SIZE:
            raise ValueError(
                f"{len(self.items):,} items times {len(self.keys):,} options exceeds {MAX_MATRIX_SIZE:,}"
            )
        item_indexes = {item: index for index, item in enumerate(self.items)}
        color_numbers: dict[Hashable, int] = {None: NO_COLOR}
        rows = []
        for key, option in colors_by_key.items():
            for item, color in option.items():
                if item not in item_indexes:
                    raise ValueError(
                        f"option {key!r} has item {item!r}, which is neither primary nor secondary"
                    )
                if color is not None and item in primary_items:
                    raise ValueError(
                        f"option {key!r} gives {item!r} a color, but only a secondary item can have one"
                    )
                color_numbers.setdefault(color, len(color_numbers))
            if primary_items.keys().isdisjoint(option):
                raise ValueError(f"option {key!r} has no primary item, so no search would choose it")
            rows.append([(item_indexes[item], color_numbers[color]) for item, color in option.items()])
        self.matrix = CoverMatrix(rows, len(primary_items), len(self.items))
        self._indexes = {key: index for index, key in enumerate(self.keys)}

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self.items):,} items and {len(self.keys):,} options>"

    def candidates(self, path: list[Any]) -> list[Any]:
        """Return the options that cover the item with the fewest compatible options."""
        compatible_options, uncovered_items = self.matrix.apply_path(self._indexes[key] for key in path)
        if not uncovered_items:
            return []
        options = self.matrix.options_by_item[self.matrix.select_item(compatible_options, uncovered_items)]
        return [self.keys[index] for index in list_indexes(options)]

    def promising(self, path: list[Any], candidate: Any) -> bool:
        return self._find_conflict(path, candidate) is None

    def is_solution(self, path: list[Any]) -> bool:
        primary_count = self.matrix.primary_count
        return sum(item < primary_count for key in path for item, _ in self._get_option(key)) == primary_count

    def search_offers(self) -> Offers:
        return CoverOffers(self.matrix, self.keys)

    def statement(self) -> str:
        return Phrase(
            "Choose options so that each primary item is in exactly one. A path lists the chosen options.",
            ko="필수 항목을 정확히 한 번씩 덮는 선택지를 고릅니다. 경로는 고른 선택지의 목록입니다.",
        )

    def reason(self, path: list[Any], candidate: Any) -> str | None:
        conflict = self._find_conflict(path, candidate)
        template = Phrase("item {} is already in option {}", ko="항목 {}은(는) 이미 선택지 {}에 있습니다")
        return conflict and template.format_all(*conflict)

    def _find_conflict(self, path: list[Any], candidate: Any) -> tuple[Hashable, Any] | None:
        """Return an item of `candidate`, and the option in `path` that conflicts with it there."""
        colors = dict(self._get_option(candidate))
        for key in path:
            for item, color in self._get_option(key):
                if item in colors and (color == NO_COLOR or color != colors[item]):
                    return self.items[item], key
        return None

    def _get_option(self, key: Any) -> Sequence[Entry]:
        return self.matrix.options[self._indexes[key]]


def _order_items(items: Iterable[Hashable]) -> Iterable[Hashable]:
    """A set's order varies between processes, and would change the search tree."""
    return sorted(items, key=repr) if isinstance(items, set | frozenset) else items


def _parse_option(key: Hashable, option: Any, secondary: Mapping[Hashable, None]) -> dict[Hashable, Hashable]:
    """Return the color, or None, of each item of `option`."""
    if isinstance(option, Mapping):
        return dict(option)
    if not isinstance(option, Iterable):
        raise TypeError(f"option {key!r} must be a collection of items, not {option!r}")
    if isinstance(option, str) and " " in option:
        raise TypeError(
            f"option {key!r} is a string, whose items are its characters: write {option!r}.split()"
        )
    colors: dict[Hashable, Hashable] = {}
    for item in _order_items(option):
        color = None
        if isinstance(item, str) and item not in secondary and item.partition(":")[0] in secondary:
            item, _, color = item.partition(":")
        if item in colors:
            raise ValueError(
                f"option {key!r} has item {item!r} twice: an option lists items, not a row of 0s and 1s"
            )
        colors[item] = color
    return colors
