"""The shape rules, by family of operators."""
