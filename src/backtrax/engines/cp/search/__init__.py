"""The two searches, in the same subset of Python as `core/`: `depth_first.py` and `learning.py`."""
