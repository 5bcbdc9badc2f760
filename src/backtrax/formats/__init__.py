"""File readers that return plain data.

A reader accounts for every line and every field, or raises an error that names the line, the possible
readings and the option that selects one.
"""
