"""The results of `explain`, `trace` and `draw`, which can be printed, saved, or shown in a notebook."""

from collections.abc import Iterable, Iterator
from typing import Any

from backtrax.core.problem import Problem
from backtrax.rendering.board_svg import render_board_svg
from backtrax.rendering.grid import Renderer, render_grid
from backtrax.tracing.board import Board
from backtrax.tracing.hooks import get_board, get_title
from backtrax.tracing.trace import TraceReport
from backtrax.util.files import FileName, validate_output_path, write_atomically
lazy from backtrax.rendering.page.builder import render_notebook_frame, render_page
lazy from backtrax.rendering.raster import render_gif, render_png
lazy from backtrax.rendering.text import render_text
lazy from backtrax.rendering.tree_svg import render_tree_svg

SUFFIXES = (".html", ".htm", ".svg", ".png", ".gif", ".txt")
MAX_DRAWN_SIDE = 1000


class Explanation:
    """A recorded search."""

    def __init__(self, report: TraceReport, language: str) -> None:
        self.report, self.language = report, language

    def __repr__(self) -> str:
        return f"<Explanation of {self.report.title}: {self.report.format_summary()[0]}>"

    def __str__(self) -> str:
        return "\n".join(self.render_lines(Renderer()))

    @property
    def statistics(self) -> dict[str, Any]:
        return self.report.get_statistics()

    def render_lines(self, renderer: Renderer) -> Iterator[str]:
        return render_text(self.report, self.language, renderer)

    def html(self) -> str:
        return render_page(self.report, self.language)

    def svg(self) -> str:
        return render_tree_svg(self.report, self.language) + "\n"

    def _repr_html_(self) -> str:
        return render_notebook_frame(self.report, self.language)

    def save(self, file: FileName) -> None:
        """Write the page (.html), the tree (.svg, .png), an animation (.gif) or the text (.txt)."""
        match validate_output_path(file, SUFFIXES):
            case ".txt":
                write_atomically(file, f"{self}\n")
            case ".svg":
                write_atomically(file, self.svg())
            case ".png":
                write_atomically(file, render_png(self.svg()))
            case ".gif":
                write_atomically(file, render_gif(self.report, self.language))
            case _:
                write_atomically(file, self.html())


class Drawing:
    """A board with the marks of one path."""

    def __init__(self, board: Board, path: Iterable[Any], attacks: bool = False) -> None:
        self._board, self._marks = board, board.get_marks(path)
        self._attacked = board.find_attacked_squares(self._marks) if attacks else []

    def __repr__(self) -> str:
        return f"<Drawing of {self._board.rows} by {self._board.columns} squares>"

    def __str__(self) -> str:
        return "\n".join(render_grid(self._board, self._marks, Renderer(), self._attacked)) or repr(self)

    def svg(self) -> str:
        return render_board_svg(self._board, self._marks, self._attacked) + "\n"

    _repr_svg_ = svg

    def save(self, file: FileName) -> None:
        is_png = validate_output_path(file, [".svg", ".png"]) == ".png"
        write_atomically(file, render_png(self.svg()) if is_png else self.svg())


def get_drawable_board(problem: Problem[Any]) -> Board:
    if (board := get_board(problem)) is None:
        raise ValueError(f"{get_title(problem)} has no picture to draw")
    if board.side > MAX_DRAWN_SIDE:
        raise ValueError(f"boards with a side of up to {MAX_DRAWN_SIDE:,} can be drawn, not {board.side:,}")
    return board
