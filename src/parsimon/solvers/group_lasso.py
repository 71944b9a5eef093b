"""The group lasso: sweeps over whole groups, in the working-set loop."""

from functools import partial

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers import shapes
from parsimon.solvers.active_set import ActiveSet
from parsimon.solvers.descent import Descent, Gathered, is_sweep_cheap
from parsimon.solvers.group_newton import newton_step
from parsimon.solvers.groups import Sweep, lengths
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
        coef, n_iter = descent.solve(
            self._coef, block, most, partial(settle_groups, problem, penalty, descent)
        )
        return Attempt(held, block[: n_iter.size], coef, n_iter)


def settle_groups(
    problem: Problem,
    penalty: Penalty,
    descent: Descent,
    coef: Floats,
    alpha: float,
    factor: Floats,
    max_iter: int,
) -> int:
    """Sweeps, with a Newton step whenever they have cost as much as one; return their number.

    For that step a concave penalty is replaced by its tangent.
    """
    assert problem.groups is not None
    done, held, index = 0, descent.held, descent.held.index
    while done <= max_iter:
        size = int(np.count_nonzero(coef))
        patience = 24 + int(size**2 / (4 * min(problem.column_cost + 1, coef.size)))
        done += (sweeps := descent.minimize(coef, alpha, factor, patience))
        if sweeps <= patience:
            break
        length = lengths(problem.groups[index], coef[None])[0]
        on = np.flatnonzero((length > 0) & (problem.norm[index] > 0))
        if 0 < on.size <= _LARGEST_STEP:
            on = on[index[on].argsort()]
            columns, part, strength = index[on], coef[on], alpha * factor[on]
            gram = np.ascontiguousarray(
                held.gram[on][:, on] if isinstance(held, ActiveSet) else problem.gram(columns)
            )
            sweep = Sweep.of(np.arange(on.size), on.size, problem.groups[columns])
            tangent = shapes.slopes(penalty.shape, penalty.l1 * strength, length[on])
            newton_step(gram, problem.target[columns], sweep, tangent, penalty.l2 * strength, part)
            coef[on] = part
    return done
