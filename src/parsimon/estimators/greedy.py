"""Paths that are built step by step: least angle regression, forward stagewise and boosting."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.base import PathEstimator, estimator
from parsimon.solvers.greedy.boosting import Boosting
from parsimon.solvers.greedy.lars import VARIANTS, LeastAngle
from parsimon.solvers.methods import MOST_STEPS, Method

_MOST_TUNED_STEPS = 256_000


@estimator
class _Greedy(PathEstimator):
    n_steps: int | None = field(default=None, kw_only=False)

    def _is_fixed(self) -> bool:
        return self.n_steps is not None

    def _limits(self, first: int) -> dict[str, Any]:
        """The steps to take. Tuning tries ``first``, and more if the best is near their end."""
        if self.n_steps is None:
            return {"limit": first, "most": _MOST_TUNED_STEPS}
        return {"limit": parameters.count(self.n_steps, "n_steps", high=MOST_STEPS)}


@estimator
class Lars(_Greedy):
    """Least angle regression: the active columns stay equally correlated with the residual.

    A step ends when another column catches up, so the path shows the exact order in which columns
    enter. ``criterion="cp"`` is the classical rule for stopping.

    Parameters
    ----------
    method : {"lar", "lasso", "stagewise"}, default="lar"
        With "lar" columns only enter. "lasso" drops a column whose coefficient reaches zero, which
        gives the lasso's path. "stagewise" rests a column that would move against its correlation,
        which gives the limit of `Stagewise` for small steps.

    Attributes
    ----------
    coef_, intercept_, selected_, n_steps_
    alpha_ : float
        The largest correlation of a column with the residual, on the lasso's scale.
    dual_gap_ : float
        For ``method="lasso"`` only: the relative duality gap, as in `Lasso`.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    lars_path : The knots, without tuning.
    Lasso : Faster, if a penalized fit is all that is needed.

    References
    ----------
    Efron, Hastie, Johnstone and Tibshirani (2004), Least angle regression, Ann. Statist. 32.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Lars(criterion="cp").fit(X, y).n_steps_
    7
    """

    method: str = "lar"

    def _methods(self, design: Design) -> Sequence[Method]:
        variant = parameters.choice(self.method, "method", VARIANTS)
        return [LeastAngle(variant=variant, **self._limits(500))]

    def _record(self, method: Method, design: Design) -> None:
        assert self.path_.alphas is not None
        self.alpha_ = float(self.path_.alphas[self.point_])


@estimator
class L2Boost(_Greedy):
    """Componentwise boosting: each step fits the residual on one column, and takes a share of it.

    Stopping early shrinks and selects much as the lasso does. It is R's ``mboost::glmboost``.
    The scale of a column has no effect on it.

    Parameters
    ----------
    learning_rate : float, optional
        The share, above 0 and at most 1; by default 0.1.

    Attributes
    ----------
    coef_, intercept_, selected_, n_steps_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Stagewise : Steps of a fixed length.
    Lasso : A similar path, with an objective.

    References
    ----------
    Bühlmann (2006), Boosting for high-dimensional linear models, Ann. Statist. 34.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.L2Boost(n_steps=10).fit(X, y).selected_.tolist()
    ['bmi', 's5']
    """

    learning_rate: float | None = None

    def _methods(self, design: Design) -> Sequence[Method]:
        rate = 0.1 if self.learning_rate is None else self.learning_rate
        rate = parameters.positive(rate, "learning_rate", high=1)
        return [Boosting(rate=rate, is_stagewise=False, **self._limits(500))]


@estimator
class Stagewise(L2Boost):
    """Incremental forward stagewise: each step moves the most correlated column a fixed distance.

    Its coefficients change more smoothly than the lasso's when columns are collinear.

    Parameters
    ----------
    learning_rate : float, optional
        The distance, in units of y for each standard deviation of a column. By default a
        thousandth of the first column's least-squares coefficient.

    Attributes
    ----------
    coef_, intercept_, selected_, n_steps_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Lars : With ``method="stagewise"``, the exact limit of small steps.
    L2Boost : Steps that shorten as the residual does.

    References
    ----------
    Hastie, Taylor, Tibshirani and Walther (2007), Forward stagewise regression and the monotone
    lasso, Electron. J. Statist. 1.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Stagewise(n_steps=400, learning_rate=0.1).fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's5']
    """

    def _methods(self, design: Design) -> Sequence[Method]:
        rate = self.learning_rate
        rate = 0.0 if rate is None else parameters.positive(rate, "learning_rate")
        return [Boosting(rate=rate, is_stagewise=True, **self._limits(4_000))]
