"""Renders a board as SVG. The page embeds the empty board and adds the marks itself."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from backtrax.core.picture import Mark, Square
from backtrax.rendering.grid import (
    DARK_COLOR,
    LIGHT_COLOR,
    PLAIN_COLOR,
    REGION_COLORS,
    get_square_color,
    measure_width,
)
from backtrax.rendering.svg import (
    BLACK,
    BLUE,
    GRAY,
    RED,
    WHITE,
    render_document,
    render_element,
    render_label,
)
from backtrax.tracing.board import Board

CELL_SIZE = 40
MAX_PIXELS = 1200
MARK_RADIUS = 17.5


def render_board_svg(board: Board, marks: Sequence[Mark] = (), attacked: Sequence[Square] = ()) -> str:
    width, height = board.columns * CELL_SIZE, board.rows * CELL_SIZE
    font_size = max(5.5 + 0.8 * board.side, 1.1 * board.side)
    left, top = font_size * (0.9 + 0.5 * len(str(board.side))), font_size * 1.5
    blocked_squares, marked_squares = sorted(board.blocked), {mark[:2] for mark in marks}
    trail = " ".join(map(_format_center, marks)) if board.picture.trail else ""
    return render_document(
        f"{board.rows} x {board.columns}",
        (-left, -top, width + left + 3, height + top + 3)
        if board.is_grid
        else (-8, -8, width + 16, height + 16),
        render_element("g", *_render_background(board), class_="background"),
        _render_path(_outline_squares(attacked), fill="#f0533f", fill_opacity="0.22"),
        _render_path((_outline_cross(square, 4) for square in attacked), stroke=RED, stroke_width=1.5),
        _render_path(_outline_squares(blocked_squares), fill="#454b59"),
        _render_path(
            (_outline_cross(square, 7) for square in blocked_squares), stroke="#9aa1b1", stroke_width=2
        ),
        _render_path(_outline_regions(board), stroke=BLACK, stroke_width=2.5, stroke_linecap="square"),
        render_element("g", *_render_axes(board, font_size, left), fill=GRAY, class_="axes"),
        trail and render_element("polyline", points=trail, fill="none", stroke=BLUE, stroke_opacity="0.3"),
        render_element(
            "g", *(_render_given(m) for m in board.givens if m[:2] not in marked_squares), class_="givens"
        ),
        *(_render_mark(board, mark) for mark in marks),
        render_element("g", *(_render_square_label(board, label) for label in board.labels), fill=GRAY),
        scale=min(1.25, MAX_PIXELS / max(width, height, 1)),
    )


def compute_font_size(text: str) -> float:
    max_size, available_width = (23, 38) if text.isalnum() else (33, 52)
    return round(min(max_size, available_width / max(1, measure_width(text))), 1)


def get_mark_color(board: Board, mark: Mark) -> str | None:
    """Return the color of the disk behind `mark`: in a graph, a numeric mark is a vertex color."""
    is_colored = board.picture.edges and not board.picture.trail and mark.text.isdecimal()
    return REGION_COLORS[int(mark.text) % len(REGION_COLORS)] if is_colored else None


def _render_mark(board: Board, mark: Mark) -> str:
    color = get_mark_color(board, mark)
    disk = _render_circle(mark[:2], fill=color, stroke=GRAY) if color else ""
    text_color = BLUE if mark.text.isalnum() and not color else BLACK
    return disk + render_label(
        mark.text, *_get_center(mark[:2]), compute_font_size(mark.text), fill=text_color
    )


def _render_given(mark: Mark) -> str:
    """A given differs by more than color: text is bold, and a chess piece has a ring."""
    (x, y), size = _get_center(mark[:2]), compute_font_size(mark.text)
    if mark.text.isalnum() or mark.text.isascii():
        return render_label(mark.text, x, y, size, fill=BLACK, font_weight="bold")
    ring = _render_circle(mark[:2], fill=WHITE, fill_opacity="0.6", stroke=BLACK)
    return ring + render_label(mark.text, x, y, size * 0.8, fill=BLACK)


def _render_square_label(board: Board, label: Mark) -> str:
    """A vertex label goes outside its circle, away from the center. Other labels go in the cell's corner."""
    x, y = _get_center(label[:2])
    if not board.picture.edges:
        return render_label(label.text, x - 17, y - 12, 12, text_anchor="start", font_weight="bold")
    offset = -27 if 2 * label.row < board.rows else 27
    return render_label(label.text, x, y + offset, 14, fill=BLACK, font_weight="bold")


def _render_background(board: Board) -> Iterator[str]:
    """Draw a row with one stroke, so that the output is linear in the board's side."""
    width, height, fill = board.columns * CELL_SIZE, board.rows * CELL_SIZE, board.picture.fill
    if not board.is_grid:
        yield render_element("rect", x=-8, y=-8, width=width + 16, height=height + 16, rx=8, fill=PLAIN_COLOR)
        edges = (
            f"M{_format_center(first)}L{_format_center(second)}" for first, second in board.picture.edges
        )
        yield _render_path(edges, stroke=GRAY, stroke_width=1.5)
        for label in board.labels:
            if board.picture.edges:
                yield _render_circle(label[:2], fill=WHITE, stroke=GRAY)
            else:
                yield _render_path(_outline_squares([label[:2]]), fill=WHITE, stroke=DARK_COLOR)
        return
    yield render_element(
        "rect", width=width, height=height, fill=LIGHT_COLOR if fill == "chequered" else PLAIN_COLOR
    )
    if fill == "chequered":
        rows = (
            f"M{(1 - row % 2) * CELL_SIZE} {(row + 0.5) * CELL_SIZE:g}H{width}" for row in range(board.rows)
        )
        yield _render_path(rows, stroke=DARK_COLOR, stroke_width=CELL_SIZE, stroke_dasharray=CELL_SIZE)
        return
    if fill == "regions":
        squares_by_color = defaultdict[str, list[Square]](list)
        for square in board.iterate_squares():
            squares_by_color[get_square_color(board, square)].append(square)
        for color, squares in squares_by_color.items():
            yield _render_path(_outline_squares(squares), fill=color)
    gridlines = [f"M0 {row * CELL_SIZE}H{width}" for row in range(1, board.rows)]
    gridlines += [f"M{column * CELL_SIZE} 0V{height}" for column in range(1, board.columns)]
    yield _render_path(gridlines, stroke=BLACK, stroke_opacity="0.22")


def _render_axes(board: Board, font_size: float, margin: float) -> Iterator[str]:
    if not board.is_grid:
        return
    width, height = board.columns * CELL_SIZE, board.rows * CELL_SIZE
    yield render_element("rect", width=width, height=height, fill="none", stroke="#566078", stroke_width=1.5)
    step = 1 if board.side <= 25 else 5 * -(-board.side // 100)
    for column in range(0, board.columns, step):
        yield render_label(str(column), (column + 0.5) * CELL_SIZE, -font_size * 0.8, font_size)
    for row in range(0, board.rows, step):
        yield render_label(str(row), -margin / 2 - 1, (row + 0.5) * CELL_SIZE, font_size)


def _render_circle(square: Square, **attributes: object) -> str:
    x, y = _get_center(square)
    return render_element("circle", cx=x, cy=y, r=MARK_RADIUS, stroke_width=1.5, **attributes)


def _render_path(subpaths: Iterable[str], **attributes: object) -> str:
    path_data = "".join(subpaths)
    return path_data and render_element("path", d=path_data, **attributes)


def _outline_regions(board: Board) -> Iterator[str]:
    for (row, column), region in board.regions.items():
        for neighbor, direction in (((row - 1, column), "h"), ((row, column - 1), "v")):
            if board.regions.get(neighbor, region) != region:
                yield f"M{column * CELL_SIZE} {row * CELL_SIZE}{direction}{CELL_SIZE}"


def _outline_squares(squares: Iterable[Square]) -> Iterator[str]:
    size = CELL_SIZE
    return (f"M{column * size} {row * size}h{size}v{size}h-{size}z" for row, column in squares)


def _outline_cross(square: Square, radius: int) -> str:
    (x, y), size = _get_center(square), 2 * radius
    return f"M{x - radius} {y - radius}l{size} {size}m0-{size}l-{size} {size}"


def _get_center(square: Square) -> tuple[int, int]:
    return square[1] * CELL_SIZE + CELL_SIZE // 2, square[0] * CELL_SIZE + CELL_SIZE // 2


def _format_center(square: Square | Mark) -> str:
    return "{},{}".format(*_get_center(square[:2]))
