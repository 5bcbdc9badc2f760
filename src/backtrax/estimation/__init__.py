"""Estimates of a count and its run time, by random sampling."""
