import io

import pytest

from backtrax.checker.colouring import ColoringChecker
from backtrax.parallel.context import SearchContext

PENTAGON = "c a ring\np edge 6 5\ne 1 2\ne 2 3\ne 3 4\ne 4 5\ne 5 1\n"


@pytest.mark.parametrize(
    ("text", "max_colors", "verdict", "message"),
    [
        ("3\n0 1 0 1 2 0", None, "correct", "with 3 colours"),
        ("vertex,colour\n1,r\n2,g\n3,r\n4,g\n5,b\n6,R", None, "correct", "with 3 colours"),
        ("6 a\n1 a\n2 b\n3 a\n4 b\n5 a\n", None, "wrong", "vertices 1 and 5 are adjacent"),
        ("0 00 1 2 3 4", None, "wrong", "vertices 1 and 2 are adjacent"),
        ("0 1 0 1 -1 0", None, "wrong", "vertex 5 has no colour"),
        ("[0, 1, 0, 1, None, 0]", None, "wrong", "vertex 5 has no colour"),
        ("0 1 0 1 2 0", 2, "wrong", "uses 3 colours, and not 2"),
        ("[0, 1]", None, "unreadable", "each of the 6 vertices"),
        ("1 0\n2 1\n3 0", None, "unreadable", "each of the 6 vertices"),
        ("No solution", 2, "correct", "no solution"),
        ("No solution", 3, "wrong", "the graph has one"),
        (None, None, "correct", "with 3 colours, and none with fewer"),
        (None, 2, "wrong", "no colouring with 2 colours"),
    ],
)
def test_verdict_on_a_graph_or_its_coloring(tmp_path, text, max_colors, verdict, message):
    (graph := tmp_path / "ring.col").write_text(PENTAGON)
    checker = ColoringChecker([str(graph)], None, SearchContext(), colours=max_colors)
    finding = checker.check_answer(text and io.BytesIO(text.encode())).finding
    assert finding.verdict == verdict and message in finding.message
