"""Makes calls and test data from a spec alone. `checkers.strategies` is its public face."""
