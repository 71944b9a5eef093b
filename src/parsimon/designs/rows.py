"""A problem that reads the rows of X whenever it needs them: for wide or sparse data."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from parsimon.designs.problem import Block, Problem, Scaling, check_moments, combine
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.runtime.jit import kernel

# Centring after a product loses about log10(mean / sd) digits. Past this ratio a column is
# centred before it.
_FRAGILE = 1e3
_CHUNK_ENTRIES = 250_000


class RowProblem(Problem):
    """Z and y on the rows of positive weight, each times the root of its share of the weight.

    So weights vanish from every product: G is the plain Z'Z of these rows.
    """

    def __init__(
        self, X: Matrix, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> None:
        """``weights`` belong to the increasing ``rows``."""
        self.X, self.rows, self._given = X, rows, (y, rows, weights)
        n_obs = float(rows.size if weights is None else weights.sum())
        share = np.full(rows.size, 1 / n_obs) if weights is None else weights / n_obs
        self.root = np.sqrt(share)
        origin, offset, variance, covariance = sums = np.zeros((4, X.shape[1] + 1))
        y = y[rows]
        origin[-1] = y[share.argmax()]
        shifted = y - origin[-1]
        y_offset = np.einsum("i,i", share, shifted)
        centred = shifted - y_offset
        self._column_sums(share, centred, sums)
        offset[-1], variance[-1] = y_offset, np.einsum("i,i,i", share, centred, centred)
        check_moments(offset, variance)
        mean = origin + offset
        super().__init__(mean, variance, rows.size, n_obs, scaling)
        self._set_target(covariance, mean)
        self.y = self.root * (centred if scaling.fit_intercept else y)
        self._fragile = np.flatnonzero(
            (self.center**2 > _FRAGILE**2 * variance[:-1]) & (self.norm > 0)
        )

    @abstractmethod
    def _column_sums(self, share: Floats, y: Floats, sums: Floats) -> None:
        """Fill the rows of ``sums``: for each column of X, a value near its mean, the mean less
        that value, the variance, and the covariance with the centred ``y``.
        """

    def _raw_product(self, vectors: Floats) -> Floats:
        """``vectors @ X * inverse_scale``, over all rows of X, for `transpose_times`."""
        raise NotImplementedError

    @abstractmethod
    def dense_columns(self, index: Ints) -> Floats:
        """The columns ``index`` of Z."""

    def _chunks(self, index: Ints) -> list[Ints]:
        """``index`` in pieces small enough for `dense_columns`."""
        width = max(min(self.n_rows, self.n_columns) // 4, _CHUNK_ENTRIES // self.n_rows, 1)
        return [index[span] for span in threads.spans(index.size, -(-index.size // width))]

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        """``Z diag(weight) Z'`` over the columns ``index``, up to multiples of the intercept."""
        chunks, scale = self._chunks(index), np.zeros(self.n_columns)
        scale[index] = np.sqrt(weight)

        def add_up(span: slice) -> Floats:
            total = np.zeros((self.n_rows, self.n_rows))
            for chunk in chunks[span]:
                columns = self.dense_columns(chunk)
                columns *= scale[chunk]
                total += columns @ columns.T
            return total

        work = self.n_rows * index.size
        return np.add.reduce(
            threads.run(add_up, threads.spans(len(chunks), threads.count(work)), work)
        )

    def centred_row_gram(self, index: Ints) -> Floats:
        """``Z Z'`` over the columns ``index``, exactly."""
        gram = self.row_gram(index, np.ones(index.size))
        if self.scaling.fit_intercept:
            gram -= np.outer(gram @ self.root, self.root)
            gram -= np.outer(self.root, self.root @ gram)
        return gram

    def transpose_times(self, vectors: Floats) -> Floats:
        spread = np.zeros((self.X.shape[0], len(vectors)))
        by_row = np.ascontiguousarray(vectors.T)
        means = _spread(by_row, self.rows, self.root, self.scaling.fit_intercept, spread)
        product = self._raw_product(spread.T)
        if self._fragile.size:
            vectors = vectors - means[:, None] * self.root
            for chunk in self._chunks(self._fragile):
                product[:, chunk] = vectors @ self.dense_columns(chunk)
        return product

    def restricted(self, index: Ints) -> Problem:
        return type(self)(self.X[:, index], *self._given, self.scaling.within(index))

    def gram_rows(self, index: Ints) -> Floats:
        return self.transpose_times(self.dense_columns(index).T)

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        residuals = self.y - combine(blocks, coef, self.column_cost)
        return self.transpose_times(residuals), np.einsum("ij,ij->i", residuals, residuals)


@kernel
def _spread(vectors: Floats, rows: Ints, root: Floats, centre: bool, out: Floats) -> Floats:
    """Weigh the columns of ``vectors`` into the ``rows`` of ``out``; return the means taken off.

    Centring them stands in for centring X.
    """
    means = np.zeros(vectors.shape[1])
    for i in range(rows.size if centre else 0):
        for k in range(means.size):
            means[k] += vectors[i, k] * root[i]
    for i in range(rows.size):
        row, weight = rows[i], root[i]
        for k in range(means.size):
            out[row, k] = (vectors[i, k] - means[k] * weight) * weight
    return means
