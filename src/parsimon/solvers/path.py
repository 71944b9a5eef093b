"""The working-set loop.

For each block of alphas it guesses the columns that will be needed, solves on those alone, and
checks all columns with one matrix product. A wrong guess is redone from the first point it spoiled.
"""

from abc import ABC, abstractmethod
from contextlib import nullcontext
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parsimon.designs import Block, Problem, Scan
from parsimon.penalties.groups import whole
from parsimon.penalties.penalty import Penalty
from parsimon.runtime import progress
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.runtime.native_pools import serial_blas
from parsimon.solvers.kkt import certify
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.quadratic.descent import WarmStart, WorkingSet
from parsimon.solvers.quadratic.gram_set import GramSet

BLOCK_POINTS = 12
_BLOCK_FALL = 0.5  # A block also ends before alpha falls below this share of its start.
FEW_COLUMNS = 500
_SPARE = 128  # Columns that may join however small the support.


class BlockSolution(NamedTuple):
    """Points that are right on a working set, and not yet checked beyond it."""

    working_set: WorkingSet
    alphas: Floats
    coef: Floats
    n_iter: Ints


class KKTResult(NamedTuple):
    """The last correlations of an attempt, its errors, and what `certify` makes of it."""

    trend: Floats
    mse: Floats
    gap: Floats
    n_complete: int
    missed: Ints


class PathSegment(NamedTuple):
    """Consecutive certified points, with coefficients on the columns ``index`` of Z."""

    index: Ints  # type: ignore[assignment]
    alphas: Floats
    coef: Floats
    mse: Floats
    gap: Floats
    n_iter: Ints


class PathSolver(ABC):
    """A position on the path, and what predicts the next stretch. It uses up ``start``."""

    _margin = 0.96  # A column joins if it is heading for this share of its bound,
    _hover = 0.9  # or is now past this share, where any turn of the path could bring it in.
    _foresight = 1.0  # how far to trust the trend of a correlation

    def __init__(self, problem: Problem, penalty: Penalty, start: NullFit) -> None:
        self._problem, self._penalty, self._start, self._coef = problem, penalty, start, start.coef
        self._exact, self._points = GramSet(problem, penalty), BLOCK_POINTS
        self._last: tuple[Ints, WarmStart] | None = None
        self._takes_all = self._should_take_all()
        if not self._takes_all:
            self._trail = [(start.alpha, start.corr)] * 2
            self._missed = self._kept = np.empty(0, np.int64)

    def _should_take_all(self) -> bool:
        """Guessing saves nothing if G is small and at hand, or if no column can stay out."""
        is_ridge = self._penalty.l1 == 0 and not self._penalty.positive
        return is_ridge or (self._problem.has_gram and self._problem.n_columns <= FEW_COLUMNS)

    @cached_property
    def alpha(self) -> float:
        """The last alpha that was reached."""
        return self._start.alpha

    def solve(self, alphas: Floats, count: int | None = None) -> PathSegment:
        """The points at all of the decreasing ``alphas``, or at least the first ``count``."""
        segments, done = [], 0
        with (
            progress.task(alphas.size) as advance,
            nullcontext() if self._takes_all else serial_blas,
        ):
            while done < (count or alphas.size):
                if segment := self.advance(alphas[done:]):
                    segments.append(segment)
                    done += segment.mse.size
                    advance(segment.mse.size)
                    if self._is_over(segment):
                        break
        return join(segments, self._problem.n_columns)

    def advance(self, alphas: Floats) -> PathSegment | None:
        """Solve some leading ``alphas``. None if this step only prepared for them."""
        if self._takes_all:
            block, is_asked, columns = alphas, True, np.arange(self._problem.n_columns)
        else:
            block, is_asked = self._next_block(alphas)
            columns = self._guess(block)
        working_set, block, coef, n_iter = solution = self._solve(columns, block)
        if block.size == 0:
            return None
        trend, mse, gap, n_complete, self._missed = self._check(solution)
        # A waypoint only guides the search, so what it missed can wait for the next block.
        good = n_complete if is_asked else 1
        self._move(solution, good)
        self._last = working_set.index, WarmStart(block, coef)
        if not self._takes_all:
            self._observe(block, trend, good, working_set.index)
        if good == 0 or not is_asked:
            return None
        return PathSegment(
            working_set.index, block[:good], coef[:good], mse[:good], gap[:good], n_iter[:good]
        )

    def _next_block(self, alphas: Floats) -> tuple[Floats, bool]:
        """The leading alphas within reach or, if the first is too far, a waypoint toward it."""
        reach = self.alpha * (_BLOCK_FALL if self.alpha > 1e-3 * self._start.alpha else 0.1)
        if alphas[0] < reach * 0.7 and self.alpha > 1e-9 * self._start.alpha:
            return np.array([reach]), False
        return alphas[: max(1, np.count_nonzero(alphas[: self._points] >= reach))], True

    def _observe(self, block: Floats, trend: Floats, good: int, index: Ints) -> None:
        """Keep the last correlations; even at spoiled points they beat an older forecast."""
        for alpha, row in zip(block[-2:], trend, strict=True):
            self._trail = [self._trail[1], (alpha, row.copy())]
        if good:
            self.alpha = min(self.alpha, block[good - 1])
        # The set only grows until a point is won, which ensures that one will be.
        self._kept = index[:0] if good else index

    def _guess(self, block: Floats) -> Ints:
        """The support, and the columns that are heading for their bound by the end of the block."""
        (earlier, before), (latest, corr), alpha = *self._trail, block[-1]
        ahead = (latest - alpha) / (earlier - latest) if earlier > latest > alpha else 0.0
        penalty, l1 = self._penalty, self._penalty.l1
        chosen, near, urgency = _forecast(
            before,
            corr,
            self._foresight * ahead,
            penalty.factor,
            penalty.positive,
            self._margin * alpha * l1,
            self._hover * max(latest, alpha) * l1,
            self._coef,
        )
        room = self._room(int(np.count_nonzero(chosen)))
        for group in (near, self._missed):
            if group.size > room:
                group = group[np.argpartition(urgency[group], -room)[-room:]]
            chosen[group] = True
        chosen[self._kept] = True
        if not near.size:  # With nothing in sight the strongest stands in, so that no set is empty.
            chosen[urgency.argmax()] = True
        if schedule := penalty.schedule:
            chosen[schedule.columns[schedule.at(block).any(axis=0)]] = True
        return whole(penalty.groups, chosen).nonzero()[0]

    def _room(self, support: int) -> int:
        """How many columns may join. Correlated ones all head for the bound, yet few arrive."""
        return _SPARE + support // 2

    @abstractmethod
    def _solve(self, columns: Ints, block: Floats) -> BlockSolution:
        """Points on these columns, toward the end of the block; perhaps none."""

    def _check(self, solution: BlockSolution) -> KKTResult:
        working_set, alphas, coef, _ = solution
        scan, mse = self._scan(working_set.blocks, coef, alphas)
        proof = certify(self._problem, self._penalty, alphas, working_set.index, coef, scan, mse)
        return KKTResult(scan.trend, mse, *proof)

    def _scan(self, blocks: list[Block], coef: Floats, alphas: Floats) -> tuple[Scan, Floats]:
        return self._problem.scan(blocks, coef, self._penalty.bounds(alphas))

    def _is_over(self, segment: PathSegment) -> bool:
        """Whether there is no point in going on."""
        return False

    def _move(self, solution: BlockSolution, good: int) -> None:
        """Start next from the first spoiled point, or else from the last."""
        self._coef.fill(0.0)
        self._coef[solution.working_set.index] = solution.coef[min(good, solution.alphas.size - 1)]

    def _warm_start(self, index: Ints) -> WarmStart:
        """The last points that were tried, right or spoiled, on these columns."""
        if self._last is None or self._penalty.schedule:
            return WarmStart(np.array([self.alpha]), self._coef[None, index])
        tried, (alphas, coef) = self._last
        _, old, new = np.intersect1d(tried, index, assume_unique=True, return_indices=True)
        warm_start = WarmStart(alphas, np.zeros((alphas.size, index.size)))
        warm_start.coef[:, new] = coef[:, old]
        return warm_start

    def _factored(self, columns: Ints) -> GramSet:
        """The exact solver with these columns, begun afresh if too many others weigh it down."""
        size = self._exact.size_with(columns)
        # Rebuilding costs columns**2 products, and a check 2 * BLOCK_POINTS * n_columns.
        is_cheap = columns.size**2 < 2 * BLOCK_POINTS * self._problem.n_columns
        if size > (self._exact.capacity if is_cheap else 2 * columns.size):
            self._exact = GramSet(self._problem, self._penalty)
        self._exact.include(columns)
        return self._exact


def join(segments: list[PathSegment], n_columns: int) -> PathSegment:
    """All points, on the columns that any of them uses."""
    used = np.zeros(n_columns, bool)
    for part in segments:
        used[part.index[part.coef.any(axis=0)]] = True
    columns: Ints = used.nonzero()[0]
    if len(segments) == 1 and columns.tobytes() == segments[0].index.tobytes():
        return segments[0]
    coef = np.zeros((sum(part.mse.size for part in segments), columns.size))
    start = 0
    for part in segments:
        keep, stop = used[part.index], start + part.mse.size
        coef[start:stop, columns.searchsorted(part.index[keep])] = part.coef[:, keep]
        start = stop
    _, alphas, _, *rest = zip(*segments, strict=True)
    return PathSegment(columns, np.concatenate(alphas), coef, *map(np.concatenate, rest))


@kernel
def _forecast(
    before: Floats,
    latest: Floats,
    ahead: float,
    factor: Floats,
    positive: bool,
    far_bound: float,
    near_bound: float,
    coef: Floats,
) -> tuple[Bools, Ints, Floats]:
    """The support; the other columns that pass a bound; and how urgent each of them is.

    A correlation meets the near bound as it is, and the far one after ``ahead`` times its last
    change. The present is surer than that forecast, so it weighs more.
    """
    p, flip = coef.size, 0.0 if positive else -1.0
    is_used, is_near, urgency = np.empty(p, np.bool_), np.empty(p, np.bool_), np.empty(p)
    say, count = 3 * far_bound / near_bound if near_bound else 0.0, 0
    for j in range(p):
        scale = (coef[j] == 0) / max(factor[j], 1e-100)
        now, then = latest[j], latest[j] + ahead * (latest[j] - before[j])
        now, then = max(now, flip * now) * scale, max(then, flip * then) * scale
        is_used[j], is_near[j] = coef[j] != 0, (then > far_bound) | (now > near_bound)
        urgency[j] = then + say * now
        count += is_near[j]
    near, count = np.empty(count + 1, np.int64), 0
    for j in range(p):
        near[count] = j
        count += is_near[j]
    return is_used, near[:count], urgency
