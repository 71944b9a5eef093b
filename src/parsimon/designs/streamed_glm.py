"""A binomial or Poisson loss on rows that can only be summed over."""

from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, cast

import numpy as np

from parsimon.designs.glm import GlmProblem
from parsimon.matrices.base import Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import not_in_memory
from parsimon.runtime.families import Family

_MOST_STEPS, _LEAST_STEP = 100, 1e-13  # for the empty model's intercept
_HIGHEST_ETA = 200.0  # Beyond this the square of a Poisson mean could overflow.


class Tile(NamedTuple):
    """Rows of a chunk, as numbers."""

    X: Floats
    y: Floats
    weights: Floats | None
    offset: Floats | None

    def part(self, rows: Any) -> Tile:
        return Tile._make(None if field is None else field[rows] for field in self)

    @property
    def shift(self) -> Floats | float:
        return 0.0 if self.offset is None else self.offset[:, None]


class Sums(NamedTuple):
    """Means over the rows, for each of some models. The last column is the intercept's."""

    deviance: Floats
    pearson: Floats
    descent: Floats  # minus the gradient of half the deviance
    hessians: Floats  # only for the models that were asked


class StreamedGlm(GlmProblem):
    """``linear`` is least squares on y itself, which has the same columns Z."""

    def __init__(
        self, linear: Problem, family: Family, total: Callable[..., Any], has_offset: bool
    ) -> None:
        """``total(function)`` adds up ``function(tile)`` over the rows, in one pass."""
        self._adopt(linear)
        self.linear, self.family, self._total = linear, family, total
        self._columns: Ints | slice = slice(None)
        least = 0.5 / max(linear.n_obs, linear.n_rows + 1)  # as in memory, if y has one value
        most = 1 - least if family is Family.BINOMIAL else np.inf
        mean = float(np.clip(linear.y_mean, least, most))
        self.null_variance = family.variance(mean)
        has_level = linear.scaling.fit_intercept
        level = float(family.link(np.array(mean))) if has_level else 0.0
        self.y_center, sums = self._empty_fit(level, is_settled=not (has_offset and has_level))
        self.null_deviance = float(sums.deviance[0])
        self.Xty = sums.descent[0, :-1]
        if has_offset:
            self.y_norm = max(self.y_norm, self.null_variance**0.5)

    def _empty_fit(self, level: float, is_settled: bool) -> tuple[float, Sums]:
        """The intercept alone, by Newton steps from ``level``; and its sums."""
        model = np.zeros((1, self.n_columns + 1))
        for _ in range(_MOST_STEPS):
            model[0, -1] = level
            sums = self.sums(model, anchors=np.zeros(1, np.int64), index=np.empty(0, np.int64))
            step = sums.descent[0, -1] / sums.hessians[0, 0, 0]
            if is_settled or not abs(step) > _LEAST_STEP:
                break
            is_exact = self.family is Family.POISSON and step > -1
            level += float(np.log1p(step) if is_exact else step.clip(-2, 2))
        return level, sums

    def sums(self, models: Floats, anchors: Ints, index: Ints | None = None) -> Sums:
        """One pass. The ``anchors`` also get Hessians: on the columns ``index``, or on all."""
        # Workers get these, and not the whole problem.
        family, columns, center, scale = self.family, self._columns, self.center, self.inverse_scale
        within = slice(None) if index is None else np.append(index, -1)
        count, width = models.shape

        def add_up(tile: Tile) -> Floats:
            Z, weights = np.ones((tile.y.size, width)), np.asarray(tile.weights)
            np.subtract(tile.X[:, columns], center, out=Z[:, :-1])
            Z[:, :-1] *= scale
            eta = Z @ models.T + tile.shift
            mean = family.mean(np.minimum(eta, _HIGHEST_ETA))
            variance, residual = family.variance(mean), tile.y[:, None] - mean
            roots = (Z[:, within] * np.sqrt(weights * variance[:, k])[:, None] for k in anchors)
            parts = [
                weights @ family.deviance(tile.y[:, None], eta),
                weights @ (residual**2 / np.maximum(variance, 1e-300)),
                (residual.T * weights) @ Z,
                *(root.T @ root for root in roots),
            ]
            return np.concatenate([part.ravel() for part in parts])

        flat = self._total(add_up) / self.n_obs
        deviance, pearson, descent, rest = np.split(flat, [count, 2 * count, (2 + width) * count])
        side = width if index is None else index.size + 1
        return Sums(deviance, pearson, descent.reshape(count, width), rest.reshape(-1, side, side))

    def pack(self, index: Ints) -> NoReturn:
        raise not_in_memory("With classes or counts, this method")

    def restricted(self, index: Ints) -> Problem:
        part = cast(StreamedGlm, super().restricted(index))
        part._columns = index if isinstance(self._columns, slice) else self._columns[index]
        part.Xty, part.y_norm = self.Xty[index], self.y_norm
        return part
