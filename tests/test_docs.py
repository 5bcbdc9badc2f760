"""Runs every example in the README and the docs.

A page's `python` blocks run in order, as one program. A comment at the end of a `print` line is what it
prints. In a `console` block, each line that starts with `$ ` is run, and the lines below it are its
standard output; `...` stands for any text. A block that follows `<!-- file: NAME -->` is saved as NAME.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^(?:<!-- file: (\S+) -->\n)?```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def find_code_blocks(page):
    return BLOCK.findall(page.read_text(encoding="utf-8"))


def match_output(expected, output):
    return re.fullmatch(".*".join(map(re.escape, expected.strip().split("..."))), output.strip(), re.DOTALL)


def run_python(source, namespace):
    path = Path(f"example_{hash(source):x}.py").absolute()  # `bt.jit` reads the source of a function
    path.write_text(source, encoding="utf-8")
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(compile(source, path, "exec"), namespace)
    if expected := re.findall(r"^print\(.*\)  +# (.*)$", source, re.MULTILINE):
        assert match_output("\n".join(expected), output.getvalue()), output.getvalue()


def run_console(transcript):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for example in re.split(r"^\$ ", transcript, flags=re.MULTILINE)[1:]:
        command, _, expected = example.partition("\n")
        result = subprocess.run(
            command, shell=True, capture_output=True, encoding="utf-8", env={**os.environ, "PATH": path}
        )
        assert result.returncode in (0, 1), result.stderr
        assert match_output(expected, result.stdout), f"{command}\n{result.stdout}"


@pytest.mark.parametrize(
    "page",
    [
        page
        for page in PAGES
        if any(language in ("python", "console") for _, language, _ in find_code_blocks(page))
    ],
    ids=lambda page: page.name,
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    namespace = {"__name__": "example"}
    for file, language, text in find_code_blocks(page):
        if file:
            Path(file).parent.mkdir(exist_ok=True)
            Path(file).write_text(text, encoding="utf-8")
        elif language == "python":
            run_python(text, namespace)
        elif language == "console":
            run_console(text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", BLOCK.sub("", page.read_text(encoding="utf-8")))
    assert [target for target in targets if not (page.parent / target).exists()] == []
