"""Renders a trace as PNG or as an animated GIF, with resvg and Pillow."""

import io
import textwrap
from collections.abc import Iterator
from itertools import islice

import resvg_py
from PIL import Image

from backtrax.core.phrase import translate_text
from backtrax.rendering.board_svg import render_board_svg
from backtrax.rendering.svg import (
    AMBER,
    BLACK,
    BLUE,
    GREEN,
    RED,
    WHITE,
    render_document,
    render_element,
    render_label,
)
from backtrax.rendering.text import StepFormatter
from backtrax.rendering.tree_svg import TreeDiagram
from backtrax.tracing.messages import format_message, format_number
from backtrax.tracing.trace import NodeStatus, StepKind, TraceReport

PNG_SCALE, MAX_PNG_SIDE = 2, 16_000
MAX_FRAMES = 200
FRAME_MILLISECONDS, FINAL_FRAME_MILLISECONDS = 700, 3000
FRAME_WIDTH, FRAME_HEIGHT, CAPTION_HEIGHT, BOARD_WIDTH, MARGIN = 960, 480, 72, 280, 16
CAPTION_COLUMNS = 96
CAPTION_COLORS = {
    StepKind.PLACED: BLUE,
    StepKind.PRUNED: RED,
    StepKind.BOUNDED: RED,
    StepKind.DEAD_END: AMBER,
    StepKind.BACKTRACK: AMBER,
    StepKind.SOLUTION: GREEN,
}


def render_png(svg: str, scale: float = PNG_SCALE) -> bytes:
    side_length = max(_read_size(svg))
    return bytes(
        resvg_py.svg_to_bytes(svg_string=svg, zoom=min(scale, MAX_PNG_SIDE / side_length), background=WHITE)
    )


def render_gif(report: TraceReport, language: str) -> bytes:
    """Return one frame for each of the first `MAX_FRAMES` steps, and a final frame with the summary."""
    images = (
        Image.open(io.BytesIO(render_png(svg, 1))).convert("RGB") for svg in _render_frames(report, language)
    )
    first_frame, *other_frames = (image.quantize(128, Image.Quantize.FASTOCTREE) for image in images)
    durations = [FRAME_MILLISECONDS] * len(other_frames) + [FINAL_FRAME_MILLISECONDS]
    output = io.BytesIO()
    first_frame.save(output, "GIF", save_all=True, append_images=other_frames, duration=durations, loop=0)
    return output.getvalue()


def _render_frames(report: TraceReport, language: str) -> Iterator[str]:
    trace, formatter = report.trace, StepFormatter(report, language)
    steps = [(kind, node, [*path]) for kind, node, path in islice(trace.iterate_steps(), MAX_FRAMES + 1)]
    diagram = TreeDiagram(report, language, range(max(node for _, node, _ in steps[:MAX_FRAMES]) + 1))
    last_node, tree, board = 0, "", ""
    for kind, node, path in steps[:MAX_FRAMES]:
        caption, last_node = formatter.format_step(kind, node, path), max(last_node, node)
        open_nodes = {n for n in (0, *path) if n == node or trace.statuses[n] != NodeStatus.SOLUTION}
        if kind in (StepKind.SOLUTION, StepKind.DEAD_END, StepKind.BOUNDED):
            open_nodes.discard(node)
        view_box = 0, 0, diagram.width, diagram.height
        tree = render_document("", view_box, diagram.render(last_node, {0, *path}, open_nodes))
        if report.board:
            pruned_squares = [mark[:2] for mark in trace.choices[node].marks if kind == StepKind.PRUNED]
            board = render_board_svg(report.board, formatter.get_marks(path), pruned_squares)
        yield _compose_frame(caption, CAPTION_COLORS.get(kind, BLACK), tree, board)
    sentences = report.format_summary()
    if len(steps) > MAX_FRAMES:
        counts = {"shown": format_number(last_node), "tried": format_number(trace.tried_count)}
        sentences = [format_message("tree_truncated", **counts)]
    yield _compose_frame(" ".join(translate_text(text, language) for text in sentences), BLACK, tree, board)


def _compose_frame(caption: str, color: str, tree: str, board: str) -> str:
    columns = CAPTION_COLUMNS if caption.isascii() else CAPTION_COLUMNS * 2 // 3
    lines = textwrap.wrap(caption, columns, max_lines=2, placeholder=" ...")
    tree_x = BOARD_WIDTH + 2 * MARGIN if board else MARGIN
    return render_document(
        "",
        (0, 0, FRAME_WIDTH, FRAME_HEIGHT),
        *(
            render_label(line, MARGIN, 26 + 24 * i, 17, fill=color, text_anchor="start")
            for i, line in enumerate(lines)
        ),
        board and _fit_svg(board, MARGIN, BOARD_WIDTH),
        _fit_svg(tree, tree_x, FRAME_WIDTH - MARGIN - tree_x),
    )


def _fit_svg(svg: str, x: float, available_width: float) -> str:
    """Scale the document `svg` to the column of the frame that starts at `x`, and center it horizontally."""
    width, height = _read_size(svg)
    scale = min(available_width / width, (FRAME_HEIGHT - CAPTION_HEIGHT - MARGIN) / height, 1.5)
    left = x + (available_width - scale * width) / 2
    return render_element("g", svg, transform=f"translate({left:.1f} {CAPTION_HEIGHT}) scale({scale:.4f})")


def _read_size(svg: str) -> tuple[float, float]:
    width, height = (float(svg.partition(f' {name}="')[2].partition('"')[0]) for name in ("width", "height"))
    return width, height
