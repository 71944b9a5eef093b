"""Tall data, reduced once to means and cross products. Nothing after that depends on n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from parsimon.designs.gather import gather
from parsimon.designs.problem import Block, Packed, Problem, Scaling, check_moments, combine
from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import add_product, mirror, padded

_TILE_ENTRIES = 50_000  # A tile of rows should stay in cache from its shift to its product.
_MIN_TILE_ROWS = 256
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
    @np.errstate(all="ignore")  # `check_moments` reports what is not finite.
    def of(cls, X: Matrix, y: Floats, rows: Ints, weights: Floats | None) -> Self:
        """Reduce the increasing ``rows`` of an array or CSR matrix; ``weights`` are theirs."""
        p = X.shape[1]
        heaviest = 0 if weights is None else int(weights.argmax())
        origin = np.empty(p + 1)
        first = X[rows[heaviest] : rows[heaviest] + 1]
        origin[:p] = first if isinstance(X, np.ndarray) else first.toarray()
        origin[p] = y[rows[heaviest]]
        step = max(_MIN_TILE_ROWS, _TILE_ENTRIES // p)
        # Beside X and y goes a column of ones, whose products are the plain sums.
        buffer, sums = padded(min(step, rows.size), p + 2), padded(p + 2, p + 2)
        for start in range(0, rows.size, step):
            part = rows[start : start + step]
            tile = buffer[: part.size]
            root = np.ones(part.size) if weights is None else np.sqrt(weights[start : start + step])
            _fill_tile(X, y, part, root, origin, tile)
            tile[:, p + 1] = root
            add_product(tile[:, : p + 2].T, tile, sums, lower=True)
        weight = float(rows.size if weights is None else weights.sum())
        offset = sums[-1, : p + 1] / weight
        return cls(rows.size, weight, origin, offset, _scatter(sums, offset))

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
def _scatter(sums: Floats, offset: Floats) -> Floats:
    """Cross products about the mean, from the lower triangle of those about the origin."""
    size = offset.size
    scatter = np.empty((size, size))
    for i in range(size):
        for j in range(i + 1):
            scatter[i, j] = sums[i, j] - sums[size, i] * offset[j]
    return mirror(scatter)


@kernel
def _scaled(rows: Floats, left: Floats, right: Floats) -> Floats:
    out = np.empty((left.size, right.size))
    for i in range(left.size):
        for j in range(right.size):
            out[i, j] = rows[i, j] * right[j] * left[i]
    return out


def _fill_tile(X: Matrix, y: Floats, rows: Ints, root: Floats, origin: Floats, out: Floats) -> None:
    """Write these rows of X and then y, less the origin and times ``root``."""
    p = X.shape[1]
    if isinstance(X, np.ndarray):
        gather(X, rows, np.arange(p), origin[:p], np.ones(p), root, out)
    else:
        out[:, :p] = (X[rows].toarray() - origin[:p]) * root[:, None]
    out[:, p] = (y[rows] - origin[p]) * root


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
        cls, total: Moments, X: Floats, y: Floats, rows: Ints, weights: Floats, scaling: Scaling
    ) -> Self | None:
        """The problem on all rows of ``total`` but these, at a cost that grows only with these.

        None if they hold nearly all the spread of a column, which subtraction would then lose.
        """
        p, root = X.shape[1], np.sqrt(weights)
        weight = total.weight - weights.sum()
        if weight < _LEAST_LEFT * total.weight:
            return None
        removed = np.empty((rows.size + 1, p + 1))
        _fill_tile(X, y, rows, root, total.origin, removed[:-1])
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
        corr = self.target - combine(blocks, coef, self.column_cost)
        index = np.concatenate([block.index for block in blocks])
        explained = np.vecdot(coef, (corr + self.target).take(index, axis=1))
        return corr, np.maximum(self.null_mse - explained, 0.0)


class _GramBlock(Block):
    def __init__(self, index: Ints, rows: Floats) -> None:
        self.index, self._rows = index, rows

    def gram(self, other: Block) -> Floats:
        return self._rows[:, other.index]

    def times(self, coef: Floats) -> Floats:
        return coef @ self._rows
