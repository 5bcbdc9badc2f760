"""Renders a board as lines of text."""

import unicodedata
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from backtrax.core.picture import Mark, Square
from backtrax.tracing.board import Board

PLAIN_COLOR, LIGHT_COLOR, DARK_COLOR = "#fbf9f4", "#f7f4ec", "#c9d3e0"
REGION_COLORS = (
    *("#c3b1e6", "#ffc994", "#9fc5f8", "#b5e0a5", "#e3e3e3", "#ff9d8a"),
    *("#ecf08e", "#c2b9a3", "#eeb0cf", "#9fdcd8", "#d9c26c", "#8fb3b8"),
)


class Renderer:
    """Produces plain text that `encoding` can represent. The command's subclass adds color."""

    has_color = False

    def __init__(self, encoding: str = "utf-8") -> None:
        self._encoding = encoding

    def can_encode(self, text: str) -> bool:
        return text.encode(self._encoding, "ignore").decode(self._encoding) == text

    def format_symbol(self, text: str) -> str:
        """Replace a chess piece by its initial, and another symbol by O, which are one column wide."""
        if len(text) == 1 and unicodedata.category(text) == "So":
            name = unicodedata.name(text, "O")
            return name.split()[-1][0] if "CHESS" in name else "O"
        return text

    def style_text(self, text: str, role: str) -> str:
        return text

    def style_square(self, text: str, role: str, color: str) -> str:
        return text + " "


def measure_width(text: str) -> int:
    """Return the number of terminal columns that `text` occupies."""
    return len(text) if text.isascii() else sum(1 + (unicodedata.east_asian_width(c) in "WF") for c in text)


def get_square_color(board: Board, square: Square) -> str:
    if board.picture.fill == "regions":
        return REGION_COLORS[board.regions[square] % len(REGION_COLORS)]
    return (LIGHT_COLOR, DARK_COLOR)[sum(square) % 2] if board.picture.fill == "chequered" else PLAIN_COLOR


def render_grid(
    board: Board, marks: Sequence[Mark], renderer: Renderer, pruned_squares: Iterable[Square] = ()
) -> list[str]:
    if board.picture.edges:
        return []
    cells = {label[:2]: (label.text, "mark") for label in board.labels if not board.is_grid}
    cells |= dict.fromkeys(pruned_squares if board.is_grid else (), ("x", "pruned"))
    cells |= dict.fromkeys(board.blocked, ("#", "mark"))
    cells |= {mark[:2]: (renderer.format_symbol(mark.text), "given") for mark in board.givens}
    cells |= {mark[:2]: (renderer.format_symbol(mark.text), "mark") for mark in marks}
    cell_width = max((measure_width(text) for text, _ in cells.values()), default=1)
    regions, rows, columns, fill = board.regions, range(board.rows), range(board.columns), board.picture.fill

    def render_cell(square: Square) -> str:
        empty_text = " " if fill == "none" or (renderer.has_color and fill != "plain") else "."
        if fill == "regions" and not renderer.has_color:
            empty_text = ascii_lowercase[regions[square] % len(ascii_lowercase)]
        text, role = cells.get(square, (empty_text, "mark"))
        padding = " " * (cell_width - measure_width(text))
        return renderer.style_square(padding + text, role, get_square_color(board, square))

    # A gap represents a region border that spans the board.
    has_gaps = bool(regions) and fill != "regions"
    gaps = {c for c in columns[1:] if has_gaps and all(regions[r, c] != regions[r, c - 1] for r in rows)}
    lines = []
    for row in rows:
        if has_gaps and row and all(regions[row, c] != regions[row - 1, c] for c in columns):
            lines.append("")
        lines.append("".join("  " * (c in gaps) + render_cell((row, c)) for c in columns).rstrip())
    return lines
