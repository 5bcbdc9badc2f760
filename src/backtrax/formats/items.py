"""Knapsack items and subset-sum numbers."""

import re
import warnings
from collections.abc import Sequence
from itertools import chain, islice
from typing import TextIO

from backtrax.formats import table
from backtrax.formats.table import TOTAL_LABEL, Row, find_columns
from backtrax.formats.text import (
    NUMBER,
    FilePath,
    FormatError,
    NumberedLine,
    iter_lines,
    open_text,
    parse_document,
    parse_integer,
    to_integer,
)

type ItemRecord = tuple[str | int, int, int]
"""The name (or else the position, from 1), the weight and the value."""

MAX_ITEMS, MAX_AMOUNT = 10_000, 10**12
CURRENCY = "$€£¥₩ "
# In order of precedence. A cost is the weight beside a value, and the value beside a weight.
WEIGHT_WORDS = (
    "weight 무게 중량 重量 重さ gewicht poids peso вес",
    "wt w mass kg g gram lb",
    "size volume 부피",
    "cost",
)
VALUE_WORDS = (
    "value 가치 价值 価値 wert valeur valor valore",
    "profit benefit worth val utility 이익",
    "price preis prix precio 가격 금액 값 point score 점수 v p",
    "cost",
)
NAME_WORDS = "name item 이름 물건 품목"
DEFAULT_LABELS = ["name", "weight", "value"]
QUANTITY_WORDS = "quantity qty count copies pieces stock 수량 개수"
GROUPED_AMOUNT = re.compile(r"(?=[$£¥₩]|.*[.,].*[.,])\W*\d{1,3}(,\d{3})+(\.\d\d)?")
"""An amount with thousands separators. A bare `1,200` does not match, because it may mean 1.2."""
CAPACITY_ROW = re.compile(r"(?i)(?:(?:knapsack|bag) )?(?:capacity|max(?:imum)? weight|용량)[\s:=]+(\d{1,12})")


def read_items(
    file: FilePath, capacity: int | None = None, header: str | None = None, columns: str | None = None
) -> tuple[int, list[ItemRecord]]:
    """Return the capacity and the items. `capacity` takes precedence over one that the file states."""
    labels = table.parse_columns_option(columns, ["weight", "value"]) if columns else None
    has_header = table.parse_header_option(header)
    with open_text(file) as stream:
        rows = _parse_item_rows(lines := _read_lines(stream))
        for row in rows[:5] + rows[5:][-2:]:
            if match := CAPACITY_ROW.fullmatch(" ".join(row.fields).strip()):
                capacity = int(match[1]) if capacity is None else capacity
                rows.remove(row)
        start = next((index for index, row in enumerate(rows) if _count_numbers(row.fields) > 1), None)
        if start is None:
            line = rows[-1].line if rows else None
            raise FormatError(line, "there are no items: expected a row of integers `[name] weight value`")
        if {"weight", "value"} <= {row.fields[0].lower().removesuffix("s") for row in rows[start:]}:
            raise rows[start].make_error("a row for each item, and a column for the weight and for the value")
        header_row, rows = _find_header(rows[:start], rows[start:]), rows[start:]
        if header_row:
            labels = labels or _label_columns(header_row, rows)
        elif has_header is not False and rows[1:]:
            capacity, rows, labels = _consume_numeric_header(rows, capacity, has_header, labels)
        if capacity is None:
            raise FormatError(None, "the file states no capacity: give it first, as in `knapsack 16 FILE`")
        for line, text in [] if labels else lines[:10]:
            if re.search(r"(?i)\b(value|profit)s?\W+weights?\b", text):
                raise FormatError(line, "this line may give the column order: confirm it with --columns")
        labels = labels or DEFAULT_LABELS[-len(rows[0].fields) :]
        items = [_parse_item(row, labels, position) for position, row in enumerate(rows, 1)]
        return capacity, _drop_total(rows, items, bool(header_row) or "name" in labels)


def _read_lines(stream: TextIO) -> list[NumberedLine]:
    if len(lines := list(islice(iter_lines(stream), 10 * MAX_ITEMS + 1))) > 10 * MAX_ITEMS:
        raise FormatError(lines[-1][0], f"a file may have at most {MAX_ITEMS:,} items")
    return lines


def _parse_item_rows(lines: list[NumberedLine]) -> list[Row]:
    if (document := parse_document(lines)) is not None:
        return table.convert_records(document)
    for index, (line, text) in enumerate(lines[:10]):  # NumPy writes its header as a comment
        words = re.split(r"[\s,;]+", text.strip("# "))
        if len(words) <= 4 and find_columns(words, *WEIGHT_WORDS) and find_columns(words, *VALUE_WORDS):
            lines[index] = line, re.sub(r"^# *(?=\w)", "", text)
    delimiter = table.detect_delimiter(lines)
    if delimiter == " " or all(delimiter not in text for _, text in lines):
        delimiter, lines = " ", [(line, re.sub(r":| \(\S{1,9}\)", " ", text)) for line, text in lines]
    return table.parse_rows(lines, delimiter)


def _normalize_amount(field: str) -> str:
    return (field.replace(",", "") if GROUPED_AMOUNT.fullmatch(field) else field).strip(CURRENCY)


def _count_numbers(fields: Sequence[str]) -> int:
    return sum(bool(NUMBER.fullmatch(_normalize_amount(field).replace(",", "."))) for field in fields)


def _find_header(preamble: list[Row], rows: list[Row]) -> Row | None:
    """Each row above the items must be a title or a header. Return the header."""
    width, header = len(rows[0].fields), None
    for row in preamble:
        fields = row.fields
        has_number = _count_numbers(fields) and len(fields) <= max(width, 3)
        ends_in_numbers = _count_numbers(re.split(r"[\s,;]+", fields[-1])[-2:]) > 1
        is_below_header = (
            header and len(header.fields) == width and find_columns(header.fields, *WEIGHT_WORDS)
        )
        if fields == [str(len(rows))]:
            header = header or row  # a count implies a contest format, whose column order varies
        elif has_number or ends_in_numbers or (is_below_header and fields[0]):
            raise row.make_error("an item with a weight and a value, or a title that starts with #")
        elif len(fields) > 1 and (len(fields) == width or find_columns(fields, *WEIGHT_WORDS, *VALUE_WORDS)):
            header = row if fields[0] or not header else header  # a row of units may follow the names
    return header


def _label_columns(header: Row, rows: list[Row]) -> list[str]:
    names, first_fields = header.fields, rows[0].fields
    if len(first_fields) == len(names) + 1 > 2 and first_fields[0] in ("0", "1"):
        names = ["", *names]  # R and `DataFrame.to_string` give the index column no heading
    weights, values = find_columns(names, *WEIGHT_WORDS), find_columns(names, *VALUE_WORDS)
    if len(weights) != 1 or len(values) != 1 or weights == values:
        example = ",".join(DEFAULT_LABELS[-len(first_fields) :])
        raise header.make_error(f"one weight and one value column (label them, as in --columns {example})")
    other_indexes = [index for index, name in enumerate(names) if name and index not in weights + values]
    for index in set(other_indexes).intersection(find_columns(names, QUANTITY_WORDS)):
        if any(row.fields[index : index + 1] != ["1"] for row in rows):
            advice = "repeat a row for each copy, or ignore the column with --columns"
            raise FormatError(header.line, f"column {names[index][:20]!r} holds quantities: {advice}")
    other_indexes.sort(
        key=lambda i: (_count_numbers(first_fields[i : i + 1]), not find_columns([names[i]], NAME_WORDS))
    )
    labels = {weights[0]: "weight", values[0]: "value", **dict.fromkeys(other_indexes[:1], "name")}
    return [labels.get(index, "ignored") for index in range(len(names))]


def _consume_numeric_header(
    rows: list[Row], capacity: int | None, has_header: bool | None, labels: list[str] | None
) -> tuple[int | None, list[Row], list[str] | None]:
    """Consume a first row of pandas' default column names, or of `n capacity` (Pisinger, Coursera)."""
    first_row, *body = rows
    names = list(filter(None, first_row.fields))
    if names == list(map(str, range(len(names)))):
        if not has_header and first_row.fields[0]:
            raise first_row.make_ambiguity_error("column numbers (--header yes)", "an item (--header no)")
        return capacity, body, labels or ["index"] * (not first_row.fields[0]) + DEFAULT_LABELS[-len(names) :]
    if len(first_row.fields) != 2 or not all(map(str.isdecimal, first_row.fields)):
        return capacity, rows, labels
    count, declared_capacity = (
        parse_integer(first_row.line, field, "a size", 0, MAX_AMOUNT) for field in first_row.fields
    )
    if len(body) - 1 == count == len(body[-1].fields) and {"0", "1"}.issuperset(body[-1].fields):
        body.pop()  # Pisinger's large instances end with an optimal selection
    if (count, declared_capacity) == (capacity, len(body)) and count != declared_capacity:
        raise first_row.make_ambiguity_error(
            "the capacity and the count (swap them)", "an item (--header no)"
        )
    has_count, has_capacity = count == len(body), bool(has_header) or capacity in (None, declared_capacity)
    if not (has_count or has_capacity):
        return capacity, rows, labels
    if not (has_count and has_capacity):
        interpretation = f"the count and capacity for the {len(body):,} items below (--header yes)"
        raise first_row.make_ambiguity_error(interpretation, "an item (--header no, after the capacity)")
    if labels is None:
        _, weights, values = zip(*(_parse_item(row, ["value", "weight"], 0) for row in body), strict=True)
        if max(weights) > declared_capacity >= max(values):  # the published instances have no overweight item
            raise body[0].make_ambiguity_error("--columns value,weight", "--columns weight,value")
        warnings.warn(
            f"read line {first_row.line} as `count capacity` and each item as `value weight`: "
            "for `weight value`, give --columns weight,value",
            stacklevel=2,
        )
    return declared_capacity if capacity is None else capacity, body, labels or ["value", "weight"]


def _parse_item(row: Row, labels: list[str], position: int) -> ItemRecord:
    fields = dict(zip(labels, row.fields, strict=False))
    if len(row.fields) > len(labels) or not {"weight", "value"} <= fields.keys():
        raise row.make_error(f"the columns {', '.join(labels)} (--columns sets others)")
    weight, value = (
        parse_integer(
            row.line, re.sub(",00?$", "", _normalize_amount(fields[label])), f"the {label}", 0, MAX_AMOUNT
        )
        for label in ("weight", "value")
    )
    return fields.get("name") or position, weight, value


def _drop_total(rows: list[Row], items: list[ItemRecord], is_labeled: bool) -> list[ItemRecord]:
    """Drop a last row that is labeled as a total, provided that it holds the column sums."""
    sums = sum(item[1] for item in items[:-1]), sum(item[2] for item in items[:-1])
    has_sums = items[-1][1:] == sums
    has_total = has_sums and any(map(TOTAL_LABEL.match, rows[-1].fields))
    for row in rows[: len(rows) - has_total]:
        if any(map(TOTAL_LABEL.fullmatch, row.fields)):
            raise row.make_ambiguity_error(
                "a total other than the sum of all items (delete it)", "an item (rename it)"
            )
    if has_total:
        return items[:-1]
    if has_sums and len(items) > (2 if is_labeled else 3):  # `1 1`, `2 2`, `3 3` are plausible items
        raise rows[-1].make_ambiguity_error(
            "the total (label it Total, or delete it)", "an item (move it up)"
        )
    return items


def read_numbers(file: FilePath, header: str | None = None) -> list[int]:
    """Return the integers of a plain list, or of the one numeric column of a table with a header."""
    has_header = table.parse_header_option(header)
    with open_text(file) as stream:
        lines = _read_lines(stream)
        rows = table.parse_rows(lines, table.detect_delimiter(lines))
        while rows and (not rows[0].fields[0] or rows[0].fields[0][0].isalpha()):
            title = rows.pop(0)
            if table.has_index_column(rows) and len(title.fields) == len(rows[0].fields) - 1:
                title = Row(title.line, ["", *title.fields])
            if rows and len(title.fields) == len(rows[-1].fields) > 1 and _count_numbers(rows[-1].fields):
                return _parse_number_column(title, rows)
            if _count_numbers(re.split(r"[\s,;]+", " ".join(title.fields))) > 1:
                raise title.make_error("integers, or a title that starts with #")
        if has_header is None and any(
            table.has_index_column(part) and len(part[0].fields) == 2 for part in (rows, rows[1:])
        ):
            raise rows[0].make_ambiguity_error("above an index column (add a header)", "data (--header no)")
        data_lines = {row.line for row in rows}
        groups = [parse_numbers(text.partition("#")[0], line) for line, text in lines if line in data_lines]
        if not (numbers := list(chain(*groups))):
            raise FormatError(None, "there are no numbers")
        first_count = len(groups[0])
        is_count = numbers[0] == len(numbers) - first_count and first_count < max(map(len, groups))
        is_column_name = groups[0] == [0] and str(file).lower().endswith(".csv")  # pandas' default
        if has_header is None and (is_count or is_column_name):
            raise rows[0].make_ambiguity_error(
                "a count or a column name (--header yes)", "data (--header no)"
            )
        return numbers[first_count:] if has_header else numbers


def _parse_number_column(header: Row, rows: list[Row]) -> list[int]:
    index_columns = find_columns(header.fields, "id index no unnamed")
    indices = [
        i
        for i, name in enumerate(header.fields)
        if name and i not in index_columns and _count_numbers([rows[-1].fields[i]])
    ]
    if len(indices) != 1 or (header.fields[0] and _count_numbers(header.fields)):
        raise header.make_ambiguity_error(
            "a header (name the columns, and keep one numeric column)", "a title (start it with #)"
        )
    if TOTAL_LABEL.fullmatch(rows[-1].fields[0]):
        rows = rows[:-1]
    return [
        parse_integer(line, "".join(fields[indices[0] :][:1]), "a number", -(10**18), 10**18)
        for line, fields in rows
    ]


def parse_numbers(text: str, line: int | None = None) -> list[int]:
    if thousands_match := re.search(r'(?<![^\s;"])-?\d{1,3},\d{3}(,\d{3})?(?![^\s;"])', text):
        raise FormatError(
            line, f"{thousands_match[0]} may be one number (drop the comma) or several (add a space)"
        )
    numbers = []
    for token in re.findall(r'[^\s,;"\[\]]+', text):
        if (number := to_integer(token)) is None:
            raise FormatError(line, f"{token[:30]!r} is not an integer of up to 100 digits")
        numbers.append(number)
    return numbers
