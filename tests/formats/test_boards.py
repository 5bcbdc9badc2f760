import json
import random
import re

import pytest

import backtrax as bt
from backtrax.formats.regions import find_queens

GRID = ".Q..\n....\n*...\n...X\n"
BOARD = 4, [(0, 1)], {(2, 0), (3, 3)}, set(), set()
PLACED = 4, [(0, 1), (3, 2)], set(), set(), set()
FILES = {
    GRID: BOARD,
    "4\n. Q . .\n. . . .\n# . . .\n. . . #\n0\n": BOARD,
    "4 4\n+-+-+-+-+\n|_|♛|_|_|\n|_|_|_|_|\n|x|_|_|_|\n|_|_|_|x|\n+-+-+-+-+\n": BOARD,
    "n = 4\n.,Q,.,.\n.,.,.,.\n*,.,.,.\n.,.,.,*\nSet by my teacher\n": BOARD,
    "4\n2 0 0 3\n": PLACED,
    "4 2 0 0 3": PLACED,
    "0 1 0 0\n0 0 0 0\n0 0 0 0\n0 0 1 0": PLACED,
    "4\n0100\n0000\n0000\n0010": PLACED,
    "1111\n0000\n0000\n0000": (4, [(0, 0), (0, 1), (0, 2), (0, 3)], set(), set(), set()),
    ",0,1,2,3\n0,0,1,0,0\n1,0,0,0,0\n2,0,0,0,0\n3,0,0,1,0": PLACED,
    "0,1,2,3\n0.0,1.0,0.0,0.0\n0.0,0.0,0.0,0.0\n0.0,0.0,0.0,0.0\n0.0,0.0,1.0,0.0": PLACED,
    "[[0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 1, 0]]": PLACED,
    '[".Q..", "....", "....", "..Q."]': PLACED,
    "- Q - -\n- - - -\n- - - -\n- - Q -": PLACED,
    "4 # rows\n2 0 0 3": PLACED,
    "Q*\nxx\n*******": (2, [(0, 0)], {(0, 1), (1, 0), (1, 1)}, set(), set()),
    "Q": (1, [(0, 0)], set(), set(), set()),
    "4x4\n4\n2 0 0 3": PLACED,
    "4\n2\n0\n0\n3\n": PLACED,
    "4\n[2, 0, 0, 3]\n": PLACED,
    "letting n =  4\nletting init =  [[0, 1], [3, 2]]": PLACED,
    "language ESSENCE' 1.0\n$ two\nletting init be [[0,1],\n[3,2],\n; int(1..2)]\nletting n be 4\n": PLACED,
    "letting n = 4\nletting init = [[0,1]]\nletting blocks = [[3,1],\n[4,4],\n]": BOARD,
    "n =  4\nnumdiags =  2\ndiags =  [[0, 0], [5, 1]]\n": (4, [], set(), {-3}, {5}),
}
REGIONS = [list(row) for row in ("AABB", "ACBB", "CCDD", "CCDD")]
REGION_FILES = [
    json.dumps(REGIONS, indent=1),
    ",0,1,2,3\n0,1,1,2,2\n1,1,3,2,2\n2,3,3,0,0\n3,3,3,0,0",
    "0,1,2,3\n1,1,2,2\n1,3,2,2\n3,3,0,0\n3,3,0,0",
    "AABB\nACBB\nCCDD\nCCDD\n",
    "4\nA A B B\nA C B B\nC C D D\nC C D D\n",
    "Easy\nAABB\nacbb\nCCDD\nCCDD\nfrom Tuesday\n",
    "grid = [(1, 1, 2, 2), (1, 3, 2, 2),\n(3, 3, 4, 4), (3, 3, 4, 4)]",
    "1,1,2,2\n1,10,2,2\n10,10,4,4\n10,10,4,4\n",
    '[["red","red","tan","tan"],\n["red","sky","tan","tan"],\n["sky","sky","ash","ash"],\n["sky","sky","ash","ash"]]',
    "🟥🟥🟦🟦\n🟥🟩🟦🟦\n🟩🟩⬜\ufe0f⬜\ufe0f\n🟩🟩⬜\ufe0f⬜\ufe0f\n",
]
TEXT_VARIANTS = {
    "as it is": str,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "upper": str.upper,
    "lower": str.lower,
    "blank lines": lambda text: "\n" + text.replace("\n", " \n\n"),
    "title": lambda text: "Puzzle 12, of 2024-01-05\n======\n" + text,
    "short title": lambda text: "8 queens\n" + text,
    "numbered title": lambda text: "Test 2 3\n" + text,
    "sized title": lambda text: "n=4 board\n" + text,
    "banner": lambda text: "*******\nQ1.\n*******\n" + text,
    "comment": lambda text: "# my board\n" + text,
}


def get_conditions(queens):
    conditions = queens.conditions
    return queens.n, conditions.placed, conditions.blocked, conditions.diagonals, conditions.antidiagonals


def normalize_regions(grid):
    names = [name for row in grid for name in row]
    return list(map(names.index, names))


@pytest.mark.parametrize("variant", TEXT_VARIANTS)
def test_file_variants_parse_identically(variant, write_file):
    for text, board in FILES.items():
        assert get_conditions(bt.Queens.read(write_file(TEXT_VARIANTS[variant](text)))) == board, text
    for text in REGION_FILES:
        assert normalize_regions(
            bt.Regions.read(write_file(TEXT_VARIANTS[variant](text))).grid
        ) == normalize_regions(REGIONS), text


def test_first_option_limits_the_excluded_diagonals(write_file):
    file = write_file("n = 4\nnumdiags = 2\ndiags = [[0, 0], [5, 1]]")
    assert get_conditions(bt.Queens.read(file, first=1)) == (4, [], set(), {-3}, set())
    with pytest.raises(ValueError, match="but the file has 2"):
        bt.Queens.read(file, first=3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "input.txt: found no board"),
        ("....\n...\n....\n....", "line 2: this row has 3 squares"),
        ("..?.\n....\n....\n....", "line 1: unknown symbol '?'"),
        ("....\n....\nabcd\n....", "the grid ends after 3"),
        ("0 1 0 0\n0 0 0 0\n0 0 0 0", "line 3: the grid ends after 3 of its 4 rows"),
        ("0 1 0 0\n0 0 2 0\n0 0 0 0\n0 0 0 0", "line 2: unknown symbol '2'"),
        ("Q,,,\n,,,\n,,,\n,,,", "line 1: this row has empty fields"),
        ("|   | Q |\n|   |   |", "line 1: this row has empty fields"),
        ("####\n" + GRID, "line 5: the board has its 4 rows already"),
        ("n = 4 queens\n3 0 0 0", "may be 4 columns"),
        ("....\n....\n", "line 2: the grid ends after 2 of its 4 rows"),
        ("5\n" + GRID, "line 2: this row has 4 squares, but the board is 5 wide"),
        (GRID + "\n" + GRID, "line 6: the board has its 4 rows already"),
        ("8\n", "line 1: no board follows this size"),
        ("4\n1 0 5 0", "line 2: column 5 is off the board"),
        ("4\n1 0 -1 0", "line 2: column -1 is off the board"),
        ("4\n1 0 a 0", "line 2: "),
        ("4\n1 0 0", "line 2: the list ends after 3 of the 4"),
        ("4\n1 0 0 0 0", "line 2: there are more numbers than the 4"),
        ("1000000000\n1 0", "line 1: the board size must be an integer from 1 to 100,000,000"),
        ("9" * 5000 + "\n1 0", "line 1: "),
        ("letting n = 1000000000\nletting init = []", "line 1: the board size must be"),
        ("letting n = 4\n", "line 1: the file ends without init, blocks or diags"),
        ("letting init = [[1, 2]]", "without a size"),
        ("letting n = 4\nletting init = [[1, 2],\n[3,", "line 3: expected a pair"),
        (
            "letting n = 4\nletting init = [[1, 2],\n[4, 0]]",
            "line 3: a number in init must be an integer from 0 to 3",
        ),
        (
            "letting n = 4\nletting blocks = [[0, 2]]",
            "line 2: a number in blocks must be an integer from 1 to 4",
        ),
        ("letting n = 4\nletting blocks = [[1, 2, 3]]", "line 2: expected a pair"),
        ("letting n = 4\nletting walls = []", "line 2: expected a statement"),
        ("n = 4\nnumdiags = 2\ndiags = [[1, 0]]", "line 2: numdiags is 2, but diags lists 1"),
        ("n = 4\ndiags = [[7, 0]]", "line 2: a number in diags must be an integer from 0 to 6"),
    ],
)
def test_a_bad_board_is_refused_with_its_line(text, message, write_file):
    with pytest.raises(ValueError, match=re.escape(message)):
        bt.Queens.read(write_file(text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "found no grid"),
        ("AAB\nACBB\nCCDD\nCCDD", "line 1: this row has 3 squares"),
        ("sky,tan,tan\nred,tan\ntan,tan", "line 1: this row has 3 squares"),
        ("AABB\nACBBB\nCCDD\nCCDD", "line 2: this row has 5 squares"),
        ("AABB\nACBB\nCCDD\nCC", "line 4: this row has 2 squares"),
        ("AABB\nACBB\nCCDD\n", "line 3: the grid ends after 3 of its 4 rows"),
        ("AABB\nA?BB\nCCDD\nCCDD", "line 2: unknown symbol '?'"),
        ("AABB\nACBB\nCCED\nCCDD", "line 3: a grid of 4 rows needs 4 regions, and this has 5"),
        ("AABB\nACBB\nCCDD\nCCDD\nCCDD", "line 5: the board has its 4 rows already"),
        (("AB" * 60 + "\n") * 120, "at most 100 rows"),
    ],
)
def test_a_bad_grid_of_regions_is_refused_with_its_line(text, message, write_file):
    with pytest.raises(ValueError, match=re.escape(message)):
        bt.Regions.read(write_file(text))


def mutate_bytes(rng, data):
    for _ in range(rng.choice([1, 1, 2, 5])):
        position, length = rng.randint(0, len(data)), rng.choice([0, 1, 1, 3, 1000])
        fragments = [
            b"",
            b"\n",
            b"-",
            b"0",
            b"9" * 30,
            b"[",
            b"]",
            b"=",
            b"Q",
            b"#",
            rng.randbytes(1),
            data[:position],
        ]
        fragments += ["²".encode(), "٣".encode(), "\x1b\u2028".encode()]
        data = data[:position] + rng.choice(fragments) + data[position + length :]
    return data


@pytest.mark.parametrize(("read", "texts"), [(bt.Queens.read, list(FILES)), (bt.Regions.read, REGION_FILES)])
def test_fuzzed_files_are_read_or_refused_in_one_line(read, texts, write_file):
    rng, refusal_count = random.Random(0), 0
    for _ in range(sample_count := 2000):
        file = write_file(mutate_bytes(rng, rng.choice(texts).encode()))
        try:
            read(file)
        except ValueError as error:
            assert re.fullmatch(rf"{re.escape(str(file))}(, line \d+)?: .{{,200}}", str(error))
            refusal_count += 1
    assert sample_count / 4 < refusal_count < sample_count


@pytest.mark.parametrize("seed", range(30))
def test_random_boards_round_trip(seed, write_file):
    rng = random.Random(seed)
    n, separator = rng.randint(2, 12), rng.choice(["", " ", ",", "\t"])
    placed_queens = sorted((row, rng.randrange(n)) for row in rng.sample(range(n), rng.randint(1, n)))
    grids = (
        "\n".join(
            separator.join(symbols[(row, column) in placed_queens] for column in range(n)) for row in range(n)
        )
        for symbols in (".Q", "01")
    )
    columns = " ".join(str(dict(placed_queens).get(row, -1) + 1) for row in range(n))
    for text in *grids, f"{n}\n{columns}", f"letting n = {n}\nletting init = {json.dumps(placed_queens)}":
        assert get_conditions(bt.Queens.read(write_file(text)))[:2] == (n, placed_queens), text


@pytest.mark.parametrize("seed", range(30))
def test_random_regions_round_trip(seed, write_file):
    rng = random.Random(seed)
    n, separator = rng.randint(2, 12), rng.choice([" ", ",", "\t"])
    names = list(rng.choice(["ABCDEFGHIJKL", map(str, range(12))]))[:n]
    cells = rng.sample(names + rng.choices(names, k=n * n - n), n * n)
    grid = [cells[start : start + n] for start in range(0, n * n, n)]
    for text in "\n".join(map(separator.join, grid)), json.dumps({"size": n, "regions": grid}):
        assert bt.Regions.read(write_file(text)).grid == grid, text


@pytest.mark.parametrize(
    "text",
    [
        "AQBB\nACB*\n♛CDD\nCC#D",
        "Solution\nA a B B\nA C B b\nc C D D\nC C d D\nDone",
        "A[A]BB\nACB[B]\n[C]CDD\nCC[D]D",
        "A,A*,B,B\nA,C,B,B*\nC*,C,D,D\nC,C,D*,D",
        "aAbb\nacbB\nCcdd\nccDd",
        "aQbb\nacbQ\nQcdd\nccQd",
    ],
)
def test_queens_are_found_in_an_answer_drawn_over_the_regions(text):
    assert find_queens(text, REGIONS) == [(0, 1), (1, 3), (2, 0), (3, 2)]


@pytest.mark.parametrize("text", [".Q..\n...Q\nQ...\n..Q.", "1 3 0 2", ""])
def test_other_answers_are_not_parsed_as_a_region_overlay(text):
    assert find_queens(text, REGIONS) is None
