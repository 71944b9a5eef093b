"""The working-set loop.

For each block of alphas it screens for the columns that will be needed, has a subsolver solve on
those alone, and checks the KKT conditions of all columns with one matrix product. A wrong guess is
redone from the first point that it spoiled.
"""

from contextlib import nullcontext
from typing import Any, NamedTuple

import numpy as np

from parsimon.runtime import progress
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.native_pools import serial_blas
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.kkt import check_kkt
from parsimon.solvers.options import SOLVED, UNBOUNDED, Grid
from parsimon.solvers.screening import Screen
from parsimon.solvers.subsolver import Subsolver

_BLOCK_FALL = 0.5  # A block also ends before alpha falls below this share of its start.
_EXPLAINED = 0.999  # of the deviance, where an automatic grid for classes ends


class PathSegment(NamedTuple):
    """Consecutive checked points, with coefficients on the ``columns`` of Z."""

    columns: Ints
    coef: Floats
    alphas: Floats
    intercept: Floats
    deviance: Floats
    gap: Floats
    n_iter: Ints
    status: Ints

    def at(self, points: Any) -> PathSegment:
        """Only these points, on the columns that they use."""
        coef, *rest = (field[points] for field in self[1:])
        is_used = coef.any(axis=0)
        return PathSegment(self.columns[is_used], coef[:, is_used], *rest)


class PathSolver:
    """``grid`` says where a path may end before its last alpha; by default, nowhere."""

    def __init__(self, subsolver: Subsolver, grid: Grid | None = None) -> None:
        self.subsolver = subsolver
        self._screen = None if subsolver.takes_all else Screen(subsolver)
        self._max_size = grid and grid.max_size
        is_automatic = grid is not None and grid.alphas is None
        self._may_saturate = is_automatic and subsolver.problem.family.is_classification

    def solve(self, alphas: Floats, count: int | None = None) -> PathSegment:
        """The points at all of the decreasing ``alphas``, or at least the first ``count``."""
        segments, done = [], 0
        with progress.task(alphas.size) as advance, serial_blas if self._screen else nullcontext():
            while done < (count or alphas.size):
                if segment := self.advance(alphas[done:]):
                    segments.append(segment)
                    done += segment.alphas.size
                    advance(segment.alphas.size)
                    if self._end(segment):
                        break
        return join(segments, self.subsolver.matrix.n_columns)

    def advance(self, alphas: Floats) -> PathSegment | None:
        """Solve some leading ``alphas``. None if this step only prepared for them."""
        subsolver, screen = self.subsolver, self._screen
        is_waypoint = False
        if screen:
            alphas, is_waypoint = self._next_block(alphas)
        columns = screen.guess(alphas) if screen else np.arange(subsolver.matrix.n_columns)
        solution = subsolver.solve(columns, alphas)
        working_set, alphas, coef, n_iter, status, intercept = solution
        if alphas.size == 0:
            return None
        residuals = subsolver.measure(solution)
        kkt = check_kkt(subsolver.problem, subsolver.penalty, solution, residuals)
        # A waypoint only guides the search, so what it missed can wait for the next block.
        n_good = 1 if is_waypoint else subsolver.n_accurate(solution, kkt.gap[: kkt.n_complete])
        subsolver.move(solution, n_good)
        if screen:
            # The set only grows until a point is won, which ensures that one will be.
            kept = None if n_good else working_set.index
            screen.observe(alphas, residuals.scan.trend, kkt.violators, kept)
            if n_good:
                subsolver.alpha = min(subsolver.alpha, alphas[n_good - 1])
        if n_good == 0 or is_waypoint:
            return None
        if intercept is None:
            intercept = np.full(alphas.size, subsolver.problem.intercept)
        fields: Any = coef, alphas, intercept, residuals.deviance, kkt.gap, n_iter, status
        if n_good < alphas.size:
            fields = [field[:n_good] for field in fields]
        return PathSegment(working_set.index, *fields)

    def is_converged(self, points: PathSegment) -> bool:
        """The one rule: each point is solved and, if it has a dual, within the tolerance of it.

        An unbounded point has no optimum to miss, and is reported apart.
        """
        is_right = points.status == SOLVED
        if self.subsolver.is_convex:
            is_right &= points.gap <= self.subsolver.options.tol
        if np.count_nonzero(is_right) == is_right.size:
            return True
        return bool((is_right | (points.status == UNBOUNDED)).all())

    def coef_path(self, points: PathSegment, alphas: Floats | None = None) -> CoefPath:
        """These points as far as the path goes, in the user's units, and under other ``alphas``."""
        subsolver, reason = self.subsolver, None
        if end := self._end(points):
            count, reason = end
            if count == 0:
                raise ValueError(
                    f"At alpha={points.alphas[0]:g} more than max_size={self._max_size} columns "
                    "are in the model; raise either."
                )
            points = points.at(slice(count))
        return CoefPath.of(
            subsolver.problem,
            points.columns,
            points.coef,
            intercept=points.intercept,
            mse=points.deviance,
            alphas=points.alphas if alphas is None else alphas[: points.alphas.size],
            dual_gap=points.gap if subsolver.is_convex else None,
            n_iter=np.minimum(points.n_iter, subsolver.options.max_iter),
            converged=self.is_converged(points),
            unbounded=None if subsolver.problem.family.is_quadratic else points.status == UNBOUNDED,
            stop_reason=reason,
        )

    def _next_block(self, alphas: Floats) -> tuple[Floats, bool]:
        """The leading alphas within reach or, if the first is too far, a waypoint toward it."""
        alpha, top = self.subsolver.alpha, self.subsolver.alpha_max
        reach = alpha * (_BLOCK_FALL if alpha > 1e-3 * top else 0.1)
        if alphas[0] < reach * 0.7 and alpha > 1e-9 * top:
            return np.array([reach]), True
        count = np.count_nonzero(alphas[: self.subsolver.n_points] >= reach)
        return alphas[: max(count, 1)], False

    def _end(self, points: PathSegment) -> tuple[int, str] | None:
        """If the path ends among these points: how many it keeps, and why."""
        ends = []
        if self._max_size is not None:
            is_over: Bools = np.count_nonzero(points.coef, axis=1) > self._max_size
            if is_over.any():
                reason = f"The next alpha has more than max_size={self._max_size} columns."
                ends.append((int(is_over.argmax()), reason))
        if self._may_saturate:
            is_over = points.deviance < (1 - _EXPLAINED) * self.subsolver.problem.null_deviance
            if is_over.any():
                reason = (
                    f"It explains over {_EXPLAINED:.1%} of the deviance, so smaller alphas would "
                    "only make the coefficients larger."
                )
                ends.append((int(is_over.argmax()) + 1, reason))
        return min(ends, default=None)


def join(segments: list[PathSegment], n_columns: int) -> PathSegment:
    """All points, on the columns that any of them uses."""
    is_used = np.zeros(n_columns, bool)
    for part in segments:
        is_used[part.columns[part.coef.any(axis=0)]] = True
    columns: Ints = is_used.nonzero()[0]
    if len(segments) == 1 and columns.tobytes() == segments[0].columns.tobytes():
        return segments[0]
    coef = np.zeros((sum(part.alphas.size for part in segments), columns.size))
    start = 0
    for part in segments:
        is_kept = is_used[part.columns]
        stop = start + part.alphas.size
        coef[start:stop, columns.searchsorted(part.columns[is_kept])] = part.coef[:, is_kept]
        start = stop
    _, _, *rest = zip(*segments, strict=True)
    return PathSegment(columns, coef, *map(np.concatenate, rest))
