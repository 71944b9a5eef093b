"""Gamma regression."""

from dataclasses import dataclass

import numpy as np

from parsimon.families.base import LogLinkFamily
from parsimon.runtime.arrays import Bools, Floats
from parsimon.runtime.exponential import exp


@dataclass(frozen=True)
class Gamma(LogLinkFamily):
    """Positive amounts, such as costs, whose spread is in proportion to their mean ``exp(eta)``.

    The loss is ``y * exp(-eta) + eta``, with ``h = y / mean`` and ``r = h - 1``. Its conjugate at
    -t is ``m * log(m / y) - m`` with ``m = 1 + t``. So D(s) is the Kullback-Leibler divergence of
    ``1 + s * r`` from h, which is at most their chi-square distance.

    See Also
    --------
    Tweedie : For amounts that may be zero.

    Examples
    --------
    >>> import parsimon as ps
    >>> model = ps.Lasso(0, family="gamma").fit([[0], [0], [1], [1]], [10, 30, 100, 300])
    >>> model.predict([[0], [1]]).round(6)
    array([ 20., 200.])
    """

    name = "gamma"
    has_pearson_bound = True
    domain = "positive (the tweedie family allows zeros)"

    def allows(self, y: Floats) -> Bools:
        return y > 0

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        log_ratio = np.log(y) - eta
        return 2 * np.maximum(self.mean(log_ratio) - 1 - log_ratio, 0.0)

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            ratio = y[i] * exp(-eta[i])
            neg_grad[i] = ratio - 1
            curvature[i] = ratio
