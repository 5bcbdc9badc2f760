"""Strings, input and output."""

from typing import Any

from backtrax.compiler.prelude.primitives import (
    OMITTED,
    assume,
    box,
    call_host,
    fail,
    get_length,
    is_builtin,
    is_kind,
    is_omitted,
    is_only,
    reject,
)
from backtrax.compiler.runtime import strings
from backtrax.compiler.runtime.layout import BOOL, CHAR, INT, LIST, NONE, STRING, TUPLE


def write_value(value: Any) -> None:
    if is_only(value, STRING):
        strings.write_string(value)
    elif is_only(value, INT):
        strings.write_integer(value)
    else:
        strings.write_value(value)


def builtin_print(
    *values: Any, sep: Any = " ", end: Any = "\n", file: Any = None, flush: bool = False
) -> None:
    if not is_only(file, NONE) and not is_builtin(file, "sys.stdout"):
        reject("`print` to a file other than `sys.stdout` is not supported")
    is_first = True
    for value in values:
        if not is_first:
            strings.write_string(sep)
        write_value(value)
        is_first = False
    strings.write_string(end)
    strings.finish_output(flush)


def stdout_write(text: Any) -> int:
    strings.write_string(text)
    strings.finish_output(False)
    return len(text)


def stdout_flush() -> None:
    strings.finish_output(True)


def builtin_input(prompt: Any = OMITTED) -> Any:
    if not is_omitted(prompt):
        write_value(prompt)
    return call_host("builtins.input", STRING)


def builtin_str(value: Any = "") -> Any:
    return assume(value, STRING) if is_kind(value, STRING) else strings.convert_to_string(value)


def builtin_repr(value: Any) -> Any:
    string_start = strings.start_string()
    strings.write_repr(value, 0)
    return strings.finish_string(string_start)


def builtin_ord(char: Any) -> Any:
    if is_kind(char, CHAR):
        return strings.get_char_code(char)
    return call_host("builtins.ord", INT, char)


def builtin_chr(code: int) -> Any:
    return strings.get_char(code) if 0 <= code < 128 else call_host("builtins.chr", STRING, code)


def are_all_between(string: Any, first: str, last: str, other_first: str, other_last: str) -> bool:
    return len(string) > 0 and all(
        first <= assume(char, CHAR) <= last or other_first <= assume(char, CHAR) <= other_last
        for char in string
    )


def shift_letters(string: Any, first: str, last: str, offset: int) -> Any:
    return "".join(
        [chr(ord(char) + offset) if first <= assume(char, CHAR) <= last else char for char in string]
    )


class StringMethods:
    """`registry` lists the other methods, which CPython runs."""

    def __contains__(self: Any, pattern: Any) -> bool:
        if is_kind(pattern, CHAR):
            return strings.contains_char(self, pattern)
        return strings.find_substring(self, pattern) >= 0

    def __add__(self: Any, other: Any) -> Any:
        return strings.concatenate_strings(self, other)

    def __mul__(self: Any, count: int) -> Any:
        return strings.repeat_string(self, count)

    def __getitem__(self: Any, index: int) -> Any:
        return strings.get_string_item(self, index)

    def __getslice__(self: Any, lower: Any, upper: Any, step: int) -> Any:
        return strings.slice_string(self, lower, upper, step)

    def join(self: Any, iterable: Any) -> Any:
        parts: Any = box(iterable) if is_only(iterable, LIST | TUPLE) else list(iterable)
        return strings.join_strings(self, parts)

    def find(self: Any, pattern: Any, start: int = 0) -> Any:
        if strings.is_ascii(self) and start == 0:
            return strings.find_substring(self, pattern)
        return call_host("builtins.str.find", INT, self, pattern, start)

    def index(self: Any, pattern: Any, start: int = 0) -> Any:
        index = self.find(pattern, start)
        if index < 0:
            fail()
        return index

    def count(self: Any, pattern: Any) -> Any:
        if is_kind(pattern, CHAR):
            return sum(char == assume(pattern, CHAR) for char in self)
        return call_host("builtins.str.count", INT, self, pattern)

    def startswith(self: Any, prefix: Any, start: int = 0) -> Any:
        if is_kind(prefix, STRING) and 0 <= start <= get_length(self):
            return self[start : start + len(prefix)] == prefix
        return call_host("builtins.str.startswith", BOOL, self, prefix, start)

    def endswith(self: Any, suffix: Any) -> Any:
        if is_kind(suffix, STRING):
            return self[max(len(self) - len(suffix), 0) :] == suffix
        return call_host("builtins.str.endswith", BOOL, self, suffix)

    def isdigit(self: Any) -> Any:
        return (
            are_all_between(self, "0", "9", "0", "9")
            if strings.is_ascii(self)
            else call_host("builtins.str.isdigit", BOOL, self)
        )

    def isalpha(self: Any) -> Any:
        return (
            are_all_between(self, "a", "z", "A", "Z")
            if strings.is_ascii(self)
            else call_host("builtins.str.isalpha", BOOL, self)
        )

    def lower(self: Any) -> Any:
        return (
            shift_letters(self, "A", "Z", 32)
            if strings.is_ascii(self)
            else call_host("builtins.str.lower", STRING, self)
        )

    def upper(self: Any) -> Any:
        return (
            shift_letters(self, "a", "z", -32)
            if strings.is_ascii(self)
            else call_host("builtins.str.upper", STRING, self)
        )
