"""Interfaces to other modeling systems: MiniZinc, through FlatZinc, and CPMpy."""
