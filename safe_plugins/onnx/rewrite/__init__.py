"""Replaces the matched nodes of a checked model by plugin nodes."""
