"""Whole paths as plain functions."""

from typing import Any

from numpy.typing import ArrayLike

from parsimon.designs import Design
from parsimon.estimators import columns, parameters, warnings
from parsimon.families.base import Family
from parsimon.runtime import containers, threads
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.greedy.lars import VARIANTS, LeastAngle
from parsimon.solvers.methods import MOST_STEPS, Method
from parsimon.solvers.penalized.method import Penalized


def lasso_path(
    X: Any,
    y: ArrayLike,
    *,
    alphas: ArrayLike | int | None = None,
    alpha_min_ratio: float | None = None,
    max_size: int | None = None,
    l1_ratio: float = 1.0,
    family: str | Family = "gaussian",
    offset: ArrayLike | None = None,
    feature_groups: Any = None,
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    positive: bool = False,
    standardize: bool = True,
    fit_intercept: bool = True,
    tol: float = 1e-7,
    max_iter: int = 100_000,
    solver: str = "auto",
    n_jobs: int | None = -1,
) -> CoefPath:
    """The lasso, elastic net or ridge at every alpha of a grid.

    The objective and the other parameters are those of `ElasticNet`.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    alphas : sequence of float, optional
        In any order; the path has them decreasing. By default 100 log-spaced values, from where
        the first column enters down to 1e-4 of that, or 1e-2 if columns outnumber rows.
    l1_ratio : float, default=1.0
        One is the lasso and zero is ridge.
    family : {"gaussian", "binomial", "poisson"}, default="gaussian"
        An automatic grid ends early, with a ``stop_reason``, if classes are all but separated.
    offset : array of shape (n_rows,), optional
        Added to the linear predictor, such as the log of each count's exposure.

    Returns
    -------
    CoefPath
    """
    X = containers.collected(X)
    scaling = parameters.scaling(standardize, fit_intercept)
    design = parameters.design(X, y, sample_weight, scaling=scaling, family=family, offset=offset)
    labels = getattr(X, "columns", None)
    feature_groups = columns.in_order(feature_groups, "feature_groups", labels)
    penalty_factor = columns.in_order(penalty_factor, "penalty_factor", labels)
    lower, upper = (
        columns.in_order(lower, "lower", labels),
        columns.in_order(upper, "upper", labels),
    )
    design = columns.penalized(design, feature_groups, penalty_factor)
    limits = columns.limits(lower, upper, positive, design)
    method = Penalized(
        columns.penalty(l1_ratio, penalty_factor, design, limits),
        parameters.solver_options(tol, max_iter, solver),
        parameters.grid(alphas, alpha_min_ratio, max_size),
    )
    return _run(method, design, X, n_jobs)


def lars_path(
    X: Any,
    y: ArrayLike,
    *,
    method: str = "lar",
    n_steps: int | None = None,
    sample_weight: ArrayLike | None = None,
    standardize: bool = True,
    fit_intercept: bool = True,
    n_jobs: int | None = -1,
) -> CoefPath:
    """The knots of least angle regression; between them the coefficients are linear in alpha.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_rows, n_features)
    y : array of shape (n_rows,)
    method : {"lar", "lasso", "stagewise"}, default="lar"
        See `Lars`.
    n_steps : int, optional
        By default the path runs to least squares.

    Returns
    -------
    CoefPath
        Point 0 is the empty model. ``actions[k]`` happens at point k, where the largest
        correlation with the residual is ``alphas[k]``.
    """
    X = containers.collected(X)
    scaling = parameters.scaling(standardize, fit_intercept)
    design = parameters.design(X, y, sample_weight, scaling=scaling)
    variant = parameters.choice(method, "method", VARIANTS)
    limit = MOST_STEPS if n_steps is None else parameters.count(n_steps, "n_steps")
    return _run(LeastAngle(variant=variant, limit=limit), design, X, n_jobs)


def _run(method: Method, design: Design, X: Any, n_jobs: Any) -> CoefPath:
    with threads.limit(parameters.n_jobs(n_jobs)):
        path = method.path(design.problem).label(design)
    path.note_columns(X)
    if not path.converged:
        warnings.warn_unconverged(path)
    if path.unbounded is not None and path.unbounded.any():
        warnings.warn_unbounded()
    return path
