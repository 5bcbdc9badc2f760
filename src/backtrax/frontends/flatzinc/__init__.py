"""FlatZinc as a `Model`: `translation.load_flatzinc` is the entry point."""
