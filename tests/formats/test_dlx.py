import random

import pytest

from backtrax.formats.dlx import read_dlx


@pytest.mark.parametrize("seed", range(10))
def test_matrices_round_trip(tmp_path, seed):
    rng = random.Random(seed)
    primary, secondary = ["p", "q#1", "가", "07"], ["x", "y"]
    options = [
        dict.fromkeys(rng.sample(primary, rng.randint(1, 3)))
        | {rng.choice(secondary): rng.choice([None, "A"])}
        for _ in range(30)
    ]
    separator = rng.choice([" ", "\t", "  "])
    lines = ["| a comment", "", separator.join([*primary, "|", *secondary])]
    lines += [
        separator.join(f"{item}:{color}" if color else item for item, color in option.items())
        for option in options
    ]
    path = tmp_path / "cover.dlx"
    path.write_text(rng.choice(["\n", "\r\n"]).join(lines), rng.choice(["utf-8", "utf-8-sig"]), newline="")
    cover = read_dlx(path)
    assert (cover.primary, cover.secondary, list(cover.options.values())) == (primary, secondary, options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no line of items"),
        ("a b", "no option"),
        ("My puzzle\na b\na", "line 2: item 'a' is not in the first line"),
        ("a a\na", "line 1: item 'a' is declared twice"),
        ("2|a b\na", "line 1: .*multiplicities"),
        ("1:2|a b\na", "line 1: .*multiplicities"),
        ("a | b | c\na", "line 1: .*more than one"),
        ("a b\na a", "line 2: .*twice"),
        ("a | x\na:red", "line 2: .*secondary item"),
        ("a | x\n\nx", "line 3: .*no primary item"),
    ],
)
def test_errors_name_the_line(tmp_path, text, message):
    (tmp_path / "cover.dlx").write_text(text)
    with pytest.raises(ValueError, match=f"cover.dlx.*{message}"):
        read_dlx(tmp_path / "cover.dlx")
