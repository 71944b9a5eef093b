"""The first columns or groups to enter the lasso path."""

import numpy as np

from parsimon.designs import Problem
from parsimon.designs.glm import is_plain_least_squares
from parsimon.penalties.groups import lengths
from parsimon.penalties.penalty import Effort, Penalty
from parsimon.runtime.arrays import Ints
from parsimon.solvers.glm.walk import GlmWalk
from parsimon.solvers.greedy.lars import knots
from parsimon.solvers.methods import MOST_STEPS
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import Stretch, join
from parsimon.solvers.penalized.elastic_net import walk_for

_GRID = np.geomspace(1, 1e-4, 181)[1:]


def has_knots(problem: Problem, penalty: Penalty) -> bool:
    return is_plain_least_squares(problem) and bool((penalty.factor == 1).all())


def first_to_enter(
    problem: Problem, penalty: Penalty, effort: Effort, count: int
) -> tuple[Ints, bool]:
    """Up to ``count`` penalized columns or groups, in order, and whether the fits converged.

    One that left counts. Least squares has exact knots. Otherwise alpha falls in steps of 5%, and
    of those that enter in one step the larger is taken for the earlier.
    """
    groups, is_penalized, entered = problem.groups, penalty.factor > 0, set[int]()

    def lacking(points: Stretch) -> int:
        used = points.index[points.coef.any(axis=0)]
        used = used[is_penalized[used]]
        entered.update((used if groups is None else groups[used]).tolist())
        return max(count - len(entered), 0)

    if has_knots(problem, penalty):
        points, converged = knots(problem, "lasso", MOST_STEPS, lacking)
    else:
        start = NullFit(problem, penalty)
        walk, stretches = walk_for(problem, penalty, effort, start), []
        for block in _GRID.reshape(-1, 12):
            stretches.append(walk.follow((start.alpha or 1.0) * block))
            if not lacking(stretches[-1]):
                break
        points = join(stretches, problem.n_columns)
        if isinstance(walk, GlmWalk):
            converged = walk.path(points, np.arange(points.alphas.size)).converged
        else:
            converged = bool(
                points.gap.max() <= effort.tol and points.n_iter.max() <= effort.max_iter
            )
    index, coef = (
        points.index[is_penalized[points.index]],
        points.coef[:, is_penalized[points.index]],
    )
    labels = index if groups is None else groups[index]
    sizes = np.abs(coef) if groups is None or not index.size else lengths(labels, coef.copy())
    step = (sizes > 0).argmax(axis=0)
    order = np.lexsort([-sizes[step, np.arange(step.size)], step])
    return np.array(list(dict.fromkeys(labels[order].tolist()))[:count], np.int64), bool(converged)
