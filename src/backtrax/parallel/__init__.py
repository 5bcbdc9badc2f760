"""A search as many tasks: one scheduler over pools of threads, executor workers or GPUs."""
