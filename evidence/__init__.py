"""Collects evidence for a safety case from this source tree. It is not installed."""
