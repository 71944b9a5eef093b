"""Binomial and Poisson losses: proximal Newton around the least-squares solvers."""
