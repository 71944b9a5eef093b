"""The penalty: its value, its limits, and the correlations at which columns enter."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from parsimon.matrices import Matrix, Thresholds
from parsimon.penalties.limits import Limits
from parsimon.penalties.shapes import LASSO, Shape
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
    """``alpha * sum(factor * (l1 * |b| + l2 * b**2 / 2))`` on the scale of Z, within ``limits``.

    ``l1 + l2`` is one. Both are kept because ``1 - l1`` cannot tell a tiny ``l2`` from zero.
    A nonconvex ``shape`` replaces ``|b|``, and has no ``l2``. With ``groups``, ``|b|`` is the
    length of a group's coefficients. Until it is put `on` a matrix, it has no groups and its
    limits are in the user's units.
    """

    l1: float
    l2: float
    factor: Floats
    limits: Limits | None = None
    shape: Shape = Shape()
    schedule: FactorSchedule | None = None
    groups: Ints | None = None
    is_on_matrix: bool = False

    @classmethod
    def lasso(cls, n_columns: int) -> Penalty:
        return cls(1.0, 0.0, np.ones(n_columns))

    @classmethod
    def ridge(cls, n_columns: int) -> Penalty:
        return cls(0.0, 1.0, np.ones(n_columns))

    @property
    def is_convex(self) -> bool:
        return self.shape.kind == LASSO

    def on(self, matrix: Matrix) -> Penalty:
        """With limits on its scale, and with its groups, each weighted by the root of its rank."""
        factor, limits, label = self.factor, self.limits, matrix.groups
        if self.is_on_matrix or (limits is None and label is None):
            return self
        if label is not None:
            factor = factor * np.sqrt(np.maximum(np.bincount(label, matrix.norm > 0), 1))[label]
        if limits is not None:
            limits = limits.scaled(matrix.inverse_scale)
        return self._replace(factor=factor, limits=limits, groups=label, is_on_matrix=True)

    def within(self, index: Ints) -> Penalty:
        """On only these columns. Any schedule is already by position among them."""
        groups = None if self.groups is None else self.groups[index]
        return self._replace(factor=self.factor[index], limits=self.limits_of(index), groups=groups)

    def limits_of(self, index: Ints | slice) -> Limits | None:
        if self.limits is None:
            return None
        return Limits(self.limits.lower[index], self.limits.upper[index])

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

    def thresholds(self, alphas: Floats) -> Thresholds:
        """Correlations that no column needs to enter with, at any of its factors."""
        factor = self.factor
        if schedule := self.schedule:
            factor = factor.copy()
            factor[schedule.columns] = np.minimum(factor[schedule.columns], schedule.factor)
        return Thresholds(alphas * self.l1, factor)

    def alpha_max(self, corr: Floats, rounding: Floats) -> float:
        """Where the first penalized column enters, given their correlations; zero if none does."""
        pressure = np.abs(corr)
        if self.limits is not None:
            pressure *= np.where(corr > 0, self.limits.upper > 0, self.limits.lower < 0)
        can_enter = (self.factor > 0) & (pressure > rounding)
        if self.l1 == 0 or not can_enter.any():
            return 0.0
        return float((pressure[can_enter] / self.factor[can_enter]).max()) / self.l1

    def in_units_of(self, y_scale: float) -> Penalty:
        """The penalty on y that traces the same path as this one does on ``y / y_scale``."""
        total = self.l1 * y_scale + self.l2
        return self._replace(l1=self.l1 * y_scale / total, l2=self.l2 / total)

    def value(self, index: Ints, coef: Floats) -> float:
        """The elastic net at an alpha of one, for coefficients on the single columns ``index``."""
        return float(self.factor[index] @ (self.l1 * np.abs(coef) + self.l2 * coef**2 / 2))
