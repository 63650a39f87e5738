"""Generates calls and test data from a spec alone. The public part is `checkers.strategies`."""
