"""The `compiled` engine: the textbook methods of a problem, in machine code.

engine        starts a search in Python, and decides when to leave it
reachability  finds the code and the state that the methods can reach
effects       proves that the methods change nothing that outlives a search
driver        the search, in the language that the compiler accepts
thread        runs the driver on a native copy of the state
offload       searches subtrees of a Python search natively, in order, with their side effects
guard         detects that the consumer of a listing has changed the state
pickling      sends a problem and its code to other processes
tree          counts tasks in any order, on many threads or machines
pairwise      proves a problem pairwise, and builds its model
"""
