"""What every estimator shares: fitting, tuning, predicting, selecting and the summary."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats
from parsimon.solvers.methods import Method
from parsimon.tuning import CRITERIA, Folds, Tuning, tune

if TYPE_CHECKING:
    import pandas as pd

DEFAULT_FOLDS = 10


class PathEstimator(SelectorMixin, RegressorMixin, BaseEstimator):
    """A linear model that is one point of a path. A subclass says which methods make paths."""

    criterion: str
    cv: Any
    standardize: bool
    fit_intercept: bool
    random_state: Any
    n_jobs: int | None

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep the ``locals()`` of ``__init__`` unchanged, as scikit-learn requires."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    @abstractmethod
    def _methods(self, design: Design) -> Sequence[Method]:
        """The candidates, one for each setting of the parameters that the path does not vary."""

    @abstractmethod
    def _is_fixed(self) -> bool:
        """Whether the user has left nothing to tune."""

    @abstractmethod
    def _record(self, method: Method, point: int) -> None:
        """Store the chosen parameters."""

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fit the path and, unless the user has fixed it, choose a point.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
        y : array of shape (n_rows,)
        sample_weight : array of shape (n_rows,), optional
            Frequencies: a weight of 2 is the row twice, and 0 deletes it.
        groups : array of shape (n_rows,), optional
            Rows with the same label share a fold.
        """
        criterion = parameters.choice(self.criterion, "criterion", CRITERIA)
        design = parameters.design(X, y, sample_weight, self.standardize, self.fit_intercept)
        methods = self._methods(design)
        tuning: Tuning | None = None
        with threads.limit(parameters.n_jobs(self.n_jobs)):
            if self._is_fixed():
                winner, path = 0, methods[0].path(design.problem)
                converged = path.converged
            else:
                winner, path, tuning, converged = tune(
                    methods, design, *self._plan(criterion, design, groups)
                )
        self._note_columns(X, path.n_features)
        path.feature_names = getattr(self, "feature_names_in_", None)
        point = tuning.chosen if tuning else 0
        self.path_, self.converged_ = path, converged
        self.coef_, self.intercept_ = path.point(point), float(path.intercept[point])
        self.dual_gap_, self.n_iter_ = float(path.dual_gap[point]), max(int(path.n_iter[point]), 1)
        kept = self.coef_.nonzero()[0]
        self.selected_ = kept if path.feature_names is None else path.feature_names[kept]
        self._sd = design.problem.sd
        self.__dict__.pop("tuning_", None)
        if tuning:
            self.tuning_ = tuning
        self._record(methods[winner], point)
        if not converged:
            parameters.warn_unconverged(path)
        return self

    def _plan(self, criterion: str, design: Design, groups: Any) -> tuple[str, Any]:
        """The criterion to use, and a function that makes the folds if it needs any."""
        cv = self.cv
        if criterion == "loo" and (cv is not None or groups is not None):
            criterion = "cv"  # Single rows would ignore the user's folds, or split their groups.
        if cv is None:
            cv = design.rows.size if criterion == "loo" else DEFAULT_FOLDS
        return criterion, lambda: Folds.make(design, cv, groups, self.random_state)

    def _note_columns(self, X: Any, n_columns: int) -> None:
        if type(X) is np.ndarray:  # scikit-learn's search for names costs as much as a small fit.
            self.n_features_in_ = n_columns
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)

    def predict(self, X: Any) -> Floats:
        """Predict y. A frame must have the columns of ``fit``, in the same order."""
        check_is_fitted(self)
        X = validate_data(self, X, reset=False, accept_sparse=["csr", "csc"])
        kept = self.coef_.nonzero()[0]
        if 20 * kept.size < self.coef_.size:
            return np.asarray(X[:, kept] @ self.coef_[kept]) + self.intercept_
        return np.asarray(X @ self.coef_) + self.intercept_

    def summary(self) -> "pd.DataFrame":
        """The intercept and the kept columns, strongest first.

        ``coefficient`` is in the user's units, and ``per_sd`` is the change in y for one
        standard deviation of the column.
        """
        import pandas as pd

        check_is_fitted(self)
        kept = self.coef_.nonzero()[0]
        per_sd = self.coef_[kept] * self._sd[kept]
        order = np.argsort(-np.abs(per_sd), kind="stable")
        table = {
            "coefficient": [self.intercept_, *self.coef_[kept[order]]],
            "per_sd": [np.nan, *per_sd[order]],
        }
        return pd.DataFrame(table, index=["(intercept)", *self.get_feature_names_out()[order]])

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return np.asarray(self.coef_ != 0)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
