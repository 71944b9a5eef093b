"""Logistic regression."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

from parsimon.families.base import Family
from parsimon.runtime.arrays import Floats
from parsimon.runtime.exponential import exp


@dataclass(frozen=True)
class Binomial(Family):
    """Two classes, or proportions with their trials as weights; eta is the log odds.

    The loss is ``log(1 + exp(eta)) - y * eta``. Its conjugate at -t is the negative entropy of
    ``y - t``, so D(s) is the Kullback-Leibler divergence of ``y - s * r`` from the mean, which
    is at most their chi-square distance.

    See Also
    --------
    parsimon.LogisticLasso : The lasso with this family.

    Examples
    --------
    >>> import parsimon as ps
    >>> cured, treated = [0.2, 0.5, 0.8], [50, 40, 50]
    >>> model = ps.Lasso(0, family="binomial").fit([[0], [1], [2]], cured, sample_weight=treated)
    >>> model.predict_proba([[2]]).round(3)
    array([[0.2, 0.8]])
    """

    name = "binomial"
    has_pearson_bound = True
    is_classification = True
    has_dispersion = False
    mean_range = (0.0, 1.0)
    eta_scale = 1.0
    domain = "two labels, or proportions from 0 to 1"
    effect = "log odds"

    def mean(self, eta: Floats) -> Floats:
        return np.asarray(expit(eta))

    def link(self, mean: Floats) -> Floats:
        return np.asarray(logit(mean))

    def event_rate(self, mean: float) -> float:
        return min(mean, 1 - mean)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        loss = np.maximum(eta, 0) - y * eta + np.log1p(np.exp(-np.abs(eta)))
        if (y * (1 - y)).any():
            loss = np.maximum(loss + (xlogy(y, y) + xlogy(1 - y, 1 - y)), 0.0)
        return 2 * loss

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            odds = exp(eta[i])
            against = 1 / (1 + odds)
            # Neither chance is taken from 1, which would lose a small one.
            neg_grad[i] = (y[i] - (1 - y[i]) * odds) * against
            curvature[i] = odds * against * against
