"""Penalized least squares on a working set: by a Cholesky factor, or by coordinate descent."""
