"""Renders the state-space tree as SVG. Each status has its own shape, so it also prints in monochrome."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate

from backtrax.core.phrase import translate_text
from backtrax.rendering.grid import measure_width
from backtrax.rendering.svg import (
    AMBER,
    BLACK,
    BLUE,
    GRAY,
    GREEN,
    RED,
    WHITE,
    format_coordinate,
    render_document,
    render_element,
    render_label,
    render_title,
)
from backtrax.tracing.messages import format_message, format_number, load_messages, sanitize_text
from backtrax.tracing.trace import Choice, NodeStatus, Trace, TraceReport

MAX_NODES = 2000
MAX_NODE_LABEL_LENGTH = 24
RADIUS, LEVEL_HEIGHT, MARGIN, FONT_SIZE, CHARACTER_WIDTH, LEGEND_ROW_HEIGHT = 13, 64, 16, 13, 7.6, 22

ICONS = {
    "pruned": ("m-4-4l8 8m0-8l-8 8", RED, "none"),
    "dead_end": ("m-5-6h10v10h-10z", AMBER, "none"),
    "solution": ("m0-5l1.5 3.4 3.7.4-2.8 2.5.8 3.6-3.2-1.9-3.2 1.9.8-3.6-2.8-2.5 3.7-.4z", GREEN, GREEN),
    "collapsed": ("m0-5l6 10h-12z", GRAY, "none"),
}
"""The path data relative to the center, the stroke and the fill."""

STATUS_ICONS = {
    NodeStatus.PRUNED: "pruned",
    NodeStatus.BOUNDED: "pruned",
    NodeStatus.DEAD_END: "dead_end",
    NodeStatus.SOLUTION: "solution",
}

type Contour = list[tuple[float, float]]
"""The minimum and maximum x of a subtree at each of its levels."""


def format_node_label(choice: Choice) -> str:
    return sanitize_text(choice.label, MAX_NODE_LABEL_LENGTH)


def compute_layout(parents: Sequence[int]) -> list[float]:
    """Return each node's x in node widths (Reingold-Tilford). Parents must precede their children."""
    children: list[list[int]] = [[] for _ in parents]
    for node in range(1, len(parents)):
        children[parents[node]].append(node)

    offsets = [0.0] * len(parents)
    contours: dict[int, Contour] = {}
    for node in reversed(range(len(parents))):
        merged_contour: Contour = []
        for child in children[node]:
            offsets[child] = _merge_contour(merged_contour, contours.pop(child))
        center = sum(merged_contour[0]) / 2 if merged_contour else 0
        for child in children[node]:
            offsets[child] -= center
        contours[node] = [(0, 0), *((left - center, right - center) for left, right in merged_contour)]

    offsets[0] = -min(left for left, _ in contours[0])
    for node in range(1, len(parents)):
        offsets[node] += offsets[parents[node]]
    return offsets


def _merge_contour(merged: Contour, subtree: Contour) -> float:
    """Append `subtree` to the right of `merged` and return its shift. Cousins get a wider gap."""
    pairs = enumerate(zip(merged, subtree, strict=False))
    shift = max((right - left + (1.5 if level else 1) for level, ((_, right), (left, _)) in pairs), default=0)
    for level, (left, right) in enumerate(subtree):
        if level < len(merged):
            merged[level] = merged[level][0], right + shift
        else:
            merged.append((left + shift, right + shift))
    return shift


class TreeDiagram:
    """The layout of `nodes`, a subset of the trace that contains each member's parent."""

    def __init__(self, report: TraceReport, language: str, nodes: Sequence[int]) -> None:
        self._trace, self._language, self._nodes = report.trace, language, nodes
        depths = [report.trace.depths[node] for node in nodes]
        last_index_by_depth, parent_indices = {-1: 0}, []
        for index, depth in enumerate(depths):
            parent_indices.append(last_index_by_depth[depth - 1])
            last_index_by_depth[depth] = index
        self._parents = {node: nodes[index] for node, index in zip(nodes, parent_indices, strict=True)}

        self._level_names = [
            sanitize_text(translate_text(name, language), MAX_NODE_LABEL_LENGTH)
            for name in report.level_names[: max(depths)]
        ]
        slot_width = max(map(self._compute_node_width, nodes[1:]), default=2 * RADIUS)
        gutter = max(
            (measure_width(name) * CHARACTER_WIDTH + MARGIN for name in self._level_names), default=0
        )
        left = MARGIN + gutter + max(slot_width, self._compute_node_width(0)) / 2
        self._centers = {
            node: (left + x * (slot_width + 5), MARGIN + RADIUS + depth * LEVEL_HEIGHT)
            for node, depth, x in zip(nodes, depths, compute_layout(parent_indices), strict=True)
        }
        self.width = max(x for x, _ in self._centers.values()) + left - gutter
        self.height = MARGIN + max(depths) * LEVEL_HEIGHT + 2 * RADIUS + 20

    def get_icon(self, node: int) -> str:
        trace = self._trace
        has_children = node < trace.tried_count and trace.depths[node + 1] > trace.depths[node]
        if has_children and trace.statuses[node] != NodeStatus.SOLUTION and node + 1 not in self._centers:
            return "collapsed"
        return STATUS_ICONS.get(trace.statuses[node], "")

    def render(
        self, last_node: int, active_nodes: Collection[int] = (), open_nodes: Collection[int] = ()
    ) -> str:
        """Draw the nodes up to `last_node`. Highlight `active_nodes`, and hide the status of `open_nodes`."""
        statuses, nodes = self._trace.statuses, [node for node in self._nodes if node <= last_node]
        solution_ancestors: set[int] = set()
        for node in reversed(nodes):
            if node in solution_ancestors or (
                statuses[node] == NodeStatus.SOLUTION and node not in open_nodes
            ):
                solution_ancestors |= {node, self._parents[node]}
        edges, shapes = [], []
        for node in nodes:
            status = NodeStatus.PLACED if node in open_nodes else statuses[node]
            is_pruned, (x, y) = status == NodeStatus.PRUNED, self._centers[node]
            color = (
                BLUE
                if node in active_nodes
                else RED
                if is_pruned
                else GREEN
                if node in solution_ancestors
                else GRAY
            )
            if node:
                parent_x, parent_y = self._centers[self._parents[node]]
                data = (
                    f"M{format_coordinate(parent_x)} {parent_y + RADIUS}L{format_coordinate(x)} {y - RADIUS}"
                )
                style = (
                    {"stroke_dasharray": "3 3"}
                    if is_pruned
                    else {"stroke_width": 1.3 if color == GRAY else 2.5}
                )
                edges.append(render_element("path", d=data, stroke=color, **style))
            shapes.append(self._render_node(node, status, color))
            if node not in open_nodes and (icon := self.get_icon(node)) != "dead_end":
                shapes.append(_render_icon(icon, x, y + RADIUS + (2 if is_pruned else 8)))
        levels = (
            render_label(
                name,
                MARGIN,
                MARGIN + RADIUS + LEVEL_HEIGHT * depth,
                FONT_SIZE,
                fill=GRAY,
                text_anchor="start",
            )
            for depth, name in enumerate(self._level_names, 1)
        )
        return render_element("g", *levels, *edges, *shapes)

    def _compute_node_width(self, node: int) -> float:
        label = format_node_label(self._trace.choices[node])
        return max(2 * RADIUS, (measure_width(label) * CHARACTER_WIDTH + 10) * (label != "[ ]"))

    def _render_node(self, node: int, status: NodeStatus, color: str) -> str:
        (x, y), choice, width = self._centers[node], self._trace.choices[node], self._compute_node_width(node)
        texts = (
            translate_text(text, self._language) for text in (choice.name, self._trace.notes[node]) if text
        )
        color = AMBER if status == NodeStatus.DEAD_END else GREEN if status == NodeStatus.SOLUTION else color
        is_filled = status == NodeStatus.SOLUTION or color == BLUE or not node
        box = {"x": x - width / 2, "y": y - RADIUS, "width": width, "height": 2 * RADIUS}
        style = {
            "rx": 2 if color == AMBER else RADIUS,
            "fill": color if is_filled else WHITE,
            "stroke": color,
        }
        text_color = WHITE if is_filled else RED if color == RED else BLACK
        return render_element(
            "g",
            render_title(": ".join(texts)),
            "" if status == NodeStatus.PRUNED else render_element("rect", **box, **style, stroke_width=1.8),
            render_label(format_node_label(choice), x, y, FONT_SIZE, fill=text_color),
        )


def render_tree_svg(report: TraceReport, language: str) -> str:
    trace, nodes = report.trace, _select_nodes(report.trace)
    diagram = TreeDiagram(report, language, nodes)
    is_incomplete = trace.is_cut_off or (report.execution and report.execution.error)
    captions = report.format_summary()[:1] if is_incomplete else []
    if len(nodes) <= trace.tried_count:
        counts = {"shown": format_number(len(nodes) - 1), "tried": format_number(trace.tried_count)}
        captions.append(format_message("tree_truncated", **counts))
    used_icons = set(map(diagram.get_icon, nodes))
    rows = [[(icon, load_messages(language)[f"legend_{icon}"]) for icon in ICONS if icon in used_icons]]
    rows += [[("", translate_text(caption, language))] for caption in captions]
    width = max(diagram.width, *(2 * MARGIN + sum(_measure_entry(text) for _, text in row) for row in rows))
    height = diagram.height + LEGEND_ROW_HEIGHT * (len(rows) + 1)
    return render_document(
        ": ".join(translate_text(text, language) for text in (report.title, report.heading)),
        (0, 0, width, height),
        render_element("rect", width=width, height=height, rx=8, fill=WHITE),
        render_element("g", *_render_legend(rows, diagram.height), fill=GRAY, text_anchor="start"),
        diagram.render(trace.tried_count),
    )


def _select_nodes(trace: Trace) -> list[int]:
    """Return as many complete levels as fit in `MAX_NODES`."""
    sizes = Counter(trace.depths)
    level_count = sum(total <= MAX_NODES for total in accumulate(sizes[depth] for depth in range(len(sizes))))
    return [node for node, depth in enumerate(trace.depths) if depth < max(level_count, 2)][:MAX_NODES]


def _render_icon(name: str, x: float, y: float) -> str:
    if not name:
        return ""
    data, stroke, fill = ICONS[name]
    start = f"M{format_coordinate(x)} {format_coordinate(y)}"
    return render_element("path", d=start + data, stroke=stroke, fill=fill, stroke_width=1.8)


def _render_legend(rows: list[list[tuple[str, str]]], y: float) -> Iterator[str]:
    for row in rows:
        x, y = float(MARGIN), y + LEGEND_ROW_HEIGHT
        for icon, text in row:
            yield _render_icon(icon, x + 8, y + 1)
            yield render_label(text, x + (22 if icon else 0), y, FONT_SIZE)
            x += _measure_entry(text)


def _measure_entry(text: str) -> float:
    return measure_width(text) * CHARACTER_WIDTH + 34
