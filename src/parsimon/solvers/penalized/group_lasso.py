"""The group lasso: sweeps over whole groups, in the working-set loop."""

from functools import partial

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties import nonconvex
from parsimon.penalties.groups import Sweep, lengths
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import BlockSolution, PathSolver
from parsimon.solvers.quadratic.descent import (
    POINTS_AT_ONCE,
    Descent,
    Gathered,
    WorkingSet,
    is_sweep_cheap,
)
from parsimon.solvers.quadratic.gram_set import GramSet
from parsimon.solvers.quadratic.group_newton import newton_step

_LARGEST_STEP = 4_000  # columns


class GroupPathSolver(PathSolver):
    def __init__(
        self, problem: Problem, penalty: Penalty, options: SolverOptions, start: NullFit
    ) -> None:
        super().__init__(problem, penalty, start)
        self._options, self._points = options, POINTS_AT_ONCE

    def _room(self, support: int) -> int:
        return 3 * super()._room(support)

    def _solve(self, columns: Ints, block: Floats) -> BlockSolution:
        problem, penalty, most = self._problem, self._penalty, self._options.max_iter
        support = int(np.count_nonzero(self._coef)) if penalty.l1 else columns.size
        is_short = 2 * problem.column_cost < columns.size or is_sweep_cheap(problem, support)
        working_set = Gathered(problem, columns) if is_short else self._factored(columns)
        descent = Descent(problem, penalty, working_set, self._options.tol)
        coef, n_iter = descent.solve(
            self._warm_start(working_set.index),
            block,
            most,
            partial(settle_groups, problem, penalty, descent),
        )
        return BlockSolution(working_set, block[: n_iter.size], coef, n_iter)


def settle_groups(
    problem: Problem,
    penalty: Penalty,
    descent: Descent,
    coef: Floats,
    alphas: Floats,
    factor: Floats,
    max_iter: int,
) -> int:
    """Sweeps, with a Newton step whenever they have cost as much as one; return their number.

    For that step a concave penalty is replaced by its tangent.
    """
    done = 0
    while done <= max_iter:
        size = int(np.count_nonzero(coef[-1]))
        patience = 24 + int(size**2 / (4 * min(problem.column_cost + 1, factor.size)))
        done += (sweeps := descent.minimize(coef, alphas, factor, patience))
        if sweeps <= patience:
            break
        _step_together(problem, penalty, descent.working_set, coef, alphas[:, None] * factor)
    return done


def _step_together(
    problem: Problem, penalty: Penalty, working_set: WorkingSet, coef: Floats, strengths: Floats
) -> None:
    """A Newton step for each row of ``coef``, on the Gram matrix of the groups that any uses."""
    assert problem.groups is not None
    index = working_set.index
    length = lengths(problem.groups[index], coef)
    on = np.flatnonzero(length.any(axis=0) & (problem.norm[index] > 0))
    if not 0 < on.size <= _LARGEST_STEP:
        return
    on = on[index[on].argsort()]
    columns = index[on]
    gram = np.ascontiguousarray(
        working_set.gram[on][:, on] if isinstance(working_set, GramSet) else problem.gram(columns)
    )
    sweep = Sweep.of(np.arange(on.size), on.size, problem.groups[columns])
    for row, strength, sizes in zip(coef, strengths[:, on], length, strict=True):
        tangent = nonconvex.slopes(penalty.shape, penalty.l1 * strength, sizes[on])
        part = row[on]
        newton_step(gram, problem.Xty[columns], sweep, tangent, penalty.l2 * strength, part)
        row[on] = part
