"""The target for any plugin library, tested through the host."""
