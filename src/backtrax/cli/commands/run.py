"""`backtrax run`. `cli.main` starts a readable program without Click; this has the help and errors."""

from pathlib import Path

import click

from backtrax.cli import options
lazy from backtrax.compiler.script import run_script


@options.define_command("run", "queens.py < input.txt", "--report queens.py")
@click.option(
    "--report",
    "has_report",
    is_flag=True,
    help="Compile even a short search, and say on standard error what was compiled and, "
    "for the rest, the line and the reason.",
)
@click.argument("program", metavar="PROGRAM.py")
@click.argument("arguments", nargs=-1, metavar="[ARGUMENT]...")
def run_run(has_report: bool, program: str, arguments: tuple[str, ...]) -> None:
    """Run a Python program as `python` does, with its search compiled to machine code."""
    try:
        source = Path(program).read_bytes()
    except OSError as error:
        raise click.UsageError(f"cannot read {program}: {error.strerror}") from None
    run_script([program, *arguments], source, has_report)


run_run.allow_interspersed_args = False
