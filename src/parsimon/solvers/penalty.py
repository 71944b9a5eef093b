"""The elastic-net penalty, and how hard to work at it."""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats, Ints


class Penalty(NamedTuple):
    """``alpha * sum(factor * (l1 * |b| + l2 * b**2 / 2))``, on the scale of Z.

    ``l1 + l2`` is one. Both are kept because ``1 - l1`` cannot tell a tiny ``l2`` from zero.
    """

    l1: float
    l2: float
    factor: Floats
    positive: bool = False

    def in_units_of(self, y_scale: float) -> "Penalty":
        """The penalty on y that traces the same path as this one does on ``y / y_scale``."""
        total = self.l1 * y_scale + self.l2
        return self._replace(l1=self.l1 * y_scale / total, l2=self.l2 / total)

    def size(self, index: Ints, coef: Floats) -> float:
        """The penalty at an alpha of one, for coefficients on the columns ``index``."""
        return float(self.factor[index] @ (self.l1 * np.abs(coef) + self.l2 * coef**2 / 2))


class Effort(NamedTuple):
    """The settings of an iterative solver."""

    tol: float = 1e-7
    max_iter: int = 100_000
    solver: str = "auto"
