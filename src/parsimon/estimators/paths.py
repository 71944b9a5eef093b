"""Whole paths as plain functions."""

from typing import Any

from numpy.typing import ArrayLike

from parsimon.designs import Design
from parsimon.estimators import columns, parameters, warnings
from parsimon.estimators.docs import documented
from parsimon.families.base import Family
from parsimon.runtime import containers, threads
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.greedy.lars import VARIANTS, LeastAngle
from parsimon.solvers.methods import MOST_STEPS, Method
from parsimon.solvers.penalized.method import Penalized


@documented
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
    """Fit the lasso, the elastic net or ridge at every alpha of a grid.

    The objective is that of `ElasticNet`, and nothing is tuned. An automatic grid ends early, with
    a ``stop_reason``, if classes are all but separated.

    Parameters
    ----------
    alphas : int or sequence of float, optional
        The alphas in any order, or how many an automatic grid has: by default 100, log-spaced down
        from where the first column enters. The grid of ridge is that of `Ridge`.
    alpha_min_ratio : float, optional
        The last alpha of an automatic grid over its first, between 0 and 1. By default 1e-4, or
        1e-2 if columns outnumber rows.
    l1_ratio : float, default=1.0
        The L1 share of the penalty: 1 is the lasso and 0 is ridge.

    Returns
    -------
    CoefPath
        A point for each alpha, in decreasing order, with its duality gap.

    See Also
    --------
    Lasso, ElasticNet, Ridge : Also choose an alpha.
    lars_path : The exact alphas at which columns enter and leave.

    References
    ----------
    Friedman, Hastie and Tibshirani (2010), Regularization paths for generalized linear models via
    coordinate descent, J. Stat. Softw. 33.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ps.lasso_path(X, y, alphas=[30, 10, 1])
    >>> (path.coef != 0).sum(axis=1)
    array([2, 4, 7])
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


@documented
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
    """Find the knots of least angle regression; between them coefficients are linear in alpha.

    Parameters
    ----------
    method : {"lar", "lasso", "stagewise"}, default="lar"
        The variant, as in `Lars`.
    n_steps : int, optional
        The most steps to take. By default the path runs to least squares.

    Returns
    -------
    CoefPath
        Point 0 is the empty model. ``actions[k]`` happens at point k, where the largest
        correlation with the residual is ``alphas[k]``.

    See Also
    --------
    Lars : Also chooses a knot.
    lasso_path : The lasso on a grid, for any family.

    References
    ----------
    Efron, Hastie, Johnstone and Tibshirani (2004), Least angle regression, Ann. Statist. 32.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ps.lars_path(X, y, n_steps=3)
    >>> [path.names(action["add"]) for action in path.actions]
    [['bmi'], ['s5'], ['bp']]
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
