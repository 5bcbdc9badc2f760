"""The support library of compiled code: memory, containers, strings, and the bridge to CPython.

These modules never run as Python. `backtrax.compiler.translator` turns them into LLVM IR, under C's rules:
an `int` is a 64-bit word that wraps, `//` and `%` truncate, and calling a class of `layout` is a cast.
"""
