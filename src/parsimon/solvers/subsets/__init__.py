"""Least squares on chosen columns: stepwise moves, and the exact search."""
