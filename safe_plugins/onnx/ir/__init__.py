"""Reads and writes models, and the profiles that give their inputs shapes."""
