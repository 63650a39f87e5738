"""Checks a model, rewrites it, and builds a TensorRT engine with a manifest."""
