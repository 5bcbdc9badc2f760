"""Formats a stream of solutions, in machine code where they come in batches."""

from collections.abc import Iterator

from backtrax.cli.output import Output
from backtrax.cli.solution_styles import SolutionStyle
from backtrax.core.solution_batch import SolutionBatch
from backtrax.planner import SearchRequest
from backtrax.planner.listing import iterate_batches, iterate_paths
lazy from backtrax.engines.simd.formatter import SolutionFormatter

CHUNK_BYTES = 1 << 18  # fits in the CPU cache


def format_solutions(
    request: SearchRequest, style: SolutionStyle, output: Output, limit: int, unique: bool = False
) -> Iterator[tuple[bytes | memoryview, int]]:
    """Yield chunks of text, each with its number of solutions. `style.delimiter` precedes every solution."""
    formatter = None
    batches = iterate_batches(request, unique)
    for batch in iterate_paths(request, batches) if style.format_custom else batches:
        if not isinstance(batch, SolutionBatch):
            yield output.encode(style.delimiter + style.format_solution(batch)), 1
            limit -= 1
        else:
            formatter = formatter or SolutionFormatter(
                [list(map(output.encode, row)) for row in style.tabulate_values(batch.domains)]
            )
            data = batch.data[: limit * batch.width]
            step = max(1, CHUNK_BYTES // formatter.max_solution_bytes) * batch.width
            for start in range(0, len(data), step):
                records = data[start : start + step]
                yield formatter.format_records(records), len(records) // batch.width
            limit -= len(data) // batch.width
        if not limit:
            return
