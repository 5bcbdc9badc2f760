"""Writes boards and traces to standard output, in color on a terminal."""

from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

lazy from rich.console import Console

from backtrax.cli.context import CommandContext
from backtrax.cli.output import Output, translate_write_errors
from backtrax.core.phrase import translate_text
from backtrax.core.problem import Problem
from backtrax.rendering.grid import Renderer, render_grid
from backtrax.tracing.hooks import get_board
lazy from backtrax.rendering.explanation import Explanation

MAX_BOARD_SIDE = 25
TERMINAL_LIMIT = 20_000
"""The default limit of a trace that is printed on a terminal."""

TEXT_STYLES = {
    "heading": "bold",
    "connector": "dim",
    "placed": "bold blue",
    "pruned": "red",
    "dead_end": "bold yellow",
    "backtrack": "yellow",
    "solution": "bold green",
}
SQUARE_STYLES = {"mark": "#000000", "given": "bold underline #000000", "pruned": "bold #a01408"}


class TerminalRenderer(Renderer):
    def __init__(self, encoding: str) -> None:
        super().__init__(encoding)
        # A legacy Windows console would print escape sequences literally.
        self._console = (
            Console(color_system=None) if Console().legacy_windows else Console(force_terminal=True)
        )
        self.has_color = not self._console.no_color and self._console.color_system is not None
        # Cached, because a trace has too many lines to pass each one through Rich.
        self._get_escape_sequences = cache(self._render_escape_sequences)

    def format_symbol(self, text: str) -> str:
        return text if self.can_encode(text) else super().format_symbol(text)

    def style_text(self, text: str, role: str) -> str:
        return text.join(self._get_escape_sequences(TEXT_STYLES[role]))

    def style_square(self, text: str, role: str, color: str) -> str:
        return f" {text} ".join(self._get_escape_sequences(f"{SQUARE_STYLES[role]} on {color}"))

    def _render_escape_sequences(self, style: str) -> list[str]:
        with self._console.capture() as capture:
            self._console.print("|", style=style, end="")
        return capture.get().split("|")


def create_renderer(output: Output) -> Renderer:
    return (TerminalRenderer if output.is_terminal else Renderer)(output.encoding)


def format_board(problem: Problem[Any], path: Iterable[Any], output: Output) -> str:
    """Return "" if `problem` has no grid, or one that is too large for a terminal."""
    board = get_board(problem)
    if board is None or not board.is_grid or board.side > MAX_BOARD_SIDE:
        return ""
    return "".join(f"{row}\n" for row in render_grid(board, board.get_marks(path), create_renderer(output)))


def write_explanation(
    explanation: Explanation, context: CommandContext, output_path: Path | None, as_json: bool
) -> None:
    """Write the file, the JSON or the text. Without the text, warn if the trace is incomplete."""
    report, output = explanation.report, context.output
    if output_path:
        with translate_write_errors(output_path):
            explanation.save(output_path)
    if as_json:
        output.print_json(explanation.statistics)
    if not (output_path or as_json):
        for line in explanation.render_lines(create_renderer(output)):
            output.print(line + "\n")
    elif report.trace.is_cut_off or (report.execution and report.execution.error):
        context.warn(translate_text(report.format_summary()[0], explanation.language))
