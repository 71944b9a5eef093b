"""Poisson regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import xlogy

from parsimon.families.base import LogLinkFamily
from parsimon.runtime.arrays import Floats
from parsimon.runtime.exponential import exp


@dataclass(frozen=True)
class Poisson(LogLinkFamily):
    """Counts or rates, whose variance is their mean; eta is the log of that mean.

    The loss is ``exp(eta) - y * eta``. Its conjugate at -t is ``m * log(m) - m`` with
    ``m = y - t``, so D(s) is the Kullback-Leibler divergence of ``y - s * r`` from the mean, which
    is at most their chi-square distance.

    See Also
    --------
    NegativeBinomial : For counts that vary more.
    parsimon.PoissonLasso : The lasso with this family.

    Examples
    --------
    >>> import parsimon as ps
    >>> model = ps.Lasso(0, family="poisson").fit([[0], [1], [2]], [1, 2, 4])
    >>> model.predict([[3]]).round(6)
    array([8.])
    """

    name = "poisson"
    outcome = "counts"
    has_pearson_bound = True
    has_dispersion = False

    def event_rate(self, mean: float) -> float:
        return min(mean, 1.0)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        # Rounding can take an exact fit below zero.
        return 2 * np.maximum(xlogy(y, y) - y - y * eta + self.mean(eta), 0.0)

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            mean = exp(eta[i])
            neg_grad[i] = y[i] - mean
            curvature[i] = mean
