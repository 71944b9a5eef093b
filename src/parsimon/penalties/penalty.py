"""The elastic-net penalty, and how hard to work at it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem, Thresholds
from parsimon.penalties.nonconvex import Shape
from parsimon.runtime.arrays import Bools, Floats, Ints

EXCLUDED = 1e100
"""The factor of a column that must stay at zero; infinity would turn sums into NaN."""


class FactorSchedule(NamedTuple):
    """At ``alphas[k]``, those ``columns`` that row k of ``is_on`` marks take their ``factor``."""

    alphas: Floats
    columns: Ints
    is_on: Bools
    factor: Floats

    def at(self, alphas: Floats) -> Bools:
        """The rows for these alphas. One between the given ones takes the next."""
        return self.is_on[np.minimum((-self.alphas).searchsorted(-alphas), self.alphas.size - 1)]


class Penalty(NamedTuple):
    """``alpha * sum(factor * (l1 * |b| + l2 * b**2 / 2))``, on the scale of Z.

    ``l1 + l2`` is one. Both are kept because ``1 - l1`` cannot tell a tiny ``l2`` from zero.
    A concave ``shape`` replaces ``|b|``, and has no ``l2``. With ``groups``, ``|b|`` is the
    length of a group's coefficients.
    """

    l1: float
    l2: float
    factor: Floats
    positive: bool = False
    shape: Shape = Shape()
    schedule: FactorSchedule | None = None
    groups: Ints | None = None

    def on(self, problem: Problem) -> Penalty:
        """With the problem's groups, if it has any, each weighted by the root of its rank."""
        label = problem.groups
        if label is None or self.groups is not None:
            return self
        rank = np.maximum(np.bincount(label, problem.norm > 0), 1)[label]
        return self._replace(factor=self.factor * np.sqrt(rank), groups=label)

    def stages(self, alphas: Floats) -> Iterator[tuple[slice, Floats]]:
        """Runs of the alphas, each with the factors that hold throughout it."""
        if self.schedule is None:
            yield slice(0, alphas.size), self.factor
            return
        is_on = self.schedule.at(alphas)
        changes = np.flatnonzero((is_on[1:] != is_on[:-1]).any(axis=1)) + 1
        for start, stop in pairwise([0, *changes.tolist(), alphas.size]):
            factor = self.factor.copy()
            factor[self.schedule.columns[is_on[start]]] = self.schedule.factor[is_on[start]]
            yield slice(start, stop), factor

    def bounds(self, alphas: Floats) -> Thresholds:
        """Correlations that no column needs to enter with, at any of its factors."""
        factor = self.factor
        if schedule := self.schedule:
            factor = factor.copy()
            factor[schedule.columns] = np.minimum(factor[schedule.columns], schedule.factor)
        return Thresholds(alphas * self.l1, factor)

    def in_units_of(self, y_scale: float) -> Penalty:
        """The penalty on y that traces the same path as this one does on ``y / y_scale``."""
        total = self.l1 * y_scale + self.l2
        return self._replace(l1=self.l1 * y_scale / total, l2=self.l2 / total)

    def size(self, index: Ints, coef: Floats) -> float:
        """The penalty at an alpha of one, for coefficients on the columns ``index``."""
        return float(self.factor[index] @ (self.l1 * np.abs(coef) + self.l2 * coef**2 / 2))


class SolverOptions(NamedTuple):
    """The settings of an iterative solver."""

    tol: float = 1e-7
    max_iter: int = 100_000
    solver: str = "auto"
