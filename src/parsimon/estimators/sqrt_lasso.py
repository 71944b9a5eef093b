"""The square-root lasso."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtri

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.alpha import AlphaEstimator
from parsimon.estimators.base import estimator
from parsimon.estimators.docs import documented
from parsimon.runtime import inputs
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import AnyMatrix
from parsimon.solvers.methods import Method
from parsimon.solvers.options import Grid
from parsimon.solvers.penalized.sqrt_lasso import SquareRoot
from parsimon.tuning import CRITERIA
from parsimon.tuning.criteria import check_frequencies


@estimator
class SqrtLasso(AlphaEstimator):
    """Minimizes ``root mean squared error + alpha * sum(|b|)`` on standardized columns.

    A good alpha does not depend on the noise, so by default nothing is tuned. It is also robust
    regression: the objective is the worst error when each column may be off by a root mean
    square of alpha standard deviations. That guards against errors in X, not outliers in y.

    Parameters
    ----------
    alpha : float, optional
        The strength of the penalty, which has no units. Left out, it is chosen by ``criterion``.
    criterion : str, default="auto"
        With "auto", ``alpha = 1.1 * z / sqrt(n)``, where z is the normal quantile at
        ``1 - 0.05 / (2 * p)``. It gives way to "cv" if ``alphas``, ``alpha_min_ratio`` or ``cv``
        is given. The other criteria are those of `Lasso`.
    alpha_min_ratio : float, optional
        The last alpha of an automatic grid over its first. By default 1e-3, or 0.1 if columns
        outnumber rows, and tuning may go lower.

    Attributes
    ----------
    coef_, intercept_, selected_, alpha_
    sigma_ : float
        The root mean squared error. The fit is the lasso's at ``alpha_ * sigma_``.
    dual_gap_ : float
        The relative duality gap of that lasso fit.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Lasso : Shrinks less, and so predicts better; with ``family="huber"``, for outliers in y.

    References
    ----------
    Belloni, Chernozhukov and Wang (2011), Square-root lasso: pivotal recovery of sparse signals via
    conic programming, Biometrika 98.

    Xu, Caramanis and Mannor (2010), Robust regression and lasso, IEEE Trans. Inform. Theory 56.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.SqrtLasso().fit(X, y)
    >>> model.selected_.tolist(), round(model.alpha_, 3)
    (['bmi', 'bp', 's3', 's5'], 0.147)
    """

    criterion: str = "auto"

    def _is_fixed(self) -> bool:
        return self.alpha is not None or self._has_own_rule()

    def _has_own_rule(self) -> bool:
        is_unset = self.alphas is None and self.alpha_min_ratio is None
        return self.criterion == "auto" and is_unset and self.cv is None

    def _depends_on_unused(self) -> bool:
        return self.alpha is None

    def _criterion(self, design: Design) -> str:
        criterion = parameters.choice(self.criterion, "criterion", ("auto", *CRITERIA))
        return "cv" if criterion == "auto" else criterion

    def _methods(self, design: Design) -> Sequence[Method]:
        grid = self._grid()
        if grid.alphas is None and self._is_fixed():
            problem = design.problem
            check_frequencies(problem, "SqrtLasso's own alpha", "give alpha")
            quantile = -ndtri(0.025 / (int(np.count_nonzero(problem.matrix.norm)) or 1))
            grid = Grid(
                np.array([1.1 * quantile * problem.matrix.norm.max() / problem.matrix.n_obs**0.5])
            )
        return [SquareRoot(grid)]

    def _record(self, method: Method, design: Design) -> None:
        self.sigma_ = float(self.path_.mse[self.point_]) ** 0.5

    @documented
    def worst_case(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> AnyMatrix:
        """Find the allowed disturbance of X under which this model predicts y worst.

        The root mean squared error on ``X + worst_case(X, y)`` is the objective on these rows.

        Returns
        -------
        ndarray or sparse array of shape (n_rows, n_features)
            The disturbance, in the units of X. It touches only kept columns, and is sparse if X is.
        """
        check_order(X=X, y=y, sample_weight=sample_weight)
        fitted = self.predict(X)
        residual = inputs.target(y, fitted.size) - fitted
        weights = inputs.row_weights(sample_weight, fitted.size)
        length = np.average(residual**2, weights=weights) ** 0.5
        direction = residual / length if length else np.ones(fitted.size)
        path = self.path_
        reach = np.zeros(self.n_features_in_)
        assert path.alphas is not None
        reach[path.columns] = path.alphas[self.point_] * (path.sd if self.standardize else 1)
        reach *= -np.sign(self.coef_)
        if sparse.issparse(X):
            return sparse.csc_array(direction[:, None]) @ sparse.csc_array(reach[None])
        return np.outer(direction, reach)
