"""Binary Markov random fields and their solvers."""
