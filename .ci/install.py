"""Installs backtrax outside the checkout, and runs a smoke test there.

    python .ci/install.py                                       the wheel, with pip
    python .ci/install.py --from wheel sdist git --with pip uv  all combinations

It needs `build`, and `uv` for that installer. git takes the last commit.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUZZLE, SOLUTION = "...42...13....3.", "3124241313424231"
COMPILED = """
from backtrax.engines.cp import native
native.prepare()
print(native.get_entry_point() is not None)
"""


def run_process(*arguments, **options):
    return subprocess.run(arguments, check=True, stdout=subprocess.PIPE, encoding="utf-8", **options).stdout


def assert_equal(actual, expected):
    if actual != expected:
        sys.exit(f"expected {expected!r}, but got {actual!r}")


def build_distributions(directory):
    """The wheel is made from the sdist, so a file missing from either is missed."""
    run_process(sys.executable, "-m", "build", "--outdir", directory, ROOT)
    wheel, sdist = *directory.glob("*.whl"), *directory.glob("*.tar.gz")
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{ROOT.as_uri()}"}


def install_distribution(source, installer, directory):
    """Return the scripts directory of a new virtual environment that has `source` installed."""
    scripts_directory = directory / ("Scripts" if os.name == "nt" else "bin")
    run_process(sys.executable, "-m", "venv", "--without-pip", directory)
    python = ["--python", scripts_directory / ("python.exe" if os.name == "nt" else "python")]
    arguments = ["uv", "pip", "install", *python] if installer == "uv" else ["pip", *python, "install"]
    run_process(sys.executable, "-m", *arguments, "--quiet", "--only-binary", "llvmlite,numpy", source)
    return scripts_directory


def list_files(package):
    files = (file for file in package.rglob("*") if file.is_file() and "__pycache__" not in file.parts)
    return {file.relative_to(package).as_posix() for file in files}


def run_smoke_test(scripts_directory, directory):
    """With no C compiler on the path, and nothing in the cache."""
    environment = {
        "PATH": str(scripts_directory),
        "BACKTRAX_CACHE": str(directory / "cache"),
        "PYTHONPATH": "",
    }

    def run_script(program, *arguments):
        return run_process(
            scripts_directory / program, *arguments, cwd=directory, env=os.environ | environment
        ).strip()

    assert_equal(json.loads(run_script("backtrax", "count", "queens", "15", "--json"))["count"], 2279184)
    run_script("backtrax", "explain", "queens", "4", "--lang", "ko", "-o", "page.html")
    assert_equal((directory / "page.html").read_text(encoding="utf-8").rstrip().endswith("</html>"), True)
    assert_equal(run_script("python", "-c", COMPILED), "True")
    (directory / "puzzles.txt").write_text(f"{PUZZLE}\n" * 1000)
    assert_equal(run_script("backtrax", "solve", "sudoku", "puzzles.txt").split(), [SOLUTION] * 1000)
    package = Path(run_script("python", "-c", "import backtrax; print(*backtrax.__path__)"))
    assert_equal(package.resolve().is_relative_to(directory.resolve()), True)
    assert_equal(list_files(package) ^ list_files(ROOT / "src" / "backtrax"), set())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--from", dest="kinds", nargs="+", choices=["wheel", "sdist", "git"], default=["wheel"]
    )
    parser.add_argument("--with", dest="installers", nargs="+", choices=["pip", "uv"], default=["pip"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as dist_directory:
        sources = build_distributions(Path(dist_directory))
        for source_type in options.kinds:
            for installer in options.installers:
                with tempfile.TemporaryDirectory() as directory:
                    run_smoke_test(
                        install_distribution(sources[source_type], installer, Path(directory, "venv")),
                        Path(directory),
                    )
                print(
                    f"from {source_type}, with {installer}: it counts, explains and solves a file", flush=True
                )


if __name__ == "__main__":
    main()
