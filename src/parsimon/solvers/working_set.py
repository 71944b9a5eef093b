"""The working-set loop.

For each block of alphas it guesses the columns that will be needed, solves on those alone, and
checks all columns with one matrix product. A wrong guess is redone from the first point it spoiled.
"""

from typing import NamedTuple

import numpy as np

from parsimon.designs import MomentProblem, Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.active_set import ActiveSet
from parsimon.solvers.certificate import certify
from parsimon.solvers.descent import Descent
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.penalty import Effort, Penalty

_BLOCK_POINTS = 12
_BLOCK_FALL = 0.5  # A block also ends before alpha falls below this share of its start.
_MARGIN = 0.96  # A column joins if it is heading for this share of its bound.
_SPARE = 128  # Columns that may join however small the support.
_SWEEP_COST = 5_000  # Measured: where descent and the factor break even.
_PATIENCE = {"auto": 40, "cd": 1_000}  # The fewest sweeps before an exact solve takes over.
_LARGEST_FACTOR = 8_000


class Stretch(NamedTuple):
    """Consecutive certified points, with coefficients on the columns ``index`` of Z."""

    index: Ints  # type: ignore[assignment]
    coef: Floats
    mse: Floats
    gap: Floats
    n_iter: Ints


class Walk:
    """A position on the path, and what predicts the next stretch. It uses up ``start``."""

    def __init__(self, problem: Problem, penalty: Penalty, effort: Effort, start: NullFit) -> None:
        self._problem, self._penalty, self._effort = problem, penalty, effort
        self._coef = start.coef
        self._exact = ActiveSet(problem, penalty)
        self.has_descended, self._descend_from = False, 0
        # Guessing saves nothing if G is small and at hand, or if no column can stay out.
        is_ridge = penalty.l1 == 0 and not penalty.positive
        self._takes_all = is_ridge or (
            isinstance(problem, MomentProblem) and problem.n_columns <= 500
        )
        if not self._takes_all:
            self._alpha = self._top = start.alpha
            self._trail = [(start.alpha, start.corr)] * 2
            self._missed, self._kept = np.zeros(problem.n_columns, bool), np.empty(0, np.int64)

    def advance(self, alphas: Floats) -> Stretch | None:
        """Solve some leading ``alphas``. None if this step only prepared for them."""
        problem = self._problem
        if self._takes_all:
            block, is_asked, columns = alphas, True, np.arange(problem.n_columns)
        else:
            block, is_asked = self._next_block(alphas)
            columns = self._guess(block[-1])
        solver, coef, n_iter = self._solve(columns, block)
        if n_iter.size == 0:
            return None
        block, index = block[: n_iter.size], solver.index
        corr, mse = problem.correlate(solver.blocks, coef)
        gap, n_complete, self._missed = certify(
            problem, self._penalty, block, index, coef, corr, mse
        )
        # A waypoint only guides the search, so what it missed can wait for the next block.
        good = n_complete if is_asked else 1
        self._coef.fill(0.0)
        self._coef[index] = coef[min(good, block.size - 1)]
        if not self._takes_all:
            self._observe(block, corr, good, index)
        if good == 0 or not is_asked:
            return None
        return Stretch(index, coef[:good], mse[:good], gap[:good], n_iter[:good])

    def _next_block(self, alphas: Floats) -> tuple[Floats, bool]:
        """The leading alphas within reach or, if the first is too far, a waypoint toward it."""
        reach = self._alpha * (_BLOCK_FALL if self._alpha > 1e-3 * self._top else 0.1)
        if alphas[0] < reach * 0.7 and self._alpha > 1e-9 * self._top:
            return np.array([reach]), False
        return alphas[: max(1, np.count_nonzero(alphas[:_BLOCK_POINTS] >= reach))], True

    def _observe(self, block: Floats, corr: Floats, good: int, index: Ints) -> None:
        """Keep the last correlations; even at spoiled points they beat an older forecast."""
        for alpha, row in zip(block[-2:], corr[-2:], strict=True):
            self._trail = [self._trail[1], (alpha, row.copy())]
        if good:
            self._alpha = min(self._alpha, block[good - 1])
        # The set only grows until a point is won, which ensures that one will be.
        self._kept = index[:0] if good else index

    def _guess(self, alpha: float) -> Ints:
        """The support, and the columns whose correlations are heading for their bound at alpha."""
        (earlier, before), (latest, corr) = self._trail
        ahead = (latest - alpha) / (earlier - latest) if earlier > latest > alpha else 0.0
        penalty, support = self._penalty, (self._coef != 0).nonzero()[0]
        urgency = np.empty(corr.size)
        _forecast(before, corr, ahead, penalty.factor, penalty.positive, urgency)
        urgency[support] = 0.0
        near = np.flatnonzero(urgency > _MARGIN * alpha * penalty.l1)
        # Correlated columns all head for the bound together, yet few arrive.
        room = (_SPARE + support.size // 2) * (8 if self._is_sweep_cheap(support.size) else 1)
        missed = self._missed.nonzero()[0]
        picks = [
            group if group.size <= room else group[np.argpartition(urgency[group], -room)[-room:]]
            for group in (near, missed)
        ]
        # With nothing in sight the strongest column stands in, so that no set is empty.
        chosen = np.zeros(corr.size, bool)
        chosen[np.concatenate([support, self._kept, *picks, [urgency.argmax()]])] = True
        return chosen.nonzero()[0]

    def _is_sweep_cheap(self, support: int) -> bool:
        """A Newton step costs ``support**2``; a sweep ``support * column_cost``, many times."""
        return support**2 > _SWEEP_COST * self._problem.column_cost

    def _solve(self, columns: Ints, block: Floats) -> tuple[ActiveSet | Descent, Floats, Ints]:
        """Coefficients and step counts for the first points of the block, perhaps for none."""
        effort = self._effort
        support = int(np.count_nonzero(self._coef[columns])) if self._penalty.l1 else columns.size
        can_factor, is_sweep_cheap = columns.size <= _LARGEST_FACTOR, self._is_sweep_cheap(support)
        may_descend = (is_sweep_cheap or effort.solver == "cd") and support >= self._descend_from
        if can_factor and not may_descend:
            exact = self._factored(columns)
            return exact, *exact.solve(self._coef, block, effort.max_iter)

        self.has_descended = True
        # Collinearity slows descent. Give up on it once a factor would have been cheaper.
        patience = _PATIENCE[effort.solver] + int(2 * support / (self._problem.column_cost + 1))
        limit = min(patience, effort.max_iter) if can_factor else effort.max_iter
        descent = Descent(self._problem, self._penalty, columns, effort.tol)
        coef, n_iter = descent.solve(self._coef, block, limit)
        if limit < n_iter[-1] <= effort.max_iter:
            self._descend_from = 2 * support + 1
            coef, n_iter = coef[:-1], n_iter[:-1]
        if is_sweep_cheap or not can_factor or n_iter.size == 0 or n_iter[-1] > limit:
            return descent, coef, n_iter

        # Descent was asked for where the factor is cheap, so finish each point on it.
        exact, start, finished = self._factored(columns), np.zeros_like(self._coef), []
        for point, row in enumerate(coef):
            start[columns] = row
            finished.append(exact.solve(start, block[point : point + 1], effort.max_iter)[0])
        return exact, np.vstack(finished), n_iter

    def _factored(self, columns: Ints) -> ActiveSet:
        """The exact solver with these columns, begun afresh if too many others weigh it down."""
        size = self._exact.size_with(columns)
        # Rebuilding costs columns**2 products, and a check 2 * _BLOCK_POINTS * n_columns.
        is_cheap = columns.size**2 < 2 * _BLOCK_POINTS * self._problem.n_columns
        if size > (self._exact.capacity if is_cheap else 2 * columns.size):
            self._exact = ActiveSet(self._problem, self._penalty)
        self._exact.include(columns)
        return self._exact


@kernel
def _forecast(
    before: Floats, latest: Floats, ahead: float, factor: Floats, positive: bool, out: Floats
) -> None:
    """Each correlation over its penalty factor, extended ``ahead`` times its last change."""
    for j in range(out.size):
        corr = latest[j] + ahead * (latest[j] - before[j])
        out[j] = (corr if positive else abs(corr)) / max(factor[j], 1e-100)
