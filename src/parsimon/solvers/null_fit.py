"""Where every path starts: the fit on the unpenalized columns alone."""

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.groups import lengths
from parsimon.penalties.penalty import Penalty
from parsimon.penalties.shapes import Shape
from parsimon.solvers import subsolver
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.prox_newton.subsolver import ProxNewton
from parsimon.solvers.quadratic.gram_set import GramSet
from parsimon.solvers.subsolver import Start


def null_fit(problem: Problem, penalty: Penalty) -> Start:
    """With groups, a column's correlation is the length of its group's."""
    matrix = problem.matrix
    start = Start(np.zeros(matrix.n_columns), 0.0, problem.Xty)
    if np.count_nonzero(penalty.factor) < matrix.n_columns:
        start = _unpenalized(problem, penalty.on(matrix), start)
    if matrix.groups is not None:
        return start._replace(corr=lengths(matrix.groups, start.corr[None])[0])
    return start


def alpha_max(problem: Problem, penalty: Penalty) -> float:
    return subsolver.alpha_max(problem, penalty, null_fit(problem, penalty))


def _unpenalized(problem: Problem, penalty: Penalty, start: Start) -> Start:
    free, options = np.flatnonzero(penalty.factor == 0), SolverOptions()
    penalty = penalty._replace(shape=Shape(), schedule=None)
    if problem.family.is_quadratic:
        gram_set = GramSet(problem, penalty)
        gram_set.include(free)
        coef = gram_set.solve(start.coef, np.zeros(1), options.max_iter).coef
        start.coef[free] = coef[0]
        return start._replace(corr=problem.correlate(gram_set.blocks, coef)[0][0])
    return ProxNewton(problem, penalty, options, start).fit_alone(free)
