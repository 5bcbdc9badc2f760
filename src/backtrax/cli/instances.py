"""`solve`, `count` and `list` for several instances, such as a file of puzzles: one result each, in order."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from functools import cached_property

from backtrax.cli.context import CommandContext
from backtrax.cli.exit_status import ExitStatus
from backtrax.cli.listing import format_solutions
from backtrax.cli.loading import InstanceStream
from backtrax.cli.output import Output
from backtrax.cli.solution_styles import JSON_FORMAT, SolutionStyle, select_style
from backtrax.model.instances import NO_SOLUTION, BatchResult, InstanceBatch
from backtrax.model.tables import WORD_BITS
from backtrax.parallel.instances import (
    MAX_FIRST_PASS_SOLUTIONS,
    NO_LIMIT,
    list_solutions_by_instance,
    solve_batches,
)
from backtrax.planner import SearchRequest
lazy from backtrax.engines.simd.formatter import SolutionFormatter

MIN_NATIVE_RECORDS = 32  # the fewest solutions that are worth formatting in machine code


class InstanceWriter:
    """Solves the instances of `stream` and writes their results."""

    def __init__(self, context: CommandContext, stream: InstanceStream, format_name: str | None) -> None:
        self._context, self._output, self._stream = context, context.output, stream
        self._format_name, self._as_json = format_name, format_name == JSON_FORMAT
        self._formatters: dict[object, BatchFormatter] = {}
        self._instance_count = self._unsolvable_count = self._first_unsolvable_number = 0
        self._has_written = False

    def write_first_solutions(self) -> None:
        with self._wrap_in_json("solutions"):
            for batch, result in self._solve_batches(1):
                formatter = self._get_formatter(batch)
                for text in formatter.format_records(result.solutions):
                    self._write(text, formatter.style.delimiter)
        self._report_unsolvable()

    def write_counts(self) -> None:
        with self._wrap_in_json("counts"):
            for _, (_, counts) in self._solve_batches(NO_LIMIT):
                if self._as_json:
                    self._write((", " + ", ".join(map(str, counts))).encode(), ", ")
                else:
                    self._write(("\n".join(map(str, counts)) + "\n").encode(), "")

    def write_all_solutions(self, limit: int) -> None:
        """Write up to `limit` solutions of each instance, with a blank line between instances."""
        with self._wrap_in_json("solutions"):
            for batch, result in self._solve_batches(min(limit, MAX_FIRST_PASS_SOLUTIONS), is_listing=True):
                chunks_by_instance = list_solutions_by_instance(batch, result, self._context.search_context)
                for index, chunks in enumerate(chunks_by_instance):
                    self._list_instance(batch.slice_instances(index), chunks, limit)
        self._report_unsolvable()

    def _format_instance(
        self, instance: InstanceBatch, chunks: Iterable[bytearray], limit: int
    ) -> Iterator[bytes | memoryview]:
        formatter, remaining_bytes, has_chunk = self._get_formatter(instance), limit * instance.width, False
        for records in chunks:
            has_chunk = True
            yield from formatter.format_records(
                records[:remaining_bytes] or bytes(0 if self._as_json else instance.width)
            )
            if (remaining_bytes := remaining_bytes - len(records)) <= 0:
                break
        if not has_chunk:
            request = self._context.create_request(self._stream.source.build_problem(instance))
            yield from (text for text, _ in format_solutions(request, formatter.style, self._output, limit))

    def _list_instance(self, instance: InstanceBatch, chunks: Iterable[bytearray], limit: int) -> None:
        delimiter = self._get_formatter(instance).style.delimiter
        self._write(*((b", [", ", ") if self._as_json else (b"\n", "\n")))
        try:
            for chunk_index, text in enumerate(self._format_instance(instance, chunks, limit)):
                self._output.write(text if chunk_index else text[len(delimiter) :])
        finally:
            self._output.write(b"]" * self._as_json)

    def _solve_batches(
        self, limit: int, is_listing: bool = False
    ) -> Iterator[tuple[InstanceBatch, BatchResult]]:
        batches, context = self._stream.batches, self._context.search_context
        with closing(solve_batches(batches, context, limit, is_listing)) as results:
            for batch, result in results:
                if (unsolvable_count := result.counts.count(0)) and not self._unsolvable_count:
                    self._first_unsolvable_number = self._instance_count + result.counts.index(0) + 1
                yield batch, result
                self._instance_count += batch.size
                self._unsolvable_count += unsolvable_count

    def _get_formatter(self, batch: InstanceBatch) -> BatchFormatter:
        if (key := (batch.network, batch.notation)) not in self._formatters:
            problem = self._stream.source.build_problem(batch.slice_instances(0))
            style = select_style(
                SearchRequest(problem, self._context.search_context), batch, self._format_name
            )
            self._formatters[key] = BatchFormatter(self._output, style, batch, self._as_json)
        return self._formatters[key]

    def _write(self, text: bytes | memoryview, delimiter: str) -> None:
        """Write `text`, which starts with `delimiter`, leaving that out the first time."""
        self._output.write(text if self._has_written else text[len(delimiter) :])
        self._has_written = True

    @contextmanager
    def _wrap_in_json(self, key: str) -> Iterator[None]:
        """With `--json`, interrupted output is still valid JSON, and has `complete` false."""
        if not self._as_json:
            yield
            return
        self._output.print(f'{{"{key}": [')
        is_complete = False
        try:
            yield
            is_complete = True
        finally:
            self._output.print("]")
            self._output.finish_json(
                {"instances": self._instance_count, "unsolvable": self._unsolvable_count}
                | {"complete": is_complete, **self._context.search_context.get_statistics()}
            )

    def _report_unsolvable(self) -> None:
        if self._unsolvable_count:
            self._context.status = ExitStatus.FAILURE
            subject = "it is" if self._unsolvable_count == 1 else "the first is"
            self._context.warn(
                f"no solution to {self._unsolvable_count:,} of the {self._instance_count:,}: "
                f"{subject} number {self._first_unsolvable_number:,}"
            )


class BatchFormatter:
    """Formats a record as a solution, or zeros as a placeholder. Each starts with the delimiter."""

    def __init__(self, output: Output, style: SolutionStyle, batch: InstanceBatch, as_json: bool) -> None:
        self.style, self._encode, self._batch = style, output.encode, batch
        self._record_count = 0
        self._placeholder = style.delimiter + ("null" if as_json else NO_SOLUTION + "\n")
        self._domains = [variable.domain for variable in batch.network.variables]
        self._is_tabular = not style.format_custom and max(map(len, self._domains)) < WORD_BITS

    def format_records(self, records: bytes | bytearray) -> Iterator[bytes | memoryview]:
        width = self._batch.width
        self._record_count += len(records) // width
        if self._is_tabular and self._record_count >= MIN_NATIVE_RECORDS:
            yield self._native_formatter.format_records(bytes(records))
            return
        for start in range(0, len(records), width):
            if records[start]:
                path = self._batch.decode_record(records[start : start + width])
                yield self._encode(self.style.delimiter + self.style.format_solution(path))
            else:
                yield self._encode(self._placeholder)

    @cached_property
    def _native_formatter(self) -> SolutionFormatter:
        """The record of an unsolvable instance is all zeros, so value 0 formats as the placeholder."""
        zero_tokens = [self._placeholder] + [""] * (len(self._domains) - 1)
        rows = zip(zero_tokens, self.style.tabulate_values(self._domains), strict=True)
        return SolutionFormatter([list(map(self._encode, [zero_token, *row])) for zero_token, row in rows])
