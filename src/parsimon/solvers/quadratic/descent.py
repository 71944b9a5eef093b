"""Any penalty on a working set, by coordinate descent.

It needs no Gram matrix, so it serves thousands of active columns, above all sparse ones.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import Block, Matrix, Packed
from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import EXCLUDED, Penalty
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.lanes import LANES, across, as_rows
from parsimon.solvers.options import OUT_OF_STEPS, SOLVED
from parsimon.solvers.quadratic.coordinates import Coordinates
from parsimon.solvers.quadratic.gram_set import Points
from parsimon.solvers.quadratic.sweeps import descend, strictness

POINTS_AT_ONCE = 2 * LANES  # on two threads; a point further ahead starts too far off
_BURST_ENTRIES, _SHORTEST_BURST = 200_000_000, 24  # for one call, after which Ctrl-C is seen
_FARTHEST = 30  # times the gap between two points, that their line is followed

EXACT_SUPPORT = 2_000
"""Up to this many active columns, a small gap is not enough: the support is solved exactly."""


class WorkingSet(Protocol):
    """Some columns, which are those of its blocks side by side."""

    index: Ints

    @property
    def blocks(self) -> list[Block]: ...

    @property
    def packed(self) -> Packed: ...


class Gathered:
    """A working set that is cheap to gather, so each block of alphas gets its own."""

    def __init__(self, matrix: Matrix, columns: Ints) -> None:
        self.index = columns
        self._matrix = matrix

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._matrix.unpack(self.index, self.packed)]

    @cached_property
    def packed(self) -> Packed:
        return self._matrix.pack(self.index)


class WarmStart(NamedTuple):
    """Points at or near the path, at decreasing ``alphas``, from which to start others."""

    alphas: Floats
    coef: Floats

    def at(self, alphas: Floats, is_single: Bools) -> Floats:
        """On the line through the nearest two. A single column stops at zero."""
        known, coef = self
        after = np.minimum(np.searchsorted(-known, -alphas), known.size - 1)
        before = np.maximum(after - 1, 0)
        gap = known[before] - known[after]
        share = np.maximum((alphas - known[after]) / np.where(gap > 0, gap, np.inf), -_FARTHEST)
        nearest = coef[after]
        starts = nearest + share[:, None] * (coef[before] - nearest)
        starts *= np.where(is_single, starts * nearest > 0, nearest != 0)
        return starts


class Descent:
    def __init__(
        self, problem: Problem, penalty: Penalty, working_set: WorkingSet, tol: float
    ) -> None:
        index = working_set.index
        self.working_set = working_set
        self._penalty = penalty
        self._tol = tol
        self._packed = working_set.packed
        self._state = problem.Xty[index] if self._packed.is_gram else problem.response.values
        self._diagonal = problem.matrix.norm[index] ** 2
        self._y_norm = problem.y_norm or 1.0
        order = index.argsort()  # With many minima it must not depend on how X is stored.
        label = None if penalty.groups is None else penalty.groups[index]
        self._sweep = Sweep.of(order[self._diagonal[order] > 0], order.size, label)

    def solve(
        self,
        warm_start: WarmStart,
        alphas: Floats,
        max_iter: int,
        minimize: Callable[..., tuple[int, bool]] | None = None,
    ) -> Points:
        """The points of a convex penalty. After one that runs out of sweeps, no more are begun.

        ``minimize`` stands in for this class's own.
        """
        index, is_single = self.working_set.index, self._sweep.width == 1
        path, n_iter, status = points = Points.empty(alphas.size, index.size)

        def solve_lanes(job: tuple[slice, Floats]) -> None:
            part, factor = job
            sweeps, is_solved = (minimize or self.minimize)(
                path[part], alphas[part], factor, max_iter
            )
            n_iter[part] = sweeps
            status[part] = SOLVED if is_solved else OUT_OF_STEPS

        for stage, factor in self._penalty.stages(alphas):
            if self._penalty.schedule:  # Under other factors the path was another curve.
                warm_start = WarmStart(warm_start.alphas[-1:], warm_start.coef[-1:])
            for start in range(stage.start, stage.stop, POINTS_AT_ONCE):
                stop = min(start + POINTS_AT_ONCE, stage.stop)
                path[start:stop] = warm_start.at(alphas[start:stop], is_single)
                parts = [slice(k, min(k + LANES, stop)) for k in range(start, stop, LANES)]
                jobs = [(part, factor[index]) for part in parts]
                threads.run(solve_lanes, jobs, 100 * self._packed.data.size)
                if (status[start:stop] != SOLVED).any():
                    return points.at(slice(stop))
                warm_start = WarmStart(alphas[start:stop], path[start:stop])
        return points

    def minimize(
        self, coef: Floats, alphas: Floats, penalty_factor: Floats, max_iter: int
    ) -> tuple[int, bool]:
        """A row of ``coef`` for each of up to `LANES` alphas, in place; all is on the working set.

        A nonconvex penalty takes one alpha at a time. Returns the sweeps, and if they sufficed.
        """
        penalty, (order, width) = self._penalty, self._sweep
        coef[:, penalty_factor >= EXCLUDED] = 0.0
        if limits := penalty.limits_of(self.working_set.index):
            coef.clip(*limits, out=coef)
        l1s, l2s = alphas * penalty.l1, alphas * penalty.l2
        is_exact = bool(np.count_nonzero(coef[0]) <= EXACT_SUPPORT)
        strict = strictness(
            self._diagonal, penalty_factor, l1s, l2s, self._y_norm, self._tol, width, is_exact
        )
        values, sweeps, is_solved = across(coef), 0, False
        burst = max(_BURST_ENTRIES // (self._packed.data.size + 1), _SHORTEST_BURST)
        while sweeps < max_iter and not is_solved:
            made, is_solved = descend(
                self._packed,
                self._state,
                Coordinates(penalty_factor, self._diagonal, strict),
                limits,
                None if penalty.is_convex else penalty.shape,
                order,
                None if penalty.groups is None else width,
                across(np.array([l1s, l2s]).T),
                min(burst, max_iter - sweeps),
                values,
            )
            sweeps += made
        coef[:] = as_rows(values, len(coef))
        return sweeps, is_solved
