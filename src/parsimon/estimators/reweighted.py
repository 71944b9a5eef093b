"""Lassos in two stages, which shrink strong columns less."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.base import estimator
from parsimon.estimators.linear import Penalizing
from parsimon.penalties.penalty import EXCLUDED
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats
from parsimon.solvers.methods import Method
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.penalized.pilot import PILOTS
from parsimon.solvers.penalized.reweighted import Adaptive, FirstStage, PenaltyFactors, Relaxed


@estimator
class AdaptiveLasso(Penalizing):
    """The lasso with each penalty divided by the size of a pilot estimate.

    It minimizes ``mean squared error / 2 + alpha * sum(|b| / |pilot|**gamma)`` on standardized
    columns, so strong columns are shrunk less. Each fold fits its own pilot.

    Parameters
    ----------
    alpha_min_ratio : float, optional
        The last alpha of an automatic grid over its first. By default that of `Lasso` to the power
        ``0.75 * (1 + gamma)``, and tuning may go lower.
    gamma : float or sequence of float, default=1.0
        The power, from 0 to 4. A sequence is tuned together with alpha.
    pilot : {"auto", "ols", "ridge", "marginal"} or array of shape (n_features,), default="auto"
        With "auto" it is least squares if rows are over twice the columns and those are not
        collinear, and otherwise ridge tuned by GCV. "marginal" is each column's own slope.
        An array is in the units of X, and must come from other rows or tuning will favour it.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_
    gamma_ : float
        The power that was used.
    penalty_factor_ : ndarray of shape (n_features,)
        The factors that resulted; infinite where the pilot is zero.
    family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    RelaxedLasso : Shrinks less without a pilot.
    MCP : Often better when a few columns are strong.

    References
    ----------
    Zou (2006), The adaptive lasso and its oracle properties, J. Amer. Statist. Assoc. 101.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.AdaptiveLasso(criterion="cv1se").fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's1', 's5']
    """

    gamma: float | Sequence[float] = 1.0
    pilot: str | ArrayLike = "auto"

    def _is_fixed(self) -> bool:
        return super()._is_fixed() and np.size(self.gamma) == 1

    def _methods(self, design: Design) -> Sequence[Method]:
        pilot: str | Floats
        if isinstance(self.pilot, str):
            pilot = parameters.choice(self.pilot, "pilot", PILOTS)
        else:
            given = self._by_column("pilot")
            pilot = inputs.vector(given, "pilot", design.n_features, "columns of X")
        gammas = parameters.candidates(self.gamma, "gamma")
        lasso = self._lasso(design)
        return [Adaptive(lasso, parameters.number(g, "gamma", high=4), pilot) for g in gammas]

    def _on_grid(self, winner: Adaptive, alphas: Floats) -> Sequence[Method]:
        return [replace(winner, lasso=winner.lasso.on_grid(alphas))]

    def _record(self, method: Method, design: Design) -> None:
        assert isinstance(method, Adaptive)
        factor = self.path_.details_as(PenaltyFactors).values
        self.gamma_ = method.gamma
        self.penalty_factor_ = np.where(factor < EXCLUDED, factor, np.inf)


@estimator
class RelaxedLasso(Penalizing):
    """The lasso selects at alpha, and is fitted again on its columns at ``phi * alpha``.

    This is Meinshausen's estimator. glmnet blends the lasso with least squares instead, which
    differs when a coefficient changes sign.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, phi_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    VISA : Its second stage can admit more columns.
    AdaptiveLasso : Shrinks each column by its own amount.

    References
    ----------
    Meinshausen (2007), Relaxed lasso, Comput. Statist. Data Anal. 52.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.RelaxedLasso(alpha=20).fit(X, y)
    >>> model.selected_.tolist(), model.phi_
    (['bmi', 'bp', 's5'], 0.0)
    """

    phi: float | Sequence[float] | None = None
    _admits_others: ClassVar[bool] = False

    def _is_fixed(self) -> bool:
        return super()._is_fixed() and len(self._phis()) == 1

    def _phis(self) -> list[float]:
        if self.phi is None:
            return [1.0, 0.75, 0.5, 0.25, 0.0]
        phis = parameters.candidates(self.phi, "phi")
        return [parameters.number(phi, "phi", high=1) for phi in phis]

    def _methods(self, design: Design) -> Sequence[Method]:
        return self._stages(self._lasso(design))

    def _on_grid(self, winner: Relaxed, alphas: Floats) -> Sequence[Method]:
        return self._stages(winner.first.lasso.on_grid(alphas))

    def _stages(self, lasso: Penalized) -> Sequence[Method]:
        first = FirstStage(lasso)
        return [Relaxed(first, phi, self._admits_others) for phi in self._phis()]

    def _record(self, method: Method, design: Design) -> None:
        assert isinstance(method, Relaxed)
        self.phi_ = method.phi


@estimator
class VISA(RelaxedLasso):
    """A relaxed lasso whose second stage can still admit a column that the first one missed.

    With P the lasso's columns at alpha, it minimizes::

        mean squared error / 2 + alpha * (phi * sum(|b| in P) + sum(|b| not in P))

    This objective is our reconstruction of the idea of Radchenko and James. It may differ from
    their algorithm, and none of their results is claimed for it.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_, phi_, family_, classes_, dual_gap_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    RelaxedLasso : Keeps to the lasso's columns.

    References
    ----------
    Radchenko and James (2008), Variable inclusion and shrinkage algorithms, J. Amer. Statist.
    Assoc. 103.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.VISA(alpha=5, phi=0.25).fit(X, y).selected_.tolist()
    ['sex', 'bmi', 'bp', 's3', 's5']
    """

    _admits_others: ClassVar[bool] = True
