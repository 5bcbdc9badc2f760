"""Running and tracing an unmodified Python program. Start at `tracer.py`."""
