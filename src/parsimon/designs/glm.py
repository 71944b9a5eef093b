"""A binomial or Poisson loss on the prepared columns of a least-squares problem."""

from collections.abc import Callable, Sequence
from copy import copy

import numpy as np
from scipy.optimize import brentq
from scipy.special import logit

from parsimon.matrices.base import Block, Problem
from parsimon.matrices.packed import Packed
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.families import Family


class GlmProblem(Problem):
    """The linear predictor is ``level + offset + Z b``; ``y_center`` is the empty model's level.

    ``linear`` is least squares on that model's residual, so it has the same ``Xty``, and every
    product is its own. ``null_deviance`` is the mean deviance, the error throughout.
    """

    def __init__(
        self,
        pose: Callable[[Floats], Problem],
        family: Family,
        y: Floats,
        offset: Floats,
        weights: Floats,
        has_intercept: bool,
    ) -> None:
        """All vectors are on the problem's rows, and ``pose`` makes ``linear`` from a residual."""
        share = weights / weights.sum()
        mean = float(share @ y)
        is_pure = y.min() == y.max() and (family is Family.BINOMIAL or mean == 0)
        if is_pure:  # Only a fold can be. The best level is infinite, so half a row disagrees.
            mean = abs(mean - 0.5 / max(weights.sum(), y.size + 1))
        level = _null_level(family, mean, offset, share) if has_intercept else 0.0
        fitted = family.mean(level + offset)
        y = fitted if is_pure and has_intercept else y
        self._adopt(linear := pose(y - fitted))
        self.linear, self.family, self.y_center, self.null_variance = (
            linear,
            family,
            level,
            family.variance(mean),
        )
        self.y, self.offset, self.root = y, offset, np.sqrt(share)
        self.null_deviance = max(float(share @ family.deviance(y, level + offset)), 0.0)

    @property
    def column_cost(self) -> float:
        return self.linear.column_cost

    def take(self, index: Ints) -> Block:
        return self.linear.take(index)

    def pack(self, index: Ints) -> Packed:
        return self.linear.pack(index)

    def gram_rows(self, index: Ints) -> Floats:
        return self.linear.gram_rows(index)

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        return self.linear.correlate(blocks, coef)

    def to_user_units(self, index: Ints, coef: Floats) -> tuple[Ints, Floats, Floats]:
        index, slopes, intercept = self.linear.to_user_units(index, coef)
        return index, slopes, intercept + (self.y_center - self.linear.y_center)

    def restricted(self, index: Ints) -> Problem:
        part = copy(self)
        part._adopt(linear := self.linear.restricted(index))
        part.linear, part.y_center, part.null_deviance = linear, self.y_center, self.null_deviance
        return part


def is_plain_least_squares(problem: Problem) -> bool:
    """Without groups or a link, so that ridge has a closed form and the lasso has knots."""
    return problem.groups is None and not isinstance(problem, GlmProblem)


def linear_part(problem: Problem) -> Problem:
    """Least squares on the same columns."""
    return problem.linear if isinstance(problem, GlmProblem) else problem


def _null_level(family: Family, mean: float, offset: Floats, share: Floats) -> float:
    """The intercept at which the mean prediction is ``mean``."""
    if family is Family.POISSON:
        return float(np.log(mean) - np.log(share @ np.exp(offset - offset.max())) - offset.max())
    low, high = logit(mean) - offset.max(), logit(mean) - offset.min()
    if low == high:
        return float(low)
    return float(
        brentq(lambda at: share @ family.mean(at + offset) - mean, low - 1, high + 1, xtol=1e-15)
    )
