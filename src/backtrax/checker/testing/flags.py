"""Flags submissions for a teacher to read: hard-coded outputs, and duplicates of other submissions."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from backtrax.checker.program import list_source_files, read_source
from backtrax.checker.testing.cases import Case

STRING = r"""(?s:\"\"\".*?\"\"\"|'''.*?''')|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
PYTHON_TOKEN = re.compile(rf"(?P<comment>#.*|(?s:^\s*\"\"\".*?\"\"\"))|{STRING}|\w+|[^\s;]", re.MULTILINE)
C_TOKEN = re.compile(rf"(?P<comment>//.*|(?s:/\*.*?\*/))|{STRING}|\w+|[^\s;]")
UNREMARKABLE_OUTPUT = re.compile(r"-?\d|10*|[^\d]*")
"""Outputs that an honest program may contain: one digit, a power of ten, or words such as `NO`."""

MIN_TABLE_LENGTH = 5


def tokenize_submission(path: Path) -> list[str]:
    """Return the tokens of the source files of `path`, without comments."""
    tokens = []
    for file in list_source_files(path) if path.is_dir() else [path]:
        pattern = PYTHON_TOKEN if file.suffix.lower() == ".py" else C_TOKEN
        try:
            tokens += [match[0] for match in pattern.finditer(read_source(file)) if not match["comment"]]
        except OSError:  # reported when the submission runs
            continue
    return tokens


def find_duplicates(submissions: Iterable[str]) -> dict[str, list[str]]:
    """Return the other submissions that equal each one, apart from names, comments and layout."""
    groups: dict[tuple[str | int, ...], list[str]] = defaultdict(list)
    for submission in submissions:
        name_indexes: dict[str, int] = {}
        tokens = tokenize_submission(Path(submission))
        key = tuple(
            name_indexes.setdefault(t, len(name_indexes)) if t.isidentifier() else t.replace("'", '"')
            for t in tokens
        )
        groups[key or (submission,)].append(submission)
    return {
        member: [other for other in group if other != member] for group in groups.values() for member in group
    }


def has_hard_coded_outputs(tokens: Sequence[str], passed_cases: Sequence[Case]) -> bool:
    """Return whether the literals in `tokens` contain the expected outputs of `passed_cases`."""
    literal_text = " ".join(token for token in tokens if not token.isidentifier()).replace("\\n", " ")
    literals = _extract_words(literal_text.encode(errors="surrogateescape"))

    def is_in_source(*parts: str) -> bool:
        return f" {' '.join(filter(None, parts))} " in f" {literals} "

    pairs = [(_extract_words(case.stdin), _extract_words(case.expected or b"")) for case in passed_cases]
    outputs = [output for _, output in pairs]
    distinctive_outputs = {
        output
        for stdin, output in pairs
        if (output.count(" ") > 2 or not UNREMARKABLE_OUTPUT.fullmatch(output))
        and f" {output} " not in f" {stdin} "
    }
    if sum(map(is_in_source, distinctive_outputs)) >= max(2, len(distinctive_outputs) / 3):
        return True
    # Small numbers count only as a table: all outputs in order, or each output after its input.
    is_varied = len(outputs) >= MIN_TABLE_LENGTH and len(set(outputs)) > 2
    return is_varied and (is_in_source(*outputs) or all(is_in_source(*pair) for pair in pairs))


def _extract_words(data: bytes) -> str:
    return " ".join(re.findall(r"\w+", data.decode(errors="surrogateescape")))
