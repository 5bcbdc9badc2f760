import io

import pytest

from backtrax.checker.registry import get_checker_factory
from backtrax.parallel.context import SearchContext

FILES = {
    "corner": "8\n1 0 0 0 0 0 0 0\n",
    "blocked": "*....\n..*..\n.....\n.....\nQ....\n",
    "conflict": "Q...\n....\n..Q.\n....\n",
    "one": "BABB\nBBBB\nCCDD\nCCDD\n",
    "two": "AABB\nAABB\nCCDD\nCCDD\n",
}


@pytest.fixture(autouse=True)
def write_puzzle_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)


@pytest.mark.parametrize(
    ("arguments", "answer", "verdict", "message"),
    [
        ("queens corner", None, "correct", "several solutions"),
        ("queens conflict", None, "wrong", "no solution: of the given queens"),
        ("queens corner", "4", "correct", "4 solutions"),
        ("queens corner", "92", "wrong", "there are 4"),
        ("queens corner", "No solution", "wrong", "the board has one"),
        ("queens conflict", "No solution", "correct", "no solution"),
        ("queens corner", "1 5 8 6 3 7 2 4", "correct", "a solution"),
        ("queens corner", "2 4 6 8 3 1 7 5", "wrong", "the given queen at (1, 1) is missing"),
        ("queens corner", "1 5 8 6 3 7 4 2", "wrong", "shares a diagonal"),
        ("queens corner", "1 5 8 6 3 7 2", "wrong", "7 queens"),
        ("queens corner", "1 5 8 6 3 7 2 4\n1 6 8 3 7 4 2 5", "wrong", "there are more"),
        ("queens corner", "1 5 8 6 3 7 2 4\n1 5 8 6 3 7 2 4", "wrong", "1 board of 2 repeats another"),
        ("queens corner", "hello", "unreadable", "no answer"),
        ("queens blocked", "[2, 4, 1, 3, 0]\n[3, 1, 4, 2, 0]", "correct", "all 2 solutions"),
        ("queens blocked", "*.Q..\n..*.Q\n.Q...\n...Q.\nQ....", "correct", "a solution"),
        ("queens blocked", "[4, 2, 1, 3, 0]", "wrong", "(1, 2) is blocked"),
        ("regions one", None, "correct", "unique"),
        ("regions two", None, "wrong", "several solutions"),
        ("regions one", "[1, 3, 0, 2]", "correct", "a solution"),
        ("regions one", "[2, 0, 3, 1]", "wrong", "(1, 0) shares region B with (0, 2)"),
        ("regions two", "[1, 2, 0, 3]", "wrong", "(1, 2) touches (0, 1)"),
    ],
)
def test_verdict_on_a_puzzle_or_its_answer(arguments, answer, verdict, message):
    problem, file = arguments.split()
    checker = get_checker_factory(problem)([file], None, SearchContext())
    finding = checker.check_answer(answer and io.BytesIO(answer.encode())).finding
    assert finding.verdict == verdict
    assert message in finding.message
