import os
import shlex
import shutil
import subprocess
import sys

import pytest
from support import run_backtrax

import backtrax as bt
from backtrax.cli.group import COMMAND_NAMES, load_command
from backtrax.cli.problem_arguments import OPTION_PATTERN
from backtrax.problems import catalogue


def test_version_option_prints_the_version():
    assert run_backtrax("--version").stdout == f"backtrax {bt.__version__}\n"


@pytest.mark.parametrize(
    ("arguments", "example"), [([], "backtrax explain queens 4"), (["help", "count"], "queens 12 --unique")]
)
def test_help_ends_with_examples(arguments, example):
    assert example in run_backtrax(*arguments).stdout.partition("Examples:")[2]


@pytest.mark.parametrize("name", COMMAND_NAMES)
def test_command_with_arguments_has_examples_that_it_parses(name):
    command = load_command(name)
    assert bool(command.examples) == any(
        parameter.param_type_name == "argument" for parameter in command.params
    )
    for example in command.examples:
        values = command.make_context(name, shlex.split(example)[1:]).params
        if "problem" in values:
            assert not any(map(OPTION_PATTERN.match, values["arguments"]))
            assert values["problem"] in catalogue.ENTRIES or "." in values["problem"]


@pytest.mark.parametrize(
    ("prefix", "expected"),
    [
        ("e", "explain estimate"),
        ("count que", "queens"),
        ("list queens 8 --format g", "grid"),
        ("nope x", ""),
    ],
)
def test_completion_lists_the_matching_names(prefix, expected):
    variables = {"COMP_WORDS": f"backtrax {prefix}", "COMP_CWORD": str(len(prefix.split()))}
    process = run_backtrax(env={"_BACKTRAX_COMPLETE": "bash_complete", **variables})
    assert (process.stdout.replace("plain,", "").split(), process.stderr) == (expected.split(), "")


@pytest.mark.skipif(os.name != "posix" or not shutil.which("bash"), reason="needs bash")
def test_installed_completion_is_loaded_by_bash_and_keeps_the_profile(tmp_path):
    profile = tmp_path / ".bashrc"
    profile.write_text("alias ll=ls")
    variables = {"HOME": str(tmp_path), "XDG_DATA_HOME": str(tmp_path / "my data"), "SHELL": "/bin/bash"}
    for _ in range(2):
        assert run_backtrax("--install-completion", env=variables).returncode == 0
    assert [line.split()[0] for line in profile.read_text().splitlines()] == ["alias", "source"]
    completion_spec = subprocess.check_output(
        ["bash", "-c", 'source "$0"; complete -p backtrax', profile], text=True
    )
    assert "_backtrax_completion" in completion_spec


def test_mistyped_command_gets_a_suggestion():
    process = run_backtrax("cuont", "queens", 8)
    assert process.returncode == 2
    assert "Did you mean 'count'?" in process.stderr


def test_small_count_imports_no_slow_module():
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))\n"
    script += "from backtrax.cli.main import main; main()"
    process = subprocess.run(
        [sys.executable, "-c", script, "count", "queens", "8"], capture_output=True, text=True
    )
    imported_modules = set(process.stderr.split())
    assert process.stdout == "92\n"
    assert "click" in imported_modules
    assert not imported_modules & {"llvmlite", "numpy", "networkx", "rich", "filelock", "backtrax.checker"}
