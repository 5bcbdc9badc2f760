"""Saved counts: the file format, resuming, and merging shards."""
