"""Least squares."""

from dataclasses import dataclass

from parsimon.families.base import Family
from parsimon.runtime.arrays import Floats


@dataclass(frozen=True)
class Gaussian(Family):
    """Least squares, for any number: the loss is ``(y - eta)**2 / 2``.

    Its conjugate at -t is ``t**2 / 2 - t * y``, so ``D(s) = (1 - s)**2 * r**2 / 2``.

    See Also
    --------
    Huber : For a y with outliers.
    Gamma : For a positive y whose noise grows with its mean.

    Examples
    --------
    >>> import parsimon as ps
    >>> model = ps.Lasso(0, family=ps.families.Gaussian()).fit([[0], [1], [2]], [1, 3, 5])
    >>> model.coef_.round(6)
    array([2.])
    """

    name = "gaussian"
    has_pearson_bound = True
    is_quadratic = True
    estimator = "least squares"
    measure = "mean squared error"

    def deviance(self, y: Floats, eta: Floats) -> Floats:
        return (y - eta) ** 2

    @staticmethod
    def row_derivatives(
        n: int, y: Floats, eta: Floats, parameter: float, neg_grad: Floats, curvature: Floats
    ) -> None:
        for i in range(n):
            neg_grad[i] = y[i] - eta[i]
            curvature[i] = 1.0
