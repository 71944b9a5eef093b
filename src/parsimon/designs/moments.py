"""Tall data, reduced once to means and cross products. Nothing after that depends on n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from parsimon.designs.gather import gather
from parsimon.designs.packed import Packed
from parsimon.designs.problem import Block, Problem, Scaling, check_moments, index_of, split
from parsimon.designs.row_sums import Piece, row_sums
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import WIDTH, add_product, mirror

_LEAST_LEFT = 1e-2  # Subtracting moments may cost two digits.


@dataclass(frozen=True)
class Moments:
    """Weighted sums over some rows, for the columns of X and then y.

    The mean is ``origin + offset``, where the origin is one of the rows. Differences from it
    lose no digits on a column near 1e9, and are exactly zero on a constant one.
    """

    n_rows: int
    weight: float
    origin: Floats
    offset: Floats
    scatter: Floats  # weighted cross products about the mean

    @classmethod
    def of(cls, X: Matrix, y: Floats, rows: Ints, weights: Floats | None) -> Self:
        """Reduce the increasing ``rows`` of an array or CSR matrix; ``weights`` are theirs."""
        return cls.of_each(X, y, [(rows, weights)])[0]

    @classmethod
    def of_each(cls, X: Matrix, y: Floats, pieces: Sequence[Piece]) -> list[Self]:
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
        means += np.array([part.offset for part in parts])
        offset = weights @ means / weight
        between = (means - offset) * np.sqrt(weights)[:, None]
        scatter = parts[0].scatter + parts[1].scatter
        for part in parts[2:]:
            scatter += part.scatter
        add_product(between.T, between, scatter)
        return cls(sum(part.n_rows for part in parts), weight, origin, offset, scatter)

    def less(self, part: Self) -> "Moments | None":
        """The moments of the other rows; None if subtracting would lose their digits."""
        weight = self.weight - part.weight
        if weight < _LEAST_LEFT * self.weight:
            return None
        gap = part.origin - self.origin + part.offset - self.offset
        between, scatter = (
            gap[None] * (part.weight * self.weight / weight),
            self.scatter - part.scatter,
        )
        add_product(-gap[:, None], between, scatter)
        if (scatter.diagonal() < _LEAST_LEFT * self.scatter.diagonal()).any():
            return None
        offset = self.offset - gap * (part.weight / weight)
        return Moments(self.n_rows - part.n_rows, weight, self.origin, offset, scatter)

    def mse(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        """The mean squared error on these rows of each model, given in the units of X."""
        contrast = np.zeros((len(slopes), self.origin.size))
        contrast[:, index], contrast[:, -1] = slopes, -1.0
        bias = contrast @ (self.origin + self.offset) + intercepts
        spread = np.einsum("ij,ij->i", contrast @ self.scatter, contrast) / self.weight
        return np.maximum(spread, 0.0) + bias**2


@kernel
def _centred(sums: Floats) -> tuple[Floats, Floats]:
    """The offset and the scatter from one result of `row_sums`, whose memory the second takes."""
    size = len(sums) - 1
    offset, totals = np.empty(size), np.empty(size)
    for j in range(size):
        totals[j] = sums[size, j]
        offset[j] = totals[j] / sums[size, size]
    scatter = sums.reshape(-1)[: size * size].reshape(size, size)
    for i in range(size):
        for j in range(i + 1):
            scatter[i, j] = sums[i, j] - totals[i] * offset[j]
    return offset, mirror(scatter)


@kernel
def _scaled(rows: Floats, left: Floats, right: Floats) -> Floats:
    out = np.empty((left.size, right.size))
    for i in range(left.size):
        for j in range(right.size):
            out[i, j] = rows[i, j] * right[j] * left[i]
    return out


class MomentProblem(Problem):
    """A problem that reads G from moments, less the cross products of ``removed`` if given."""

    has_gram = True

    def __init__(self, moments: Moments, scaling: Scaling, removed: Floats | None = None) -> None:
        self._moments, self._removed = moments, removed
        squares, cross = moments.scatter.diagonal(), moments.scatter[-1]
        if removed is not None:
            squares = squares - np.einsum("ij,ij->j", removed, removed)
            cross = cross - removed[:, -1] @ removed
        self._mean, variance = moments.origin + moments.offset, squares / moments.weight
        check_moments(moments.offset, variance)
        super().__init__(self._mean, variance, moments.n_rows, moments.weight, scaling)
        self._set_target(cross / moments.weight, self._mean)

    @classmethod
    def without(
        cls, total: Moments, X: Matrix, y: Floats, rows: Ints, weights: Floats, scaling: Scaling
    ) -> Self | None:
        """The problem on all rows of ``total`` but these, at a cost that grows only with these.

        None if they hold nearly all the spread of a column, which subtraction would then lose.
        """
        p, root = X.shape[1], np.sqrt(weights)
        weight = total.weight - weights.sum()
        if weight < _LEAST_LEFT * total.weight:
            return None
        removed = np.empty((rows.size + 1, p + 1))
        dense = (
            (X, rows) if isinstance(X, np.ndarray) else (X[rows].toarray(), np.arange(rows.size))
        )
        gather(*dense, np.arange(p), total.origin[:p], np.ones(p), root, removed[:-1])
        removed[:-1, p] = (y[rows] - total.origin[p]) * root
        removed[:-1] -= root[:, None] * total.offset
        shift = -(root @ removed[:-1]) / weight
        removed[-1] = shift * weight**0.5
        squares = total.scatter.diagonal()
        if (np.einsum("ij,ij->j", removed, removed) > (1 - _LEAST_LEFT) * squares).any():
            return None
        rest = Moments(
            total.n_rows - rows.size, weight, total.origin, total.offset + shift, total.scatter
        )
        return cls(rest, scaling, removed)

    @property
    def column_cost(self) -> float:
        return self.n_columns

    def take(self, index: Ints) -> Block:
        return _GramBlock(index, self.gram_rows(index))

    def pack(self, index: Ints) -> Packed:
        return Packed.dense(self.gram(index), self.target[index], is_gram=True)

    def restricted(self, index: Ints) -> Problem:
        kept, whole = np.append(index, self.n_columns), self._moments
        parts = whole.origin[kept], whole.offset[kept], whole.scatter[np.ix_(kept, kept)]
        removed = None if self._removed is None else self._removed.take(kept, axis=1)
        part = Moments(whole.n_rows, whole.weight, *parts)
        return MomentProblem(part, self.scaling.within(index), removed)

    def gram(self, index: Ints) -> Floats:
        rows = self.gram_rows(index)
        return rows if index.size == self.n_columns else rows[:, index]

    def gram_rows(self, index: Ints) -> Floats:
        p, moments = self.n_columns, self._moments
        is_shared = index.size == p and self._removed is None and self.scaling.fit_intercept
        rows = moments.scatter[:p] if is_shared else moments.scatter.take(index, axis=0)
        if self._removed is not None:
            add_product(-self._removed[:, index].T, self._removed, rows)
        if not self.scaling.fit_intercept:
            rows += moments.weight * self._mean[index, None] * self._mean
        return _scaled(rows, self.inverse_scale[index], self.inverse_scale / moments.weight)

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        corr = self.target - blocks[0].total(blocks, coef)
        explained = np.vecdot(coef, (corr + self.target).take(index_of(blocks), axis=1))
        return corr, np.maximum(self.null_mse - explained, 0.0)


class _GramBlock(Block):
    def __init__(self, index: Ints, rows: Floats) -> None:
        self.index, self._rows = index, rows

    def gram(self, other: Block) -> Floats:
        return self._rows[:, other.index]

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        width = blocks[0]._rows.shape[1]
        out, parts = np.zeros((len(coef), width)), split(blocks, coef)

        def add_up(span: slice) -> None:
            for block, part in zip(blocks, parts, strict=True):
                add_product(part, block._rows[:, span], out[:, span])

        threads.share(add_up, width, coef.shape[1] * width, WIDTH)
        return out
