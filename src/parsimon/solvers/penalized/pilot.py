"""Rough first estimates of all coefficients, for other methods to start from."""

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import RowMatrix
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares.ols import PivotedCholesky
from parsimon.solvers.least_squares.ridge import ridge_system
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.path import PathSolver
from parsimon.solvers.penalized.elastic_net import subsolver_for

PILOTS = ("auto", "ols", "ridge", "marginal")

_MOST_DECOMPOSED = 2_000  # rows or columns, whichever are fewer
_COLLINEAR = 1e-3  # the pivot of a column whose variance is inflated a thousand times


def pilot(problem: Problem, kind: str | Floats) -> Floats:
    """Coefficients on Z. ``"auto"`` is least squares where that is steady, and otherwise ridge."""
    matrix = problem.matrix
    live = matrix.norm.nonzero()[0]
    coef = np.zeros(matrix.n_columns)
    if not isinstance(kind, str):
        coef[live] = kind[live] / matrix.inverse_scale[live]
        return coef
    if kind == "marginal" or live.size == 0:
        coef[live] = problem.Xty[live] / (problem.null_variance * matrix.norm[live] ** 2)
        return coef
    n = max(matrix.n_obs, matrix.n_rows)
    if kind == "ols" and live.size >= matrix.n_rows - 1:
        raise ValueError(
            f'pilot="ols" needs more rows than columns, in each fold too, not {matrix.n_rows:,} '
            f'rows and {live.size:,} columns; use pilot="ridge".'
        )
    linear = problem.linear_part
    is_tall = live.size < min(n / 2, _MOST_DECOMPOSED)
    if kind == "ols" or (kind == "auto" and is_tall):
        chol = PivotedCholesky.of(matrix.gram(live))
        if kind == "ols" or (chol.rest.size == 0 and chol.least_pivot > _COLLINEAR):
            if problem is not linear:  # The weight of one row keeps separable classes finite.
                return _ridge(problem, 1 / n)
            coef[live] = chol.solve(problem.Xty[live])
            return coef

    # Ridge is tuned by GCV, which needs no rows. Where that is too slow, it gets the strength
    # that is best when signal and noise are equal.
    size = min(matrix.n_rows, live.size) if isinstance(matrix, RowMatrix) else live.size
    system = ridge_system(linear, np.ones(coef.size), np.inf) if size <= _MOST_DECOMPOSED else None
    if system is None:
        return _ridge(problem, (matrix.norm**2).sum() / n)
    alpha, coef = system.by_gcv(n)
    if problem is linear or not is_tall:  # For another loss this is the first Newton step.
        return coef / problem.null_variance
    return _ridge(problem, max(alpha, 1 / n))


def _ridge(problem: Problem, alpha: float) -> Floats:
    """``alpha`` is relative to the curvature of the loss."""
    penalty = Penalty.ridge(problem.matrix.n_columns)
    coef = np.zeros(problem.matrix.n_columns)
    solver = PathSolver(subsolver_for(problem, penalty, SolverOptions()))
    fit = solver.solve(np.array([alpha * problem.null_variance]))
    coef[fit.columns] = fit.coef[0]
    return coef
