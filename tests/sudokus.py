"""Puzzle generators, and a checker that is independent of the product."""

BOX_WIDTHS = {4: 2, 6: 3, 9: 3, 16: 4, 25: 5}


def generate_solution(rng, size, width=None):
    width = width or BOX_WIDTHS[size]
    height = size // width

    def shuffle_bands(band_count, band_size):
        return [
            b * band_size + i
            for b in rng.sample(range(band_count), band_count)
            for i in rng.sample(range(band_size), band_size)
        ]

    rows, columns, digits = (
        shuffle_bands(width, height),
        shuffle_bands(height, width),
        rng.sample(range(size), size),
    )
    return [1 + digits[(width * (r % height) + r // height + c) % size] for r in rows for c in columns]


def remove_clues(rng, board, clue_fraction):
    return [digit if rng.random() < clue_fraction else 0 for digit in board]


def add_random_clue(rng, puzzle, size):
    """The extra clue often leaves the puzzle without a solution."""
    puzzle = list(puzzle)
    puzzle[rng.randrange(size * size)] = rng.randint(1, size)
    return puzzle


def is_valid_solution(board, puzzle, width=None):
    size = round(len(puzzle) ** 0.5)
    width = width or BOX_WIDTHS[size]
    seen = set()
    for square, digit in enumerate(board):
        r, c = divmod(square, size)
        seen |= {("row", r, digit), ("column", c, digit), (r // (size // width), c // width, digit)}
    keeps_clues = all(clue in (0, digit) for clue, digit in zip(puzzle, board, strict=True))
    return keeps_clues and len(seen) == 3 * size * size and set(board) == set(range(1, size + 1))


def format_line(puzzle, symbols="123456789", blank=".", separator=""):
    return separator.join(symbols[digit - 1] if digit else blank for digit in puzzle)


def format_rows(puzzle, *style, **options):
    size = round(len(puzzle) ** 0.5)
    return [
        format_line(puzzle[start : start + size], *style, **options) for start in range(0, size * size, size)
    ]
