"""Knuth's DLX text format for exact cover: a line of items, then one option per line."""

import re
from typing import NamedTuple

from backtrax.formats.text import FilePath, FormatError, check_utf8, iter_lines, open_text

MAX_ENTRIES = 10_000_000


class CoverFile(NamedTuple):
    primary: list[str]
    secondary: list[str]
    options: dict[str, dict[str, str | None]]
    """By the text of each option, the color of each of its items."""


def read_dlx(file: FilePath) -> CoverFile:
    """A line that starts with `|` is a comment. In the item line, `|` precedes the secondary items."""
    with open_text(file) as stream:
        lines = ((line, text) for line, text in iter_lines(stream) if not text.lstrip().startswith("|"))
        if (item_line := next(lines, None)) is None:
            raise FormatError(None, "there is no line of items")
        primary_items, secondary_items = _parse_items(*item_line)
        is_primary = dict.fromkeys(primary_items, True) | dict.fromkeys(secondary_items, False)
        options: dict[str, dict[str, str | None]] = {}
        entry_count = 0
        for line, text in lines:
            check_utf8(line, text)
            tokens = text.split()
            if (entry_count := entry_count + len(tokens)) > MAX_ENTRIES:
                raise FormatError(line, f"the options have over {MAX_ENTRIES:,} items in total")
            key = " ".join(tokens)
            options[f"{key} (line {line})" if key in options else key] = _parse_option(
                line, tokens, is_primary
            )
        if not options:
            raise FormatError(None, "there is a line of items, but no option")
    return CoverFile(primary_items, secondary_items, options)


def _parse_items(line: int, text: str) -> tuple[list[str], list[str]]:
    check_utf8(line, text)
    if match := re.search(r"\S*:\S*|(?<!\S)\d+\|\S+", text):
        raise FormatError(line, f"{match[0][:20]!r} is not an item name: multiplicities are not supported")
    if text.count("|") > 1:
        raise FormatError(line, "the line of items has more than one '|'")
    primary_items, _, secondary_items = map(str.split, text.partition("|"))
    seen_items = set()
    for item in primary_items + secondary_items:
        if item in seen_items:
            raise FormatError(line, f"item {item[:20]!r} is declared twice")
        seen_items.add(item)
    return primary_items, secondary_items


def _parse_option(line: int, tokens: list[str], is_primary: dict[str, bool]) -> dict[str, str | None]:
    colors: dict[str, str | None] = {}
    for token in tokens:
        item, colon, color = token.partition(":")
        if item not in is_primary:
            raise FormatError(line, f"item {item[:20]!r} is not in the first line, which must list the items")
        if item in colors:
            raise FormatError(line, f"item {item[:20]!r} is in this option twice")
        if colon and (is_primary[item] or not color):
            raise FormatError(line, f"in {token[:20]!r}, expected a secondary item, ':' and a color")
        colors[item] = color or None
    if not any(map(is_primary.__getitem__, colors)):
        raise FormatError(line, "this option has no primary item")
    return colors
