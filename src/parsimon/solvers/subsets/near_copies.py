"""Columns that nearly agree. G squares their difference, so only the rows have all its digits."""

import numpy as np

from parsimon.designs import Design
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ols import PivotedCholesky, error_floor, refine_point
from parsimon.solvers.subsets.subset import fine_factor

_EVIDENT = 25  # A squared t statistic that the rounding in an exact copy does not reach.
_CORRECTIONS = 4  # Each gains two digits or more, even at the least pivot.


def refine(design: Design, path: CoefPath, point: int) -> None:
    """`refine_point`, also for a model whose columns only `fine_factor` tells apart."""
    problem = design.problem
    used = path.values[point].nonzero()[0]
    columns = path.columns[used]
    if columns.size == 0:
        return
    gram = problem.matrix.gram(columns)
    if PivotedCholesky.of(gram).rest.size == 0:
        refine_point(design, path, point)
        return
    factor = fine_factor(gram, problem.matrix.norm[columns])
    if factor.rest.size:
        return
    coef = factor.solve(problem.Xty[columns])

    def gradient(Z: Floats, y: Floats, root: Floats) -> Floats:
        return (y - Z @ coef) @ Z

    for _ in range(_CORRECTIONS):
        coef = coef + factor.solve(design.total(gradient, columns))
    _, path.values[point, used], path.intercept[point] = problem.to_user_units(columns, coef)


def hidden_columns(design: Design) -> Ints:
    """Those that G takes for combinations of others, though the rows show that they help."""
    problem = design.problem
    live = problem.matrix.norm.nonzero()[0]
    gram = problem.matrix.gram(live)
    factor = fine_factor(gram, problem.matrix.norm[live])
    if factor.rest.size == 0:
        return factor.rest
    coef = factor.solve(problem.Xty[live])
    combinations = factor.solve(gram[factor.rest])

    def sums(Z: Floats, y: Floats, root: Floats) -> Floats:
        own = Z[:, factor.rest] - Z @ combinations.T
        residual = y - Z @ coef
        error = np.full(factor.rest.size, residual @ residual)
        return np.array([residual @ own, (own**2).sum(axis=0), error])

    product, square, mse = design.total(sums, live)
    spare = max(design.n_distinct - factor.kept.size - 1, 1)
    # The squared t statistic is gain * spare / (mse - gain), where the gain is product**2 / square.
    least_gain = np.maximum(_EVIDENT * mse / (spare + _EVIDENT), error_floor(problem))
    return live[factor.rest[product**2 > least_gain * square]]
