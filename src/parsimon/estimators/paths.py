"""Whole paths as plain functions."""

from typing import Any

from numpy.typing import ArrayLike

from parsimon.estimators import parameters
from parsimon.runtime import inputs, threads
from parsimon.solvers.methods import Penalized
from parsimon.solvers.path import CoefPath


def lasso_path(
    X: Any,
    y: ArrayLike,
    *,
    alphas: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    family: str = "gaussian",
    sample_weight: ArrayLike | None = None,
    penalty_factor: ArrayLike | None = None,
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
    family : {"gaussian"}

    Returns
    -------
    CoefPath
    """
    parameters.choice(family, "family", ("gaussian",))
    design = parameters.design(X, y, sample_weight, standardize, fit_intercept)
    method = Penalized(
        parameters.penalty(l1_ratio, penalty_factor, positive, design.X.shape[1]),
        parameters.effort(tol, max_iter, solver),
        parameters.alphas(alphas),
    )
    with threads.limit(parameters.n_jobs(n_jobs)):
        path = method.path(design.problem)
    path.feature_names = inputs.column_names(X)
    if not path.converged:
        parameters.warn_unconverged(path)
    return path
