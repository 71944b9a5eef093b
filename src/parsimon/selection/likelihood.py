"""A subset's maximum-likelihood coefficients, and what to do where there are none."""

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats, Ints
from parsimon.selection.candidates import Candidates, slight_alpha
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.options import Grid, SolverOptions
from parsimon.solvers.penalized.elastic_net import net_path

# A term that separates even one row moves that row's linear predictor by far more than this once
# the slight penalty is lifted. Over the root of n, that is its standardized coefficient's move.
_DIVERGING = 3.0


def maximize_likelihood(
    problem: Problem, candidates: Candidates, path: CoefPath, point: int
) -> Ints:
    """Refit a slightly penalized point in place, with all terms of its columns.

    Returns the terms that separate some rows. Only those keep their penalty.
    """
    is_used = np.isin(candidates.label[path.columns], candidates.used(path, point))
    terms = path.columns[is_used]
    if terms.size == 0:
        return terms
    part = problem.restricted(terms)

    def fit(penalty_factor: Floats) -> CoefPath:
        grid = Grid(np.array([slight_alpha(problem)]))
        return net_path(part, Penalty(1.0, 0.0, penalty_factor), grid, SolverOptions())

    best, separates = fit(np.zeros(terms.size)), np.zeros(terms.size, bool)
    if np.any(best.unbounded):
        moves = np.abs(best.point(0) - path.values[point, is_used]) * path.sd[is_used]
        separates = moves >= min(_DIVERGING / problem.matrix.n_obs**0.5, moves.max())
        best = fit(separates.astype(float))
    if np.any(best.unbounded):
        separates[:] = True
        best = fit(np.ones(terms.size))
    path.values[point, is_used] = best.point(0)
    path.intercept[point] = best.intercept[0]
    path.converged &= best.converged
    return terms[separates]
