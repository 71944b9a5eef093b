"""Rough first estimates of all coefficients, for other methods to start from."""

import numpy as np

from parsimon.designs import Problem, RowProblem
from parsimon.designs.glm import linear_part
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares.ols import PivotedCholesky
from parsimon.solvers.least_squares.ridge import ridge_system
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.penalized.elastic_net import solver_for

PILOTS = ("auto", "ols", "ridge", "marginal")

_MOST_DECOMPOSED = 2_000  # rows or columns, whichever are fewer
_COLLINEAR = 1e-3  # the pivot of a column whose variance is inflated a thousand times


def pilot(problem: Problem, kind: str | Floats) -> Floats:
    """Coefficients on Z. ``"auto"`` is least squares where that is steady, and otherwise ridge."""
    live = problem.norm.nonzero()[0]
    coef = np.zeros(problem.n_columns)
    if not isinstance(kind, str):
        coef[live] = kind[live] / problem.inverse_scale[live]
        return coef
    if kind == "marginal" or live.size == 0:
        coef[live] = problem.Xty[live] / (problem.null_variance * problem.norm[live] ** 2)
        return coef
    n = max(problem.n_obs, problem.n_rows)
    if kind == "ols" and live.size >= problem.n_rows - 1:
        raise ValueError(
            f'pilot="ols" needs more rows than columns, in each fold too, not {problem.n_rows:,} '
            f'rows and {live.size:,} columns; use pilot="ridge".'
        )
    linear = linear_part(problem)
    is_tall = live.size < min(n / 2, _MOST_DECOMPOSED)
    if kind == "ols" or (kind == "auto" and is_tall):
        chol = PivotedCholesky.of(problem.gram(live))
        if kind == "ols" or (chol.rest.size == 0 and chol.least_pivot > _COLLINEAR):
            if problem is not linear:  # The weight of one row keeps separable classes finite.
                return _ridge(problem, 1 / n)
            coef[live] = chol.solve(problem.Xty[live])
            return coef

    # Ridge is tuned by GCV, which needs no rows. Where that is too slow, it gets the strength
    # that is best when signal and noise are equal.
    size = min(problem.n_rows, live.size) if isinstance(linear, RowProblem) else live.size
    system = ridge_system(linear, np.ones(coef.size), np.inf) if size <= _MOST_DECOMPOSED else None
    if system is None:
        return _ridge(problem, (problem.norm**2).sum() / n)
    alpha, coef = system.by_gcv(n)
    if problem is linear or not is_tall:  # For another loss this is the first Newton step.
        return coef / problem.null_variance
    return _ridge(problem, max(alpha, 1 / n))


def _ridge(problem: Problem, alpha: float) -> Floats:
    """``alpha`` is relative to the curvature of the loss."""
    penalty = Penalty(0.0, 1.0, np.ones(problem.n_columns))
    coef = np.zeros(problem.n_columns)
    solver = solver_for(problem, penalty, SolverOptions(), NullFit(problem, penalty))
    fit = solver.solve(np.array([alpha * problem.null_variance]))
    coef[fit.index] = fit.coef[0]
    return coef
