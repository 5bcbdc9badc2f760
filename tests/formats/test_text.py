import pytest

import backtrax as bt
from backtrax.formats.text import to_integer


def test_lines_are_numbered_and_stripped_whatever_their_endings(write_file):
    lines = bt.numbered_lines(write_file("\ufeff a \r\n\r\nb\rc"))
    assert list(lines) == [(1, "a"), (2, ""), (3, "b"), (4, "c")]


@pytest.mark.parametrize(("names", "encoding"), [("가나다라", "cp949"), ("éèêë", "cp1252")])
def test_distinct_names_in_another_encoding_stay_distinct(write_file, names, encoding):
    lines = bt.numbered_lines(write_file("\n".join(names).encode(encoding)))
    assert len({text for _, text in lines}) == len(names)


def test_errors_name_the_file_and_the_line(write_file, tmp_path):
    with pytest.raises(ValueError, match=r"input\.txt, line 1: this is not plain text"):
        list(bt.numbered_lines(write_file("a b".encode("utf-16"))))
    with pytest.raises(ValueError, match="missing: cannot be read"):
        list(bt.numbered_lines(tmp_path / "missing"))


@pytest.mark.parametrize(
    ("token", "expected"),
    [("7", 7), ("-7.0", -7), ("4.000000000000000000e+01", 40), ("7.5", None), ("7.000", None), ("nan", None)],
)
def test_integers_may_be_written_as_floats(token, expected):
    assert to_integer(token) == expected
