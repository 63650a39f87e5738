"""Finds what safe-runtime code must not call, in an ELF library that is read and never loaded."""
