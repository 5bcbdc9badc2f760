import ast
from importlib.util import find_spec
from pathlib import Path

from backtrax.engines import simd
from backtrax.engines.simd.compiler import SOURCES


def find_imported_constants(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("backtrax."):
            yield from ((node.module, alias.name) for alias in node.names if alias.name.isupper())


def test_cache_key_covers_every_module_that_defines_a_constant_of_the_generator():
    paths = Path(simd.__file__).parent.rglob("*.py")
    constants = {constant for path in paths for constant in find_imported_constants(path)}
    assert {"UNSOLVED", "WORD_BITS", "U64"} <= {name for _, name in constants}
    for module, name in constants:
        assert any(Path(find_spec(module).origin).is_relative_to(source) for source in SOURCES), name
