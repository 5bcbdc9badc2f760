"""Turning a command line, a source file or a source directory into a runnable `Program`. No shell is used."""

import os
import re
import shlex
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from backtrax.checker.process import Limits, ProcessResult, run_process
from backtrax.checker.verdict import Finding, Verdict, quote_text
from backtrax.core.monitor import SearchMonitor
from backtrax.core.phrase import Phrase
lazy from backtrax.checker.call import capture_in_place_result, format_call

INTERPRETERS = {".py": [sys.executable, "-B"], ".js": ["node"]}
C_COMPILERS = {".c": "cc", ".cc": "c++", ".cpp": "c++"}
SOURCE_SUFFIXES = {*INTERPRETERS, *C_COMPILERS, ".java"}
COMPILER_LIMITS = Limits(wall_seconds=60, output_megabytes=16)
SHELL_OPERATORS = {"&&", "||", "|", ";", "<", ">", ">>", "2>", "2>&1", "&"}
IGNORED_PATH_PART = re.compile(r"\..*|__MACOSX|node_modules|venv")
MAIN_FUNCTION = re.compile(r"(?m)(?:\b(?:int|void|signed|int32_t)\s+|^)main\s*\(")

CANNOT_RUN = Phrase("cannot run {}: {}", ko="{}을(를) 실행할 수 없습니다: {}")
COMPILATION_FAILED = Phrase("compilation failed: {}", ko="컴파일에 실패했습니다: {}")
CALL_NEEDS_PYTHON = Phrase("--call needs a Python program", ko="--call은 파이썬 프로그램에만 쓸 수 있습니다")
NO_ENTRY_POINT = Phrase("found no entry point in {}", ko="{}에서 실행할 프로그램을 찾지 못했습니다")
SEVERAL_ENTRY_POINTS = Phrase(
    "found several entry points, none named main: {}", ko="실행할 수 있는 파일이 여러 개입니다: {}"
)


class BuildError(ValueError):
    """One submission cannot be compiled or started. Grading continues with the others."""

    def __init__(self, finding: Finding) -> None:
        super().__init__(finding.message)
        self.finding = finding


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    """For a user's command, a template in which `{n}` is the size and `{file}` is `source`."""

    limits: Limits
    monitor: SearchMonitor
    source: Path | None = None
    is_template: bool = False
    call: str | None = None
    """The value of `--call`."""

    def run(self, stdin: bytes, size: int | None = None, arguments: Sequence[str] = ()) -> ProcessResult:
        command = [*self.format_command(size), *arguments]
        if self.call and (argv := self.get_python_argv()):
            expression = capture_in_place_result(format_call(self.call, stdin))
            command = [sys.executable, "-B", "-P", "-m", "backtrax.checker.call", argv[0], expression]
        try:
            return run_process(command, stdin, self.limits, self.monitor)
        except OSError as error:
            if error.filename != command[0]:
                raise
            message = CANNOT_RUN.format_all(command[0], error.strerror)
        raise ValueError(message) if self.is_template else BuildError(Finding(Verdict.UNREADABLE, message))

    def with_call(self, call: str | None) -> Program:
        if call and not self.get_python_argv():
            raise BuildError(Finding(Verdict.UNREADABLE, CALL_NEEDS_PYTHON))
        return replace(self, call=call)

    def defines_callable(self, call: str | None) -> bool:
        """Return whether this is a Python program that defines a function or class that `call` names."""
        argv = self.get_python_argv()
        names = re.findall(r"(?m)^(?:def|class) +(\w+)", read_source(Path(argv[0]))) if argv else []
        return not set(names).isdisjoint(re.findall(r"\w+", call or ""))

    def format_command(self, size: int | None) -> list[str]:
        """Substitute both placeholders in one pass, because a file name may contain `{n}`."""
        values = {"{n}": "{n}" if size is None else str(size), "{file}": str(self.source)}
        if not self.is_template:
            return list(self.command)
        return [re.sub(r"\{n\}|\{file\}", lambda match: values[match[0]], word) for word in self.command]

    def get_python_argv(self, size: int | None = None) -> list[str] | None:
        """Return the `sys.argv` of the program if it is a Python script, and otherwise None."""
        interpreter, *arguments = self.format_command(size)
        while arguments and re.fullmatch(r"-[BEIOSsu]+", arguments[0]):
            del arguments[0]
        is_python = re.match(r"python|pypy", os.path.basename(interpreter))
        return arguments if is_python and arguments and os.path.isfile(arguments[0]) else None


@contextmanager
def build_program(
    source: Path | None, command: Sequence[str], limits: Limits, monitor: SearchMonitor
) -> Iterator[Program]:
    """Yield the program that `command` runs or, if `command` is empty, compile `source` once and yield that.

    `source` is a file or a directory. It is made absolute, so that no command can parse it as an option.
    """
    source = source and source.absolute()
    if command or not source:
        yield Program(command, limits, monitor, source, is_template=True)
        return
    root = source if source.is_dir() else source.parent
    file = find_entry_point(source) if source.is_dir() else source
    compiler = Program([], COMPILER_LIMITS, monitor)
    with tempfile.TemporaryDirectory(prefix="backtrax-") as build_directory:
        if (suffix := file.suffix.lower()) in C_COMPILERS:
            command = _compile_c(compiler, file, source, Path(build_directory))
        elif suffix == ".java":
            command = _compile_java(compiler, file, root, Path(build_directory))
        else:
            command = [*INTERPRETERS.get(suffix, []), str(file)]
        yield Program(command, limits, monitor, file)


def parse_program(text: str) -> tuple[Path | None, list[str]]:
    """Return the `source` and `command` arguments of `build_program` for a path or a command line."""
    path = Path(os.path.expanduser(text))
    if text and (os.path.isdir(path) or (path.suffix.lower() in SOURCE_SUFFIXES and os.path.isfile(path))):
        return path, []
    command = split_command(text, has_submissions=False)
    if len(command) == 1 and path.suffix.lower() in SOURCE_SUFFIXES:
        raise ValueError(f"cannot read {text}: no such file")
    if all(Path(word).suffix.lower() in SOURCE_SUFFIXES and os.path.isfile(word) for word in command):
        return _select_entry_point(list(map(Path, command)), text), []
    return None, command


def split_command(text: str, has_submissions: bool) -> list[str]:
    """Split `text` as a shell would. With `has_submissions`, the result contains `{file}`."""
    try:
        words = [os.path.expanduser(word) for word in shlex.split(text)]
    except ValueError as error:
        raise ValueError(f"cannot parse the command {text!r}: {str(error).lower()}") from None
    if not words:
        raise ValueError('the command is empty: expected one such as "python mine.py"')
    if operators := SHELL_OPERATORS.intersection(words):
        raise ValueError(f"the command is not run by a shell: for {min(operators)}, write sh -c '...'")
    file_words = [word for word in words if "{file}" in word]
    if file_words and not has_submissions:
        raise ValueError("{file} in a command needs --each")
    if any(len(word.split()) > 1 for word in file_words):
        example = """sh -c 'cat "$0"' {file}"""
        raise ValueError(
            f"{{file}} inside a script could run as code: pass it as an argument, as in {example}"
        )
    return [*words, "{file}"] if has_submissions and not file_words else words


def list_source_files(directory: Path) -> list[Path]:
    files = (file for file in directory.rglob("*") if file.suffix.lower() in SOURCE_SUFFIXES)
    return sorted(
        file
        for file in files
        if file.is_file() and not any(map(IGNORED_PATH_PART.fullmatch, file.relative_to(directory).parts))
    )


def read_source(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig", errors="surrogateescape")


def find_entry_point(directory: Path) -> Path:
    return _select_entry_point(list_source_files(directory), directory.name)


def _select_entry_point(files: list[Path], description: str) -> Path:
    """Return the file that defines `main` or, in Python and JavaScript, that no other file imports."""
    texts = {file: read_source(file) for file in files}

    def is_entry_point(file: Path) -> bool:
        if file.suffix.lower() not in INTERPRETERS:
            return bool(MAIN_FUNCTION.search(texts[file]))
        importer = re.compile(rf"\b(?:import|from|require)\b.*\b{re.escape(file.stem)}\b")
        is_imported = any(importer.search(text) for other, text in texts.items() if other != file)
        return not is_imported and bool(texts[file].strip())

    candidates = list(filter(is_entry_point, files))
    candidates = [file for file in candidates if file.stem.lower() == "main"] or candidates
    if len(candidates) == 1:
        return candidates[0]
    names = ", ".join(file.name for file in candidates)
    message = SEVERAL_ENTRY_POINTS.format_all(names) if names else NO_ENTRY_POINT.format_all(description)
    raise BuildError(Finding(Verdict.UNREADABLE, message))


def _check_compilation(result: ProcessResult) -> None:
    if result.exit_status:
        errors = re.findall(r"(?m)(?:[^/\n]*\berror:|undefined reference).*", result.stderr)
        message = COMPILATION_FAILED.format_all(quote_text(errors[0] if errors else result.get_error_line()))
        raise BuildError(result.describe_crash()._replace(message=message))


def _compile_c(compiler: Program, file: Path, submission: Path, build_directory: Path) -> list[str]:
    """Compile `file`. If symbols are undefined, link the neighboring sources that define no `main`."""
    executable = str(build_directory / "program")
    command = [C_COMPILERS[file.suffix.lower()], "-O2", "-w", "-o", executable, str(file)]
    result = replace(compiler, command=[*command, "-lm"]).run(b"")
    if re.search(r"undefined (?:reference|symbol)", result.stderr, re.IGNORECASE):
        neighbors = list_source_files(submission) if submission.is_dir() else sorted(file.parent.iterdir())
        sources = [other for other in neighbors if other.suffix.lower() in C_COMPILERS and other != file]
        libraries = [str(other) for other in sources if not MAIN_FUNCTION.search(read_source(other))]
        result = replace(compiler, command=[*command, *libraries, "-lm"]).run(b"")
    _check_compilation(result)
    return [executable]


def _compile_java(compiler: Program, file: Path, root: Path, build_directory: Path) -> list[str]:
    """Compile `file` and the classes that it uses, and return the command that runs its main class."""
    text = re.sub(r"(?s)//[^\n]*|/\*.*?\*/", "", read_source(file))
    # javac requires a public class to be in a file of the same name, which a submission often is not.
    public_class = re.search(r"(?m)^public\s+(?:\w+\s+)*?class\s+(\w+)", text)
    java_path = build_directory / f"{public_class[1] if public_class else 'Submission'}.java"
    java_path.write_bytes(file.read_bytes().removeprefix(b"\xef\xbb\xbf"))
    package = re.search(r"\bpackage\s+([\w.]+)\s*;", text)
    package_root = file.parent.joinpath(*[".."] * len(package[1].split("."))) if package else root
    options = ["-J-XX:TieredStopAtLevel=1", "-encoding", "UTF-8", "-nowarn", "-proc:none"]
    options += ["-sourcepath", f"{file.parent}{os.pathsep}{package_root}", "-d", str(build_directory)]
    _check_compilation(replace(compiler, command=["javac", *options, str(java_path)]).run(b""))
    # The constant pool of a class file holds the names of its methods and of its source file.
    constants = [b"\x01\x00\x04main", java_path.name.encode()]
    for class_file in sorted(build_directory.rglob("*.class"), key=lambda path: path.stem != java_path.stem):
        if all(constant in class_file.read_bytes() for constant in constants):
            class_name = ".".join(class_file.relative_to(build_directory).with_suffix("").parts)
            return ["java", "-XX:+UseSerialGC", "-cp", str(build_directory), class_name]
    raise BuildError(Finding(Verdict.UNREADABLE, NO_ENTRY_POINT.format_all(file.name)))
