"""Forward checking in SIMD lanes: one instruction processes up to 32 search nodes.

`expansion.py` is the search step and `setup.py` loads a task; the CUDA kernel uses both too. `kernel.py`
schedules steps on a CPU, over the memory in `layout.py`, and `targets/` holds the primitives of each
instruction set. The rest of the library calls `runner.py`.

Every module but `limits.py` and `permutations/shape.py` loads LLVM, so import them lazily.
"""
