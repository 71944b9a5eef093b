"""The debiased lasso (Zhang and Zhang 2014), in its restricted form.

A column's score is what is left of it after the lasso's support and its own correlates are taken
out. Regressing y on that score leaves no bias from the support, and little from anything else.
"""

import numpy as np
from scipy import linalg

from parsimon.designs import RowProblem
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.solvers.collinear import tiles, unexplained
from parsimon.tuning.resamples import repeat


def debiased(problem: RowProblem, support: Ints) -> tuple[Floats, Floats, Floats, Floats]:
    """For each column of Z: the estimate, one over its score's mean square, the error of its
    regression, and the degrees of freedom spent. They are NaN if others determine the column.
    """
    columns = problem.dense_columns(support)
    others = np.setdiff1d(problem.norm.nonzero()[0], support)
    jobs = [*support[:, None], *(tiles(problem, others) if others.size else [])]
    # A column that y itself picked fits more noise than a given one; count it three times.
    search = min(2 * support.size, (problem.n_rows - support.size) // 3)
    found = np.full((4, problem.n_columns), np.nan)

    def solve(k: int) -> None:
        index = jobs[k]
        basis = linalg.orth(columns[:, support != index[0]]).T
        score, residual, taken = unexplained(problem, index, basis, problem.y)
        square = np.vecdot(score, score)
        square[square <= DEPENDENT] = np.nan
        estimate = np.vecdot(score, residual) / square
        residual -= estimate[:, None] * score
        found[:, index] = (
            estimate,
            1 / square,
            np.vecdot(residual, residual),
            taken + len(basis) + 1 + search,
        )

    repeat(solve, len(jobs), problem.n_columns**2, lambda _: None)
    return found[0], found[1], found[2], found[3]
