"""The propagators. Each module registers itself with `load_constraint` and `register_propagator`.

Once all its variables are fixed, a propagator must have failed unless they satisfy it. One that defines an
auxiliary variable must fix it once its other variables are fixed. The import order determines each KIND.
"""

from backtrax.engines.cp.propagators import (
    all_different,
    arithmetic,
    boolean,
    callback,
    circuit,
    cumulative,
    element,
    linear,
    linear_relaxation,
    permutation,
    table,
    tour_relaxation,
    unary,
)

# Under PYTHON_LAZY_IMPORTS=all this line runs the modules. Cached machine code depends on each KIND, so the
# order must be that of an eager import, in which `all_different` imports `permutation` first.
PROPAGATOR_MODULES = (
    permutation,
    all_different,
    arithmetic,
    boolean,
    callback,
    circuit,
    cumulative,
    element,
    linear,
    linear_relaxation,
    table,
    tour_relaxation,
    unary,
)
