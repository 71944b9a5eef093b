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
    criterion : str, default="auto"
        ``"auto"`` takes ``alpha = 1.1 * z / sqrt(n)``, with z the normal quantile at
        ``1 - 0.05 / (2 * p)`` (Belloni, Chernozhukov and Wang 2011). It gives way to ``"cv"`` if
        ``alphas`` or ``cv`` is given. The other criteria and parameters are `ElasticNet`'s.

    Attributes
    ----------
    sigma_ : float
        The root mean squared error. The fit is the lasso's at ``alpha_ * sigma_``.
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

    def worst_case(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> AnyMatrix:
        """The allowed disturbance of X, in its units, under which this model predicts y worst.

        The root mean squared error on ``X + worst_case(X, y)`` is the objective on these rows.
        Only kept columns are disturbed, so the result is sparse if X is.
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
