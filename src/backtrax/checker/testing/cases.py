"""Test cases, read from a directory or produced by a generator and a reference program."""

import codecs
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from backtrax.checker.process import ProcessResult
from backtrax.checker.program import Program
from backtrax.core.phrase import Phrase

OUTPUT_SUFFIXES = (".out", ".ans")
DEFAULT_SIZES = range(1, 9)
MAX_REFERENCE_SECONDS = 0.5
"""Without --sizes, no larger size is generated once the reference needs this much CPU time."""

MAX_CONSECUTIVE_DUPLICATES = 4

SIZES_SKIPPED = Phrase(
    "Sizes from {} were not tested, because the reference is too slow for them.",
    ko="크기 {}부터는 정답 프로그램이 너무 느려 시험하지 않았습니다.",
)
INPUT_SKIPPED = Phrase(
    "Some inputs were skipped. The first: {}", ko="일부 입력을 건너뛰었습니다. 첫 번째: {}"
)


class Case(NamedTuple):
    name: str
    stdin: bytes
    expected: bytes | None
    """None if only a custom checker decides."""

    @property
    def sort_key(self) -> tuple[int, int, list[int]]:
        """Orders inputs by token count, then by length, then by the magnitude of their numbers."""
        numbers = [int(digits) for digits in re.findall(rb"\d{1,18}", self.stdin[:1000])]
        return len(re.findall(rb"\w+|[^\w\s]", self.stdin)), len(self.stdin), numbers


class CaseSource:
    """Provides cases in groups, from the smallest inputs to the largest."""

    notes: Sequence[str] = ()

    def iterate_groups(self) -> Iterator[list[Case]]:
        raise NotImplementedError

    def iterate_smaller_cases(self, case: Case) -> Iterator[Case]:
        """Yield further cases, outside the groups, that may be smaller than the failing `case`."""
        return iter(())


class CaseDirectory(CaseSource):
    """Each `NAME.in` with its `NAME.out`. If that is absent, `reference` provides the expected output."""

    def __init__(self, directory: Path, reference: Program | None, has_checker: bool) -> None:
        if not directory.is_dir():
            raise ValueError(f"--cases: {directory} is not a directory")
        files = {
            (path.with_suffix(""), path.suffix.lower()): path
            for path in sorted(directory.rglob("[!.]*"))
            if path.is_file()
        }
        self._cases = []
        for (stem, suffix), path in files.items():
            if suffix in OUTPUT_SUFFIXES and (stem, ".in") not in files:
                raise ValueError(f"{path} has no input: expected {stem.name}.in beside it")
            if suffix != ".in":
                continue
            name, stdin, expected = stem.relative_to(directory).as_posix(), _read_case_file(path), None
            if output_path := next(
                filter(None, (files.get((stem, suffix)) for suffix in OUTPUT_SUFFIXES)), None
            ):
                expected = _read_case_file(output_path)
            elif reference:
                expected = (result := reference.run(stdin)).stdout
                if failure := _describe_failure(result):
                    raise ValueError(f"the reference failed on {path}: {failure}")
            elif not has_checker:
                raise ValueError(f"{path} has no expected output: add {stem.name}.out, or pass --reference")
            self._cases.append(Case(name, stdin, expected))
        if not self._cases:
            raise ValueError(f"--cases: {directory} has no cases: expected files NAME.in and NAME.out")
        self._cases.sort(key=lambda case: case.sort_key)

    def iterate_groups(self) -> Iterator[list[Case]]:
        yield self._cases


class CaseGenerator(CaseSource):
    """Runs `generator SEED SIZE` for each input, and `reference` for its expected output, once each."""

    def __init__(
        self, generator: Program, reference: Program, sizes: Sequence[int] | None, seed_count: int
    ) -> None:
        self._generator, self._reference, self._seed_count = generator, reference, seed_count
        self._sizes, self._has_default_sizes = list(sizes or DEFAULT_SIZES), not sizes
        self._groups: dict[int, list[Case]] = {}
        self._size_by_input: dict[bytes, int] = {}
        self._first_error = ""
        self.notes: list[str] = []

    def iterate_groups(self) -> Iterator[list[Case]]:
        for size in self._sizes:
            if size not in self._groups:
                cases = self._generate_cases(size, range(1, self._seed_count + 1))
                self._groups[size] = sorted(cases, key=lambda case: case.sort_key)
            yield self._groups[size]
        if not any(self._groups.values()):
            raise ValueError(self._first_error)

    def iterate_smaller_cases(self, case: Case) -> Iterator[Case]:
        """Try three times as many seeds at the previous size, since a bug may need a rare input."""
        if index := self._sizes.index(self._size_by_input[case.stdin]):
            seeds = range(self._seed_count + 1, 4 * self._seed_count + 1)
            yield from self._generate_cases(self._sizes[index - 1], seeds)

    def _generate_cases(self, size: int, seeds: range) -> Iterator[Case]:
        duplicate_count = 0
        for seed in seeds:
            name = f"seed {seed}, size {size}"
            generator_result = self._generator.run(b"", arguments=[str(seed), str(size)])
            if failure := _describe_failure(generator_result):
                self._skip_input(f"the generator failed with {name}: {failure}")
                return
            duplicate_count = duplicate_count + 1 if generator_result.stdout in self._size_by_input else 0
            if duplicate_count >= MAX_CONSECUTIVE_DUPLICATES:  # the generator ignores the seed at this size
                return
            if duplicate_count:
                continue
            self._size_by_input[generator_result.stdout] = size
            result = self._reference.run(generator_result.stdout)
            if failure := _describe_failure(result):
                self._skip_input(f"the reference failed on {name}: {failure}")
            else:
                yield Case(name, generator_result.stdout, result.stdout)
            if result.exceeded_limit or (
                self._has_default_sizes and result.cpu_seconds > MAX_REFERENCE_SECONDS
            ):
                if size != self._sizes[-1]:
                    self.notes.append(SIZES_SKIPPED.format_all(self._sizes[self._sizes.index(size) + 1]))
                    del self._sizes[self._sizes.index(size) + 1 :]
                return

    def _skip_input(self, error: str) -> None:
        if not self._first_error:
            self._first_error = error
            self.notes.append(INPUT_SKIPPED.format_all(error))


def _describe_failure(result: ProcessResult) -> str | None:
    if result.exceeded_limit:
        return result.exceeded_limit.message
    has_failed = result.has_crashed or (result.exit_status and result.stderr.strip() and not result.stdout)
    return result.describe_crash().message if has_failed else None


def _read_case_file(path: Path) -> bytes:
    """Return the content without a byte order mark, and with Unix line endings."""
    try:
        data = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in data:
        raise ValueError(f"{path} is not plain text: save it as UTF-8")
    return b"".join(line + b"\n" for line in data.splitlines())
