"""N-Queens: the problem, boards with conditions, symmetry, and solutions without a search."""
