"""Tall data, reduced once to means and cross products. Nothing after that depends on n."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from parsimon.designs.gather import gather
from parsimon.designs.problem import Block, Packed, Problem, Scaling, check_moments, combine
from parsimon.designs.products import add_product, mirror, padded
from parsimon.runtime.arrays import Floats, Ints, Matrix

_TILE_ENTRIES = 50_000  # A tile of rows should stay in cache from its shift to its product.
_MIN_TILE_ROWS = 384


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
        p = X.shape[1]
        heaviest = 0 if weights is None else int(weights.argmax())
        origin = np.empty(p + 1)
        first = X[rows[heaviest] : rows[heaviest] + 1]
        origin[:p] = first if isinstance(X, np.ndarray) else first.toarray()
        origin[p] = y[rows[heaviest]]
        step = max(_MIN_TILE_ROWS, _TILE_ENTRIES // p)
        # Beside X and y goes a column of ones, whose products are the plain sums.
        buffer, sums = padded(min(step, rows.size), p + 2), padded(p + 2, p + 2)
        columns, ones = np.arange(p), np.ones(max(p, len(buffer)))
        for start in range(0, rows.size, step):
            part = rows[start : start + step]
            tile = buffer[: part.size]
            root = ones[: part.size] if weights is None else np.sqrt(weights[start : start + step])
            if isinstance(X, np.ndarray):
                gather(X, part, columns, origin[:p], ones[:p], root, tile)
            else:
                tile[:, :p] = (X[part].toarray() - origin[:p]) * root[:, None]
            tile[:, p], tile[:, p + 1] = (y[part] - origin[p]) * root, root
            add_product(tile[:, : p + 2].T, tile, sums, lower=True)
        sums = mirror(sums[:, : p + 2])
        weight = float(rows.size if weights is None else weights.sum())
        offset = sums[-1, :-1] / weight
        return cls(rows.size, weight, origin, offset, sums[:-1, :-1] - sums[:-1, -1:] * offset)

    @classmethod
    def merge(cls, parts: Sequence[Self]) -> Self:
        """The moments of disjoint sets of rows together. It only adds, so an outlier is safe."""
        if len(parts) == 1:
            return parts[0]
        weights = np.array([part.weight for part in parts])
        weight, origin = float(weights.sum()), parts[weights.argmax()].origin
        means = np.array([part.origin for part in parts]) - origin
        means += np.array([part.offset for part in parts])
        offset = weights @ means / weight
        between = (means - offset) * np.sqrt(weights)[:, None]
        scatter = between.T @ between
        for part in parts:
            scatter += part.scatter
        return cls(sum(part.n_rows for part in parts), weight, origin, offset, scatter)

    def mse(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        """The mean squared error on these rows of each model, given in the units of X."""
        contrast = np.zeros((len(slopes), self.origin.size))
        contrast[:, index], contrast[:, -1] = slopes, -1.0
        bias = contrast @ (self.origin + self.offset) + intercepts
        spread = np.einsum("ij,ij->i", contrast @ self.scatter, contrast) / self.weight
        return np.maximum(spread, 0.0) + bias**2


class MomentProblem(Problem):
    """A problem that holds all of G."""

    def __init__(self, moments: Moments, scaling: Scaling) -> None:
        mean, products = moments.origin + moments.offset, moments.scatter / moments.weight
        check_moments(moments.offset, products.diagonal())
        super().__init__(mean, products.diagonal(), moments.n_rows, moments.weight, scaling)
        if not scaling.fit_intercept:
            products += mean[:, None] * mean
        self.target = products[-1, :-1] * self.inverse_scale
        self.gram = products[:-1, :-1] * self.inverse_scale
        self.gram *= self.inverse_scale[:, None]

    @property
    def column_cost(self) -> float:
        return self.n_columns

    def take(self, index: Ints) -> Block:
        return _GramBlock(self, index)

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        corr = self.target - combine(blocks, coef, self.column_cost)
        index = np.concatenate([block.index for block in blocks])
        explained = np.einsum("ij,ij->i", coef, (corr + self.target).take(index, axis=1))
        return corr, np.maximum(self.null_mse - explained, 0.0)


class _GramBlock(Block):
    def __init__(self, problem: MomentProblem, index: Ints) -> None:
        self.index = index
        self._rows = problem.gram.take(index, axis=0)
        self._target = problem.target

    def gram(self, other: Block) -> Floats:
        return self._rows.take(other.index, axis=1)

    def times(self, coef: Floats) -> Floats:
        return coef @ self._rows

    def pack(self) -> Packed:
        return Packed.dense(self.gram(self), self._target[self.index], is_gram=True)
