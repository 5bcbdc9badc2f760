"""The public functions. They share these keyword arguments:

threads   the maximum thread count; by default, one per core. A textbook `Problem` uses one.
timeout   seconds from the call, after which `Timeout` is raised.
progress  called many times per second with the fraction done, from 0 to 1, or None if it is unknown.
engine    the name of the engine to use; by default, the planner chooses.
"""
