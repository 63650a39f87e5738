"""One module for each step. Its docstring is the method that the report prints."""
