"""Verdicts on answers and programs: process runner, test cases, diagnosis and grading."""
