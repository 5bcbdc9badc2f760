from pathlib import Path

import pytest
from compiler.differential import assert_compiled
from compiler.random_programs import generate_program

PROGRAMS = sorted(Path(__file__).with_name("language").glob("*.txt"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_supported_language_matches_cpython(path):
    assert_compiled(path.read_text(encoding="utf-8"))


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("seed", range(20))
def test_random_program_matches_cpython(seed):
    assert_compiled(generate_program(seed))
