"""Mutation testing: mutmut's operators make the mutants, and forks of one pytest test them.

mutmut 3.10's own runner leaves out tables and decorated functions, a fifth of the checker's
mutants, and on two modules took 0.4 to 0.6 s of processor time a mutant, where this takes 0.04 s.
"""
