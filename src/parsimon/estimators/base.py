"""What every estimator shares: fitting, tuning, predicting, selecting and the summary."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Self, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from parsimon import families
from parsimon.designs import Design
from parsimon.estimators import columns, frames, parameters, warnings
from parsimon.estimators.docs import documented
from parsimon.estimators.frames import DataFrame
from parsimon.families.base import Family
from parsimon.penalties.groups import whole
from parsimon.runtime import containers, progress, threads
from parsimon.runtime.alignment import aligned, check_order, computed
from parsimon.runtime.arrays import AnyMatrix, Bools, Floats
from parsimon.runtime.chunks import is_lazy, map_rows, not_in_memory
from parsimon.runtime.predictor import linear_predictor
from parsimon.solvers.methods import Method
from parsimon.tuning import CRITERIA, Choice, Folds, Tuning, tune

DEFAULT_FOLDS = 10


@dataclass_transform(kw_only_default=True, eq_default=False, field_specifiers=(field,))
def estimator[Estimator: type](cls: Estimator) -> Estimator:
    """Write the ``__init__`` that scikit-learn asks for, from a class's fields and its bases'.

    The docstring gets the shared description of each parameter that it leaves out.
    """
    dataclass(kw_only=True, repr=False, eq=False)(cls)
    return documented(cls)


def summary_table(intercept: float, terms: Iterable[str], slopes: Floats, sd: Floats) -> DataFrame:
    import pandas as pd

    table = {"coefficient": [intercept, *slopes], "per_sd": [np.nan, *slopes * sd]}
    return pd.DataFrame(table, index=["(intercept)", *terms])


@estimator
class PathModel(RegressorMixin, BaseEstimator):
    """A linear model that is one point of a path. A subclass says which methods make paths."""

    criterion: str = "cv"
    cv: Any = None
    standardize: bool = True
    fit_intercept: bool = True
    random_state: Any = 0
    n_jobs: int | None = -1

    _column_labels = None  # of the frame that is being fitted

    @abstractmethod
    def _methods(self, design: Design) -> Sequence[Method]:
        """The candidates, one for each setting of the parameters that the path does not vary."""

    @abstractmethod
    def _is_fixed(self) -> bool:
        """Whether the user has left nothing to tune."""

    def _has_own_rule(self) -> bool:
        """Whether it is left to a rule without folds, which any ``cv`` would replace."""
        return False

    def _depends_on_unused(self) -> bool:
        """Whether the fit could change if a column that it does not use were taken away."""
        return True

    def _family(self) -> Family:
        return families.named("gaussian")

    def _is_classifier(self) -> bool:
        return self._family().is_classification

    def _pose(self, design: Design) -> Design:
        """The design to fit, from that of the user's columns."""
        return design

    def _criterion(self, design: Design) -> str:
        return parameters.choice(self.criterion, "criterion", CRITERIA)

    def _by_column(self, name: str) -> Any:
        """A parameter that may have a value for each column, in the order of the columns."""
        return columns.in_order(getattr(self, name), name, self._column_labels)

    def _receive(self, X: Any, y: Any) -> Any:
        """X as a frame if it is a table, after checking the parameters that have rows."""
        X = containers.collected(X)
        self._column_labels = getattr(X, "columns", None)
        if hasattr(self.cv, "shape"):
            check_order(X=X, y=y, cv=self.cv)
        return X

    def _record(self, method: Method, design: Design) -> None:
        """Store what this method has to say beyond its path."""

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Fit the path and, unless the user has fixed it, choose a point.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            Finite numbers. It may be a memory map, a Dask array, or a pandas, polars, Arrow or
            Dask table.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = self._receive(X, y)
        scaling = parameters.scaling(self.standardize, self.fit_intercept)
        design = parameters.design(
            X,
            y,
            sample_weight,
            scaling=scaling,
            family=self._family(),
            offset=offset,
            groups=groups,
        )
        self._fit(design)
        frames.note_columns(self, X, design.n_features)
        self.path_.note_columns(X)
        if self._is_classifier():
            self.classes_ = np.asarray(design.classes)
        return self

    def _fit(self, design: Design) -> None:
        tuning: Tuning | None = None
        with threads.limit(parameters.n_jobs(self.n_jobs)), progress.shown():
            design = self._pose(design)
            criterion = self._criterion(design)
            methods = self._methods(design)
            if self._is_fixed():
                method = methods[0]
                path = methods[0].path(design.problem)
                converged = path.converged
            else:
                method, path, tuning, converged = self._tune(
                    methods, design, *self._plan(criterion, design)
                )
            point = tuning.chosen if tuning else len(path) - 1
            method.finish(design, path, point)
        self.path_ = path.label(design)
        self.point_ = point
        self.converged_ = converged
        self._terms = path.point(point)
        self.coef_ = self._terms[: path.n_features]
        self.intercept_ = float(path.intercept[point])
        self._support = whole(design.groups, self.coef_ != 0)
        setattr(self, f"{path.parameter}_", path.grid[point].item())
        if path.dual_gap is not None:
            self.dual_gap_ = float(path.dual_gap[point])
        if path.n_iter is not None:
            self.n_iter_ = max(int(path.n_iter[point]), 1)
        self._forget("tuning_")
        if tuning:
            self.tuning_ = tuning
        self._record(method, design)
        if not converged:
            warnings.warn_unconverged(path)
        if path.unbounded is not None and path.unbounded[point]:
            self.converged_ = False
            warnings.warn_unbounded()

    def _tune(
        self, methods: Sequence[Method], design: Design, criterion: str, folds: Callable[[], Folds]
    ) -> Choice:
        return tune(methods, design, criterion, folds)

    def _forget(self, *names: str) -> None:
        """Drop attributes that an earlier fit may have left."""
        for name in names:
            self.__dict__.pop(name, None)

    def _plan(self, criterion: str, design: Design) -> tuple[str, Callable[[], Folds]]:
        """The criterion to use, and a function that makes the folds if it needs any."""
        cv = self.cv
        if criterion == "loo" and (cv is not None or design.row_groups is not None):
            criterion = "cv"  # Single rows would ignore the user's folds, or split their groups.
        if cv is None:
            cv = design.n_rows if criterion == "loo" else DEFAULT_FOLDS
        return criterion, cache(lambda: Folds.make(design, cv, self.random_state))

    @documented
    def predict(self, X: Any, offset: ArrayLike | None = None) -> np.ndarray:
        """Predict for new rows. A frame must have the fitted columns, in order.

        Returns
        -------
        ndarray of shape (n_rows,)
            The mean of y, or the likelier class; lazily, if X is a Dask array or frame.
        """
        X, given = self._new_rows(X, offset=offset)
        return self._linked(self._outcome(), X, given["offset"])

    def _outcome(self) -> Callable[[Floats], Any]:
        """What `predict` makes of the linear predictor."""
        if self._is_classifier():
            classes = np.asarray(self.classes_)
            return lambda eta: classes[(eta > 0).astype(int)]
        return self.path_.family.mean

    @available_if(_is_classifier)
    @documented
    def decision_function(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Score new rows for the second class. Only the binomial family has this method.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log odds of ``classes_[1]``.
        """
        return self.linear_predictor(X, offset)

    @available_if(_is_classifier)
    @documented
    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Predict the chance of each class. Only the binomial family has this method.

        Returns
        -------
        ndarray of shape (n_rows, 2)
            A column for each of ``classes_``.
        """
        family = self._family()
        return self._mapped(lambda eta: family.mean(eta[:, None] * [-1, 1]), X, offset)

    @documented
    def score(self, X: Any, y: ArrayLike, sample_weight: Any = None, offset: Any = None) -> float:
        """Measure how well the model predicts these rows.

        Returns
        -------
        float
            R², or for classes the accuracy.
        """
        metric = accuracy_score if self._is_classifier() else r2_score
        X, given = self._new_rows(X, y=y, sample_weight=sample_weight, offset=offset)
        predicted = self._linked(self._outcome(), X, given.pop("offset"))
        y, sample_weight, predicted = computed(given | {"X": predicted}).values()
        if self._is_classifier() and self.classes_.tolist() == [0, 1] and np.mod(y, 1).any():
            return float(
                np.average(np.where(predicted, y, 1 - np.asarray(y)), weights=sample_weight)
            )
        return float(metric(y, predicted, sample_weight=sample_weight))

    @documented
    def linear_predictor(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Add up the intercept, the terms and any offset.

        Returns
        -------
        ndarray of shape (n_rows,)
            The prediction on the scale of the link, such as the log of a mean count.
        """
        return self._mapped(lambda eta: eta, X, offset)

    def _mapped(self, link: Callable[[Floats], Any], X: Any, offset: Any) -> Any:
        """``link`` of the linear predictor; lazily, if X is a Dask array or frame."""
        X, given = self._new_rows(X, offset=offset)
        return self._linked(link, X, given["offset"])

    def _new_rows(self, X: Any, **vectors: Any) -> tuple[Any, dict[str, Any]]:
        """X, held to the fitted columns, and the vectors that go with its rows."""
        check_is_fitted(self)
        if is_lazy(X):
            frames.check_lazy(self, X)
            return aligned(X, **vectors)
        X, vectors = aligned(X, **vectors)
        return frames.new_rows(self, X), vectors

    def _linked(self, link: Callable[[Floats], Any], X: Any, offset: Any) -> Any:
        if not is_lazy(X):
            return link(self._linear(X, self.path_.offsets(offset, X.shape[0])))
        if offset is None:
            self.path_.offsets(None, 1)  # This raises if the fit had one.
        if self.path_.interactions:
            raise not_in_memory("A model with interactions")
        is_used = np.count_nonzero(np.atleast_2d(self.coef_), axis=0) > 0
        is_used[0] = True  # Even the empty model reads a column, to count the rows.
        slopes, intercept = self.coef_[..., is_used], self.intercept_
        every = np.arange(slopes.shape[-1])

        def predict(rows: Floats, offset: Any) -> Any:
            return link(linear_predictor(rows, every, slopes, intercept, offset))

        like = predict(np.empty((0, every.size)), None)
        return map_rows(predict, X, is_used.nonzero()[0], like, offset)

    def _linear(self, X: AnyMatrix, offset: Floats | None = None) -> Floats:
        if self.path_.interactions:
            return self.path_.linear_predictor(X, self.point_, offset)
        columns = np.atleast_2d(self.coef_).any(axis=0).nonzero()[0]
        return linear_predictor(X, columns, self.coef_[..., columns], self.intercept_, offset)

    def summary(self) -> DataFrame:
        """Tabulate the intercept and the kept columns, strongest first.

        Returns
        -------
        DataFrame
            The ``coefficient`` is in the user's units, and ``per_sd`` is the change in y, or in
            its log or log odds, for one standard deviation of the column.
        """
        check_is_fitted(self)
        path = self.path_
        kept = path.strongest(self.point_)
        slopes = path.values[self.point_, kept]
        return summary_table(self.intercept_, path.names(path.columns[kept]), slopes, path.sd[kept])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.positive_only = self._family().mean_range == (0, np.inf)
        if self._is_classifier():
            tags.estimator_type = "classifier"
            tags.regressor_tags = None
            tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags


@estimator
class PathEstimator(SelectorMixin, PathModel):
    """A `PathModel` that is also a selector of the columns that it uses."""

    @property
    def selected_(self) -> np.ndarray:
        """The kept columns: names for a frame, else positions."""
        kept = self._get_support_mask().nonzero()[0]
        names = self.path_.feature_names
        return kept if names is None else names[kept]

    @documented
    def transform(self, X: Any) -> Any:
        """Reduce X to the columns of ``selected_``.

        Returns
        -------
        array, sparse matrix or frame of shape (n_rows, n_selected)
            The kept columns; lazily, if X is a Dask array or frame.
        """
        X = containers.readable(X)
        if not is_lazy(X):
            frames.check_order(self, X)
            return super().transform(X)
        kept = self._get_support_mask().nonzero()[0]
        frames.check_lazy(self, X)
        return X[list(X.columns[kept])] if hasattr(X, "columns") else X[:, kept]

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self._support

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
