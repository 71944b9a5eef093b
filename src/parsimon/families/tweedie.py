"""Compound Poisson-gamma regression."""

from dataclasses import dataclass
from numbers import Real

import numpy as np

from parsimon.families.base import LogLinkFamily
from parsimon.runtime.arrays import Floats
from parsimon.runtime.exponential import exp


@dataclass(frozen=True)
class Tweedie(LogLinkFamily):
    """Amounts that are often zero, such as claims, with a variance like ``mean**power``.

    With ``a = y * mean**(1 - power)`` and ``b = mean**(2 - power)``, the loss is
    ``a / (power - 1) + b / (2 - power)`` and ``r = a - b``. Both terms are exponentials of eta,
    so the conjugate is the least sum of two Poisson conjugates that share t. Sharing
    ``(1 - s) * r`` in proportion to their curvatures bounds D(s) by ``(1 - s)**2 * r**2 / h``.

    Parameters
    ----------
    power : float, default=1.5
        Between 1, which is `Poisson`, and 2, which is `Gamma`.

    See Also
    --------
    Gamma : For amounts that are never zero.

    Examples
    --------
    >>> import parsimon as ps
    >>> family = ps.families.Tweedie(power=1.3)
    >>> model = ps.Lasso(0, family=family).fit([[0], [0], [1], [1]], [0, 40, 0, 400])
    >>> model.predict([[0], [1]]).round(6)
    array([ 20., 200.])
    """

    power: float = 1.5

    name = "tweedie"
    has_pearson_bound = True

    def __post_init__(self) -> None:
        if not (isinstance(self.power, Real) and 1 < self.power < 2):
            raise ValueError(
                f"power must be between 1 and 2, not {self.power!r}; those two are the poisson "
                "and gamma families."
            )

    @property
    def parameter(self) -> float:
        return float(self.power)

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        down, up = self.power - 1, 2 - self.power
        loss = y * self.mean(-down * eta) / down + self.mean(up * eta) / up
        return 2 * np.maximum(loss - y**up / (down * up), 0.0)

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        down, up = parameter - 1, 2 - parameter
        for i in range(n):
            a = y[i] * exp(-down * eta[i])
            b = exp(up * eta[i])
            neg_grad[i] = a - b
            curvature[i] = down * a + up * b
