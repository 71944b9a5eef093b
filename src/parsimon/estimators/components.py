"""Regression on components: PLS and PCR."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from parsimon.designs import Design
from parsimon.estimators import frames, parameters
from parsimon.estimators.base import PathModel, estimator
from parsimon.estimators.docs import documented
from parsimon.estimators.frames import DataFrame
from parsimon.runtime import containers, inputs, threads
from parsimon.runtime.alignment import aligned
from parsimon.runtime.arrays import AnyMatrix, Floats, signs
from parsimon.runtime.chunks import is_lazy, map_rows
from parsimon.runtime.products import thin_product
from parsimon.solvers.least_squares.components import (
    PartialLeastSquares,
    PrincipalComponents,
    Projections,
)
from parsimon.solvers.methods import Method

_FIRST_TRY, _MOST_TRIED = 20, 1_280


@estimator
class _Projecting(ClassNamePrefixFeaturesOutMixin, TransformerMixin, PathModel):
    n_components: int | None = field(default=None, kw_only=False)
    _kind: ClassVar[type[PartialLeastSquares | PrincipalComponents]]

    def _is_fixed(self) -> bool:
        return self.n_components is not None

    def _methods(self, design: Design) -> Sequence[Method]:
        n_responses = design.X.shape[1] - design.n_features
        if self.n_components is None:
            return [self._kind(limit=_FIRST_TRY, most=_MOST_TRIED, n_responses=n_responses)]
        count = parameters.count(self.n_components, "n_components")
        return [self._kind(limit=count, n_responses=n_responses)]

    def _criterion(self, design: Design) -> str:
        if self._kind is PrincipalComponents and design.X.shape[1] == design.n_features:
            return super()._criterion(design)
        # The other criteria need degrees of freedom, which are more than the components.
        return parameters.choice(self.criterion, "criterion", ("cv", "cv1se", "loo"))

    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Find the components and, unless their number is given, choose it.

        Parameters
        ----------
        y : array of shape (n_rows,) or (n_rows, n_responses)
            The response, or a column for each of several.

        Returns
        -------
        self
            The fitted estimator.
        """
        y = containers.collected(y)
        if y is None or (np.ndim(y) if is_lazy(y) else np.asarray(y).ndim) != 2:
            return super().fit(X, y, sample_weight, groups, offset)
        X = self._receive(X, y)
        inputs.refuse_lazy(X)
        rows, given = aligned(X, y=y, sample_weight=sample_weight, groups=groups)
        Y = check_array(given["y"], dtype=float, input_name="y")
        predictors = inputs.matrix(rows)
        n, p = predictors.shape
        if len(Y) != n:
            raise ValueError(f"y must have a row for each of the {n} rows of X, not {len(Y)}.")
        both = sparse.hstack([predictors, Y]) if sparse.issparse(X) else np.hstack([predictors, Y])
        design = parameters.design(
            both,
            np.zeros(n),
            given["sample_weight"],
            scaling=parameters.scaling(self.standardize, self.fit_intercept),
            offset=offset,
            groups=given["groups"],
        )
        self._fit(replace(design, n_features=p, names=inputs.column_names(X)))
        frames.note_columns(self, X, p)
        for path in (self.path_, *self.paths_):
            path.note_columns(X)
        self._responses = inputs.column_names(y)
        return self

    def _fit(self, design: Design) -> None:
        with threads.serial_blas:  # Its products are too thin to gain from threads.
            super()._fit(design)

    def _record(self, method: Method, design: Design) -> None:
        paths, _, components = self.path_.details_as(Projections)
        self.path_.details = None  # It refers to the training data.
        problem = design.problem
        p = design.n_features
        k = self.point_
        rotations, loadings, weights, slopes, variances = (part[:k] for part in components())
        sign = signs(loadings)[:, None]
        self.x_rotations_ = (rotations * sign).T
        self.x_loadings_ = (loadings * sign).T
        self.x_weights_ = (weights * sign).T
        self.y_loadings_ = (slopes * sign).T
        self.explained_variance_ = variances
        squares = problem.matrix.norm**2
        has_several = p < problem.matrix.n_columns  # Then the responses are the last columns.
        self.explained_variance_ratio_ = (
            variances * (loadings**2).sum(axis=1) / (squares[:p].sum() or 1)
        )
        total = squares[p:].sum() + problem.null_deviance
        self.y_explained_ratio_ = variances * (slopes**2).sum(axis=1) / (total or 1.0)
        self._projection = self.x_rotations_ * problem.matrix.inverse_scale[:p, None]
        self._center = problem.matrix.center[:p]
        self._n_features_out = k
        self._forget("paths_", "x_scores_", "_responses")
        if isinstance(design.X, np.ndarray) or sparse.issparse(design.X):
            self.x_scores_ = self._project(design.X[:, :p] if has_several else design.X)
        if has_several:
            self.paths_ = [path.label(design) for path in paths]
            self.coef_ = np.array([path.point(k) for path in paths])
            self.intercept_ = np.array([path.intercept[k] for path in paths])  # type: ignore[assignment]

    def _project(self, X: AnyMatrix) -> Floats:
        return thin_product(X, self._projection) - self._center @ self._projection

    @documented
    def transform(self, X: Any) -> Any:
        """Project rows on the components.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
            The scores; lazily, if X is a Dask array or frame.
        """
        check_is_fitted(self)
        X = containers.readable(X)
        if is_lazy(X):
            frames.check_lazy(self, X)
            matrix = self._projection
            like = np.empty((0, self._n_features_out))
            shift = self._center @ matrix
            columns = np.arange(len(matrix))
            return map_rows(lambda rows, _: rows @ matrix - shift, X, columns, like)
        return self._project(frames.new_rows(self, X))

    def summary(self) -> DataFrame:
        """Tabulate the intercept and the coefficients of the columns.

        Returns
        -------
        DataFrame
            The ``coefficient`` in the user's units and ``per_sd``, strongest first. With several
            responses, a column of coefficients for each, in the order of the columns of X.
        """
        import pandas as pd

        if not hasattr(self, "paths_"):
            return super().summary()
        terms = ["(intercept)", *self.path_.names(range(self.n_features_in_))]
        return pd.DataFrame(np.vstack([self.intercept_, self.coef_.T]), terms, self._responses)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags


@estimator
class PLS(_Projecting):
    """Partial least squares: regression on the combinations of columns that covary most with y.

    It suits many collinear columns that all carry some signal, such as spectra, and drops none.
    With several responses it is NIPALS, and standardizes them as it does the columns.
    Point k of its path has k components.

    Parameters
    ----------
    criterion : {"cv", "cv1se", "loo"}, default="cv"
        As in `Lasso`. The other criteria need degrees of freedom, which are not known here.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_responses, n_features)
        The coefficients, in the units of X.
    intercept_ : float or ndarray of shape (n_responses,)
        The intercept of each response.
    vip_ : ndarray of shape (n_features,)
        Variable importance in projection. Its mean square is 1.
    n_components_, x_scores_, x_rotations_, x_loadings_, x_weights_, y_loadings_
    explained_variance_, explained_variance_ratio_, y_explained_ratio_, paths_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    PCR : Components that ignore y.
    Ridge : Shrinks smoothly, to much the same effect.

    References
    ----------
    Wold, Sjöström and Eriksson (2001), PLS-regression: a basic tool of chemometrics, Chemometr.
    Intell. Lab. Syst. 58.

    Dayal and MacGregor (1997), Improved PLS algorithms, J. Chemometrics 11.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.PLS(n_components=2).fit(X, y).y_explained_ratio_.round(2)
    array([0.41, 0.1 ])
    """

    _kind = PartialLeastSquares

    def _record(self, method: Method, design: Design) -> None:
        super()._record(method, design)
        shares = self.y_explained_ratio_ / (self.y_explained_ratio_.sum() or 1.0)
        self.vip_ = np.sqrt(design.n_features * self.x_weights_**2 @ shares)


@estimator
class PCR(_Projecting):
    """Least squares on the leading principal components, which are found anew in each fold.

    They ignore y, so it may need many where `PLS` needs few. Point k of its path has k components.

    Parameters
    ----------
    criterion : str, default="cv"
        Any criterion of `Lasso`; with several responses, only "cv", "cv1se" or "loo".

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,) or (n_responses, n_features)
        The coefficients, in the units of X.
    intercept_ : float or ndarray of shape (n_responses,)
        The intercept of each response.
    n_components_, x_scores_, x_rotations_, x_loadings_, x_weights_, y_loadings_
    explained_variance_, explained_variance_ratio_, y_explained_ratio_, paths_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    PLS : Components that follow y.
    reduce : Components without a regression.

    References
    ----------
    Jolliffe (1982), A note on the use of principal components in regression, Appl. Statist. 31.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.PCR(n_components=2).fit(X, y).explained_variance_ratio_.round(2)
    array([0.4 , 0.15])
    """

    _kind = PrincipalComponents
