"""The one result of every solver."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats, Ints


@dataclass(eq=False, repr=False)
class CoefPath:
    """A sequence of linear models, from the simplest on, in the units of the user's columns.

    Attributes
    ----------
    coef : ndarray of shape (n_points, n_features)
        Built on first use from ``columns`` and ``values``.
    columns, values : ndarray
        The columns that any point uses, in increasing order, and their coefficients.
    intercept : ndarray of shape (n_points,)
    alphas : ndarray of shape (n_points,)
        The penalty strengths, decreasing.
    df : ndarray of shape (n_points,)
        Degrees of freedom of the slopes; the intercept adds one. Computed on first use.
    mse : ndarray of shape (n_points,)
        The weighted mean squared error on the rows that were fitted.
    dual_gap : ndarray of shape (n_points,)
        How far each objective can be above its minimum, over the objective of the empty model.
    n_iter : ndarray of shape (n_points,)
    converged : bool
        Whether every point met the tolerance.
    feature_names : ndarray of str, or None
        The column names, if X was a frame.
    """

    n_features: int
    columns: Ints
    values: Floats
    intercept: Floats
    alphas: Floats
    mse: Floats
    dual_gap: Floats
    n_iter: Ints
    converged: bool
    _df: Floats | Callable[[], Floats]
    feature_names: np.ndarray | None = field(default=None)

    def __len__(self) -> int:
        return len(self.intercept)

    def __repr__(self) -> str:
        used = f"{self.columns.size} of {self.n_features} columns used"
        return f"<CoefPath: {len(self)} points, {used}>"

    def __getstate__(self) -> dict[str, Any]:
        # A pending df refers to columns of the training data, which must not enter a pickle.
        state = self.__dict__ | {"_df": self.df}
        state.pop("coef", None)
        return state

    @property
    def df(self) -> Floats:
        if callable(self._df):
            self._df = self._df()
        return self._df

    @cached_property
    def coef(self) -> Floats:
        coef = np.zeros((len(self), self.n_features))
        coef[:, self.columns] = self.values
        return coef

    def point(self, k: int) -> Floats:
        """Row ``k`` of `coef`, without building the others."""
        coef = np.zeros(self.n_features)
        coef[self.columns] = self.values[k]
        return coef

    def predict(self, X: Any) -> Floats:
        """Predictions of shape (n_rows, n_points)."""
        X = inputs.new_matrix(X, self.n_features, self.feature_names)
        return np.asarray(X[:, self.columns] @ self.values.T) + self.intercept
