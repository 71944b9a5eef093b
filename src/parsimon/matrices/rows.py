"""A matrix that reads the rows of X whenever it needs them: for wide or sparse data."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from parsimon.matrices.base import (
    Block,
    Matrix,
    Response,
    Scales,
    Scaling,
    Scan,
    Thresholds,
    check_moments,
    index_of,
    standardize,
)
from parsimon.runtime import lanes, threads
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.runtime.jit import kernel

# Centring after a product loses about log10(mean / sd) digits. Past this ratio a column is
# centred before it.
_FRAGILE = 1e3
_CHUNK_ENTRIES = 250_000


class Weighting(NamedTuple):
    """Increasing rows, with weights whose ``share`` sums to one and which were ``n_obs`` in all."""

    rows: Ints
    share: Floats
    n_obs: float

    @classmethod
    def of(cls, rows: Ints, weights: Floats | None) -> Weighting:
        n_obs = float(rows.size if weights is None else weights.sum())
        return cls(
            rows, np.full(rows.size, 1 / n_obs) if weights is None else weights / n_obs, n_obs
        )


class RowMatrix(Matrix):
    """Z on the rows of positive weight, each times the ``root`` of its share of the weight.

    So weights vanish from every product: G is the plain Z'Z of these rows.
    """

    def __init__(
        self, X: AnyMatrix, weighting: Weighting, scaling: Scaling, scales: Scales
    ) -> None:
        super().__init__(scales, weighting.rows.size, weighting.n_obs, scaling)
        self.X = X
        self.weighting = weighting
        self.rows = weighting.rows
        self.root = np.sqrt(weighting.share)
        self._fragile = np.flatnonzero((np.abs(self.center) > _FRAGILE * self.sd) & (self.norm > 0))

    @classmethod
    @np.errstate(all="ignore")
    def prepare(
        cls, X: AnyMatrix, weighting: Weighting, scaling: Scaling, vector: Floats, **more: Any
    ) -> tuple[Self, Response]:
        """The matrix, and the response of a ``vector`` on its rows, in one pass."""
        share = weighting.share
        origin, shift, variance, covariance = sums = np.zeros((4, X.shape[1] + 1))
        origin[-1] = vector[share.argmax()]
        centred = vector - origin[-1]
        shift[-1] = np.einsum("i,i", share, centred)
        centred -= shift[-1]
        variance[-1] = np.einsum("i,i,i", share, centred, centred)
        cls._column_sums(X, weighting, centred, sums)
        check_moments(shift, variance)
        values = np.sqrt(share) * (centred if scaling.fit_intercept else vector)
        scales, response = standardize(origin + shift, variance, covariance, values, scaling)
        return cls(X, weighting, scaling, scales, **more), response

    @staticmethod
    def _column_sums(X: AnyMatrix, weighting: Weighting, vector: Floats, sums: Floats) -> None:
        """Fill the rows of ``sums``: for each column of X, a value near its mean, the mean less
        that value, the variance, and the covariance with the centred ``vector``.
        """
        raise NotImplementedError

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

    def restricted(self, index: Ints) -> RowMatrix:
        scaling, scales = self.scaling.within(index), self.scales.within(index)
        return type(self)(self.X[:, index], self.weighting, scaling, scales)

    def gram_rows(self, index: Ints) -> Floats:
        return self.transpose_times(self.dense_columns(index).T)

    def _residuals(
        self, response: Response, blocks: Sequence[Block], coef: Floats
    ) -> tuple[Floats, Floats]:
        """Those of each row of ``coef``, and their squared lengths."""
        fits = blocks[0].total(blocks, coef)
        residuals, squares = _subtract(response.values, fits.T)
        return residuals.T, squares

    def correlate(
        self, response: Response, blocks: Sequence[Block], coef: Floats
    ) -> tuple[Floats, Floats]:
        residuals, mse = self._residuals(response, blocks, coef)
        return self.transpose_times(residuals), mse

    def scan(
        self, response: Response, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        def own(vectors: Floats) -> Floats:
            work = coef.shape[1] * self.column_cost
            return np.hstack(threads.run(lambda b: b.transpose_times(vectors), blocks, work))

        residuals, mse = self._residuals(response, blocks, coef)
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
    if centre:
        for i in range(rows.size):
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
