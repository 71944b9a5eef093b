"""The first columns or groups to enter the lasso path."""

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.groups import lengths
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Ints
from parsimon.solvers.greedy.lars import knots
from parsimon.solvers.methods import MOST_STEPS
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.path import PathSegment, PathSolver, join
from parsimon.solvers.penalized.elastic_net import subsolver_for

_GRID = np.geomspace(1, 1e-4, 181)[1:]


def has_knots(problem: Problem, penalty: Penalty) -> bool:
    return problem.is_plain_least_squares and bool((penalty.factor == 1).all())


def first_to_enter(
    problem: Problem, penalty: Penalty, options: SolverOptions, count: int
) -> tuple[Ints, bool]:
    """Up to ``count`` penalized columns or groups, in order, and whether the fits converged.

    One that left counts. Least squares has exact knots. Otherwise alpha falls in steps of 5%, and
    of those that enter in one step the larger is taken for the earlier.
    """
    groups, is_penalized, entered = problem.matrix.groups, penalty.factor > 0, set[int]()

    def lacking(points: PathSegment) -> int:
        used = points.columns[points.coef.any(axis=0)]
        used = used[is_penalized[used]]
        entered.update((used if groups is None else groups[used]).tolist())
        return max(count - len(entered), 0)

    if has_knots(problem, penalty):
        points, converged = knots(problem, "lasso", MOST_STEPS, lacking)
    else:
        solver, segments = PathSolver(subsolver_for(problem, penalty, options)), []
        for block in _GRID.reshape(-1, 12):
            segments.append(solver.solve((solver.subsolver.alpha_max or 1.0) * block))
            if not lacking(segments[-1]):
                break
        points = join(segments, problem.matrix.n_columns)
        converged = solver.is_converged(points)
    is_counted = is_penalized[points.columns]
    index, coef = points.columns[is_counted], points.coef[:, is_counted]
    labels = index if groups is None else groups[index]
    sizes = np.abs(coef) if groups is None or not index.size else lengths(labels, coef.copy())
    step = (sizes > 0).argmax(axis=0)
    order = np.lexsort([-sizes[step, np.arange(step.size)], step])
    return np.array(list(dict.fromkeys(labels[order].tolist()))[:count], np.int64), bool(converged)
