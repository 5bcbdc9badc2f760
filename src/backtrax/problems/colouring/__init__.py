"""Graph coloring: the problem, its bounds, its models and its local search."""
