"""The group lasso: sweeps over whole groups, in the working-set loop."""

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.active_set import ActiveSet
from parsimon.solvers.descent import Descent, Gathered, is_sweep_cheap
from parsimon.solvers.groups import lengths
from parsimon.solvers.least_squares import Factor
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.solvers.working_set import Attempt, Walk


class GroupWalk(Walk):
    def __init__(self, problem: Problem, penalty: Penalty, effort: Effort, start: NullFit) -> None:
        super().__init__(problem, penalty, start)
        self._effort = effort

    def _room(self, support: int) -> int:
        return 3 * super()._room(support)

    def _solve(self, columns: Ints, block: Floats) -> Attempt:
        problem, penalty, most = self._problem, self._penalty, self._effort.max_iter
        support = int(np.count_nonzero(self._coef)) if penalty.l1 else columns.size
        held = (
            Gathered(problem, columns)
            if is_sweep_cheap(problem, support)
            else self._factored(columns)
        )
        descent = Descent(problem, penalty, held, self._effort.tol)

        def settle(coef: Floats, alpha: float, factor: Floats, max_iter: int) -> int:
            """Sweeps, with a Newton step whenever they have cost as much as one."""
            if not isinstance(held, ActiveSet):
                return descent.minimize(coef, alpha, factor, max_iter)
            assert penalty.groups is not None
            done, m = 0, coef.size
            while done <= max_iter:
                patience = 24 + int(np.count_nonzero(coef)) // 8
                done += (sweeps := descent.minimize(coef, alpha, factor, patience))
                if sweeps <= patience:
                    break
                data = held.gram[:m, :m], problem.target[held.index], penalty.groups[held.index]
                _newton_step(*data, alpha * penalty.l1 * factor, alpha * penalty.l2 * factor, coef)
            return done

        coef, n_iter = descent.solve(self._coef, block, most, settle)
        return Attempt(held, block[: n_iter.size], coef, n_iter)


def _newton_step(
    gram: Floats, target: Floats, label: Ints, strength: Floats, ridge: Floats, coef: Floats
) -> None:
    """Move the active groups of a group lasso together, in place, where sweeps would crawl."""
    length = lengths(label, coef[None])[0]
    on = np.flatnonzero((length > 0) & (gram.diagonal() > 0))
    gram, target, label, strength, start = (
        gram[np.ix_(on, on)] + np.diag(ridge[on]),
        target[on],
        label[on],
        strength[on],
        coef[on],
    )
    if on.size == 0:
        return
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
