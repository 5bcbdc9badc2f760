"""The N-Queens checker, for saved answers and for programs."""
