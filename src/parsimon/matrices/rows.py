"""A problem that reads the rows of X whenever it needs them: for wide or sparse data."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from parsimon.matrices.base import (
    Block,
    Problem,
    Scaling,
    Scan,
    Thresholds,
    check_moments,
    index_of,
)
from parsimon.runtime import lanes, threads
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

    def _raw_product(self, spread: Floats, count: int) -> Floats:
        """``spread.T @ X * inverse_scale``, for ``count`` vectors from `_spread`."""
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
        return np.add.reduce(threads.share(add_up, len(chunks), work))

    def centred_row_gram(self, index: Ints) -> Floats:
        """``Z Z'`` over the columns ``index``, exactly."""
        gram = self.row_gram(index, np.ones(index.size))
        if self.scaling.fit_intercept:
            gram -= np.outer(gram @ self.root, self.root)
            gram -= np.outer(self.root, self.root @ gram)
        return gram

    def _spread(self, vectors: Floats) -> tuple[Floats, Floats]:
        """The vectors weighed onto all rows of X, in lanes, and the means that were taken off.

        Centring them stands in for centring X.
        """
        spread = lanes.empty(self.X.shape[0], len(vectors))
        out, centre = spread.reshape(len(spread), -1), self.scaling.fit_intercept
        return spread, _weigh(np.ascontiguousarray(vectors.T), self.rows, self.root, centre, out)

    def transpose_times(self, vectors: Floats) -> Floats:
        spread, means = self._spread(vectors)
        product = self._raw_product(spread, len(vectors))
        if self._fragile.size:
            vectors = vectors - means[:, None] * self.root
            for chunk in self._chunks(self._fragile):
                product[:, chunk] = vectors @ self.dense_columns(chunk)
        return product

    def restricted(self, index: Ints) -> Problem:
        return type(self)(self.X[:, index], *self._given, self.scaling.within(index))

    def gram_rows(self, index: Ints) -> Floats:
        return self.transpose_times(self.dense_columns(index).T)

    def residuals(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        """Those of each row of ``coef``, and their squared lengths."""
        fits = blocks[0].total(blocks, coef)
        residuals, squares = _subtract(self.y, fits.T)
        return residuals.T, squares

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        residuals, mse = self.residuals(blocks, coef)
        return self.transpose_times(residuals), mse

    def scan(
        self, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        def own(vectors: Floats) -> Floats:
            work = coef.shape[1] * self.column_cost
            return np.hstack(threads.run(lambda b: b.transpose_times(vectors), blocks, work))

        residuals, mse = self.residuals(blocks, coef)
        return self.screen(residuals, index_of(blocks), own, thresholds), mse


@kernel
def _subtract(y: Floats, fits: Floats) -> tuple[Floats, Floats]:
    residuals, squares = np.empty(fits.shape), np.zeros(fits.shape[1])
    for i in range(y.size):
        for k in range(squares.size):
            residuals[i, k] = y[i] - fits[i, k]
            squares[k] += residuals[i, k] ** 2
    return residuals, squares


@kernel
def _weigh(vectors: Floats, rows: Ints, root: Floats, centre: bool, out: Floats) -> Floats:
    means = np.zeros(vectors.shape[1])
    for i in range(rows.size if centre else 0):
        for k in range(means.size):
            means[k] += vectors[i, k] * root[i]
    for i in range(len(out)):
        for k in range(out.shape[1]):
            out[i, k] = 0.0
    for i in range(rows.size):
        row, weight = rows[i], root[i]
        for k in range(means.size):
            out[row, k] = (vectors[i, k] - means[k] * weight) * weight
    return means
