"""Atomic file writes."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
lazy from shutil import copymode

FileName = str | os.PathLike[str]


def validate_output_path(file: FileName, suffixes: Sequence[str]) -> str:
    """Return the lower-case suffix of `file`. Call this before the search, so that a typo costs nothing."""
    path = Path(file)
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"cannot write {path}: the name must end in {' or '.join(suffixes)}")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no directory {path.parent}")
    if path.exists() and not path.is_file():
        raise ValueError(f"cannot write {path}: it is not a file")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"cannot write {path}: permission denied")
    return path.suffix.lower()


def write_atomically(file: FileName, content: str | bytes, temporary_path: Path | None = None) -> None:
    """Replace `file` with `content`, or leave it unchanged. `temporary_path` must not exist."""
    path = Path(file).resolve()  # a symbolic link stays a link
    temporary_path = temporary_path or path.with_name(f".backtrax-{os.urandom(6).hex()}.tmp")
    try:
        with temporary_path.open("xb") as stream:
            stream.write(content.encode() if isinstance(content, str) else content)
            stream.flush()
            os.fsync(stream.fileno())
        with suppress(FileNotFoundError):
            copymode(path, temporary_path)
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
