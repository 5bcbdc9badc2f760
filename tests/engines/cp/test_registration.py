import subprocess
import sys

SOURCE = """
from backtrax.engines.cp.core.propagation import PROPAGATE_FUNCTIONS
from backtrax.engines.cp.loader import LoweredModel
LoweredModel
print([(function.__module__, function.__name__) for function in PROPAGATE_FUNCTIONS])
"""


def test_propagator_kinds_do_not_depend_on_the_import_mode():
    """Processes in either mode share the cached machine code, which switches on the kind."""
    eager_output, lazy_output = (
        subprocess.check_output([sys.executable, "-X", f"lazy_imports={mode}", "-c", SOURCE], timeout=60)
        for mode in ("normal", "all")
    )
    assert eager_output == lazy_output
    assert b"all_different" in eager_output
