"""Turns each request into queries, selects an engine for each, and assembles the result."""

from backtrax.planner.request import ProblemOrModel, SearchRequest

__all__ = ["ProblemOrModel", "SearchRequest"]
