"""The kernel primitives of each instruction set."""
