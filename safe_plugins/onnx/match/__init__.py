"""Finds the nodes that a plugin serves, and puts them in its terms."""
