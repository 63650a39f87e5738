"""Writes results as text, JSON, SARIF or JUnit. Names from a model stay text in all of them."""
