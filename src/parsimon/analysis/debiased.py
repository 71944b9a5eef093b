"""The debiased lasso (Zhang and Zhang 2014), in its restricted form.

A column's score is what is left of it after the lasso's support and its own correlates are taken
out. Regressing y on that score leaves no bias from the support, and little from anything else.
"""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from parsimon.matrices import RowMatrix
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.solvers.least_squares.collinear import tiles, unexplained
from parsimon.tuning.resamples import repeat


class Estimates(NamedTuple):
    """For each column of Z; NaN if others determine it."""

    coef: Floats
    spread: Floats  # the variance of the estimate, over that of the mean of the noise
    mse: Floats | float
    df: Floats | int  # spent on the slopes


def debiased(matrix: RowMatrix, y: Floats, support: Ints) -> Estimates:
    columns = matrix.dense_columns(support)
    others = np.setdiff1d(matrix.norm.nonzero()[0], support)
    jobs = [*support[:, None], *(tiles(matrix, others) if others.size else [])]
    # A column that y itself picked fits more noise than a given one; count it three times.
    search = min(2 * support.size, (matrix.n_rows - support.size) // 3)
    coef, spread, mse, df = np.full((4, matrix.n_columns), np.nan)

    def solve(k: int) -> None:
        index = jobs[k]
        basis = linalg.orth(columns[:, support != index[0]]).T
        score, residual, taken = unexplained(matrix, index, basis, y)
        square = np.vecdot(score, score)
        square[square <= DEPENDENT] = np.nan
        estimate = np.vecdot(score, residual) / square
        residual -= estimate[:, None] * score
        coef[index], spread[index] = estimate, 1 / square
        mse[index] = np.vecdot(residual, residual)
        df[index] = taken + len(basis) + 1 + search

    repeat(solve, len(jobs), matrix.n_columns**2, lambda _: None)
    return Estimates(coef, spread, mse, df)
