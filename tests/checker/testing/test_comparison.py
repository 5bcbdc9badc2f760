import pytest

from backtrax.checker.testing.cases import Case
from backtrax.checker.testing.comparison import Ordering, TextComparator

ORDERED, UNORDERED, NESTED = (TextComparator(ordering) for ordering in Ordering)
VALUES = TextComparator(compares_values=True)


@pytest.mark.parametrize(
    ("comparator", "expected", "actual", "difference"),
    [
        (ORDERED, "1 2\n3\n", "1 2 \r\n3\n\n", None),
        (ORDERED, "1 2", "1  2", "line 1 is '1  2', expected '1 2'"),
        (ORDERED, "1\n2", "1", "line 2 is missing"),
        (ORDERED, "1", "1\n1", "expected no more lines"),
        (ORDERED, "1\n2", "2\n1", "pass --unordered"),
        (ORDERED, "[1,2]", "[1, 2]", "line 1 is"),
        (UNORDERED, "1 2\n2 1", "2 1\n1 2", None),
        (UNORDERED, "1 2\n2 1", "1 2\n1 2", "lacks 1 of 2 items, such as '2 1'"),
        (UNORDERED, "1 2", "1 2\n1 2", "wrong or repeated"),
        (UNORDERED, "\n1\n2\n1 2", "1 2\n1\n2\n\n", None),
        (UNORDERED, "\n1\n2\n1 2", "1 2\n1\n\n2\n", None),
        (UNORDERED, "\n1\n2\n1 2", "1 2\n1\n2\n", "lacks 1 of 4"),
        (UNORDERED, "1\n2\n", "2\n1\n\n", None),
        (UNORDERED, "Q.\n.Q\n\n.Q\nQ.\n", ".Q\nQ.\n\nQ.\n.Q\n\n", None),
        (UNORDERED, "Q.\n.Q\n\n.Q\nQ.", "Q.\n.Q\n\nQ.\n.Q", "lacks 1 of 2"),
        (UNORDERED, "[[1,2],[2,1]]", "[(2, 1), (1, 2)]", None),
        (UNORDERED, "[[1,2],[3]]", "[[3], [2, 1]]", "lacks"),
        (UNORDERED, "[1, 2]\n[2, 1]", "[2, 1]\n[1, 2]", None),
        (NESTED, "[[1,2],[3]]", "[[3], [2, 1]]", None),
        (NESTED, "1 2\n3", "3\n2 1", None),
        (NESTED, "1 2\n3", "1\n2 3", "lacks"),
        (VALUES, '[["a",true]]', "[('a', True)]", None),
        (VALUES, '"abc"', "abc", None),
        (VALUES, "true", "1", "line 1 is"),
        (VALUES, '["1"]', "[1]", "line 1 is"),
    ],
)
def test_difference(comparator, expected, actual, difference):
    message = comparator.find_difference(Case("case", b"", expected.encode()), actual.encode())
    assert message is None if difference is None else difference in message


def test_distinct_invalid_bytes_differ():
    assert ORDERED.find_difference(Case("case", b"", "가".encode("cp949")), "나".encode("cp949"))
