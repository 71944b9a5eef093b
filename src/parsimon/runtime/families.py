"""The distributions of y: how a linear predictor becomes a mean, and what a miss costs."""

from enum import IntEnum
from typing import Any

import numpy as np
from scipy.special import expit, logit, xlogy

from parsimon.runtime.arrays import Floats

_HIGHEST_LOG = 700.0  # Beyond this a mean would overflow.


class Family(IntEnum):
    GAUSSIAN = 0
    BINOMIAL = 1
    POISSON = 2

    def mean(self, eta: Floats) -> Floats:
        if self is Family.BINOMIAL:
            return np.asarray(expit(eta))
        return np.exp(np.minimum(eta, _HIGHEST_LOG)) if self is Family.POISSON else eta

    def link(self, mean: Floats) -> Floats:
        if self is Family.BINOMIAL:
            return np.asarray(logit(mean))
        return np.log(mean) if self is Family.POISSON else mean

    def variance(self, mean: Any) -> Any:
        if self is Family.BINOMIAL:
            return mean * (1 - mean)
        return mean if self is Family.POISSON else 1.0

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        """Twice each row's loss above that of a perfect fit; the squared error if Gaussian."""
        if self is Family.BINOMIAL:
            against = (1 - 2 * y) * eta
            return 2 * (np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against))))
        if self is Family.POISSON:
            mean = np.exp(np.minimum(eta, _HIGHEST_LOG / 3))  # so that its square is finite
            # Rounding can take an exact fit below zero.
            return 2 * np.maximum(xlogy(y, y) - y - y * eta + mean, 0.0)
        return (y - eta) ** 2


FAMILIES = {family.name.lower(): family for family in Family}


def misranked(y: Floats, scores: Floats, weights: Floats) -> Floats:
    """One less the AUC of each column of ``scores``: the share of pairs in the wrong order."""
    positive, negative, shares = weights * y, weights * (1 - y), []
    for column in scores.T:
        _, rank = np.unique(column, return_inverse=True)
        above, level = np.bincount(rank, positive), np.bincount(rank, negative)
        shares.append(level @ (above.cumsum() - above / 2))
    return np.array(shares) / (positive.sum() * negative.sum() or 1.0)
