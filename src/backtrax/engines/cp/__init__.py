"""The `propagate` engine: constraint propagation, search and clause learning, for any model.

`loader.py` turns the flat form of a model into a `Program`, which is one array of integers. `core/`,
`propagators/` and `search/` operate on that array: interpreted for small jobs, and otherwise as machine code
from `compiler.py`. A `Solver` runs them on its own copy. `Portfolio` combines solvers to find an optimum.
"""
