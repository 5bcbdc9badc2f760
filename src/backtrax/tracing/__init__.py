"""Records the search of a `Problem`, a `Model` or a Python program as a `Trace`."""
