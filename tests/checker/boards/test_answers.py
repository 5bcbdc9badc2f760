import io
import json
import random
from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import is_queens_solution

import backtrax as bt
from backtrax.checker.boards import bulk_parser, conflicts, parser
from backtrax.checker.queens.checker import QueensChecker
from backtrax.checker.queens.reference import QueensOracle, extend_prefix
from backtrax.checker.verdict import Form
from backtrax.parallel.context import SearchContext


def check_text(n, text, expect=None):
    return QueensChecker(n, expect, SearchContext()).check_answer(io.BytesIO(text.encode()))


def format_lines(boards):
    return "".join(f"{board}\n" for board in boards)


SINGLE_BOARD_TEXTS = [
    "[1, 3, 0, 2]",
    "2 4 1 3",
    "2,4,1,3,",
    "1;3;0;2",
    "1\t3\t0\t2",
    "2\n4\n1\n3",
    "4\n2\n4\n1\n3",
    "4\n2 4 1 3",
    "2413",
    "(1, 3, 0, 2)",
    "{1, 3, 0, 2}",
    "[\n  1, 3,\n  0, 2\n]",
    "[np.int64(1), np.int64(3), np.int64(0), np.int64(2)]",
    "[1] 2 4 1 3",
    "My board for n = 4\n\nSolution: 1\n1 3 0 2 <- columns",
    "Solution 1 2 4 1 3",
    '{"solution": [1, 3, 0, 2], "threads": 1, "seconds": 0.01}',
    ".Q..\n...Q\nQ...\n..Q.",
    ".q.. ...q q... ..q.",
    "_ Q _ _\n_ _ _ Q\nQ _ _ _\n_ _ Q _",
    ".,Q,.,.\n.,.,.,Q\nQ,.,.,.\n.,.,Q,.",
    "x Q x x\nx x x Q\nQ x x x\nx x Q x",
    ". * . .\n. . . *\n* . . .\n. . * .",
    "0 Q 0 0\n0 0 0 Q\nQ 0 0 0\n0 0 Q 0",
    "\x1b[31m. ♛ . .\x1b[0m\n. . . ♛\n♛ . . .\n. . ♛ .",
    "[ ][Q][ ][ ]\n[ ][ ][ ][Q]\n[Q][ ][ ][ ]\n[ ][ ][Q][ ]",
    "  a b c d\n4 . Q . . 4\n3 . . . Q 3\n2 Q . . . 2\n1 . . Q . 1",
    "┌─┬─┬─┬─┐\n│ │Q│ │ │\n│ │ │ │Q│\n├─┼─┼─┼─┤\n│Q│ │ │ │\n│ │ │Q│ │\n└─┴─┴─┴─┘",
    "Initial board:\n....\n....\n....\n....\nSolved:\n.Q..\n...Q\nQ...\n..Q.",
    '[".Q..","...Q","Q...","..Q."]',
    "[\n  '.Q..',\n  '...Q',\n  'Q...',\n  '..Q.'\n]",
    "[[' ', 'Q', ' ', ' '], [' ', ' ', ' ', 'Q'], ['Q', ' ', ' ', ' '], [' ', ' ', 'Q', ' ']]",
    "0 1 0 0\n0 0 0 1\n1 0 0 0\n0 0 1 0",
    "[['.Q..',\n  '...Q',\n  'Q...',\n  '..Q.']]",
    "[['.' 'Q' '.' '.']\n ['.' '.' '.' 'Q']\n ['Q' '.' '.' '.']\n ['.' '.' 'Q' '.']]",
    "0 1 0 0\n\n0 0 0 1\n1 0 0 0\n0 0 1 0",
    "0.0 1.0 0.0 0.0\n0.0 0.0 0.0 1.0\n1.0 0.0 0.0 0.0\n0.0 0.0 1.0 0.0",
    '"row","col"\n"1","2"\n"2","4"\n"3","1"\n"4","3"',
    "0100\n0001\n1000\n0010",
    "0 1 0 0\n0 0 0 2\n3 0 0 0\n0 0 4 0",
    "[[0. 1. 0. 0.]\n [0. 0. 0. 1.]\n [1. 0. 0. 0.]\n [0. 0. 1. 0.]]",
    "Row 0: [0, 1, 0, 0]\nRow 1: [0, 0, 0, 1]\nRow 2: [1, 0, 0, 0]\nRow 3: [0, 0, 1, 0]",
    str([[c == column for c in range(4)] for column in (1, 3, 0, 2)]),
    "[(0, 1), (1, 3), (2, 0), (3, 2)]",
    "[[3, 2], [0, 1], [2, 0], [1, 3]]",
    "row,col\n1,2\n2,4\n3,1\n4,3",
    "0,1 1,3 2,0 3,2",
    "Queen at (1, 2)\nQueen at (2, 4)\nQueen at (3, 1)\nQueen at (4, 3)",
    "Row 0 -> Column 1\nRow 1 -> Column 3\nRow 2 -> Column 0\nRow 3 -> Column 2",
    "b1 d2 a3 c4",
    "Queens: Qa3, Qb1, Qc4, Qd2",
    "['B1', 'D2', 'A3', 'C4']",
    "b1\nd2\na3\nc4",
    "1행 2열\n2행 4열\n3행 1열\n4행 3열",
]
FILE_VARIANTS = {
    "plain": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    "titled": lambda text: f"N-Queens, homework 3\n\n{text}\n\n\n",
}


@pytest.mark.parametrize("text", SINGLE_BOARD_TEXTS)
def test_board_is_parsed_in_every_notation_and_file_variant(text):
    for name, convert_text in FILE_VARIANTS.items():
        answer = parser.parse_answer(io.BytesIO(convert_text(text).encode()), 4, SearchContext().monitor)
        assert (answer.boards, answer.count) == ([(1, 3, 0, 2)], None), name
    assert check_text(4, text).finding.verdict == "correct"


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "8 {}",
        "Input: 8\nOutput: {}",
        "queens(8) = {}",
        "N=8, solutions={}, nodes=2057",
        "N: 8 Total: {} Unique: 12",
        "8 queens: {} solutions (12 unique) in 0.31 s",
        "There are {} ways to place 8 queens on an 8x8 board.",
        "The number of distinct solutions is {}.",
        "Found {} solution(s) after 2057 calls",
        "Solutions found by backtracking: {}\nBacktracks: 2056\nTime to find all solutions (ms): 3",
        "Total nodes: 2057\nTotal solutions: {}",
        "2027-01-05 18:00:01\nAnswer = {}",
        "{}\n0.0312",
        "No. of solutions: {}",
        "8-퀸 문제의 경우의 수: {}가지\n방문한 노드 수: 2057",
        "총 {}개의 해를 찾았습니다.",
        "학번: 20271234\n정답은 {}입니다",
        "Enter the number of queens (n >= 4) >> {}",
        "Please enter n\n{}",
        '{{"count": {}, "unique": false, "threads": 2}}',
    ],
)
def test_count_is_parsed_independently_of_the_expected_count(text):
    for count in (92, 91, 2057):
        finding = check_text(8, text.format(count)).finding
        assert (finding.verdict, finding.json_fields["count"]) == (
            "correct" if count == 92 else "wrong",
            count,
        )


@pytest.mark.parametrize("text", ["0", "-1", "[]", "None", "NO", "Solution does not exist", "해가 없습니다."])
def test_no_solution_is_correct_only_for_unsolvable_sizes(text):
    assert [check_text(n, text).finding.verdict for n in (3, 4, 1000)] == ["correct", "wrong", "wrong"]


@pytest.mark.parametrize(
    "text",
    [
        "",
        "hello",
        "page 7 of my notes",
        "Error: 42",
        "2\n17",
        "[1, 3, x, 2]",
        "[1.5, 3, 0, 2]",
        "[1, 3, 0, 2]\n[2, 0, x, 1]",
        ".Q..\n..Q\nQ...\n..Q.",
        ".Q..\n...Q\nQ...\n..Q.\n\n..Q.\nQ.?.\n...Q\n.Q..",
        "NaN,1,0,0\n0,0,0,1\n1,0,0,0\n0,0,1,0",
        ",1,0,0\n0,0,0,1\n1,0,0,0\n0,0,1,0",
        "1,\n2,4\n3,1\n4,3",
        "n must be at least 5",
        "\x00\x01\x02",
    ],
)
def test_unparsable_text_is_unreadable(text):
    assert check_text(4, text).finding.verdict == "unreadable"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[1, 3, 2, 0]", "(2, 2) shares a diagonal with (1, 3): |2 - 3| = 2 - 1"),
        ("2 4 1 4", "(4, 4) shares column 4 with (2, 4)"),
        (".Q.Q\n....\nQ...\n..Q.", "(0, 3) shares row 0 with (0, 1)"),
        (".Q..\n...Q\n....\n..Q.", "row 2 has no queen"),
        ("[2, 4, 1, 0]", "row 4 has no queen"),
        ("[1, 3, 0]", "it has 3 queens, and needs 4"),
        ("[0, 2, 4, 1, 3]", "it has 5 queens in 5 rows, and needs 4"),
        ("[1, 3, 0, 7]", "(3, 7) is off the board: columns run from 0 to 3"),
        (f"[1, 3, 0, {10**30}]", "is off the board"),
        ("[1, 3, 0, 2]\n[2, 0, 3]", "1 of 2 boards is not a solution. In board 2, it has 3 queens"),
        ("[1, 3, 0, 2]\n[2, 0, 3, 1]\nTotal: 3", "it lists 2 solutions, but counts 3"),
        ("[1, 3, 0, 2]\nQ...\n.Q..\n..Q.\n...Q", "shares a diagonal"),
    ],
)
def test_violation_is_described(text, message):
    finding = check_text(4, text).finding
    assert finding.verdict == "wrong"
    assert message in finding.message


def test_attacking_pair_is_rendered_with_its_line():
    assert check_text(4, "[3, 0, 2, 0]").finding.details == [
        "    0  1  2  3",
        " 0  .  .  . [Q]",
        " 1  Q  .  /  .",
        " 2  .  /  Q  .",
        " 3 [Q] .  .  .",
    ]
    assert check_text(4, "[2, 3, 1, 0]").finding.json_fields["attack"] == ((0, 2), (1, 3))


def test_zero_at_size_one_needs_an_expected_form():
    verdicts = [
        check_text(1, "0", expected_form).finding.verdict for expected_form in (None, Form.COUNT, Form.ONE)
    ]
    assert verdicts == ["unreadable", "wrong", "correct"]


def test_reference_matches_brute_force():
    for n in range(1, 8):
        boards = [board for board in permutations(range(n)) if is_queens_solution(board)]
        assert (QueensOracle(n, SearchContext()).count_solutions(), list(extend_prefix(n, n))) == (
            len(boards),
            boards,
        )


def test_compiled_reference_matches_the_engines():
    assert QueensOracle(13, SearchContext()).count_solutions() == bt.count(bt.Queens(13))


def test_uncountable_size_is_refuted_or_unconfirmed():
    board = bt.solve(bt.Queens(30))
    mirrored_board = [29 - column for column in board]
    texts = ["1234", format_lines([board, mirrored_board]), "1235", format_lines([board, board])]
    assert [check_text(30, text).finding.verdict for text in texts] == ["unconfirmed"] * 2 + ["wrong"] * 2
    assert check_text(30, texts[1], Form.ONE).finding.verdict == "correct"


@pytest.fixture(params=["general", "bulk"])
def each_parser(request, monkeypatch):
    """The bulk parser gets chunks so small that numbers and boards cross their boundaries."""
    monkeypatch.setattr(conflicts, "CHUNK_LENGTH", 64)
    if request.param == "bulk":
        monkeypatch.setattr(parser, "MIN_BULK_BYTES", 0)
        monkeypatch.setattr(parser, "MAX_IRREGULAR_BYTES", 0)
        monkeypatch.setattr(bulk_parser, "MARGIN_BYTES", 100)
        monkeypatch.setattr(bulk_parser, "CHUNK_BYTES", 257)


def format_one_based(board, separator):
    return separator.join(str(column + 1) for column in board) + "\n"


@pytest.mark.parametrize(
    "format_answer",
    [
        format_lines,
        lambda boards: json.dumps({"solutions": boards, "count": len(boards), "threads": 2}),
        lambda boards: (
            "".join(format_one_based(board, " ") for board in boards) + f"{len(boards)} solutions\n"
        ),
        lambda boards: "\r\n".join(format_one_based(board, "\r\n") for board in boards),
    ],
)
def test_missing_and_duplicate_boards_are_listed(format_answer, each_parser):
    boards = list(bt.solutions(bt.Queens(8)))
    shuffled_boards = random.Random(1).sample(boards, len(boards))
    assert check_text(8, format_answer(shuffled_boards)).finding.message == "all 92 solutions"
    json_fields = check_text(
        8, format_answer([*shuffled_boards[3:], shuffled_boards[50], shuffled_boards[50]])
    ).finding.json_fields
    assert (list(map(list, json_fields["missing"])), json_fields["repeated"]) == (
        sorted(shuffled_boards[:3]),
        [shuffled_boards[50]],
    )
    shuffled_boards[70] = shuffled_boards[70][1:] + shuffled_boards[70][1:2]
    assert check_text(8, format_answer(shuffled_boards)).finding.json_fields["first_invalid"] == 71


@pytest.mark.parametrize(
    "format_answer",
    [
        lambda board: f"Solution 1: {board}\nTime: 12 ms",
        lambda board: f"{len(board)}\n" + format_one_based(board, " "),
        lambda board: format_one_based(board, "\n"),
        lambda board: str(list(enumerate(board))[::-1]),
        lambda board: "".join(f"{row + 1},{column + 1}\n" for row, column in enumerate(board)),
    ],
)
def test_first_attack_on_a_large_board_matches_brute_force(format_answer, each_parser):
    rng, n = random.Random(2), 200
    assert check_text(n, format_answer(bt.solve(bt.Queens(n)))).finding.verdict == "correct"
    for _ in range(8):
        board, (i, j) = bt.solve(bt.Queens(n)), rng.sample(range(n), 2)
        board[i], board[j] = board[j], board[i]
        attacks = (
            ((r, board[r]), (s, board[s]))
            for s in range(n)
            for r in range(s)
            if abs(board[r] - board[s]) == s - r
        )
        assert (check_text(n, format_answer(board)).finding.json_fields or {}).get("attack") == next(
            attacks, None
        )


def test_incomplete_large_board_is_rejected(each_parser):
    board = bt.solve(bt.Queens(200))
    assert check_text(200, str(board[:-1])).finding.message == "it has 199 queens, and needs 200"
    assert check_text(200, str([*board[:150], -1, *board[151:]])).finding.verdict == "wrong"
    assert check_text(200, str(board).replace(", 100,", ", 10-0,")).finding.verdict == "unreadable"


@settings(max_examples=80)
@given(st.lists(st.integers(0, 4), min_size=5, max_size=5) | st.permutations(range(5)), st.booleans())
def test_verdict_matches_the_rules(board, as_grid):
    text = format_lines("." * c + "Q" + "." * (4 - c) for c in board) if as_grid else str(list(board))
    assert check_text(5, text).finding.verdict == ("correct" if is_queens_solution(board) else "wrong")


def test_no_text_raises_an_exception():
    rng = random.Random(3)
    for _ in range(200):
        text = list("\n".join(rng.sample(SINGLE_BOARD_TEXTS, rng.randint(1, 2))))
        for _ in range(rng.randint(0, 4)):
            text[rng.randrange(len(text))] = rng.choice(["", "\n", "²", "٣", *"-019[](){}Q.,:|'\" "])
        assert check_text(rng.choice([1, 2, 3, 4, 4, 5]), "".join(text)).finding.message
