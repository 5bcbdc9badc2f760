"""Assembles tokens into boards, in four notations: grids, matrices, flat lists and coordinate pairs."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import accumulate, chain, groupby, pairwise
from typing import NamedTuple

from backtrax.checker.boards.answer import Board, BoardRow, Notation, infer_base, make_board, make_row
from backtrax.checker.boards.tokenizer import (
    BLANK_SYMBOLS,
    BREAK,
    GRID_SYMBOLS,
    QUEEN_SYMBOLS,
    Token,
    TokenKind,
)

type Numbers = tuple[int, ...]


class Layout(NamedTuple):
    boards: list[Board]
    base: int = 0
    notation: Notation | None = None


def parse_layouts(
    tokens: list[Token], n: int, is_program_output: bool, expected_notation: Notation | None
) -> list[Layout]:
    """Return each layout that has boards, the primary one first. `expected_notation` decides for n < 3."""
    if n > 3 or expected_notation == Notation.MATRIX:
        tokens = _remove_axes(tokens, n)
    grids = _parse_grids(tokens, n)
    pairs = _parse_pairs(tokens, n, (TokenKind.BARE, TokenKind.BRACKETED))
    if n < 3 and pairs.boards and expected_notation == Notation.PAIRS:
        return [pairs]
    if n == 2 or expected_notation == Notation.FLAT:
        pairs = Layout([])
    blocks = _group_tokens(tokens, lambda token: token.kind in (TokenKind.BARE, TokenKind.BRACKETED))
    list_tokens = [token for token in chain(*blocks) if len(token.numbers) != 2 or not pairs.boards]
    if grids.boards and all(
        token.numbers in (tuple(range(n)), tuple(range(1, n + 1))) for token in list_tokens
    ):
        list_tokens = []  # column labels above or below each grid
    matrices = None if n < 4 and expected_notation == Notation.FLAT else _parse_matrices(blocks, n)
    numeric_layouts = matrices or _parse_flat_lists(_remove_debug_lists(list_tokens, n), n, is_program_output)
    results = [layout for layout in (grids, numeric_layouts) if layout.boards]
    results.sort(key=lambda layout: -len(layout.boards))
    if not results and not pairs.boards:
        pairs = _parse_pairs(tokens, n, (TokenKind.LABELED,))
    has_pairs = pairs.boards and (not results or len(results[0].boards) == len(pairs.boards))
    return [*results, pairs] if has_pairs else results


def _group_tokens(tokens: Iterable[Token], predicate: Callable[[Token], bool]) -> list[list[Token]]:
    return [list(block) for is_selected, block in groupby(tokens, predicate) if is_selected]


def _split_into_chunks[T](items: Sequence[T], size: int) -> list[Sequence[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _remove_axes(tokens: list[Token], n: int) -> list[Token]:
    """Remove the row and column labels of a matrix that is printed like a data frame."""

    def is_numbered(token: Token) -> bool:
        return len(token.numbers) == n + 1 and {0, 1}.issuperset(token.numbers[1:])

    axes = tuple(range(n)), tuple(range(1, n + 1))
    row_labels = _split_into_chunks([token.numbers[0] for token in tokens if is_numbered(token)], n)
    if not row_labels or any(tuple(side) not in axes for side in row_labels):
        return tokens
    tokens = [BREAK if token.numbers in axes else token for token in tokens]
    return [token._replace(numbers=token.numbers[1:]) if is_numbered(token) else token for token in tokens]


def _assemble_boards(blocks: Sequence[Sequence[BoardRow]], height: int) -> list[Board]:
    """Split rows into boards. Boards may be concatenated, or contain blank lines."""
    ends = [0, *accumulate(map(len, blocks))]
    is_misaligned = any(a % height and a // height != (b - 1) // height for a, b in pairwise(ends))
    if ends[-1] % height == 0 and not is_misaligned:
        blocks = [list(chain(*blocks))]
    boards: list[Board] = []
    for block in blocks:
        occupied_rows = [board_row for board_row in block if board_row != ()]
        if len(block) % height == 0:
            boards += map(tuple, _split_into_chunks(block, height))
        elif len(occupied_rows) % height == 0:  # the empty rows are separators
            boards += map(tuple, _split_into_chunks(occupied_rows, height))
        elif abs(len(block) - height) == 1:
            boards.append(tuple(block))
        else:
            return []
    return boards


def _parse_grids(tokens: list[Token], n: int) -> Layout:
    distinct = Counter(token for token in tokens if token.kind == TokenKind.GRID)
    queens = _infer_queen_symbols(distinct, n)
    queen_tokens = [token for token in distinct if queens.intersection(token.symbols)]
    if queen_tokens:
        template = max(queen_tokens, key=lambda token: (len(token.symbols) == n, distinct[token]))
        width, symbols = len(template.symbols), set("".join(token.symbols for token in queen_tokens))
        symbols |= set(GRID_SYMBOLS) if symbols <= queens and n > 1 else set()
        # A line of dashes is an empty row only if it has the format of the other rows.
        similar_tokens = (token for token in distinct if token.is_spaced == template.is_spaced)
        rows = {*queen_tokens, *(token for token in similar_tokens if symbols.issuperset(token.symbols))}
    else:
        width, rows = n, {token for token in distinct if token.is_spaced or not token.symbols.strip(".□")}
    parsed_rows = {
        token: _parse_grid_row(token.symbols, queens) for token in rows if len(token.symbols) == width
    }
    if any(len(token.symbols) > 2 and token not in parsed_rows for token in queen_tokens) or n != width < 3:
        return Layout([])  # ragged
    blocks = [
        [parsed_rows[token] for token in block] for block in _group_tokens(tokens, parsed_rows.__contains__)
    ]
    return Layout(_assemble_boards(blocks, width), 0, Notation.GRID)


def _infer_queen_symbols(distinct: Counter[Token], n: int) -> set[str]:
    """Without a known queen symbol, return the rarest symbol of the rows that have two distinct symbols."""
    if queens := {queen for queen in QUEEN_SYMBOLS for token in distinct if queen in token.symbols}:
        return queens
    full_rows = (token.symbols for token in distinct if len(token.symbols) == n)
    two_symbol_rows = (row for row in full_rows if len(set(row)) == min(n, 2))
    symbols = Counter(symbol for symbol in "".join(two_symbol_rows) if symbol not in BLANK_SYMBOLS)
    return {symbol for symbol, _ in symbols.most_common()[-1:]}


def _parse_grid_row(symbols: str, queens: set[str]) -> BoardRow:
    if sum(map(symbols.count, queens)) == 1:
        return max(map(symbols.find, queens))
    return tuple(column for column, symbol in enumerate(symbols) if symbol in queens)


def _parse_matrices(blocks: list[list[Token]], n: int) -> Layout | None:
    """Parse matrices in which a queen is a 1, or the only nonzero number of its row."""
    lines = [[line for token in block for line in _split_token(token, n)] for block in blocks]
    lines = [block for block in lines if block and any(map(len, block))]
    distinct_numbers = set(chain(*lines))
    if n == 1 or not distinct_numbers or any(len(line) != n for line in distinct_numbers):
        return None
    if not all({0, 1}.issuperset(line) or line.count(0) == n - 1 > 2 for line in distinct_numbers):
        return None
    if not any(map(any, distinct_numbers)) and any(len(block) != n for block in lines):
        return None
    parse_row = cache(lambda line: make_row([column for column, cell in enumerate(line) if cell]))
    boards = _assemble_boards([list(map(parse_row, block)) for block in lines], n)
    return Layout(boards, 0, Notation.MATRIX) if boards else None


def _split_token(token: Token, n: int) -> list[Numbers]:
    """Split a token that holds several boards, or all rows of a matrix, into lists of `n` numbers."""
    numbers = token.numbers
    is_concatenated = len(numbers) > n > 1 and len(numbers) % n == 0 and max(numbers) <= n
    if is_concatenated and (token.kind == TokenKind.BARE or max(numbers) <= 1):
        return list(map(tuple, _split_into_chunks(numbers, n)))
    return [numbers]


def _remove_debug_lists(tokens: list[Token], n: int) -> list[Token]:
    """If boards are bracketed, drop unbracketed lists as debug output, unless they are boards too."""
    bare_tokens = [token for token in tokens if token.kind == TokenKind.BARE and len(set(token.numbers)) != n]
    bracketed_tokens = [token for token in tokens if token.kind == TokenKind.BRACKETED]
    is_debug_output = len(bare_tokens) > 1 or any(len(token.numbers) > n for token in bare_tokens)
    return (
        bracketed_tokens
        if is_debug_output and any(len(token.numbers) == n for token in bracketed_tokens)
        else tokens
    )


def _parse_flat_lists(tokens: list[Token], n: int, is_program_output: bool) -> Layout:
    if n > 2 and all(len(token.numbers) == 2 for token in tokens):  # pairs that form no board
        tokens = [token for token in tokens if n == 3 and token.kind == TokenKind.BRACKETED]
    tokens = [token for token in tokens if token.kind != TokenKind.BARE or len(token.numbers) >= min(n, 3)]
    number_lists = [line for token in tokens for line in _split_token(token, n)]
    number_lists = [
        item for item in number_lists if len(item) == n or max(item, default=0) <= max(n, len(item))
    ]
    if (
        len(number_lists) > 1
        and sum(map(len, number_lists)) == n
        and all(token.kind == TokenKind.BARE for token in tokens)
    ):
        number_lists = [tuple(chain(*number_lists))]  # one board, wrapped
    if is_program_output and all(len(item) == n + 1 and item[0] in (0, -1) for item in number_lists):
        number_lists = [item[1:] for item in number_lists]  # index 0 of a 1-based array is unused
    if n > 3 and all(len(item) == 1 for item in number_lists):
        number_lists = []  # ordinals
    for origin in (0, 1):  # row-major square indexes
        if n > 2 and all([(square - origin) // n for square in item] == [*range(n)] for item in number_lists):
            number_lists = [tuple((square - origin) % n for square in item) for item in number_lists]
    values = set(chain(*number_lists))
    if 2 < n - 1 <= len(number_lists) and values == {0, 1} and all(sum(item) <= 1 for item in number_lists):
        return Layout([])  # a ragged matrix
    # A 1-based list may end in 0 for an empty row.
    is_unfilled = n in values and all(0 not in item[:-1] for item in number_lists)
    base = infer_base(0 in values and not is_unfilled, n in values)
    board_rows: dict[int, BoardRow] = {value: () if -1 <= value < base else value - base for value in values}
    return Layout([tuple(map(board_rows.__getitem__, item)) for item in number_lists], base, Notation.FLAT)


def _parse_pairs(tokens: list[Token], n: int, token_kinds: tuple[TokenKind, ...]) -> Layout:
    blocks = _group_tokens(tokens, lambda token: token.kind in token_kinds and len(token.numbers) == 2)
    pairs = [token.numbers for token in chain(*blocks)]
    if not pairs or not all(0 <= value <= 2 * n for value in chain(*pairs)):
        return Layout([])
    groups = _split_into_chunks(pairs, n)
    if not any(all(len({pair[side] for pair in group}) == n for group in groups) for side in (0, 1)):
        groups = [[token.numbers for token in block] for block in blocks]
        if TokenKind.LABELED in token_kinds or any(abs(len(group) - n) > 1 for group in groups):
            return Layout([])
    values = set(chain(*pairs))
    base = infer_base(0 in values, n in values)
    return Layout(
        [make_board([(r - base, c - base) for r, c in group], n) for group in groups], base, Notation.PAIRS
    )
