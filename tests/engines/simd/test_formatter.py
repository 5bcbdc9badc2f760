import random

from backtrax.engines.simd.formatter import SolutionFormatter


def test_tokens_of_any_length_are_concatenated():
    rng = random.Random(3)
    tokens = [[rng.randbytes(rng.choice([0, 1, 15, 16, 17, 70])) for _ in range(size)] for size in (64, 1, 9)]
    formatter = SolutionFormatter(tokens)
    for solution_count in (1, 500, 0, 3):
        records = [[rng.randrange(len(row)) for row in tokens] for _ in range(solution_count)]
        expected = b"".join(
            tokens[level][value_index] for record in records for level, value_index in enumerate(record)
        )
        assert formatter.format_records(b"".join(map(bytes, records))) == expected
