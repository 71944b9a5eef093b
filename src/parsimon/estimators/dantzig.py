"""The Dantzig selector."""

from collections.abc import Sequence

import numpy as np

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.alpha import AlphaEstimator
from parsimon.estimators.base import estimator
from parsimon.solvers.dantzig import Selector
from parsimon.solvers.methods import Method


@estimator
class Dantzig(AlphaEstimator):
    """The least ``sum(|b|)`` that leaves no column a correlation with the residual above alpha.

    Alpha is on the lasso's scale, and the two often agree (Candès and Tao 2007). Each fit is
    certified by its dual. Other parameters are as in `ElasticNet`.

    Parameters
    ----------
    refit : bool or {"gauss", "double"}, default=False
        True or ``"gauss"`` is least squares on the kept columns. ``"double"`` runs the selector
        on them again at ``phi * alpha``. Tuning includes the refit.
    phi : float, default=0.5
    """

    refit: bool | str = False
    phi: float = 0.5

    def _methods(self, design: Design) -> Sequence[Method]:
        shares = {"gauss": 0.0, "double": parameters.number(self.phi, "phi", high=1)}
        if self.refit is None or isinstance(self.refit, bool | np.bool_):
            phi = 0.0 if self.refit else 1.0
        else:
            phi = shares[parameters.choice(self.refit, "refit", shares)]
        return [Selector(self._grid(), phi)]
