"""Least angle regression, with its lasso and stagewise modifications, from knot to knot."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import ROUNDING, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.coef_path import CoefPath, actions_between
from parsimon.solvers.methods import Stepped
from parsimon.solvers.null_fit import null_fit
from parsimon.solvers.options import SOLVED, SolverOptions
from parsimon.solvers.path import PathSegment, PathSolver, join
from parsimon.solvers.quadratic import cholesky
from parsimon.solvers.quadratic.active_set import correlations
from parsimon.solvers.subsolver import BlockSolution, Subsolver

VARIANTS = ("lar", "lasso", "stagewise")

_LASSO, _STAGEWISE = 1, 2
_BLOCK_KNOTS = 36


@dataclass(frozen=True, kw_only=True)
class LeastAngle(Stepped):
    """The knots of one of the `VARIANTS`, from the empty model toward least squares."""

    variant: str

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        (columns, coef, alphas, _, mse, gap, _, _), is_whole = knots(
            problem, self.variant, self._limit(like)
        )
        moving = np.vstack([np.zeros(columns.size, bool), coef[1:] != coef[:-1]])
        return CoefPath.of(
            problem,
            columns,
            coef,
            mse=mse,
            parameter="n_steps",
            grid=np.arange(alphas.size),
            alphas=alphas,
            dual_gap=gap if self.variant == "lasso" else None,
            actions=actions_between(columns, moving),
            converged=is_whole,
        )


def knots(
    problem: Problem, variant: str, limit: int, lacking: Callable[[PathSegment], int] | None = None
) -> tuple[PathSegment, bool]:
    """Up to ``limit`` steps, and whether it got that far.

    After each segment, ``lacking`` says about how many more steps are wanted; at none it ends.
    """
    finder = _Knots(problem, VARIANTS.index(variant), limit)
    solver = PathSolver(finder)
    alpha, intercept, deviance, gap = np.array(
        [[finder.alpha, problem.intercept, problem.null_deviance, 0]]
    ).T
    n_iter, status = np.array([[0], [SOLVED]])
    segment: PathSegment | None
    segment = PathSegment(
        n_iter[:0], np.zeros((1, 0)), alpha, intercept, deviance, gap, n_iter, status
    )
    segments = [segment]
    while finder.alpha > 0 and finder.steps_left and not finder.is_stuck:
        if lacking and segment:
            if not (wanted := lacking(segment)):
                break
            finder.steps_left = min(wanted + wanted // 4 + 2, limit)
        if segment := solver.advance(
            np.array([0.0 if finder.takes_all else finder.alpha * finder.fall])
        ):
            segments.append(segment)
    return join(segments, problem.matrix.n_columns), not finder.is_stuck


class _Knots(Subsolver):
    """Correlations are linear between knots, so checking the knots checks the whole path."""

    def __init__(self, problem: Problem, variant: int, limit: int) -> None:
        penalty = Penalty.lasso(problem.matrix.n_columns)
        super().__init__(problem, penalty, SolverOptions(), null_fit(problem, penalty))
        self.steps_left = limit
        self.is_stuck = False
        self.fall = 0.5  # the share of alpha that the next block is expected to reach
        self._variant = variant
        self._moving = np.zeros(problem.matrix.n_columns)

    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        """The knots down to about the one alpha."""
        working_set, problem = self.gram_set(columns), self.problem
        index = working_set.index
        count = min(self.steps_left, 2 * index.size if self.takes_all else _BLOCK_KNOTS)
        coef, knots = np.empty((count, index.size)), np.empty(count)
        count, working_set.size = _knots(
            working_set.gram,
            problem.Xty[index],
            problem.y_norm,
            self._variant,
            self.alpha,
            alphas[0],
            self.coef[index],
            self._moving[index],
            working_set.chol,
            working_set.order,
            working_set.size,
            np.zeros((11, index.size)),
            coef,
            knots,
        )
        self.is_stuck = count == 0
        return BlockSolution(
            working_set,
            knots[:count],
            coef[:count],
            np.ones(count, np.int64),
            np.full(count, SOLVED),
        )

    def move(self, solution: BlockSolution, n_good: int) -> None:
        """Unlike a warm start, a spoiled knot is of no use: go back to the last good one."""
        if n_good:
            index, coef = solution.working_set.index, solution.coef
            self._moving.fill(0.0)
            self._moving[index] = coef[n_good - 1] != (
                coef[n_good - 2] if n_good > 1 else self.coef[index]
            )
            self.coef[index] = coef[n_good - 1]
            pace = (solution.alphas[n_good - 1] / self.alpha) ** (_BLOCK_KNOTS / n_good)
            self.fall, self.steps_left = min(max(pace, 0.5), 0.98), self.steps_left - n_good
            self.alpha = solution.alphas[n_good - 1]


@kernel
def _knots(
    gram: Floats,
    Xty: Floats,
    y_norm: float,
    variant: int,
    alpha: float,
    lowest: float,
    coef: Floats,
    moving: Floats,
    chol: Floats,
    order: Ints,
    size: int,
    scratch: Floats,
    path: Floats,
    knots: Floats,
) -> tuple[int, int]:
    """Go on from ``coef`` until a knot is below ``lowest``; return the count and factor size.

    The active columns head for ``end``, their least-squares fit, where the others have the
    correlations ``last``. Ties are settled by steps of length zero, always on the first column
    at fault, which cannot cycle (Murty 1974).
    """
    corr, last, end, step, sign = scratch[0], scratch[1], scratch[2], scratch[3], scratch[4]
    norm, is_active, is_barred, no_ridge = scratch[5], scratch[6], scratch[7], scratch[8]
    rotations = scratch[9:]
    correlations(gram, Xty, coef, is_barred, corr)
    size = cholesky.adopt(
        gram, no_ridge, 0.0, moving, chol, no_ridge, order, size, is_active, rotations
    )
    for j in range(coef.size):
        norm[j], sign[j], end[j] = np.sqrt(gram[j, j]), np.sign(corr[j]), coef[j]
    for i in range(size):
        step[i] = corr[order[i]]

    count, pivots = 0, 0
    while count < knots.size and pivots < 100 + 20 * coef.size:
        cholesky.solve(chol, order, size, step)
        for i in range(size):
            end[order[i]] += step[i]
        correlations(gram, Xty, end, is_active, last)
        noise = y_norm
        for j in range(coef.size):
            noise += abs(coef[j]) * norm[j]
        noise *= ROUNDING

        # The share of the way to the end at which each column would enter or leave.
        event, reach = -1, 1.0
        for j in range(coef.size):
            share = 1.0
            if not is_active[j]:
                gap = alpha - np.sign(last[j]) * corr[j]
                if abs(last[j]) > noise * norm[j] and not is_barred[j]:
                    share = gap / (gap + abs(last[j])) if gap > noise * norm[j] else 0.0
            elif variant == _LASSO and sign[j] * end[j] < 0:
                share = coef[j] / (coef[j] - end[j])
            elif variant == _STAGEWISE and sign[j] * (end[j] - coef[j]) < 0:
                # Near rounding every column is tied, and resting some would never end.
                share = 0.0 if alpha > 1e3 * noise * norm[j] else 1.0
            if share < reach:
                event, reach = j, share

        if event >= 0 and not is_active[event]:
            order[size] = event
            if cholesky.append(gram, no_ridge, chol, order, size, cholesky.ONE, 1e-12) == size:
                is_barred[event] = 1.0  # It is in the span of the others, until one leaves.
                for i in range(size):
                    step[i] = 0.0
                continue

        pivots += 1
        if reach > 0:
            alpha *= 1 - reach
            for j in range(coef.size):
                new = coef[j] + reach * (end[j] - coef[j])
                path[count, j] = coef[j] = new if abs(new) > ROUNDING * abs(coef[j]) else 0.0
                corr[j] = sign[j] * alpha if is_active[j] else corr[j] + reach * (last[j] - corr[j])
            knots[count] = alpha
            count, pivots = count + 1, 0

        if event >= 0 and not is_active[event]:
            for i in range(size):
                step[i] = 0.0
            step[size], sign[event], is_active[event] = last[event], np.sign(last[event]), 1.0
            size += 1
        elif event >= 0:
            place = 0
            while order[place] != event:
                place += 1
            cholesky.remove(chol, order, size, place, rotations)
            size -= 1
            is_active[event] = 0.0
            for j in range(coef.size):
                end[j], is_barred[j] = coef[j], 0.0
            for i in range(size):
                step[i] = sign[order[i]] * alpha
        if event < 0 or (reach > 0 and alpha < lowest):
            break
    return count, size
