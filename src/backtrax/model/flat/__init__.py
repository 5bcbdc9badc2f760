"""The flat intermediate form of a model: integer variables, and constraints without nested expressions.

`pipeline.flatten_network` applies the transformations in sequence. Engines read only the result.

constraints.py  the flat constraint types
model.py        `FlatModel`: domains and a list of flat constraints
linear.py       linear expressions, and their comparison with 0
encoding.py     arbitrary Python values as indexes, and functions of them as tables
arithmetic.py   integer expressions as linear expressions
conditions.py   constraints, posted or reified
global_constraints.py  intervals, circuits, automata and other global constraints
scaling.py      sums of floats, fractions and big integers as sums of machine integers
objective.py    the objective as a linear expression
relaxation.py   Lagrangian bounds on the objective
redundant.py    implied constraints that strengthen propagation
analysis.py     refutation and entailment under given domains

A transformation that cannot express its input exactly raises `UnsupportedError`. The enclosing
constraint then becomes a `Predicate`, which the engine evaluates in Python during the search.
"""
