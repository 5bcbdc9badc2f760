"""N-Queens programs in the styles that learners write, with edits that inject faults and output formats."""

SOLVERS = {
    "flat": """
def safe(board, row, col):
    for r in range(row):
        if board[r] == col or abs(board[r] - col) == row - r:
            return False
    return True
def solve(board, row):
    if row == n:
        return record(board[:])
    for col in range(n):
        if safe(board, row, col):
            board[row] = col
            solve(board, row + 1)
            board[row] = -1
solve([-1] * n, 0)
""",
    "path": """
def solve(path, row):
    if row == n:
        return record(list(path))
    for col in reversed(range(n)):
        if all(c != col and abs(c - col) != row - r for r, c in enumerate(path)):
            path.append(col)
            solve(path, row + 1)
            path.pop()
solve([], 0)
""",
    "sets": """
cols, sums, diffs, board = set(), set(), set(), [0] * n
def solve(row):
    if row == n:
        return record(board.copy())
    for c in range(n):
        if c in cols or row + c in sums or row - c in diffs:
            continue
        board[row] = c
        cols.add(c); sums.add(row + c); diffs.add(row - c)
        solve(row + 1)
        cols.remove(c); sums.remove(row + c); diffs.remove(row - c)
solve(0)
""",
    "drawn": """
grid, taken = [[0] * n for _ in range(n)], set()
def solve(r):
    if r == n:
        return record([line[:] for line in grid])
    for c in range(n):
        lines = {("|", c), ("/", r + c), ("-", r - c)}
        if not lines & taken:
            taken.update(lines); grid[r][c] = 1
            solve(r + 1)
            taken.difference_update(lines); grid[r][c] = 0
solve(0)
""",
    "promising": """
row = [0] * n
def promising(x):
    for i in range(x):
        if row[x] == row[i] or abs(row[x] - row[i]) == x - i:
            return False
    return True
def queens(x):
    if x == n:
        return record(row[:])
    for i in range(n):
        row[x] = i
        if promising(x):
            queens(x + 1)
queens(0)
""",
    "grid by columns": """
grid = [[0] * n for _ in range(n)]
def safe(row, col):
    across = any(grid[row][c] for c in range(col))
    up = any(grid[r][c] for r, c in zip(range(row, -1, -1), range(col, -1, -1)))
    down = any(grid[r][c] for r, c in zip(range(row, n), range(col, -1, -1)))
    return not (across or up or down)
def solve(col):
    if col == n:
        return record([line[:] for line in grid])
    for row in range(n):
        if safe(row, col):
            grid[row][col] = 1
            solve(col + 1)
            grid[row][col] = 0
solve(0)
""",
}

DIAGONAL = " or abs(board[r] - col) == row - r"
FAULTS = {
    "diagonals unchecked": [
        ("flat", DIAGONAL, ""),
        ("sets", " or row + c in sums or row - c in diffs", "", "remove", "discard"),
        ("grid by columns", " or up or down", ""),
    ],
    "only one diagonal direction checked": [
        ("flat", "abs(board[r] - col)", "col - board[r]"),
        ("path", "abs(c - col)", "c - col"),
        ("sets", " or row - c in diffs", "", "remove", "discard"),
        ("grid by columns", " or up", ""),
    ],
    "columns unchecked": [
        ("flat", "board[r] == col or ", ""),
        ("path", "c != col and ", ""),
        ("grid by columns", "across or ", ""),
    ],
    "only the previous row checked": [
        ("flat", "for r in range(row)", "for r in range(row)[-1:]"),
        ("flat", DIAGONAL, " or (r == row - 1 and abs(board[r] - col) == 1)"),
    ],
    "only the first row checked": [("flat", "    return True", "        return True\n    return True")],
    "a placement not undone": [
        ("sets", "cols.remove(c); sums.remove(row + c); diffs.remove(row - c)", ""),
        ("sets", "; diffs.remove(row - c)", ""),
        ("path", "path.pop()", ""),
        ("grid by columns", "grid[row][col] = 0", ""),
    ],
    "stopping a row early": [
        ("flat", "row == n:", "row == n - 1:"),
        ("path", "row == n:", "row == n - 1:"),
        ("sets", "row == n:", "row == n - 1:"),
        ("grid by columns", "col == n:", "col == n - 1:"),
    ],
}
ALIASING_EDITS = [
    ("flat", "board[:]", "board"),
    ("path", "list(path)", "path"),
    ("sets", "board.copy()", "board"),
    ("promising", "row[:]", "row"),
    ("grid by columns", "[line[:] for line in grid]", "grid[:]"),
]

PROGRAM_TEMPLATE = """
n = int(input({prompt!r}))
found = []
def record(board):
    found.append(board)
    {stop}
try:
{solver}
except StopIteration:
    pass
def cells(b):
    if b and isinstance(b[0], list):
        return b
    return [[int(c == column) for c in range(n)] for column in b]
def pairs(b):
    return [(r, c) for r, line in enumerate(cells(b)) for c in range(n) if line[c]]
def grid(b, queen="Q", empty=".", gap=" "):
    return [gap.join(queen if cell else empty for cell in line) for line in cells(b)]
def print_board(i, b):
    {body}
{ending}
"""

COUNT_STYLES = {
    "bare": ("", "print(len(found))"),
    "prompted": ("Enter n (1-15): ", "print(len(found))"),
    "n equals": ("n = ", "print(len(found))"),
    "sentence": ("N? ", "print(f'The {n}-Queens problem has {len(found):,} solutions.')"),
    "for n": ("Board size: ", "print(f'Number of solutions for n={n}: {len(found)}')"),
    "timed": ("", "print('Total:', len(found)); print('Nodes visited:', 17 * n); print('Time: 15 ms')"),
    "no-solution phrase": ("", "print(f'Found {len(found)} ways' if found else 'No solution')"),
    "korean": ("N을 입력하세요 (4 <= N <= 12): ", "print(f'{n}x{n} 체스판의 해는 총 {len(found)}개입니다.')"),
    "korean label": ("퀸의 개수 입력: ", "print('해의 개수:', len(found)); print('실행 시간: 0.0012초')"),
    "german": ("Größe: ", "print(f'Anzahl bei {n} Damen: {len(found)}')"),
    "contest": ("", "print('#1', len(found))"),
    "echo": ("", "print(n); print(len(found))"),
    "running": ("", "[print('count =', i) for i in range(len(found) + 1)]"),
    "float": ("", "print(len(found) / 1)"),
}
BOARD_STYLES = {
    "list": "print(b)",
    "labelled": "print(f'Solution {i}:', b)",
    "from 1": "print(*[c + 1 for c in b])",
    "from 0": "print(f'Solution {i}:', *b)",
    "numbered": "print(f'{i}.', *b, sep=' ')",
    "a number a line": "print(*[c + 1 for c in b], sep='\\n')",
    "digits": "print(*[c + 1 for c in b], sep='')",
    "unused index 0": "print([0] + [c + 1 for c in b])",
    "grid": "print(*grid(b), '', sep='\\n')",
    "grids run together": "print(*grid(b, gap=''), sep='\\n')",
    "titled grid": "print(f'=== Solution #{i} ===', *grid(b, empty='-'), '-' * n, sep='\\n')",
    "korean grid": "print(f'{i}번째 해:', *grid(b, '■', '□'), sep='\\n')",
    "crosses": "print(*grid(b, 'X', 'O'), '', sep='\\n')",
    "stars": "print(*grid(b, empty='*'), '', sep='\\n\\n')",
    "ruled": "[print('+---' * n + '+\\n|', line, '|') for line in grid(b, empty=' ', gap=' | ')]",
    "axes": "print(' ', *range(n)); [print(r, line) for r, line in enumerate(grid(b))]",
    "both": "print(b, *grid(b), sep='\\n')",
    "matrix": "[print(*line) for line in cells(b)]",
    "matrix of lists": "print(*cells(b), '', sep='\\n')",
    "nested matrix": "print(cells(b))",
    "row strings": "print(grid(b, gap=''))",
    "lists of cells": "[print(line.split()) for line in grid(b)]",
    "pairs": "print(pairs(b))",
    "pairs from 1": "print(*[f'({r + 1},{c + 1})' for r, c in pairs(b)])",
    "a pair a line": "[print(r, c) for r, c in pairs(b)]; print()",
    "sentences": "[print(f'Queen {r + 1}: row {r + 1}, column {c + 1}') for r, c in pairs(b)]",
    "dict": "print(dict(pairs(b)))",
}
ENDINGS = {
    "one": "print_board(1, found[0]) if found else print('No solution exists.')",
    "one or -1": "print_board(1, found[0]) if found else print(-1)",
    "all": "[print_board(i, b) for i, b in enumerate(found, 1)]",
    "all and total": "[print_board(i, b) for i, b in enumerate(found, 1)]; print('Total:', len(found))",
    "count and all": "print(len(found)); [print_board(i, b) for i, b in enumerate(found, 1)]",
}


def build_source(solver, *edits, prompt="", print_board="pass", ending="print(len(found))"):
    """`edits` alternate a substring of the solver and its replacement."""
    text = SOLVERS[solver]
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text
        text = text.replace(old, new)
    stop = "raise StopIteration" if "print_board(1" in ending else ""
    indented_text = "\n".join("    " + line for line in text.splitlines())
    return PROGRAM_TEMPLATE.format(
        prompt=prompt, stop=stop, solver=indented_text, body=print_board, ending=ending
    )
