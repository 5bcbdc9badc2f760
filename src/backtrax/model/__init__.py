"""Variables, expressions and constraints, and their transformations for the engines."""

from backtrax.model.migration import register_legacy_modules

register_legacy_modules()
