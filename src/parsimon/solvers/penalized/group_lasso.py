"""The group lasso: sweeps over whole groups, in the working-set loop."""

from functools import partial

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties import shapes
from parsimon.penalties.groups import Sweep, lengths
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.quadratic.choice import Algorithm, choose
from parsimon.solvers.quadratic.descent import POINTS_AT_ONCE, Descent, Gathered, WorkingSet
from parsimon.solvers.quadratic.gram_set import GramSet
from parsimon.solvers.quadratic.group_newton import newton_step
from parsimon.solvers.subsolver import BlockSolution, Start, Subsolver

_LARGEST_STEP = 4_000  # columns


class GroupSweeps(Subsolver):
    def __init__(
        self, problem: Problem, penalty: Penalty, options: SolverOptions, start: Start
    ) -> None:
        super().__init__(problem, penalty, options, start)
        self.n_points = POINTS_AT_ONCE

    def room(self, support: int) -> int:
        return 3 * super().room(support)

    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        problem, penalty = self.problem, self.penalty
        support = int(np.count_nonzero(self.coef)) if penalty.l1 else columns.size
        on_gram = choose(problem, columns.size, support) is Algorithm.GRAM_SWEEPS
        working_set = self.gram_set(columns) if on_gram else Gathered(self.matrix, columns)
        descent = Descent(problem, penalty, working_set, self.options.tol)
        settle = partial(settle_groups, problem, penalty, descent)
        warm_start = self.warm_start(working_set.index)
        points = descent.solve(warm_start, alphas, self.options.max_iter, settle)
        return BlockSolution(working_set, alphas[: points.status.size], *points)


def settle_groups(
    problem: Problem,
    penalty: Penalty,
    descent: Descent,
    coef: Floats,
    alphas: Floats,
    penalty_factor: Floats,
    max_iter: int,
) -> tuple[int, bool]:
    """`Descent.minimize`, with a Newton step whenever the sweeps have cost as much as one.

    For that step a nonconvex penalty is replaced by its tangent.
    """
    done = 0
    while done < max_iter:
        size = int(np.count_nonzero(coef[-1]))
        patience = 24 + int(
            size**2 / (4 * min(problem.matrix.column_cost + 1, penalty_factor.size))
        )
        sweeps, is_solved = descent.minimize(
            coef, alphas, penalty_factor, min(patience, max_iter - done)
        )
        done += sweeps
        if is_solved:
            return done, True
        _step_together(
            problem, penalty, descent.working_set, coef, alphas[:, None] * penalty_factor
        )
    return done, False


def _step_together(
    problem: Problem, penalty: Penalty, working_set: WorkingSet, coef: Floats, strengths: Floats
) -> None:
    """A Newton step for each row of ``coef``, on the Gram matrix of the groups that any uses."""
    assert problem.matrix.groups is not None
    index = working_set.index
    length = lengths(problem.matrix.groups[index], coef)
    on = np.flatnonzero(length.any(axis=0) & (problem.matrix.norm[index] > 0))
    if not 0 < on.size <= _LARGEST_STEP:
        return
    on = on[index[on].argsort()]
    columns = index[on]
    gram = np.ascontiguousarray(
        working_set.gram[on][:, on]
        if isinstance(working_set, GramSet)
        else problem.matrix.gram(columns)
    )
    sweep = Sweep.of(np.arange(on.size), on.size, problem.matrix.groups[columns])
    for row, strength, sizes in zip(coef, strengths[:, on], length, strict=True):
        tangent = shapes.slopes(penalty.shape, penalty.l1 * strength, sizes[on])
        part = row[on]
        newton_step(gram, problem.Xty[columns], sweep, tangent, penalty.l2 * strength, part)
        row[on] = part
