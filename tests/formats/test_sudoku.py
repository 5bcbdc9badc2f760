import io
import json
import random
import re
import string

import pytest
from sudokus import format_line, format_rows, generate_solution, remove_clues

import backtrax as bt
from backtrax.formats.sudoku import parser
from backtrax.problems.sudoku import read_answers

RNG = random.Random(5)
BOARD = generate_solution(RNG, 9)
PUZZLE = [0] * 9 + remove_clues(RNG, BOARD, 0.5)[9:]  # an empty row can look like a rule
OTHER = remove_clues(RNG, BOARD, 0.4)
PUZZLES = {size: remove_clues(RNG, generate_solution(RNG, size), 0.6) for size in (4, 6, 16, 25)}
NUMBERS = [str(number) for number in range(1, 26)]
HEX = "0123456789ABCDEF"


@pytest.fixture
def read_givens(write_file):
    return lambda text, **options: [puzzle.givens for puzzle in bt.Sudoku.read(write_file(text), **options)]


def nest_rows(puzzle):
    return [puzzle[start : start + 9] for start in range(0, 81, 9)]


def add_index(lines):
    return [f"{index},{line}" for index, line in enumerate(lines)]


def format_ruled(puzzle, rule, blank=".", gap="", edge=""):
    texts = [
        edge + f"{gap}|{gap}".join(gap.join(row[i : i + 3]) for i in (0, 3, 6)) + edge
        for row in format_rows(puzzle, blank=blank)
    ]
    border_rules = [rule] * bool(edge)
    return [*border_rules, *texts[:3], rule, *texts[3:6], rule, *texts[6:], *border_rules]


LAYOUTS = {
    "line": lambda puzzle: [format_line(puzzle)],
    "zeros": lambda puzzle: [format_line(puzzle, blank="0")],
    "x": lambda puzzle: [format_line(puzzle, blank="X"), "//Facile"],
    "dashes": lambda puzzle: [format_line(puzzle, blank="-")],
    "labelled": lambda puzzle: [f"{format_line(puzzle)}:1:{format_line(BOARD)}"],
    "remark": lambda puzzle: [f"{format_line(puzzle)} box duplicate"],
    "spaced line": lambda puzzle: [format_line(puzzle, separator=" ")],
    "slashes": lambda puzzle: ["/".join(format_rows(puzzle))],
    "csv": lambda puzzle: ["quizzes,solutions", f"{format_line(puzzle, blank='0')},{format_line(BOARD)}"],
    "solution first": lambda puzzle: [
        "id;solution;puzzle",
        f'7;"{format_line(BOARD)}";"{format_line(puzzle)}"',
    ],
    "third column": lambda puzzle: ["level,missing,quiz", f"hard,47,{format_line(puzzle, blank='0')}"],
    "grid": format_rows,
    "titled": lambda puzzle: ["Grid 01", *format_rows(puzzle, blank="0")],
    "size line": lambda puzzle: ["9", *format_rows(puzzle, blank="0", separator=" ")],
    "dash grid": lambda puzzle: format_rows(puzzle, blank="-"),
    "star grid": lambda puzzle: format_rows(puzzle, blank="*", separator=" "),
    "spreadsheet": lambda puzzle: format_rows(puzzle, blank="", separator=","),
    "floats": lambda puzzle: [
        ",".join(f"{digit}.0" for digit in row) for row in format_rows(puzzle, blank="0")
    ],
    "markdown": lambda puzzle: ["```text", *format_rows(puzzle), "```"],
    "pasted": lambda puzzle: format_rows(puzzle, blank="", separator="\t"),
    "python": lambda puzzle: [
        "[",
        *(f" [{row}]," for row in format_rows(puzzle, blank="0", separator=", ")),
        "]",
    ],
    "json": lambda puzzle: [json.dumps(nest_rows(puzzle))],
    "indented json": lambda puzzle: json.dumps(nest_rows(puzzle), indent=1).splitlines(),
    "numpy": lambda puzzle: str(nest_rows(puzzle)).replace("], ", "]\n ").replace(",", "").splitlines(),
    "c": lambda puzzle: [
        "int grid[9][9] = " + str(nest_rows(puzzle)).replace("[", "{").replace("]", "}") + ";"
    ],
    "pandas": lambda puzzle: [
        ",0,1,2,3,4,5,6,7,8",
        *add_index(format_rows(puzzle, blank="0", separator=",")),
    ],
    "pandas blanks": lambda puzzle: [
        ",A,B,C,D,E,F,G,H,I",
        *add_index(format_rows(puzzle, blank="", separator=",")),
    ],
    "pandas index": lambda puzzle: add_index(format_rows(puzzle, blank="0", separator=",")),
    "pandas header": lambda puzzle: ["0,1,2,3,4,5,6,7,8", *format_rows(puzzle, blank="0", separator=",")],
    "pandas floats": lambda puzzle: [
        re.sub(r"\d", r"\g<0>.0", row) for row in format_rows(puzzle, blank="", separator=",")
    ],
    "savetxt": lambda puzzle: [" ".join(f"{digit:.18e}" for digit in row) for row in nest_rows(puzzle)],
    "trailing comma": lambda puzzle: [row + "," for row in format_rows(puzzle, blank="", separator=",")],
    "mixed blanks": lambda puzzle: [format_line(puzzle, blank="0").replace("0", "x", 5)],
    "attempt": lambda puzzle: [f"{format_line(puzzle)},{format_line(BOARD)[:40]}{format_line(puzzle)[40:]}"],
    "json pair": lambda puzzle: [json.dumps([[nest_rows(puzzle), nest_rows(BOARD)]])],
    "json columns": lambda puzzle: [json.dumps({"y": [format_line(BOARD)], "x": [format_line(puzzle)]})],
    "labeled solution": lambda puzzle: [f"Puzzle: {format_line(puzzle)}", f"Solution: {format_line(BOARD)}"],
    "titled solution": lambda puzzle: ["Puzzle", *format_rows(puzzle), "Solution", *format_rows(BOARD)],
    "named json": lambda puzzle: [
        json.dumps({"board": [[d or None for d in puzzle[i : i + 9]] for i in range(0, 81, 9)]})
    ],
    "table": lambda puzzle: [f"| {row} |" for row in format_rows(puzzle, blank=" ", separator=" | ")],
    "keyed": lambda puzzle: [f"{'0123456789012345' * 2},{format_line(puzzle, blank='0')}"],
    "dated": lambda puzzle: [
        "2027-01-05",
        "9x9",
        *(row.replace("...", "\u2026") for row in format_rows(puzzle)),
    ],
    "ss": lambda puzzle: format_ruled(puzzle, "-----------"),
    "short rules": lambda puzzle: format_ruled(puzzle, "---|---|---"),
    "dashes and rules": lambda puzzle: format_ruled(puzzle, "---+---+---", blank="-"),
    "framed": lambda puzzle: format_ruled(puzzle, "+-----+-----+-----+", gap=" ", edge="|"),
    "forum": lambda puzzle: format_ruled(puzzle, ".-----.-----.-----.", gap=" ", edge="|"),
    "sdk": lambda puzzle: [
        "#A someone",
        "[Puzzle]",
        *format_rows(puzzle),
        "[State]",
        *format_rows(BOARD),
        "[PencilMarks]",
        ",29,,",
    ],
}
TEXT_VARIANTS = [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n") + "\r\n",
    lambda text: text.replace("\n", "\r"),
    lambda text: text.replace(" ", "\t"),
    str.swapcase,
    lambda text: "\n" + text.replace("\n", "\n\n") + "\n\n",
    lambda text: "Sudoku for 2027-01-05\n=========\n" + text,
    lambda text: "스도쿠 1\n" + text,
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_file_variants_of_every_layout_parse_identically(read_givens, layout):
    for transform in TEXT_VARIANTS:
        text = transform("\n".join([*LAYOUTS[layout](PUZZLE), *LAYOUTS[layout](OTHER)]))
        assert read_givens(text) == [PUZZLE, OTHER], text


@pytest.mark.parametrize("header", ["0,1,2,3,4,5,6,7,8", "1 2 3 4 5 6 7 8 9", "c1,c2,c3,c4,c5,c6,c7,c8,c9"])
def test_a_header_row_is_skipped(read_givens, header):
    assert read_givens("\n".join([header, *format_rows(OTHER, blank="0", separator=",")])) == [OTHER]


def test_a_first_row_in_order_is_kept_if_the_grid_needs_it(read_givens):
    puzzle = [*range(1, 10), *OTHER[9:]]
    grid, small_grid = format_rows(puzzle, separator=" "), format_rows(PUZZLES[4], separator=" ")
    assert read_givens("\n".join([*grid, *grid, *small_grid, *grid, "Last", *grid])) == [
        puzzle,
        puzzle,
        PUZZLES[4],
        puzzle,
        puzzle,
    ]


@pytest.mark.parametrize(
    ("size", "symbols", "blank", "separator"),
    [
        (4, "1234", ".", ""),
        (4, "1234", "0", " "),
        (6, "123456", "0", ""),
        (16, HEX, "-", ""),
        (16, HEX, ".", " "),
        (16, HEX, "X", ""),
        (16, HEX[1:] + "G", "0", ""),
        (16, string.ascii_uppercase[:16], ".", ""),
        (16, NUMBERS, "0", ","),
        (16, NUMBERS, "-1", "\t"),
        (16, ["0", *NUMBERS], ".", " "),
        (25, NUMBERS, ".", " "),
        (25, string.ascii_uppercase[:25], ".", ""),
        (25, HEX[1:] + "GHIJKLMNOP", "0", ""),
    ],
)
def test_other_sizes_keep_their_symbols(read_givens, size, symbols, blank, separator):
    puzzle = PUZZLES[size]
    for text in (
        format_line(puzzle, symbols, blank, separator),
        "\n".join(format_rows(puzzle, symbols, blank, separator)),
    ):
        assert read_givens(f"A Rather Hard Daily Puzzle\n{size} {size}\n{text}\n{text.lower()}") == [
            puzzle,
            puzzle,
        ]
        assert list(map(bt.Sudoku(text).symbol, range(1, size + 1))) == list(symbols[:size])


def test_symbols_determine_whether_16_cells_are_a_puzzle_or_a_row(read_givens):
    assert read_givens(f"{format_line(PUZZLES[4])}\n" * 35) == [PUZZLES[4]] * 35
    sparse_text = "1...2...........\n" + "................\n" * 15
    with pytest.raises(ValueError, match="give --size"):
        read_givens(sparse_text)
    assert [len(read_givens(sparse_text, size=size)) for size in (4, 16)] == [16, 1]


def test_a_row_with_one_leading_clue_is_not_parsed_as_a_count(read_givens):
    assert read_givens("5........\n" + ".........\n" * 8 + "Next\n12" + "." * 14) == [
        [5] + [0] * 80,
        [1, 2] + [0] * 14,
    ]


def test_bars_give_the_shape_of_the_boxes():
    board = generate_solution(RNG, 6, width=2)
    text = "\n".join("|".join(re.findall("..", row)) for row in format_rows(board))
    assert bt.solve(bt.Sudoku(text)) == bt.solve(bt.Sudoku(board, box_width=2)) == board


def test_sizes_and_layouts_may_be_mixed_and_may_straddle_chunks(read_givens, monkeypatch):
    monkeypatch.setattr(parser, "CHUNK_SIZE", 50)
    lines = [
        "5",
        format_line(PUZZLE),
        *format_rows(PUZZLES[6]),
        format_line(PUZZLES[4]),
        format_line(OTHER),
        *format_rows(OTHER),
    ]
    assert read_givens("\n".join(lines)) == [PUZZLE, PUZZLES[6], PUZZLES[4], OTHER, OTHER]


GRID = format_rows(OTHER)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([], ": there is no puzzle"),
        ([*GRID[:4], GRID[4][:-1], *GRID[5:]], "line 5: this row has 8 cells, but line 1 has 9"),
        ([*GRID[:4], GRID[4][:6], *GRID[5:]], "line 5: this row has 6 cells"),
        ([GRID[0] + "1", *GRID[1:]], "line 1: found 10 cells"),
        ([*GRID[:6], "z" + GRID[6][1:], *GRID[7:]], "line 7: unknown symbol 'Z'"),
        (["Grid 1", *GRID[:7], "Grid 2", *GRID], "line 8: the grid that begins on line 2 stops after 7"),
        (GRID[:8], "line 8: .* stops after 8 of its 9 rows"),
        ([format_line(OTHER), format_line(OTHER)[:-1]], "line 2: found 80 cells"),
        ([format_line(OTHER), format_line(OTHER)[:2]], "line 2: "),
        ([format_line(OTHER), "53"], "line 2: the file stops after this number"),
        (
            [format_line(OTHER), format_line(PUZZLES[4]), format_line(OTHER)],
            "line 2: found 16 cells after a puzzle of 81",
        ),
        ([format_line(OTHER), "\x1b" + format_line(OTHER)[1:]], r"line 2: unknown symbol '\\x1b'"),
        ([f"{format_line(OTHER)[1:]},{format_line(BOARD)}"], "line 1: found 80 cells"),
        ([f"hard,47,{format_line(OTHER)}", "hard,46,5.1E+76"], "line 2: "),
        (["5" + format_line(PUZZLES[4])[1:]], "line 1: unknown symbol '5'"),
        (["1,2,3,#REF!,0,0,0,0,0", *GRID[1:]], "line 1: unknown symbol '#REF'"),
        ([f'[{{"puzzle": null}}, {{"puzzle": "{format_line(OTHER)}"}}]'], "line 1: "),
        ([f'{{"puzzle": "{format_line(OTHER)}",', '"id": '], "line 2: invalid JSON"),
        ([json.dumps({"start": OTHER, "end": BOARD[::-1]})], "line 1: the puzzle may be 'start' or 'end'"),
        (["id,puzzle,solution", "1,,", f"2,{format_line(OTHER)},"], "line 2: "),
        (["G" + format_line(PUZZLES[16], HEX)[1:]], "line 1: unknown symbol 'G'"),
        ([f"0,{format_line(OTHER)}", f"#REF!,{format_line(OTHER)}"], "line 2: .*may be a comment"),
        ([f"#1 {format_line(OTHER)}"], "line 1: .*may be a comment"),
        (["1000000000"], "line 1: "),
        (["1" * 1_000_000], "line 1: the line is longer"),
        (["ok", "1\0002\0"], "line 2: this is not plain text"),
    ],
)
def test_a_bad_file_is_refused_with_its_line(read_givens, lines, message):
    with pytest.raises(ValueError, match=rf"input\.txt.*{message}"):
        read_givens("\n".join(lines))


def get_outcome(read_givens, data):
    try:
        return read_givens(data)
    except ValueError as error:
        assert type(error) is ValueError
        assert re.match(r".*input\.txt(, line \d+)?: .{1,150}$", str(error))
        return str(error)


def test_fuzzed_files_parse_or_fail_identically_with_and_without_the_fast_path(read_givens, monkeypatch):
    rng = random.Random(1)
    seeds = ["\n".join(layout(PUZZLE) + layout(OTHER)).encode() for layout in LAYOUTS.values()]
    seeds += [
        "\n".join(format_rows(PUZZLES[16], HEX, "-")).encode(),
        format_line(PUZZLES[25], NUMBERS, "0", " ").encode(),
    ]
    seeds += ["\n".join(format_rows(PUZZLES[size])).encode() for size in (4, 6)]
    fragments = [
        *(bytes([byte]) for byte in b'\n\n0159.-xZ,;\t |["#\xff\x0c'),
        *(character.encode() for character in "²ß٣\u2028"),
        b"",
    ]
    samples = []
    for _ in range(500):
        mutated_bytes = bytearray(rng.choice(seeds))
        for _ in range(rng.randint(1, 3)):
            position = rng.randint(0, len(mutated_bytes))
            mutated_bytes[position : position + rng.choice([0, 1, 1, 9, 65, 999])] = rng.choice(
                fragments
            ) * rng.choice([1, 1, 1, 16])
        samples.append(bytes(mutated_bytes))
    outcomes = [get_outcome(read_givens, mutated_bytes) for mutated_bytes in samples]
    assert 20 < sum(isinstance(result, list) for result in outcomes) < 450
    monkeypatch.setattr(parser, "PLAIN_LINE", re.compile("().*\n"))
    monkeypatch.setattr(parser, "PLAIN_ROW", re.compile("(?!)"))
    assert [get_outcome(read_givens, mutated_bytes) for mutated_bytes in samples] == outcomes


RECORDS = {
    "strings": format_line,
    "lists": nest_rows,
    "flat lists": list,
    "row strings": format_rows,
    "objects": lambda puzzle: {
        "id": 123456789,
        "solution": format_line(BOARD),
        "puzzle": format_line(puzzle),
    },
    "grid objects": lambda puzzle: {
        "tags": [1, 2, 3, 4],
        "value": nest_rows(puzzle),
        "solution": nest_rows(BOARD),
    },
    "unknown key": lambda puzzle: {
        "name": "A rather hard one",
        "start": format_line(puzzle),
        "answer": BOARD,
    },
    "tuples": lambda puzzle: [7, format_line(puzzle), format_line(BOARD)],
}


@pytest.mark.parametrize("record", RECORDS)
@pytest.mark.parametrize("count", [1, 4, 9, 13])
def test_json_collections_round_trip(read_givens, record, count):
    rng = random.Random(count)
    puzzles = [remove_clues(rng, BOARD, 0.4) for _ in range(count)]
    records = list(map(RECORDS[record], puzzles))
    for document in records, {"count": count, "puzzles": records}, dict(enumerate(records)):
        for indent in None, 2:
            assert read_givens(json.dumps(document, indent=indent)) == puzzles
    assert read_givens("\n".join(map(json.dumps, records))) == puzzles


@pytest.mark.parametrize("separator", [" ", ",", "\t", " | "])
def test_two_puzzles_on_a_line_are_both_read(read_givens, separator):
    assert read_givens(format_line(PUZZLE) + separator + format_line(OTHER)) == [PUZZLE, OTHER]


def test_a_table_may_have_a_puzzle_per_row_and_a_cell_per_column(read_givens):
    lines = add_index(format_line(puzzle, blank="0", separator=",") for puzzle in (PUZZLE, OTHER))
    assert read_givens("\n".join([",".join(["", *map(str, range(81))]), *lines])) == [PUZZLE, OTHER]


@pytest.mark.parametrize(
    "template",
    ["{1}", "{0},{1}", "{1} {0}", "quizzes,solutions\n{0},{1}", '[{{"puzzle": "{0}", "solution": "{1}"}}]'],
)
def test_an_answer_is_the_solution_column(template):
    stream = io.StringIO(template.format(format_line(PUZZLE), format_line(BOARD)) + "\nNo solution")
    assert [answer.givens for answer in read_answers(stream, None)] == [BOARD, [0] * 81]


@pytest.mark.parametrize("layout", ["labeled solution", "titled solution", "json pair", "json columns"])
@pytest.mark.parametrize("is_answer", [False, True])
def test_one_of_a_puzzle_and_its_solution_is_read(layout, is_answer, monkeypatch):
    monkeypatch.setattr(parser, "CHUNK_SIZE", 50)
    stream = io.StringIO("\n".join([*LAYOUTS[layout](PUZZLE), *LAYOUTS[layout](OTHER)]))
    batches = parser.parse_sudokus(stream, parser.SudokuOptions(is_answer=is_answer))
    assert [list(batch.givens) for batch in batches] == ([BOARD, BOARD] if is_answer else [PUZZLE, OTHER])
