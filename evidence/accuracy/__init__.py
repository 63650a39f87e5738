"""Measures the kernels' errors, on data that is chosen to make them large."""
