"""Finding the submissions of a class, and formatting their grades as CSV."""

import csv
import glob
import io
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from backtrax.util.text import escape_control_characters

type Cell = str | int | float | None

# Matches where a spreadsheet would start a formula (also if it splits at semicolons), a number or a date.
SPREADSHEET_VALUE_START = re.compile(
    r"(?:^|(?<=;))(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])|^(?=\d[\d\s.,:/%eE+-]*$)"
)


def find_submissions(
    patterns: Sequence[str], expanded_paths: Sequence[str], excluded_paths: Iterable[str | Path | None]
) -> list[str]:
    """Return the files and directories that `patterns` match. A directory name matches its entries.

    `expanded_paths` are the further matches of a pattern that the shell expanded. If there are any, a
    directory name is one submission.
    """
    paths = set(expanded_paths)
    for pattern in map(os.path.expanduser, patterns):
        if os.path.isdir(pattern) and not expanded_paths:
            matches = glob.glob(os.path.join(glob.escape(pattern), "*"))
        else:
            matches = [pattern] if os.path.exists(pattern) else glob.glob(pattern, recursive=True)
        if not matches:
            raise ValueError(f"no file matches {pattern}")
        paths.update(matches)
    parent_directories = {*Path(path).absolute().parents for path in paths}
    parent_directories |= {Path(path).absolute() for path in excluded_paths if path}
    return sorted(
        path
        for path in paths
        if Path(path).absolute() not in parent_directories
        and Path(path).name not in ("__pycache__", "__MACOSX")
    )


def format_csv_row(cells: Iterable[Cell]) -> str:
    """Return one line of CSV in which a spreadsheet reads every string as text."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(
        SPREADSHEET_VALUE_START.sub("'", escape_control_characters(cell)) if isinstance(cell, str) else cell
        for cell in cells
    )
    return line.getvalue()
