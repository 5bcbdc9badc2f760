"""The catalogue of built-in problems."""
