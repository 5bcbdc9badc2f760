import pytest
from support import run_backtrax

SOURCE = """\
{header}
from typing import TYPE_CHECKING, Optional
import backtrax as bt
if TYPE_CHECKING:
    from collections.abc import Sequence
    from decimal import Decimal

class Echo(bt.Problem):
    def __init__(self, code: str, number: int, values: Sequence[str], *rest: "str",
                 label: Optional[str] = None, box_size: Decimal | None = None):
        self.items = [code, number, values, *rest, label, box_size]
    def candidates(self, path): return [self.items[len(path)]]
    def is_solution(self, path): return len(path) == len(self.items)
"""


@pytest.mark.parametrize("header", ["", "from __future__ import annotations"])
@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("007 007 [1] 1 2 --label 007 --box-size 007", ["007", 7, [1], "1", "2", "007", 7]),
        ("--box-size=-2 '007' -3 word --label=-1", ["007", -3, "word", "-1", -2]),
    ],
)
def test_text_parameters_receive_text_and_others_literals(tmp_path, header, arguments, expected):
    (tmp_path / "echo.py").write_text(SOURCE.format(header=header))
    process = run_backtrax("solve", "echo.py:Echo", *arguments.split(), cwd=tmp_path)
    assert (process.stdout, process.stderr) == (f"{expected}\n", "")
