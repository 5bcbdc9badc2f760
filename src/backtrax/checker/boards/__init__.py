"""Parsing and checking answers that are boards with one queen in each row."""
