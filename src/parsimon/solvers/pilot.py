"""Rough first estimates of all coefficients, for other methods to start from."""

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares import Factor
from parsimon.solvers.penalized import Penalized
from parsimon.solvers.penalty import Effort, Penalty

PILOTS = ("auto", "ols", "ridge", "marginal")

_MOST_DECOMPOSED = 2_000  # rows or columns, whichever are fewer
_COLLINEAR = 1e-3  # the pivot of a column whose variance is inflated a thousand times


def pilot(problem: Problem, kind: str | Floats) -> Floats:
    """Coefficients on Z. ``"auto"`` is least squares where that is steady, and otherwise ridge."""
    live, coef = problem.norm.nonzero()[0], np.zeros(problem.n_columns)
    if not isinstance(kind, str):
        coef[live] = kind[live] / problem.inverse_scale[live]
        return coef
    if kind == "marginal" or live.size == 0:
        coef[live] = problem.target[live] / problem.norm[live] ** 2
        return coef
    n = max(problem.n_obs, problem.n_rows)
    if kind == "ols" and live.size >= problem.n_rows - 1:
        raise ValueError(
            f'pilot="ols" needs more rows than columns, in each fold too, not {problem.n_rows:,} '
            f'rows and {live.size:,} columns; use pilot="ridge".'
        )
    if kind == "ols" or (kind == "auto" and live.size < min(n / 2, _MOST_DECOMPOSED)):
        factor = Factor.of(problem.gram(live))
        if kind == "ols" or (factor.rest.size == 0 and factor.least_pivot > _COLLINEAR):
            coef[live] = factor.solve(problem.target[live])
            return coef

    # Ridge is tuned by GCV, which needs no rows. Where that is too slow, it gets the strength
    # that is best when signal and noise are equal.
    is_large = min(problem.n_rows, live.size) > _MOST_DECOMPOSED
    alphas = np.array([(problem.norm**2).sum() / n]) if is_large else None
    path = Penalized(Penalty(0.0, 1.0, np.ones(coef.size)), Effort(), alphas).path(problem)
    spare = 1.0 if is_large else np.maximum(n - path.df - problem.scaling.fit_intercept, 1e-9)
    coef[path.columns] = path.values[(path.mse / spare**2).argmin()]
    coef[live] /= problem.inverse_scale[live]
    return coef
