"""Starts a project for a plugin of the user's own, and generates its sources as it builds."""
