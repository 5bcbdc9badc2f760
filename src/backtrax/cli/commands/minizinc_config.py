"""`backtrax minizinc-config`."""

from backtrax.cli import options
from backtrax.cli.context import CommandContext
from backtrax.cli.output import translate_write_errors
lazy from backtrax.frontends.flatzinc.configuration import write_solver_configuration


@options.define_command("minizinc-config")
def run_minizinc_config() -> None:
    """Print the directory to put in MZN_SOLVER_PATH, for `minizinc --solver backtrax`."""
    with CommandContext() as context:
        with translate_write_errors("the solver configuration"):
            directory = write_solver_configuration()
        context.output.print(f"{directory}\n")
