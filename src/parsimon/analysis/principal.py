"""Principal components of the standardized columns, without a copy of X."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import LinearOperator, eigsh
from sklearn.utils import check_random_state

from parsimon.designs import Design
from parsimon.matrices import RowMatrix
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats
from parsimon.runtime.products import thin_product

_LARGEST_SPECTRUM = 3_000  # Beyond this only the leading eigenvalues are found,
_N_LEADING = 100  # and so many unless the user says.
_FAR = 1e3  # A mean of so many standard deviations is taken off before a product, not after.
_TILE_ENTRIES = 100_000


def times(design: Design, weights: Floats) -> Floats:
    """The columns of X with mean 0 and variance 1, times a matrix with a row for each."""
    X, center, scale = design.X, design.problem.matrix.center, design.problem.matrix.inverse_scale
    slopes = weights * scale[:, None]
    far = np.flatnonzero(np.abs(center * scale) > _FAR)
    far_slopes, slopes[far] = slopes[far], 0.0
    product = thin_product(X, slopes) - center @ slopes
    if far.size:
        stored, places = (X[:, far].toarray(), slice(None)) if sparse.issparse(X) else (X, far)
        for span in threads.spans(len(product), len(product) * far.size // _TILE_ENTRIES):
            product[span] += (stored[span, places] - center[far]) @ far_slopes
    return product


def prefers_moments(n: int, p: int) -> bool:
    """Whether `Principal` is fastest on a design of this shape that is reduced to its moments."""
    return p <= min(n, _LARGEST_SPECTRUM)


class Principal:
    """The spectrum of the correlations, from the smaller of Z'Z and ZZ'.

    ``values`` are the eigenvalues, decreasing: all of them, or on large data at least ``count``.
    """

    def __init__(self, design: Design, count: int | None, random_state: Any) -> None:
        self._design, problem = design, design.problem
        self._live = problem.matrix.norm.nonzero()[0]
        self._is_tall = problem.matrix.n_rows >= self._live.size
        size = min(problem.matrix.n_rows, self._live.size)
        if size > _LARGEST_SPECTRUM and (count or 0) < size // 2:
            gram = LinearOperator((size, size), self._gram_times, dtype=float)
            start = check_random_state(random_state).uniform(-1, 1, size)
            values, vectors = eigsh(gram, count or _N_LEADING, v0=start)
        elif self._is_tall:
            values, vectors = np.linalg.eigh(problem.matrix.gram(self._live))
        else:
            assert isinstance(problem.matrix, RowMatrix)
            values, vectors = np.linalg.eigh(problem.matrix.centred_row_gram(self._live))
        self.values = np.maximum(values[::-1], 0.0)
        self._vectors = vectors[:, ::-1]

    def scores(self, count: int) -> Floats:
        """A column for each of the first components, whose variance is its eigenvalue."""
        vectors = self._vectors[:, :count]
        if self._is_tall:
            return times(self._design, self._on_all_columns(vectors))
        return vectors * np.sqrt(len(vectors) * self.values[:count])

    def loadings(self, count: int) -> Floats:
        """A row for each of the first components: its correlations with the columns."""
        vectors = self._vectors[:, :count]
        if self._is_tall:
            return self._on_all_columns(vectors * np.sqrt(self.values[:count])).T
        return self._design.problem.matrix.transpose_times(vectors.T)

    def _on_all_columns(self, weights: Floats) -> Floats:
        full = np.zeros((self._design.n_features, weights.shape[1]))
        full[self._live] = weights
        return full

    def _gram_times(self, vector: Floats) -> Floats:
        design, column = self._design, vector.reshape(-1, 1)
        if self._is_tall:
            scores = times(design, self._on_all_columns(column))
            product = design.problem.matrix.transpose_times(scores.T)[0, self._live]
        else:
            product = times(design, design.problem.matrix.transpose_times(column.T).T)[:, 0]
        return product / design.n_rows**0.5
