import pytest

from backtrax.checker.testing.cases import Case
from backtrax.checker.testing.flags import find_duplicates, has_hard_coded_outputs, tokenize_submission

QUEENS_COUNTS = [1, 0, 0, 2, 10, 4, 40, 92, 352]


@pytest.mark.parametrize(
    ("name", "source", "case_count", "expected"),
    [
        ("a.py", "print([0, 1, 0, 0, 2, 10, 4, 40, 92, 352][int(input())])", 9, True),
        ("a.py", "print([1, 0, 0, 2, 10, 4][int(input()) - 1])", 6, True),
        ("a.py", "print({6: 4, 5: 10, 4: 2, 3: 0, 2: 0, 1: 1}[int(input())])", 6, True),
        ("a.c", 'if (n == 8) puts("92"); else if (n == 9) printf("352\\n"); else solve(n);', 9, True),
        ("a.py", "# 8 gives 92, 9 gives 352\nprint(solve(int(input()), [0] * 40, 10))", 9, False),
        ("a.py", '"""8 gives 92, 9 gives 352"""\nprint(solve(int(input()), 0, 1, 2, 4))', 9, False),
        ("a.c", "/* 92 352 */ int column[40]; // 92\n", 9, False),
    ],
)
def test_hard_coded_outputs(tmp_path, name, source, case_count, expected):
    (path := tmp_path / name).write_text(source)
    cases = [Case("", b"%d\n" % n, b"%d\n" % count) for n, count in enumerate(QUEENS_COUNTS[:case_count], 1)]
    assert has_hard_coded_outputs(tokenize_submission(path), cases) == expected


def test_duplicates_ignore_names_comments_and_layout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = {
        "ann.py": "total = 0\nfor i in range(n):\n    total += i\n",
        "bob.py": "# mine\ns=0\n\nfor k in range(m):\n  s+=k  # add\n",
        "cy.py": "total = 0\nfor i in range(n):\n    total += n\n",
        "empty.py": "",
        "blank.py": "\n",
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    assert find_duplicates(sources) == {name: [] for name in sources} | {
        "ann.py": ["bob.py"],
        "bob.py": ["ann.py"],
    }
