"""This library's own plugins as a target, through the C interface."""
