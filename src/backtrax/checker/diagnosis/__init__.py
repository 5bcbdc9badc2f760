"""Locates the bug in a Python program by repairing one line and rerunning its cases. Start at `search.py`."""
