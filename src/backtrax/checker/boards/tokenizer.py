"""Splits an answer into tokens (lists of numbers and grid rows) and the remaining text."""

import re
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from backtrax.checker.boards.labels import ANSWER_LABEL, DEBUG_LABEL, remove_prompt

QUEEN_SYMBOLS = "Qq♛♕👑"
BLANK_SYMBOLS = "._-·•□○◯⬜"
GRID_SYMBOLS = QUEEN_SYMBOLS + BLANK_SYMBOLS + "*#@xXoO+■●★⬛01"

INNERMOST_BRACKETS = re.compile(r"([\[{][^\[\](){}]*+[\]}]|\([^\[\](){}, ]*+[, ][^\[\](){}]*+\))")
NUMBER_LIST = re.compile(r"(?<![\w.#-])-?\d{1,40}+(?:[ \t,;|]++-?\d{1,40}+)*+(?![\w:)]|\.\d)")
MULTILINE_LIST = re.compile(rf"""\[(?:[\d\s,-]++|(['"])[{re.escape(GRID_SYMBOLS)} ]*+\1)*+\]""")
LETTER = re.compile(r"[^\W\d]")
ROW_NUMBER = re.compile(r"^\s*+\d++[\s|]++|(?<=\S)\s++\d++\s*+$")
GRID_ROW = re.compile(rf"[{re.escape(GRID_SYMBOLS)}\s|,'\"]++")
NUMBERED_CELL = re.compile(r"Q[1-9]\d*+|([-._*0])\1*+")
BORDER_LINE = re.compile(r"\s*+(?:[+|]-[-+|]*+|[┌├└╔╠╚┏┣┗][─-╿]*+)\s*")
LABELED_PAIR = re.compile(
    r"(?i)(?:row|queen|행)\D{0,4}(\d{1,9})\D{0,24}?(?:col|열)\D{0,7}(\d{1,9})"
    r"|(\d{1,9}) ?(?:행|번째 ?행)\D{0,8}(\d{1,9}) ?(?:열|번째 ?열)"
)
CHESS_SQUARE = re.compile(r"""['"]?\bQ?([A-Za-z])([1-9]\d?)\b['"]?""")
KEYWORD_VALUES = {"None": "-1", "null": "-1", "True": "1", "true": "1", "False": "0", "false": "0"}


class TokenKind(Enum):
    BARE = auto()
    BRACKETED = auto()
    LABELED = auto()
    """A coordinate pair in a sentence, which may also be debug output."""

    GRID = auto()
    DEBUG = auto()
    BREAK = auto()


class Token(NamedTuple):
    kind: TokenKind
    numbers: tuple[int, ...] = ()
    symbols: str = ""
    is_spaced: bool = False


BREAK, DEBUG_TOKEN = Token(TokenKind.BREAK), Token(TokenKind.DEBUG)
type TokenizedLine = tuple[list[Token], str]
"""The tokens of a line, and its remaining text."""


def tokenize(text: str, n: int) -> tuple[list[Token], list[str]]:
    """Return the tokens, with `BREAK` wherever a board may end, and the remaining text of each line."""
    text = MULTILINE_LIST.sub(lambda match: match[0].replace("\n", " "), text)
    tokenize_line = lru_cache(maxsize=1024)(_tokenize_line)  # a grid has few distinct lines
    tokens: list[Token] = []
    text_lines: list[str] = []
    for line in text.splitlines():
        new_tokens, remainder = tokenize_line(line, n)
        tokens += new_tokens
        if remainder:
            text_lines.append(remainder)
    return tokens, text_lines


def _tokenize_line(line: str, n: int) -> TokenizedLine:
    if n > 3 and len(line) == n and not line.strip(".Q"):  # fast path for huge grids
        return [Token(TokenKind.GRID, symbols=line)], ""
    if BORDER_LINE.fullmatch(line):
        return [], ""
    line = re.sub("[│║┃]", "|", remove_prompt(line))
    if re.search(r"Q\d", line):
        cells = line.replace("|", " ").split()
        if len(cells) == n and all(map(NUMBERED_CELL.fullmatch, cells)):  # -- Q2 -- --
            line = " ".join(cell[0] for cell in cells)
    if n > 1 and re.fullmatch(r"\s*(?:\[ ?\D ?\] ?){2,}\s*", line):  # [ ][Q][ ][ ]
        line = re.sub(r"\] ?\[|[\[\]]", "|", line)
    if n > 1 or re.fullmatch(r"\s*\[1\] +[\[(].+", line):
        line = re.sub(r"^\s*\[(\d+)\](?= +\S)", r"\1:", line)  # an ordinal
    line = _convert_chess_notation(line, n)
    tokens, remainder = _tokenize_brackets(line, n) or _tokenize_bare_line(line, n)
    has_tokens, is_answer = tokens != [BREAK], ANSWER_LABEL.search(remainder)
    if DEBUG_LABEL.search(remainder) and not is_answer and (has_tokens or re.search(r"\d", remainder)):
        tokens = [DEBUG_TOKEN]
    is_board_label = has_tokens and not is_answer and remainder != line
    return tokens, "" if is_board_label else remainder.strip()


def _convert_chess_notation(line: str, n: int) -> str:
    """Rewrite squares such as `b1` as 1-based `(row, column)` pairs, unless they are part of a label."""
    squares = CHESS_SQUARE.findall(line) if n <= 26 else []
    if not squares or any(ord(file.lower()) - ord("a") >= n for file, _ in squares):
        return line
    if len(squares) < max(n - 1, 3) and re.search(r"\w", CHESS_SQUARE.sub("", line.rpartition(":")[2])):
        return line
    return CHESS_SQUARE.sub(lambda match: f"({match[2]}, {ord(match[1].lower()) - ord('a') + 1})", line)


def _tokenize_brackets(line: str, n: int) -> TokenizedLine | None:
    parts = INNERMOST_BRACKETS.split(line)  # odd indexes hold the brackets
    tokens: list[Token] = []
    remainder = ""
    for i, part in enumerate(parts):
        if i % 2 and (new_tokens := _tokenize_bracket_content(part[1:-1], n)):
            tokens += new_tokens
        else:
            remainder += part.strip("[]{}, ") + " "
            tokens += [BREAK] * (i % 2 == 0 and bool(re.search(r"[\[\]{}()]", part)))
    if all(token is BREAK for token in tokens):
        return None
    if len(parts) > 3 and n > 1:
        return [BREAK, *tokens, BREAK], remainder
    if not LETTER.search(remainder):
        return tokens, remainder
    if len(tokens) == 1 and len(tokens[0].numbers) == 2 != n:
        return [tokens[0]._replace(kind=TokenKind.LABELED)], remainder
    return _get_label_break(remainder) + tokens, remainder


def _get_label_break(label: str) -> list[Token]:
    """Return `[BREAK]` if `label` starts a new board, which a row label does not."""
    return [BREAK] if LETTER.search(label) and not re.match(r"(?i)\s*row", label) else []


def _tokenize_bracket_content(content: str, n: int) -> list[Token]:
    normalized_text = re.sub(r"[A-Za-z]{4,5}", lambda word: KEYWORD_VALUES.get(word[0], word[0]), content)
    normalized_text = re.sub(r"(?<=\d)\.(?=[\s,]|$)|'(?=\d+')|(?<=\d)'", "", normalized_text).strip(" \t,")
    if not normalized_text or NUMBER_LIST.fullmatch(normalized_text):
        return [Token(TokenKind.BRACKETED, _parse_integers(normalized_text))]
    if re.fullmatch(r"(?:\d{1,9}+ ?[:=] ?\d{1,9}+,? ?)++", normalized_text):  # {0: 1, 1: 3}
        return _tokenize_pairs(normalized_text.split(","))
    tokens = _tokenize_grid_rows(content, n)
    return [BREAK, *tokens, BREAK] if len(tokens) > 1 else tokens


def _tokenize_pairs(pairs: list[str]) -> list[Token]:
    return [BREAK, *(Token(TokenKind.BRACKETED, _parse_integers(pair)) for pair in pairs), BREAK]


def _tokenize_bare_line(line: str, n: int) -> TokenizedLine:
    start = max(map(line.rfind, ":?>=)")) + 1
    label, unlabeled_text = line[:start], line[start:]
    if pairs := LABELED_PAIR.findall(line):
        tokens = [Token(TokenKind.LABELED, _parse_integers(" ".join(pair))) for pair in pairs]
        return tokens, LABELED_PAIR.sub("", line)
    tokens = _tokenize_grid_rows(unlabeled_text.strip("[]{}"), n)
    if not (tokens and len(tokens[0].symbols) == n) and re.search("[Q.♛♕]", unlabeled_text):
        tokens = _tokenize_grid_rows(ROW_NUMBER.sub("", unlabeled_text), n) or tokens
    if tokens:
        return _get_label_break(label) + tokens, label
    if re.fullmatch(r"\s*(?:\d{1,9},\d{1,9}(?:[ ;]+|$)){3,}", unlabeled_text):  # 0,1 1,3 2,0
        return _tokenize_pairs(re.findall(r"\d+,\d+", unlabeled_text)), label
    for match in NUMBER_LIST.finditer(line):
        if len(numbers := _parse_integers(match[0])) == 1:
            continue
        preceding_text = line[max(match.start() - 200, 0) : match.start()]
        following_text = line[match.end() : match.end() + 200]
        if len(numbers) == n + 1 and re.search(r"[^\W\d] ?$", preceding_text):  # Solution 1 2 4 1 3
            numbers = numbers[1:]
        is_entire_line = match.start() >= start and not re.search(
            r"\w", preceding_text[len(label) :] + following_text
        )
        has_n_numbers = len(numbers) == n > 2
        maximum = max(n, len(numbers)) * (3 if has_n_numbers else 1)
        if (has_n_numbers or is_entire_line) and -1 <= min(numbers) <= max(numbers) <= maximum:
            may_be_count = numbers[:-1] == (n,)  # "4 2" says that 4 queens have 2 solutions
            remainder = line if may_be_count else f"{preceding_text} {following_text}"
            return [*_get_label_break(label), Token(TokenKind.BARE, numbers)], remainder
    return [BREAK], line


def _tokenize_grid_rows(text: str, n: int) -> list[Token]:
    """Parse one grid row, or several strings that are one row each."""
    text = text.replace("\ufe0f", "").strip()
    if not GRID_ROW.fullmatch(text) or (not text.strip("01 \t|,'\"") and re.search("[01]", text)):
        return []
    if text.count("|") > 2 or (n == 1 and "|" in text):
        cells = text.removeprefix("|").removesuffix("|").split("|")
        text = " ".join(cell.strip() or "." for cell in cells)
    quoted_parts = [part if part.strip() else "." for _, part in re.findall(r"(['\"])(.*?)\1", text)]
    parts = quoted_parts or text.replace(",", " ").split()
    strings = [re.sub(r"[\s|,'\"]", "", part) for part in parts]
    if n > 1 and len(strings) > 1 and len(set(map(len, strings))) == 1 and len(strings[0]) > 2 - (n == 2):
        return [Token(TokenKind.GRID, symbols=string) for string in strings]
    symbols = "".join(strings)
    if not symbols or re.fullmatch(r"[-#]?[01]+\.?[01 ]*", text):  # "-1", "1. 0" and "#1 0" are numbers
        return []
    return [Token(TokenKind.GRID, symbols=symbols, is_spaced=len(strings) > 1)]


def _parse_integers(text: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"-?\d+", text)))
