"""Lassos whose strength depends on their own fit: the square-root lasso, and the Bayesian mode.

Each is the point of the exact lasso path where an equation holds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import ROUNDING, Floats
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.greedy.lars import knots
from parsimon.solvers.methods import MOST_STEPS, Method
from parsimon.solvers.options import Grid
from parsimon.solvers.path import PathSegment


@dataclass(frozen=True)
class SquareRoot(Method):
    """Minimizes ``sqrt(mse) + alpha * sum(|b|)``, which is the lasso at ``alpha * sqrt(mse)``."""

    grid: Grid

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        top = np.abs(problem.Xty).max() / (problem.y_norm or 1.0)
        grid = self.grid if like is None else Grid(like.alphas)
        alphas = grid.below(top, 1e-1 if problem.matrix.n_obs < problem.matrix.n_columns else 1e-3)
        return where_equal(problem, alphas, lambda mse, size: np.sqrt(mse))


def where_equal(
    problem: Problem, multiples: Floats, scale: Callable[[Floats, Floats], Floats]
) -> CoefPath:
    """For each decreasing multiple, the lasso whose alpha is that times ``scale(mse, sum(|b|))``.

    If there is none the fit interpolates, and the end of the path is the answer.
    """

    def lacking(points: PathSegment) -> int:
        alphas, coef, mse = points.alphas, points.coef, points.deviance
        is_past = alphas[-1] <= multiples[-1] * scale(mse[-1], np.abs(coef[-1]).sum())
        return 0 if is_past else MOST_STEPS

    (columns, coef, alphas, _, mse, gap, _, _), converged = knots(
        problem, "lasso", MOST_STEPS, lacking
    )
    size = np.abs(coef).sum(axis=1)
    if alphas[-1] == 0 and mse[-1] < ROUNDING * problem.null_deviance:
        mse[-1] = 0.0  # The root of a rounding error would be large enough to move the fit.

    def error(at: Floats) -> Floats:
        """Between knots the error is linear in the square of alpha."""
        return np.interp(at**2, alphas[::-1] ** 2, mse[::-1])

    low, high = np.full(multiples.size, alphas[-1]), np.full(multiples.size, alphas[0])
    for _ in range(100):
        middle = (low + high) / 2
        is_low = middle < multiples * scale(error(middle), np.interp(-middle, -alphas, size))
        low, high = np.where(is_low, middle, low), np.where(is_low, high, middle)
    place = np.interp(-high, -alphas, np.arange(alphas.size))
    before, after = np.floor(place).astype(int), np.ceil(place).astype(int)
    points = coef[before] + (place - before)[:, None] * (coef[after] - coef[before])
    used = points.any(axis=0)
    return CoefPath.of(
        problem,
        columns[used],
        points[:, used],
        mse=error(high),
        alphas=multiples,
        dual_gap=np.maximum(gap[before], gap[after]),
        converged=converged,
    )
