"""Any penalty on a working set, by coordinate descent.

It needs no Gram matrix, so it serves thousands of active columns, above all sparse ones.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from parsimon.designs import Block, Packed, Problem
from parsimon.penalties import nonconvex
from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import EXCLUDED, Penalty
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.lanes import LANES, across, as_rows
from parsimon.solvers.quadratic.coordinates import Coordinates
from parsimon.solvers.quadratic.sweeps import descend, strictness

POINTS_AT_ONCE = 2 * LANES  # on two threads; a point further ahead starts too far off
_FARTHEST = 30  # times the gap between two points, that their line is followed
_SWEEP_COST = 5_000  # Measured: where descent and the factor break even.


class WorkingSet(Protocol):
    """A working set: its columns, which are those of its blocks side by side."""

    index: Ints

    @property
    def blocks(self) -> list[Block]: ...

    @property
    def packed(self) -> Packed: ...


class Gathered:
    """A working set that is cheap to gather, so each block of alphas gets its own."""

    def __init__(self, problem: Problem, columns: Ints) -> None:
        self.index, self._problem = columns, problem

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._problem.unpack(self.index, self.packed)]

    @cached_property
    def packed(self) -> Packed:
        return self._problem.pack(self.index)


def is_sweep_cheap(problem: Problem, support: int, n_alphas: int = 1) -> bool:
    """A Newton step costs ``support**2``; a sweep ``support * column_cost``, many times.

    On sparse columns a sweep serves an alpha in each lane. Dense ones fill the lanes already.
    """
    is_sparse = not problem.has_gram and 2 * problem.column_cost < problem.n_rows
    shared = min(n_alphas, LANES) if is_sparse else 1
    return support**2 * shared > _SWEEP_COST * problem.column_cost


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
        self.working_set, self._penalty, self._tol, self._packed = (
            working_set,
            penalty,
            tol,
            working_set.packed,
        )
        self._diagonal, self._y_norm = problem.norm[working_set.index] ** 2, problem.y_norm or 1.0
        order = (
            working_set.index.argsort()
        )  # With many minima it must not depend on how X is stored.
        label = None if penalty.groups is None else penalty.groups[working_set.index]
        self._sweep = Sweep.of(order[self._diagonal[order] > 0], order.size, label)
        self._shape = None if penalty.shape.kind == nonconvex.LASSO else penalty.shape

    def solve(
        self,
        warm_start: WarmStart,
        alphas: Floats,
        max_iter: int,
        minimize: Callable[..., int] | None = None,
    ) -> tuple[Floats, Ints]:
        """Coefficients at each alpha of a convex penalty, and the sweeps made.

        Points that run out of sweeps count ``max_iter + 1``, and no later ones are begun.
        ``minimize`` stands in for this class's own.
        """
        index, is_single = self.working_set.index, self._sweep.width == 1
        path, n_iter = np.empty((alphas.size, index.size)), np.zeros(alphas.size, np.int64)

        def solve_lanes(job: tuple[slice, Floats]) -> None:
            part, factor = job
            n_iter[part] = (minimize or self.minimize)(path[part], alphas[part], factor, max_iter)

        for stage, factor in self._penalty.stages(alphas):
            if self._penalty.schedule:  # Under other factors the path was another curve.
                warm_start = WarmStart(warm_start.alphas[-1:], warm_start.coef[-1:])
            for start in range(stage.start, stage.stop, POINTS_AT_ONCE):
                stop = min(start + POINTS_AT_ONCE, stage.stop)
                path[start:stop] = warm_start.at(alphas[start:stop], is_single)
                parts = [slice(k, min(k + LANES, stop)) for k in range(start, stop, LANES)]
                jobs = [(part, factor[index]) for part in parts]
                threads.run(solve_lanes, jobs, 100 * self._packed.data.size)
                if n_iter[start:stop].max() > max_iter:
                    return path[:stop], n_iter[:stop]
                warm_start = WarmStart(alphas[start:stop], path[start:stop])
        return path, n_iter

    def minimize(self, coef: Floats, alphas: Floats, factor: Floats, max_iter: int) -> int:
        """A row of ``coef`` for each of up to `LANES` alphas, in place; all is on the working set.

        A concave penalty takes one alpha at a time.
        """
        penalty, (order, width) = self._penalty, self._sweep
        coef[:, factor >= EXCLUDED] = 0.0
        l1s, l2s = alphas * penalty.l1, alphas * penalty.l2
        support = int(np.count_nonzero(coef[0]))
        limits = strictness(
            self._diagonal, factor, l1s, l2s, self._y_norm, self._tol, width, support
        )
        sweeps = descend(
            self._packed,
            Coordinates(factor, self._diagonal, limits, penalty.positive),
            self._shape,
            order,
            None if penalty.groups is None else width,
            across(np.array([l1s, l2s]).T),
            max_iter,
            values := across(coef),
        )
        coef[:] = as_rows(values, len(coef))
        return sweeps
