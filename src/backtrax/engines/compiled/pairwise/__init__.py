"""Turns a `Problem` whose code proves it pairwise into a model for the SIMD and GPU engines.

path      a path of known length and unknown values
prover    an abstract interpreter that derives the forbidden pairs from `promising`
model     the network of those pairs
symmetry  the automorphisms of its table, which divide a count
"""
