"""Decompositions of a symmetric matrix of cross products, with a clean null space."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy import linalg

from parsimon.runtime.arrays import EPS, Floats


def spectrum(matrix: Floats, scale: float) -> tuple[Floats, Floats]:
    """Increasing eigenvalues and their vectors; those within rounding of zero, or below, are zero.

    ``scale`` is the size of the entries that the matrix was computed from.
    """
    values, vectors = np.linalg.eigh(matrix)
    noise = 10 * EPS * max(scale, values.max(initial=0.0)) * max(len(matrix), 16) ** 0.5
    return np.where(values > noise, values, 0.0), vectors


def graded_spectrum(matrix: Floats, squares: Floats) -> tuple[Floats, Floats]:
    """The nonzero part of `spectrum`, accurate however unequal the columns' ``squares`` are."""
    norms = np.sqrt(squares)
    values, vectors = spectrum(matrix / norms / norms[:, None], 1.0)
    root = norms[:, None] * vectors[:, values > 0] * np.sqrt(values[values > 0])
    if root.size == 0:
        return np.empty(0), root
    # Jacobi's SVD keeps small singular values accurate under any scaling of the rows.
    singular, left, _, work, _, _ = linalg.lapack.dgejsv(root, joba=2, jobv=3, jobp=0)
    return (singular * (work[0] / work[1])) ** 2, left


def whitener(gram: Floats) -> Floats:
    """T with ``T' gram T = I`` and as many columns as the rank."""
    if gram.size == 0:
        return gram
    norms = np.sqrt(gram.diagonal())
    values, vectors = spectrum(gram / norms / norms[:, None], 1.0)
    return vectors[:, values > 0] / np.sqrt(values[values > 0]) / norms[:, None]


def shifted_solve(matrix: Floats, rhs: Floats, shift: float) -> tuple[Floats, Callable[[], float]]:
    """Solve ``(M + shift I) x = rhs``; also a function for ``trace(M / (M + shift I))``."""
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += shift
    root = np.asarray(np.linalg.cholesky(shifted).T, float)
    return linalg.cho_solve((root, False), rhs, check_finite=False), partial(_trace, root, shift)


def _trace(root: Floats, shift: float) -> float:
    return float(len(root) - shift * (linalg.lapack.dtrtri(root)[0] ** 2).sum())
