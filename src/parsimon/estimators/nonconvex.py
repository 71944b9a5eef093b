"""Penalties that level off, and so leave large coefficients nearly unshrunk."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.base import estimator
from parsimon.estimators.linear import Penalizing
from parsimon.penalties import shapes
from parsimon.solvers.methods import Method
from parsimon.solvers.penalized.nonconvex import Nonconvex


@estimator
class _Nonconvex(Penalizing):
    @abstractmethod
    def _shape(self) -> shapes.Shape: ...

    def _methods(self, design: Design) -> Sequence[Method]:
        lasso = self._lasso(design)
        shape = self._shape()
        if shape.kind == shapes.LASSO:
            return [lasso]
        return [Nonconvex(lasso.penalty._replace(shape=shape), lasso.options, lasso.grid)]


def _gamma(value: float, least: int) -> float:
    if parameters.number(value, "gamma") <= least:
        raise ValueError(f"gamma must be above {least}, not {value!r}.")
    return float(value)


@estimator
class SCAD(_Nonconvex):
    """The smoothly clipped absolute deviation penalty, which leaves large coefficients unshrunk.

    It minimizes half the mean squared error plus a penalty on each standardized coefficient, whose
    slope is alpha up to a size of alpha, and falls to zero at ``gamma * alpha``. That is not
    convex: a fit is the coordinatewise minimum that is reached by lowering alpha from the empty
    model, and it has no duality gap.

    Parameters
    ----------
    tol : float, default=1e-7
        The relative tolerance of the conditions for a minimum.
    gamma : float, default=3.7
        Above 2. The larger it is, the closer to the lasso.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, classes_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    MCP : Its penalty levels off sooner.
    AdaptiveLasso, RelaxedLasso : Shrink less by convex fits, each with one minimum.

    References
    ----------
    Fan and Li (2001), Variable selection via nonconcave penalized likelihood and its oracle
    properties, J. Amer. Statist. Assoc. 96.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.SCAD(alpha=10).fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's5']
    """

    gamma: float = 3.7

    def _shape(self) -> shapes.Shape:
        return shapes.Shape(shapes.SCAD, _gamma(self.gamma, least=2))


@estimator
class MCP(_Nonconvex):
    """The minimax concave penalty, which leaves large coefficients unshrunk.

    It minimizes half the mean squared error plus a penalty on each standardized coefficient, whose
    slope falls from alpha at zero to zero at ``gamma * alpha``. That is not convex: a fit is the
    coordinatewise minimum that is reached by lowering alpha from the empty model, and it has no
    duality gap.

    Parameters
    ----------
    tol : float, default=1e-7
        The relative tolerance of the conditions for a minimum.
    gamma : float, default=3.0
        Above 1. The larger it is, the closer to the lasso.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, classes_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    SCAD : Treats small coefficients as the lasso does.
    AdaptiveLasso, RelaxedLasso : Shrink less by convex fits, each with one minimum.

    References
    ----------
    Zhang (2010), Nearly unbiased variable selection under minimax concave penalty, Ann.
    Statist. 38.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.MCP(alpha=10).fit(X, y).selected_.tolist()
    ['bmi', 's5']
    """

    gamma: float = 3.0

    def _shape(self) -> shapes.Shape:
        return shapes.Shape(shapes.MCP, _gamma(self.gamma, least=1))


@estimator
class Bridge(_Nonconvex):
    """Least squares with a penalty between the lasso's and a count of the columns.

    It minimizes ``mean squared error / 2 + alpha * sum(|b|**q)`` on standardized columns. A fit
    is a coordinatewise minimum: the better of those reached from the previous alpha and, up to 50
    columns, from the lasso.

    Parameters
    ----------
    alpha_min_ratio : float, optional
        The last alpha of an automatic grid over its first. By default that of `Lasso` to the power
        ``2 - q``, and tuning may go lower.
    tol : float, default=1e-7
        The relative tolerance of the conditions for a minimum.
    q : float, default=0.5
        Above 0, where it nears best subset, and at most 1, which is the lasso.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, family_, n_iter_
    dual_gap_ : float
        For ``q=1`` only: the relative duality gap, as in `Lasso`.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    MCP, SCAD : Concave penalties for any family.
    BestSubset : The limit of a small q, solved exactly.

    References
    ----------
    Frank and Friedman (1993), A statistical view of some chemometrics regression tools,
    Technometrics 35.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Bridge(alpha=50).fit(X, y).selected_.tolist()
    ['bmi', 's5']
    """

    q: float = 0.5
    family: ClassVar[str] = "gaussian"  # type: ignore[misc]

    def _shape(self) -> shapes.Shape:
        q = parameters.positive(self.q, "q", high=1)
        return shapes.Shape() if q == 1 else shapes.Shape(shapes.BRIDGE, q)
