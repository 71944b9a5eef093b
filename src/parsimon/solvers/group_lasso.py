"""The group lasso: sweeps over whole groups, in the working-set loop."""

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.descent import Descent, Gathered, is_sweep_cheap
from parsimon.solvers.groups import lengths
from parsimon.solvers.least_squares import Factor
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.solvers.working_set import Attempt, Walk

_LARGEST_STEP = 4_000  # columns


class GroupWalk(Walk):
    def __init__(self, problem: Problem, penalty: Penalty, effort: Effort, start: NullFit) -> None:
        super().__init__(problem, penalty, start)
        self._effort = effort

    def _room(self, support: int) -> int:
        return 3 * super()._room(support)

    def _solve(self, columns: Ints, block: Floats) -> Attempt:
        problem, penalty, most = self._problem, self._penalty, self._effort.max_iter
        support = int(np.count_nonzero(self._coef)) if penalty.l1 else columns.size
        is_short = 2 * problem.column_cost < columns.size or is_sweep_cheap(problem, support)
        held = Gathered(problem, columns) if is_short else self._factored(columns)
        descent = Descent(problem, penalty, held, self._effort.tol)

        def settle(coef: Floats, alpha: float, factor: Floats, max_iter: int) -> int:
            """Sweeps, with a Newton step whenever they have cost as much as one."""
            done = 0
            while done <= max_iter:
                size = int(np.count_nonzero(coef))
                patience = 48 + int(size**2 / (4 * min(problem.column_cost + 1, coef.size)))
                done += (sweeps := descent.minimize(coef, alpha, factor, patience))
                if sweeps <= patience:
                    break
                if size <= _LARGEST_STEP:
                    l1, l2 = alpha * penalty.l1 * factor, alpha * penalty.l2 * factor
                    _newton_step(problem, held.index, l1, l2, coef)
            return done

        coef, n_iter = descent.solve(self._coef, block, most, settle)
        return Attempt(held, block[: n_iter.size], coef, n_iter)


def _newton_step(
    problem: Problem, index: Ints, strength: Floats, ridge: Floats, coef: Floats
) -> None:
    """Move the active groups together, in place, where sweeps would crawl."""
    assert problem.groups is not None
    length = lengths(problem.groups[index], coef[None])[0]
    on = np.flatnonzero((length > 0) & (problem.norm[index] > 0))
    if on.size == 0:
        return
    on = on[index[on].argsort()]
    gram, target = problem.gram(index[on]) + np.diag(ridge[on]), problem.target[index[on]]
    label, strength, start = problem.groups[index[on]], strength[on], coef[on]
    unit, same = start / length[on], label[:, None] == label
    bend = (strength / length[on])[:, None] * (np.eye(on.size) - same * np.outer(unit, unit))
    pull = target - gram @ start
    step = Factor.of(gram + bend).solve(pull - strength * unit)
    for _ in range(20):
        end = start + step
        end[np.bincount(label, end * start)[label] * strength < 0] = 0.0  # It went through zero.
        move = end - start
        growth = move * (start + end) / (length[on] + lengths(label, end[None])[0])
        if strength @ growth + move @ (gram @ move / 2 - pull) < 0:
            coef[on] = end
            return
        step /= 2
