"""Huber's robust regression."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Self

import numpy as np

from parsimon.families.base import Family
from parsimon.runtime.arrays import Floats

_EFFICIENT = 1.345  # standard deviations: the delta that is 95% efficient on normal noise
_MAD_IN_SDS = 0.6744897501960817
# The share of the majorizing curvature, delta / |y - eta|, that outliers get in place of none.
# It keeps Newton steps finite when there are fewer inliers than columns.
_DAMPING = 1e-3


@dataclass(frozen=True)
class Huber(Family):
    """Least squares for residuals up to ``delta``, and absolute error beyond: for outliers in y.

    With ``e = y - eta``, r is e clipped to delta and the loss is ``r * e - r**2 / 2``. Its
    conjugate at -t is ``t**2 / 2 - t * y`` for t up to delta in size, so
    ``D(s) = (1 - s) * r * e - (1 - s**2) * r**2 / 2``.

    Parameters
    ----------
    delta : float, optional
        In the units of y. By default 1.345 robust standard deviations of the residuals of a
        pilot fit, which each fold makes for itself.

    See Also
    --------
    Gaussian : The limit of a large delta.

    References
    ----------
    Huber (1964), Robust estimation of a location parameter, Ann. Math. Statist. 35.

    Examples
    --------
    >>> import parsimon as ps
    >>> X, y = [[0], [1], [2], [3], [4]], [0, 2, 400, 6, 8]
    >>> ps.Lasso(0, family=ps.families.Huber(delta=1)).fit(X, y).coef_.round(6)
    array([2.])
    """

    delta: float | None = None

    name = "huber"
    is_robust = True
    null_predicts_mean = False
    estimator = "Huber's M-estimator"
    measure = "Huber deviance"

    def __post_init__(self) -> None:
        if not (self.delta is None or (isinstance(self.delta, Real) and 0 < self.delta < np.inf)):
            raise ValueError(f"delta must be a positive, finite number, not {self.delta!r}.")

    @property
    def needs_pilot(self) -> bool:
        return self.delta is None

    @property
    def parameter(self) -> float:
        assert self.delta is not None
        return float(self.delta)

    def estimated(self, y: Floats, eta: Floats, share: Floats) -> Self:
        def median(values: Floats) -> float:
            # Either side of a half, so that rounding in the shares cannot pick one middle value.
            halves = [0.5 - 1e-9, 0.5 + 1e-9]
            return float(np.quantile(values, halves, weights=share, method="inverted_cdf").mean())

        deviations = np.abs(y - eta - median(y - eta))
        # If most residuals are equal, the others give the scale.
        spread = median(deviations) or float(share @ deviations) or 1.0
        return replace(self, delta=_EFFICIENT * spread / _MAD_IN_SDS)

    def recentred(self, y: Floats, offset: Floats) -> tuple[Floats, Floats]:
        return y - offset, np.zeros(y.size)

    def pilot_dispersion(self) -> float:
        return (self.parameter / _EFFICIENT) ** 2

    def information(self, y: Floats, eta: Floats, share: Floats, leverage: float) -> Floats:
        inliers = float(share @ (np.abs(y - eta) <= self.parameter))
        # Huber's small-sample correction: the fit has pulled some rows inside delta.
        return np.full(y.size, inliers**2 / (inliers + leverage * (1 - inliers)))

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        size = np.abs(y - eta)
        clipped = np.minimum(size, self.parameter)
        return clipped * (2 * size - clipped)

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            residual = y[i] - eta[i]
            neg_grad[i] = min(max(residual, -parameter), parameter)
            is_inlier = abs(residual) <= parameter
            curvature[i] = 1.0 if is_inlier else _DAMPING * parameter / abs(residual)
