"""Counts the solutions of a permutation task by meeting in the middle.

The task's k variables must take k distinct values. They are divided into two halves, and a solution gives
some set of values to one half and the rest to the other. For each such set, the kernel lists the assignments
of either half (`lists.py`), and counts the compatible pairs, hundreds at a time (`matching.py`).
"""
