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

    With Z the standardized columns, the constraint is ``max(|Z' (y - Z b)|) / n <= alpha``. So
    alpha is on the lasso's scale, and the two often agree. Each fit is certified by its dual.

    Parameters
    ----------
    alpha : float, optional
        The limit, at least 0. Tuned by ``criterion`` when left out.
    refit : bool or {"gauss", "double"}, default=False
        True or "gauss" is least squares on the kept columns. "double" runs the selector on them
        again at ``phi * alpha``. Tuning includes the refit.
    phi : float, default=0.5
        For "double": the share of alpha in the second run, from 0 to 1.

    Attributes
    ----------
    coef_, intercept_, selected_
    alpha_ : float
        The limit in this fit.
    dual_gap_ : float
        The relative duality gap of the linear program or, if larger, the breach of its constraint.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Lasso : Predicts much the same, in far less time.

    References
    ----------
    Candès and Tao (2007), The Dantzig selector: statistical estimation when p is much larger
    than n, Ann. Statist. 35.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Dantzig(alpha=10, refit="gauss").fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's3', 's5']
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
