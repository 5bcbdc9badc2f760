"""Code generation with llvmlite: an IR builder, and the compilation, caching and loading of object code."""
