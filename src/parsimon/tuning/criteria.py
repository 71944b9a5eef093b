"""Criteria that score a path from its own fit. Lower is better."""

import numpy as np
from scipy.special import gammaln

from parsimon.designs import Problem
from parsimon.runtime.arrays import Floats
from parsimon.solvers.path import CoefPath
from parsimon.solvers.ridge import ridge_system

NAMES = ("aic", "bic", "ebic", "cp", "gcv", "adjr2")

_EXACT_FIT = 1e-14  # Below this share of the null error, differences in error are rounding.


def score(criterion: str, path: CoefPath, problem: Problem) -> Floats:
    """The criterion at each point; infinite where too few rows are left to judge the fit."""
    n, p = problem.n_obs, np.count_nonzero(problem.norm)
    if n < problem.n_rows * (1 - 1e-9):
        raise ValueError(
            f'criterion="{criterion}" counts each sample_weight as that many rows, but they '
            'average below 1; rescale them or use criterion="cv".'
        )
    intercept = problem.scaling.fit_intercept
    floor = _EXACT_FIT * (problem.null_mse or 1.0)
    mse, k = np.maximum(path.mse, floor), path.df + intercept
    allowed = k < n
    spare = np.where(allowed, n - k, 1.0)
    if criterion == "gcv":
        values = mse * (n / spare) ** 2
    elif criterion == "adjr2":
        values = mse / spare * (n - intercept) / max(problem.null_mse, floor) - 1
    elif criterion == "cp":
        values = n * mse / max(_noise_variance(problem), floor) - n + 2 * k
    else:
        values = n * np.log(mse) + k * (2 if criterion == "aic" else np.log(n))
        if criterion == "ebic":
            choices = gammaln(p + 1) - gammaln(path.df + 1) - gammaln(p - path.df + 1)
            values += (2 if p > n else 1) * choices
    if criterion != "gcv" and p >= problem.n_rows - 1:
        allowed &= path.df <= problem.n_rows / 2  # These all reward interpolating.
    return np.where(allowed, values, np.inf)


def _noise_variance(problem: Problem) -> float:
    """The unbiased estimate from least squares on all columns."""
    p = np.count_nonzero(problem.norm)
    has_spare_rows = problem.n_rows > p + problem.scaling.fit_intercept
    system = ridge_system(problem, np.zeros(problem.n_columns), 0.0) if has_spare_rows else None
    if system is None:
        raise ValueError(
            f'criterion="cp" estimates the noise from least squares on all columns, which '
            f'{problem.n_rows} rows and {p} columns do not allow; use "ebic" or "cv".'
        )
    full = system.path(np.zeros(1), tol=np.inf)
    spare = problem.n_obs - full.df[0] - problem.scaling.fit_intercept
    return float(problem.n_obs * full.mse[0] / spare)
