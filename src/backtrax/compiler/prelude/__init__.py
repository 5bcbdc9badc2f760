"""Python's built-ins and standard library, written in the language that the compiler accepts.

These modules never run as Python. Each call is expanded in place, so it is typed for its own arguments.
A function may call the runtime, whose annotations say how the arguments are converted, and `primitives`.
It must use an iterable argument only once.
"""
