"""Componentwise L2 boosting and incremental forward stagewise: small steps on one column."""

from dataclasses import dataclass

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices.gram_rows import GramRows
from parsimon.runtime.arrays import ROUNDING, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.coef_path import CoefPath, actions_between
from parsimon.solvers.methods import Stepped

_MOST_POINTS = 2_000  # A longer path keeps evenly spaced steps.


@dataclass(frozen=True, kw_only=True)
class Boosting(Stepped):
    """Each step moves the column that is most correlated with the residual.

    It moves by the share ``rate`` of the way to its least-squares value or, if ``is_stagewise``,
    by the distance ``rate``. Zero there means a thousandth of the first column's whole way.
    """

    rate: float
    is_stagewise: bool

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        picks, moves, falls = self._steps(problem, self._limit(like))
        spaced = np.linspace(0, picks.size, min(picks.size, _MOST_POINTS) + 1).round()
        grid = np.unique(np.minimum(spaced if like is None else like.grid, picks.size)).astype(int)
        columns, places = np.unique(picks, return_inverse=True)
        coef = np.zeros((grid.size, columns.size))
        np.add.at(coef, (grid.searchsorted(np.arange(1, picks.size + 1)), places), moves)
        coef = coef.cumsum(axis=0, out=coef)
        mse = np.maximum(problem.null_deviance - np.append(0.0, falls.cumsum())[grid], 0.0)
        actions = actions_between(columns, coef != 0) if like is None else None
        return CoefPath.of(
            problem, columns, coef, mse=mse, parameter="n_steps", grid=grid, actions=actions
        )

    def _steps(self, problem: Problem, limit: int) -> tuple[Ints, Floats, Floats]:
        """Each step's column, its move, and the fall in mean squared error."""
        gram = GramRows(problem.matrix)
        corr = problem.Xty.copy()
        norm = problem.matrix.norm
        weight = np.sign(norm) if self.is_stagewise else 1 / np.where(norm, norm, np.inf)
        first = int((np.abs(corr) * weight).argmax())
        rate = self.rate or abs(corr[first]) / (norm[first] ** 2 or 1.0) / 1000
        settings = norm, weight, rate, self.is_stagewise, ROUNDING * problem.y_norm
        picks = np.empty(limit, np.int64)
        moves, falls = np.empty((2, limit))
        done = 0
        while True:
            done, wanted = _advance(
                gram.rows, gram.slot, *settings, corr, picks, moves, falls, done
            )
            if wanted < 0:
                return picks[:done], moves[:done], falls[:done]
            gram.fetch(np.array([wanted]), np.abs(corr) * weight)


@kernel
def _advance(
    rows: Floats,
    slot: Ints,
    norm: Floats,
    weight: Floats,
    rate: float,
    is_stagewise: bool,
    noise: float,
    corr: Floats,
    picks: Ints,
    moves: Floats,
    falls: Floats,
    done: int,
) -> tuple[int, int]:
    """Take steps; return how many are done, and the row of G that the next needs or else -1."""
    for step in range(done, picks.size):
        j = 0
        top = 0.0
        for start in range(0, corr.size, 128):
            span = range(np.uint64(start), np.uint64(min(start + 128, corr.size)))
            higher = 0
            for k in span:  # Only counting lets this loop, the hot one, be vectorized.
                higher += abs(corr[k]) * weight[k] > top
            if higher:
                for k in span:
                    if abs(corr[k]) * weight[k] > top:
                        j = int(np.int64(k))
                        top = abs(corr[k]) * weight[k]
        move = rate * (np.sign(corr[j]) if is_stagewise else corr[j] / norm[j] ** 2)
        fall = move * (2 * corr[j] - move * norm[j] ** 2)
        if abs(corr[j]) <= noise * norm[j] or fall <= 0:
            return step, -1
        row = slot[j]
        if row < 0:
            return step, j
        for k in range(corr.size):
            corr[k] -= move * rows[row, k]
        picks[step], moves[step], falls[step] = j, move, fall
    return picks.size, -1
