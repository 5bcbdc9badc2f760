"""A different digit for each letter, so that the arithmetic is correct."""

import math
import re
from collections.abc import Callable
from functools import partial
from typing import Any

import backtrax as bt

MAX_CHARACTERS = 10_000
MAX_SUFFIX_CONSTRAINTS = 4

WORD_PATTERN = r"[^\W_]+"
SIDE_PATTERN = rf"{WORD_PATTERN}( ?[-+*] ?{WORD_PATTERN})*"
STATEMENT = bt.Phrase(
    "Give each letter a different digit, so that {} is true. No word starts with 0.",
    ko="{} 식이 성립하도록 글자마다 서로 다른 숫자를 정합니다. 낱말은 0으로 시작하지 않습니다.",
)


def cryptarithm(*arguments: str) -> bt.Model:
    """Words joined by +, - and *, on both sides of =. No word starts with 0, and a digit is itself."""
    puzzle = " ".join(" ".join(arguments).upper().replace("==", "=").split())
    if len(puzzle) > MAX_CHARACTERS:
        raise ValueError(f"a cryptarithm has at most {MAX_CHARACTERS:,} characters, not {len(puzzle):,}")
    if not re.fullmatch(f"{SIDE_PATTERN} ?= ?{SIDE_PATTERN}", puzzle):
        raise ValueError(
            f"cryptarithm takes words joined by + - * and one =, as in SEND+MORE=MONEY, not {puzzle!r}"
        )
    puzzle = puzzle.replace(" ", "")
    words = re.findall(WORD_PATTERN, puzzle)
    column_count = max(map(len, words))
    right_to_left = [
        symbol
        for column in range(column_count)
        for word in words
        for symbol in word[::-1][column : column + 1]
    ]
    letters = [symbol for symbol in dict.fromkeys(right_to_left) if not symbol.isdecimal()]
    if len(letters) > 10:
        raise ValueError(
            f"there are only 10 digits for the {len(letters)} letters {''.join(sorted(letters))}"
        )

    model = bt.Model()
    initials = {word[0] for word in words if len(word) > 1}
    digits = {letter: model.variable(letter, range(letter in initials, 10)) for letter in letters}
    model.add(bt.all_different(digits))

    def encode_word(word: str) -> bt.Expression:
        return bt.sum(
            10**i * (digits[symbol] if symbol in digits else int(symbol))
            for i, symbol in enumerate(reversed(word))
        )

    left, right = puzzle.split("=")
    model.add(_evaluate_side(left, encode_word) == _evaluate_side(right, encode_word))
    for k in range(1, min(column_count, MAX_SUFFIX_CONSTRAINTS + 1)):
        # The last k columns must agree modulo 10**k, whatever the other digits are.
        def encode_suffix(word: str, k: int = k) -> bt.Expression:
            return encode_word(word[-k:])

        model.add((_evaluate_side(left, encode_suffix) - _evaluate_side(right, encode_suffix)) % 10**k == 0)

    equation_text = re.sub("[-+*=]", r" \g<0> ", puzzle)
    model.show(partial(_substitute_digits, equation_text))
    model.describe(STATEMENT.format_all(equation_text), label=partial(_label_choice, letters))
    model.draw(_draw_sum(puzzle, letters, column_count + 1))
    return model


def _label_choice(letters: list[str], depth: int, digit: int) -> str:
    return f"{letters[depth]}={digit}"


def _draw_sum(puzzle: str, letters: list[str], width: int) -> bt.Picture:
    """Draw one word per row, aligned to the right, with its operator in column 0."""
    terms = re.findall(f"([-+*=]?)({WORD_PATTERN})", puzzle)
    symbols = [
        bt.Mark(row, column, symbol)
        for row, (_, word) in enumerate(terms)
        for column, symbol in enumerate(word, width - len(word))
    ]
    givens = [bt.Mark(row, 0, operator) for row, (operator, _) in enumerate(terms) if operator]
    givens += [symbol for symbol in symbols if symbol.text not in letters]
    labels = [symbol for symbol in symbols if symbol.text in letters]
    return bt.Picture(
        len(terms), width, partial(_mark_letter, letters, labels), givens=givens, fill="none", labels=labels
    )


def _mark_letter(letters: list[str], labels: list[bt.Mark], path: list[int], digit: int) -> list[bt.Mark]:
    return [label._replace(text=str(digit)) for label in labels if label.text == letters[len(path)]]


def _substitute_digits(puzzle: str, solution: bt.Solution) -> str:
    return "".join(str(solution.get(symbol, symbol)) for symbol in puzzle)


def _evaluate_side(side: str, encode_word: Callable[[str], Any]) -> Any:
    total: Any = 0
    for sign, term in re.findall("([-+]?)([^-+]+)", side):
        first_factor, *other_factors = map(encode_word, term.split("*"))
        product = math.prod(other_factors, start=first_factor)
        total = total - product if sign == "-" else total + product
    return total
