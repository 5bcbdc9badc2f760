"""Parses a huge board or a long list of boards into one array, a chunk at a time."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from backtrax.checker.boards import labels
from backtrax.checker.boards.answer import Answer, BoardArray, infer_base
from backtrax.core.monitor import SearchMonitor

MARGIN_BYTES = 4096
"""Labels are allowed within this distance of either end of the text."""

CHUNK_BYTES = 1 << 18
DIGITS = b"-0123456789"
SEPARATORS = b" \t\r\n,;[]()"
SEPARATORS_TO_SPACES = bytes.maketrans(SEPARATORS, b" " * len(SEPARATORS))


class IrregularTextError(Exception):
    """The text needs the general parser."""


def parse_bulk_answer(stream: BinaryIO, byte_count: int, n: int, monitor: SearchMonitor) -> Answer:
    stream.seek(0)
    head = stream.read(MARGIN_BYTES)
    stream.seek(byte_count - MARGIN_BYTES)
    tail = stream.read()
    start = len(head.rstrip(DIGITS + SEPARATORS))
    bracket = re.search(rb"[\[(]", head[start:])
    start += bracket.start() if bracket else 0
    end = MARGIN_BYTES - len(tail.lstrip(DIGITS + SEPARATORS))
    if end < MARGIN_BYTES:  # the digits of "92 solutions" belong to the label
        end = max(map(tail[:end].rfind, b"])\n")) + 1 or end
    label_text = (head[:start] + b"\n" + tail[end:]).decode(errors="surrogateescape")
    if re.search(r"(?:\d[ ,]+){3}|\.Q|Q\.|\. Q", label_text):
        raise IrregularTextError

    stream.seek(start)
    chunks = _read_chunks(stream, byte_count - MARGIN_BYTES + end - start, monitor)
    boards = _reshape_to_boards(*_parse_numbers(chunks, b"])" if bracket else b"\n", n), n)
    base = infer_base(bool((boards == 0).any()), bool((boards == n).any()))
    boards -= base
    lines = (labels.remove_board_size(line, n) for line in re.split(r'\n|, "', label_text))
    candidates = labels.find_count_candidates(lines)
    totals = [
        candidate
        for candidate in candidates
        if candidate.confidence >= labels.Confidence.TOTAL and candidate.value != n
    ]
    return Answer(labels.select_count(totals, n), boards, base)


def _read_chunks(stream: BinaryIO, byte_count: int, monitor: SearchMonitor) -> Iterator[bytes]:
    """Yield `byte_count` bytes in chunks that never end inside a number."""
    remaining_byte_count, carry = byte_count, b""
    while data := stream.read(min(CHUNK_BYTES, remaining_byte_count)):
        remaining_byte_count -= len(data)
        data = carry + data
        chunk = data.rstrip(DIGITS)
        carry = data[len(chunk) :]
        if len(carry) > 18 or chunk.translate(None, DIGITS + SEPARATORS):
            raise IrregularTextError
        yield chunk
        if monitor.is_due:
            monitor.poll(1 - remaining_byte_count / byte_count)
    yield carry + b"\n]"


def _parse_numbers(chunks: Iterator[bytes], terminators: bytes, n: int) -> tuple[BoardArray, set[int]]:
    """Return all numbers, and the lengths of the groups into which `terminators` divide them."""
    dtype = np.int8 if n < 64 else np.int32
    buffer, group_lengths, open_length = bytearray(), set[int](), 0
    for chunk in chunks:
        characters = np.frombuffer(chunk, np.uint8)
        is_digit = characters - ord("0") < 10
        number_ends = np.flatnonzero(is_digit[:-1] > is_digit[1:])
        is_terminator = (characters == terminators[0]) | (characters == terminators[-1])
        group_ends = np.searchsorted(number_ends, np.flatnonzero(is_terminator))
        lengths = np.diff(group_ends, prepend=-open_length)
        group_lengths.update(lengths[np.flatnonzero(np.diff(lengths, prepend=0))].tolist())
        open_length = len(number_ends) + (-int(group_ends[-1]) if len(group_ends) else open_length)
        if len(number_ends):
            normalized_chunk = chunk.translate(SEPARATORS_TO_SPACES)
            if b"-" in normalized_chunk and normalized_chunk.count(b"-") != (b" " + normalized_chunk).count(
                b" -1"
            ):  # -1 is an empty row
                raise IrregularTextError
            numbers = np.fromstring(normalized_chunk, np.int64, sep=" ")
            if numbers.min() < -1 or numbers.max() > np.iinfo(dtype).max:
                raise IrregularTextError
            buffer += numbers.astype(dtype).tobytes()
    return np.frombuffer(buffer, dtype), group_lengths - {0}


def _reshape_to_boards(numbers: BoardArray, group_lengths: set[int], n: int) -> BoardArray:
    if len(numbers) < 2 or n < 4 or numbers.max() <= 1:  # possibly a 0/1 matrix
        raise IrregularTextError
    if len(numbers) in (n + 1, 2 * n + 1) and numbers[0] == n and 1 in group_lengths:  # a size line
        numbers, group_lengths = numbers[1:], group_lengths - {1} or {1}
    if group_lengths == {2} and len(numbers) == 2 * n:
        rows, board = numbers[::2], np.full((1, n), -1, numbers.dtype)
        if rows.max() - rows.min() != n - 1 or rows.min() not in (0, 1):
            raise IrregularTextError
        board[0, rows - rows.min()] = numbers[1::2]
        if board.min() < 0:
            raise IrregularTextError
        return board
    if group_lengths in ({n}, {1}) and len(numbers) % n == 0:
        return numbers.reshape(-1, n)
    if len(numbers) == n or (n > MARGIN_BYTES and group_lengths in ({len(numbers)}, {1})):
        return numbers.reshape(1, -1)
    raise IrregularTextError
