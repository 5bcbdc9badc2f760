"""The most valuable selection of items within a weight capacity."""

import re
from collections.abc import Sequence
from fractions import Fraction
from functools import partial
from itertools import accumulate
from operator import index
from typing import NamedTuple
lazy from statistics import correlation, linear_regression

import backtrax as bt
from backtrax.formats.items import MAX_AMOUNT, MAX_ITEMS, read_items
from backtrax.problems.display import format_items

MIN_REGRESSION_POINTS = 10
STATEMENT = bt.Phrase(
    "Take the most valuable items whose total weight is at most {0}. The items, as (weight, value), are "
    "decided in order of value per weight: {1}. + or 1 takes an item, and - or 0 leaves it.",
    ko="무게의 합이 {0} 이하이면서 가치의 합이 가장 큰 물건들을 고릅니다. 물건(무게, 가치)은 무게당 가치가 "
    "큰 순서로 정합니다: {1}. +와 1은 담는다는 뜻이고, -와 0은 담지 않는다는 뜻입니다.",
)


class Item(NamedTuple):
    name: object
    weight: int
    value: int


def packing(capacity: int, items: Sequence[tuple[object, int, int]]) -> bt.Model:
    capacity = bt.whole_number(capacity, "the capacity", 0, MAX_AMOUNT)
    bt.whole_number(len(items), "the number of items", 0, MAX_ITEMS)
    item_list = [
        Item(name, index(weight), index(value)) for name, weight, value in items
    ]  # NumPy's ints overflow
    model = bt.Model()
    densest_first = sorted(
        range(len(item_list)), key=lambda i: Fraction(item_list[i].weight, item_list[i].value or 1)
    )
    take = {i: model.variable(f"take[{i + 1}]", [1, 0]) for i in densest_first}
    total_weight = bt.sum(item_list[i].weight * take[i] for i in take)
    model.add(total_weight <= capacity)
    if offset := _estimate_weight_offset(item_list):
        # This surrogate constraint follows from the capacity, but bounds the value far more tightly.
        max_count = sum(load <= capacity for load in accumulate(sorted(item.weight for item in item_list)))
        model.add(total_weight + offset * bt.sum(take.values()) <= capacity + offset * max_count)
    model.maximize(bt.sum(item_list[i].value * take[i] for i in take))
    model.show(partial(_summarize_selection, [(item_list[i], take[i]) for i in sorted(take)]))
    sorted_items = [item_list[i] for i in densest_first]
    items_text = format_items(f"{_format_name(item)} ({item.weight}, {item.value})" for item in sorted_items)
    names = [_format_name(item) for item in sorted_items]
    model.describe(
        STATEMENT.format_all(capacity, items_text),
        name=names.__getitem__,
        label=partial(_label_choice, names),
    )
    return model


def _format_name(item: Item) -> str:
    return f"#{item.name}" if isinstance(item.name, int) else str(item.name)


def _label_choice(names: list[str], depth: int, is_taken: int) -> str:
    return f"{'+' if is_taken else '-'}{names[depth]}"


def _estimate_weight_offset(items: Sequence[Item]) -> int:
    """Return `offset` if the values are nearly proportional to `weight + offset`, and otherwise 0."""
    weights, values = [item.weight for item in items], [item.value for item in items]
    if (
        min(len(set(weights)), len(set(values))) < MIN_REGRESSION_POINTS
        or correlation(weights, values) < 0.99
    ):
        return 0
    slope, intercept = linear_regression(weights, values)
    return max(round(intercept / slope), 0)


def _summarize_selection(choices: list[tuple[Item, bt.Variable]], solution: bt.Solution) -> dict[str, object]:
    selected_items = [item for item, take in choices if solution[take]]
    return {
        "value": sum(item.value for item in selected_items),
        "weight": sum(item.weight for item in selected_items),
        "items": [item.name for item in selected_items],
    }


def knapsack(
    capacity_or_file: str, *items: str, header: str | None = None, columns: str | None = None
) -> bt.Model:
    """Take the capacity and then `weight:value` items or a file, or a file that states its capacity."""
    if not items and not re.fullmatch(r"[-\d.,:]*\d", capacity_or_file):
        return packing(*read_items(capacity_or_file, None, header, columns))
    if not (items and re.fullmatch(r"\d{1,12}", capacity_or_file)):
        raise ValueError(
            "the capacity comes first, as an integer, and then the items, as in 16 2:40 5:30 10:50 5:10"
        )
    if len(items) == 1 and not re.fullmatch(r"[-\d.,:]*\d", items[0]):
        return packing(*read_items(items[0], int(capacity_or_file), header, columns))
    parsed_items = []
    for position, argument in enumerate(items, 1):
        if not (match := re.fullmatch(r"(\d{1,12}):(\d{1,12}),?", argument)):
            raise ValueError(f"an item is weight:value in integers, such as 5:30, not {argument!r}")
        parsed_items.append(Item(position, int(match[1]), int(match[2])))
    return packing(int(capacity_or_file), parsed_items)
