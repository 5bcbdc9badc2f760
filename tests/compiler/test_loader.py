import pytest
from compiler.differential import assert_compiled

from backtrax.compiler import loader

SOURCE = """
def main():
    return sorted(str(number) for number in {2.5, 10, "é"})
"""


@pytest.fixture
def restart(monkeypatch):
    """Returns a function that makes the loader forget its code, as a new process would."""

    def forget_code():
        monkeypatch.setattr(loader, "_executables", {})
        loader.load_runtime.cache_clear()

    forget_code()
    return forget_code


def test_llvm_loads_the_code_where_the_elf_loader_does_not(monkeypatch, restart):
    monkeypatch.setattr(loader, "load_elf_object", lambda data, imports: None)
    assert_compiled(SOURCE)
    restart()


def test_cached_code_needs_no_inference_or_compilation(monkeypatch, restart):
    assert_compiled(SOURCE)
    restart()
    monkeypatch.setattr(loader, "infer_types", None)
    monkeypatch.setattr(loader, "compile_ir", None)
    assert_compiled(SOURCE)
