"""Algorithm X in machine code. `kernel.py` is the search, and `tree.py` splits it into tasks."""
