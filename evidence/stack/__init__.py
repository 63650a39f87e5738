"""Worst-case stack depth, from the call graph that GCC writes beside each object file."""
