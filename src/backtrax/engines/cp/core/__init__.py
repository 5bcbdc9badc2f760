"""Domains and propagation, in the subset of Python that `compiler.py` translates.

Start with `memory.py`. An address is an index into `memory`. A variable or a propagator
is identified by the address of its first cell.
"""
