"""Sudoku files: `parser` reads them, with `cells` for rows and `records` for fields and JSON."""
