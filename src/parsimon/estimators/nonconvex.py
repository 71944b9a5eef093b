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
    """The smoothly clipped absolute deviation penalty (Fan and Li 2001).

    Its slope in a standardized coefficient is alpha up to a size of alpha, and falls to zero at
    ``gamma * alpha``. The objective is not convex: a fit is the coordinatewise minimum that is
    reached by lowering alpha from the empty model. Other parameters are as in `ElasticNet`.

    Parameters
    ----------
    gamma : float, default=3.7
        Above 2. The larger it is, the closer to the lasso.
    """

    gamma: float = 3.7

    def _shape(self) -> shapes.Shape:
        return shapes.Shape(shapes.SCAD, _gamma(self.gamma, least=2))


@estimator
class MCP(_Nonconvex):
    """The minimax concave penalty (Zhang 2010): as `SCAD`, but its slope falls from the start.

    Parameters
    ----------
    gamma : float, default=3
        Above 1. The larger it is, the closer to the lasso.
    """

    gamma: float = 3.0

    def _shape(self) -> shapes.Shape:
        return shapes.Shape(shapes.MCP, _gamma(self.gamma, least=1))


@estimator
class Bridge(_Nonconvex):
    """Minimizes ``mean squared error / 2 + alpha * sum(|b|**q)`` on standardized columns.

    A fit is a coordinatewise minimum: the better of those reached from the previous alpha and,
    up to 50 columns, from the lasso. Other parameters are as in `ElasticNet`.

    Parameters
    ----------
    q : float, default=0.5
        Above 0, where it nears best subset, and at most 1, which is the lasso.
    """

    q: float = 0.5
    family: ClassVar[str] = "gaussian"  # type: ignore[misc]

    def _shape(self) -> shapes.Shape:
        q = parameters.positive(self.q, "q", high=1)
        return shapes.Shape() if q == 1 else shapes.Shape(shapes.BRIDGE, q)
