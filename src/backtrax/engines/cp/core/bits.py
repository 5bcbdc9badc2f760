"""Operations on 64-bit words, which are stored as signed integers.

Python and machine code agree on `&`, `|`, `^` and `~` of such words. `compiler.py` replaces each function
here with one instruction.
"""

WORD_MASK = (1 << 64) - 1
SIGN_BIT = 1 << 63


def count_bits(word: int) -> int:
    return (word & WORD_MASK).bit_count()


def find_lowest_bit(word: int) -> int:
    """Return the index of the lowest set bit of the nonzero `word`."""
    return (word & -word).bit_length() - 1


def find_highest_bit(word: int) -> int:
    return (word & WORD_MASK).bit_length() - 1


def reverse_bits(word: int) -> int:
    return (int(f"{word & WORD_MASK:064b}"[::-1], 2) ^ SIGN_BIT) - SIGN_BIT


def shift_left(word: int, distance: int) -> int:
    """`distance` is from 0 to 63."""
    return (word << distance & WORD_MASK ^ SIGN_BIT) - SIGN_BIT


def shift_right(word: int, distance: int) -> int:
    """A logical shift. `distance` is from 0 to 63."""
    return (word & WORD_MASK) >> distance if distance else word
