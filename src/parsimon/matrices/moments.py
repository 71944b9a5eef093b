"""Tall data, reduced once to means and cross products. Nothing after that depends on n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from parsimon.matrices.base import (
    Block,
    Matrix,
    Response,
    Scales,
    Scaling,
    check_moments,
    index_of,
    split,
    standardize,
)
from parsimon.matrices.gather import gather
from parsimon.matrices.packed import Packed
from parsimon.matrices.row_sums import Piece, row_sums
from parsimon.runtime import threads
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import WIDTH, add_product, mirror

_FEW_COLUMNS = 64  # to copy, sooner than to set up a product in place
_NO_ROWS = np.empty(0)
_LEAST_LEFT = 1e-2  # Subtracting moments may cost two digits.


@dataclass(frozen=True)
class Moments:
    """Weighted sums over some rows, for the columns of X and then y.

    The mean is ``origin + shift``, where the origin is one of the rows. Differences from it
    lose no digits on a column near 1e9, and are exactly zero on a constant one.
    """

    n_rows: int
    weight: float
    origin: Floats
    shift: Floats
    scatter: Floats  # weighted cross products about the mean

    @property
    def mean(self) -> Floats:
        return self.origin + self.shift

    @classmethod
    def of(cls, X: AnyMatrix, y: Floats, rows: Ints, weights: Floats | None) -> Self:
        """Reduce the increasing ``rows`` of an array or CSR matrix; ``weights`` are theirs."""
        return cls.of_each(X, y, [(rows, weights)])[0]

    @classmethod
    def of_each(cls, X: AnyMatrix, y: Floats, pieces: Sequence[Piece]) -> list[Self]:
        """`of` for several sets of rows, which go down X together and so share its cache lines."""
        origins, sums = row_sums(X, y, pieces)
        return [
            cls(
                rows.size,
                float(rows.size if weights is None else weights.sum()),
                origin,
                *_centred(own),
            )
            for (rows, weights), origin, own in zip(pieces, origins, sums, strict=True)
        ]

    @classmethod
    @np.errstate(all="ignore")
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The moments of disjoint sets of rows together. It only adds, so an outlier is safe."""
        if len(parts) == 1:
            return parts[0]
        weights = np.array([part.weight for part in parts])
        weight, origin = float(weights.sum()), parts[int(weights.argmax())].origin
        means = np.array([part.origin for part in parts]) - origin
        means += np.array([part.shift for part in parts])
        shift = weights @ means / weight
        between = (means - shift) * np.sqrt(weights)[:, None]
        scatter = parts[0].scatter + parts[1].scatter
        for part in parts[2:]:
            scatter += part.scatter
        add_product(between.T, between, scatter)
        return cls(sum(part.n_rows for part in parts), weight, origin, shift, scatter)

    def less(self, part: Self) -> Moments | None:
        """The moments of the other rows; None if subtracting would lose their digits."""
        weight = self.weight - part.weight
        if weight < _LEAST_LEFT * self.weight:
            return None
        gap = part.origin - self.origin + part.shift - self.shift
        between, scatter = (
            gap[None] * (part.weight * self.weight / weight),
            self.scatter - part.scatter,
        )
        add_product(-gap[:, None], between, scatter)
        if (scatter.diagonal() < _LEAST_LEFT * self.scatter.diagonal()).any():
            return None
        shift = self.shift - gap * (part.weight / weight)
        return Moments(self.n_rows - part.n_rows, weight, self.origin, shift, scatter)

    def mse(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        """The mean squared error on these rows of each model, given in the units of X."""
        contrast = np.zeros((len(slopes), self.origin.size))
        contrast[:, index], contrast[:, -1] = slopes, -1.0
        bias = contrast @ self.mean + intercepts
        spread = np.vecdot(contrast @ self.scatter, contrast) / self.weight
        return np.maximum(spread, 0.0) + bias**2


@kernel
def _centred(sums: Floats) -> tuple[Floats, Floats]:
    """The shift and the scatter from one result of `row_sums`, whose memory the second takes."""
    size = len(sums) - 1
    shift, totals = np.empty(size), np.empty(size)
    for j in range(size):
        totals[j] = sums[size, j]
        shift[j] = totals[j] / sums[size, size]
    scatter = sums.reshape(-1)[: size * size].reshape(size, size)
    for i in range(size):
        for j in range(i + 1):
            scatter[i, j] = sums[i, j] - totals[i] * shift[j]
    return shift, mirror(scatter)


@kernel
def _scaled(scatter: Floats, rows: Ints, columns: Ints, scale: Floats) -> Floats:
    out, right = np.empty((rows.size, columns.size)), np.empty(columns.size)
    for j in range(columns.size):
        right[j] = scale[columns[j]]
    is_all = columns.size == scale.size  # Columns increase, so these are in place.
    for i in range(rows.size):
        row, left = scatter[rows[i]], scale[rows[i]]
        for j in range(columns.size):
            out[i, j] = (row[j] if is_all else row[np.uint64(columns[j])]) * right[j] * left
    return out


class MomentMatrix(Matrix):
    """It reads G from moments, less the cross products of the rows ``removed`` if given."""

    has_gram = True

    def __init__(
        self, moments: Moments, scaling: Scaling, scales: Scales, removed: Floats | None
    ) -> None:
        super().__init__(scales, moments.n_rows, moments.weight, scaling)
        self._moments, self._removed = moments, removed
        # G is the scatter at this scale, plus the products of these few rows with those signs.
        self._scale = self.inverse_scale * moments.weight**-0.5
        extra = [] if removed is None else [removed[:, :-1] * self._scale]
        if not scaling.fit_intercept:
            extra.append(moments.mean[None, :-1] * self.inverse_scale)
        self._extra = np.vstack(extra) if extra else None
        if self._extra is not None:
            self._signs = np.full((len(self._extra), 1), -1.0)
            self._signs[-1] = -1.0 if scaling.fit_intercept else 1.0

    @classmethod
    def prepare(
        cls, moments: Moments, scaling: Scaling, removed: Floats | None = None
    ) -> tuple[Self, Response]:
        """The matrix of all but the last column of the moments, and that column's response."""
        squares, cross = moments.scatter.diagonal(), moments.scatter[-1]
        if removed is not None:
            squares = squares - np.einsum("ij,ij->j", removed, removed)
            cross = cross - removed[:, -1] @ removed
        variance, covariance = squares / moments.weight, cross / moments.weight
        check_moments(moments.shift, variance)
        scales, response = standardize(moments.mean, variance, covariance, _NO_ROWS, scaling)
        return cls(moments, scaling, scales, removed), response

    @classmethod
    def without(
        cls, total: Moments, X: AnyMatrix, y: Floats, rows: Ints, weights: Floats, scaling: Scaling
    ) -> tuple[Self, Response] | None:
        """`prepare` on all rows of ``total`` but these, at a cost that grows only with these.

        None if they hold nearly all the spread of a column, which subtraction would then lose.
        """
        p, root = X.shape[1], np.sqrt(weights)
        weight = total.weight - weights.sum()
        if weight < _LEAST_LEFT * total.weight:
            return None
        removed = np.empty((rows.size + 1, p + 1))
        dense, places = X, rows
        if not isinstance(X, np.ndarray):
            dense, places = X[rows].toarray(), np.arange(rows.size)
        gather(dense, places, np.arange(p), total.origin[:p], np.ones(p), root, removed[:-1])
        removed[:-1, p] = (y[rows] - total.origin[p]) * root
        removed[:-1] -= root[:, None] * total.shift
        move = -(root @ removed[:-1]) / weight
        removed[-1] = move * weight**0.5
        squares = total.scatter.diagonal()
        if (np.einsum("ij,ij->j", removed, removed) > (1 - _LEAST_LEFT) * squares).any():
            return None
        rest = Moments(
            total.n_rows - rows.size, weight, total.origin, total.shift + move, total.scatter
        )
        return cls.prepare(rest, scaling, removed)

    @property
    def column_cost(self) -> float:
        return self.n_columns

    def take(self, index: Ints) -> Block:
        return _GramBlock(self, index)

    def pack(self, index: Ints) -> Packed:
        return Packed.dense(self.gram(index), is_gram=True)

    def restricted(self, index: Ints) -> Matrix:
        kept, whole = np.append(index, self.n_columns), self._moments
        parts = whole.origin[kept], whole.shift[kept], whole.scatter[np.ix_(kept, kept)]
        removed = None if self._removed is None else self._removed.take(kept, axis=1)
        part = Moments(whole.n_rows, whole.weight, *parts)
        return MomentMatrix(part, self.scaling.within(index), self.scales.within(index), removed)

    def gram_rows(self, index: Ints) -> Floats:
        return self.take(index).gram(self.take(np.arange(self.n_columns)))

    def correlate(
        self, response: Response, blocks: Sequence[Block], coef: Floats
    ) -> tuple[Floats, Floats]:
        return correlate_by_gram(response, index_of(blocks), coef, blocks[0].total(blocks, coef))


def correlate_by_gram(
    response: Response, index: Ints, coef: Floats, fits: Floats
) -> tuple[Floats, Floats]:
    """`Matrix.correlate` from the ``fits``, which are G times each row of ``coef``."""
    corr = response.Xty - fits
    explained = np.vecdot(coef, (corr + response.Xty).take(index, axis=1))
    return corr, np.maximum(response.square - explained, 0.0)


class _GramBlock(Block):
    """It copies no rows of the scatter, which folds may share."""

    def __init__(self, matrix: MomentMatrix, index: Ints) -> None:
        self.index, self._matrix = index, matrix
        if matrix._extra is not None:
            self._extra = matrix._extra.take(index, axis=1)
            self._signed = (self._extra * matrix._signs).T

    def gram(self, other: Self) -> Floats:
        matrix = self._matrix
        out = _scaled(matrix._moments.scatter, self.index, other.index, matrix._scale)
        if matrix._extra is not None:
            add_product(self._signed, other._extra, out)
        return out

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        matrix, index = blocks[0]._matrix, index_of(blocks)
        p, scatter = matrix.n_columns, matrix._moments.scatter
        scaled = coef * matrix._scale[index]
        if p <= _FEW_COLUMNS or not (used := scaled.any(axis=0).nonzero()[0]).size:
            out = scaled @ scatter[index, :p]
        else:
            out = np.zeros((len(coef), p))
            scaled, rows = scaled[:, used], index[used]

            def add_up(span: slice) -> None:
                add_product(scaled, scatter[:, span], out[:, span], rows=rows)

            threads.share(add_up, p, used.size * p, WIDTH)
        out *= matrix._scale
        if matrix._extra is not None:
            parts = zip(split(blocks, coef), blocks, strict=True)
            weights = np.add.reduce([part @ block._signed for part, block in parts])
            add_product(weights, matrix._extra, out)
        return out
