"""Type inference and IR generation, as one traversal.

Lowering a program widens the types of its variables and containers. It is repeated until no type changes,
and the IR of that last pass is the result. So each construct has one implementation, which serves both ends.

`inference` runs the passes. The other modules are functions on an `emitter.Emitter`, one per construct.
"""
