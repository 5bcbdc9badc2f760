"""The entry point of the `backtrax` command."""

import gc
import os
import sys
lazy from typing import NoReturn

lazy import click

lazy from backtrax.cli.exit_status import IMMEDIATE_EXIT_STATUSES, ExitStatus, print_error
lazy from backtrax.cli.group import root_command
lazy from backtrax.cli.loading import STANDARD_INPUT
lazy from backtrax.compiler.script import run_script


def main() -> NoReturn:
    if sys.argv[1:2] == ["run"]:
        _run_program(sys.argv[2:])
    sys.set_int_max_str_digits(0)
    if sys.stderr is None:  # closed: `print(file=None)` would write diagnostics to standard output
        sys.stderr = open(os.devnull, "w", encoding="utf-8")  # noqa: SIM115
    # Click would parse `-:Name` as a cluster of short options.
    arguments = [STANDARD_INPUT + text[1:] if text.startswith("-:") else text for text in sys.argv[1:]]
    status = _run_command([*arguments[1:2], "--help"] if arguments[:1] in ([], ["help"]) else arguments)
    if status in IMMEDIATE_EXIT_STATUSES:
        os._exit(status)
    gc.freeze()  # otherwise the garbage collector traverses every module at exit: 20% of a small job
    sys.exit(status)


def _run_program(arguments: list[str]) -> None:
    """Serve `backtrax run` without importing Click. Return if Click has to print help or an error."""
    has_report = arguments[:1] == ["--report"]
    arguments = arguments[has_report:]
    if arguments and not arguments[0].startswith("-"):
        try:
            with open(arguments[0], "rb") as file:
                source = file.read()
        except OSError:
            return
        run_script(arguments, source, has_report)


def _run_command(arguments: list[str]) -> int:
    if sys.stdout is None:
        print_error("cannot write the result: standard output is closed")
        return ExitStatus.OUTPUT_FAILED
    try:
        return root_command.main(arguments, "backtrax", standalone_mode=False) or ExitStatus.SUCCESS
    except click.ClickException as error:
        print_error(error.format_message())
        return ExitStatus.BAD_INPUT
    except click.Abort:
        return ExitStatus.INTERRUPTED
    except OSError as error:  # from writing the help, the version or a completion script
        print_error(f"cannot write {error.filename or 'standard output'}: {error.strerror}")
        return ExitStatus.OUTPUT_FAILED
