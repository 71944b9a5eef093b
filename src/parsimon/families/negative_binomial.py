"""Negative binomial regression."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np
from scipy.special import digamma

from parsimon.families.base import LogLinkFamily
from parsimon.runtime.arrays import Floats
from parsimon.runtime.exponential import exp

_LOG_THETAS = np.log([1e-6, 1e6])  # Beyond the second, counts cannot be told from Poisson's.


@dataclass(frozen=True)
class NegativeBinomial(LogLinkFamily):
    """Counts with the variance ``mean + mean**2 / theta``, where the mean is ``exp(eta)``.

    The loss is ``(y + theta) * log(1 + mean / theta) - y * eta``. That is the binomial loss of y
    in ``y + theta`` trials at the log odds ``eta - log(theta)``, so it has that family's dual.

    Parameters
    ----------
    theta : float, optional
        By default its maximum-likelihood value at a pilot fit, which each fold makes for itself.

    See Also
    --------
    Poisson : The limit of a large theta.

    Examples
    --------
    >>> import numpy as np
    >>> import parsimon as ps
    >>> rng = np.random.default_rng(0)
    >>> X = rng.standard_normal((5000, 4))
    >>> y = rng.negative_binomial(2, 2 / (2 + np.exp(1 + X[:, 0])))
    >>> round(ps.Lasso(family="negative_binomial").fit(X, y).family_.theta)
    2
    """

    theta: float | None = None

    name = "negative_binomial"
    outcome = "counts"
    has_pearson_bound = True
    has_dispersion = False

    def __post_init__(self) -> None:
        if not (self.theta is None or (isinstance(self.theta, Real) and 0 < self.theta < np.inf)):
            raise ValueError(f"theta must be a positive, finite number, not {self.theta!r}.")

    @property
    def needs_pilot(self) -> bool:
        return self.theta is None

    @property
    def parameter(self) -> float:
        assert self.theta is not None
        return float(self.theta)

    def estimated(self, y: Floats, eta: Floats, share: Floats) -> Self:
        from scipy.optimize import brentq

        mean = self.mean(eta)

        def score(log_theta: float) -> float:
            theta = np.exp(log_theta)
            rest = (mean - y) / (mean + theta) - np.log1p(mean / theta)
            return float(share @ (digamma(y + theta) - digamma(theta) + rest))

        low, high = _LOG_THETAS
        if share @ ((y - mean) ** 2 - y) <= 0 or score(high) >= 0:
            return replace(self, theta=float(np.exp(high)))
        root = low if score(low) <= 0 else brentq(score, low, high, xtol=1e-10)
        return replace(self, theta=float(np.exp(root)))

    def event_rate(self, mean: float) -> float:
        return min(mean, 1.0)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        theta = self.parameter
        # As a binomial loss it is a sum of positive terms, so huge counts lose no digits.
        log_odds = eta - np.log(theta)
        loss = (y + theta) * np.log1p(np.exp(-np.abs(log_odds)))
        loss += np.maximum(theta * log_odds, -y * log_odds)
        perfect = y * np.log1p(theta / np.where(y, y, 1.0)) + theta * np.log1p(y / theta)
        return 2 * np.maximum(loss - perfect, 0.0)

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            mean = exp(eta[i])
            inverse = 1 / (parameter + mean)
            neg_grad[i] = (y[i] - mean) * inverse * parameter
            curvature[i] = (y[i] + parameter) * (mean * inverse) * (parameter * inverse)
