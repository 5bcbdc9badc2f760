"""The `backtrax` command."""
