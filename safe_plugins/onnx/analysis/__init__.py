"""Proves a model over its profiles."""
