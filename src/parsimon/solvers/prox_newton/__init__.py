"""Proximal Newton steps: the one loop for every loss but least squares, in memory or in chunks."""
