"""Functions for drivers that the library compiles together with a user's code. They exist only natively."""


def notify(*values: object) -> int:
    """Return `Session.listener(*values)`, which CPython runs on copies of `values`.

    An object that existed before the call is passed itself, without the changes that native code has made.
    """
    raise NotImplementedError


def hash_state(value: object) -> int:
    """Return a 62-bit hash of everything that `value` can reach, functions aside."""
    raise NotImplementedError
