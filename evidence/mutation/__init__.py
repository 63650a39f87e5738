"""Mutation testing: mutmut's operators make the mutants, and forks of one pytest judge them."""
