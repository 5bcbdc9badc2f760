"""Solves many instances of one model at once, one instance per SIMD lane.

All variables must have the same n values, and every constraint must be an all-different group of n
variables, as in a Latin square. `kernel.py` is the algorithm.
"""
