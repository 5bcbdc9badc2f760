"""Compile plain Python functions to machine code, with CPython's results.

A call goes through these steps:

    snapshot    records the state that the function can reach, and its types
    lowering    infers types and generates LLVM IR, with the built-ins taken from `prelude`
    loader      compiles the IR, or reads it from the cache, and links it with `runtime`
    session     copies the state to native memory, runs the code, and copies the state back
    dispatcher  runs those steps, and falls back to CPython if one of them fails

`decorator` (`bt.jit`) and `script` (`backtrax run`) are the entry points.
"""
