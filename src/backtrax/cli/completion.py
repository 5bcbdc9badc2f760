"""`--show-completion` and `--install-completion`."""

import os
import shlex
lazy import subprocess
lazy from pathlib import Path

import click
lazy from click.shell_completion import get_completion_class
lazy from platformdirs import user_data_path

SHELLS = ("bash", "zsh", "fish", "powershell")
PROFILE_PATHS = {"bash": "~/.bashrc", "zsh": "~/.zshrc", "fish": "~/.config/fish/config.fish"}
DEFAULT_SHELL = "powershell" if os.name == "nt" else os.path.basename(os.environ.get("SHELL", "bash"))


def _generate_script(context: click.Context, shell: str) -> str:
    completion_class = get_completion_class(shell)
    assert completion_class is not None  # `click.Choice` has validated `shell`
    return completion_class(context.command, {}, "backtrax", "_BACKTRAX_COMPLETE").source()


def _show_completion(context: click.Context, parameter: click.Parameter, shell: str | None) -> None:
    if shell and not context.resilient_parsing:
        click.echo(_generate_script(context, shell))
        context.exit()


def _install_completion(context: click.Context, parameter: click.Parameter, shell: str | None) -> None:
    """Save the completion script, and append a line that loads it to the shell's profile, once."""
    if not shell or context.resilient_parsing:
        return
    directory = user_data_path("backtrax", appauthor=False, ensure_exists=True)
    if shell == "powershell":
        program = "powershell" if os.name == "nt" else "pwsh"
        profile = Path(subprocess.check_output([program, "-NoProfile", "-c", "$PROFILE"], text=True).strip())
        script = directory / "completion.ps1"
        load_line = ". '{}'".format(str(script).replace("'", "''"))
    else:
        profile, script = Path(PROFILE_PATHS[shell]).expanduser(), directory / f"completion.{shell}"
        load_line = f"source {shlex.quote(str(script))}"
        if shell == "zsh":  # the script calls `compdef`
            load_line = f"type compdef >/dev/null || {{ autoload -Uz compinit; compinit; }}; {load_line}"
    script.write_text(_generate_script(context, shell), encoding="utf-8")
    profile.parent.mkdir(parents=True, exist_ok=True)
    with profile.open("a+b") as stream:
        stream.seek(0)
        if load_line.encode() not in stream.read():
            stream.write(f"\n{load_line}\n".encode())
    click.echo(f"{shell} completion is installed in {profile}, and takes effect in a new terminal")
    context.exit()


show_completion_option, install_completion_option = (
    click.option(
        name,
        type=click.Choice(SHELLS),
        metavar="[SHELL]",
        is_flag=False,
        flag_value=DEFAULT_SHELL,
        is_eager=True,
        expose_value=False,
        callback=callback,
        help=description,
    )
    for name, callback, description in [
        ("--show-completion", _show_completion, "Print the completion script for the shell."),
        ("--install-completion", _install_completion, "Install Tab completion in the shell's profile."),
    ]
)
