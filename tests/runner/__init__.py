"""Runs the kernel tests' cases in another process, on a build that Python could not load itself."""
