"""Any penalty on a working set, by coordinate descent.

It needs no Gram matrix, so it serves thousands of active columns, above all sparse ones.
"""

from collections.abc import Callable
from functools import cached_property
from typing import Protocol

import numpy as np

from parsimon.designs import Block, Packed, Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers import shapes
from parsimon.solvers.groups import Sweep
from parsimon.solvers.penalty import Penalty
from parsimon.solvers.sweeps import descend, extend, sweep_terms

_SWEEP_COST = 5_000  # Measured: where descent and the factor break even.


class Held(Protocol):
    """A working set: its columns, which are those of its blocks side by side."""

    index: Ints

    @property
    def blocks(self) -> list[Block]: ...

    def pack(self) -> Packed: ...


class Gathered:
    """A working set that is cheap to gather, so each block of alphas gets its own."""

    def __init__(self, problem: Problem, columns: Ints) -> None:
        self.index, self._problem = columns, problem

    @cached_property
    def blocks(self) -> list[Block]:
        return [self._problem.take(self.index)]

    def pack(self) -> Packed:
        return self._problem.pack(self.index)


def is_sweep_cheap(problem: Problem, support: int) -> bool:
    """A Newton step costs ``support**2``; a sweep ``support * column_cost``, many times."""
    return support**2 > _SWEEP_COST * problem.column_cost


class Descent:
    def __init__(self, problem: Problem, penalty: Penalty, held: Held, tol: float) -> None:
        self.held, self._penalty, self._tol, self._packed = held, penalty, tol, held.pack()
        self._diagonal, self._y_norm = problem.norm[held.index] ** 2, problem.y_norm or 1.0
        # Sweeping columns in order of length makes the ends of the inner loops predictable. With
        # many minima, the order must not depend on how X is stored.
        is_convex = penalty.shape.kind == shapes.LASSO
        order = np.argsort(np.diff(self._packed.indptr) if is_convex else held.index, kind="stable")
        label = None if penalty.groups is None else penalty.groups[held.index]
        self._sweep = Sweep.of(order[self._diagonal[order] > 0], order.size, label)

    def solve(
        self,
        start: Floats,
        alphas: Floats,
        max_iter: int,
        minimize: Callable[..., int] | None = None,
    ) -> tuple[Floats, Ints]:
        """Coefficients at each alpha, and the sweeps made; ``start`` has all columns.

        A point that runs out of sweeps counts ``max_iter + 1``, and is the last one returned.
        ``minimize`` stands in for this class's own.
        """
        index = self.held.index
        path, n_iter = np.empty((alphas.size, index.size)), np.zeros(alphas.size, np.int64)
        coef = start[index]
        for span, factor in self._penalty.stages(alphas):
            for point in range(span.start, span.stop):
                if point >= span.start + 2:  # Under other factors the path was another curve.
                    extend(alphas[span], path[span], point - span.start, self._sweep.width, coef)
                n_iter[point] = (minimize or self.minimize)(
                    coef, alphas[point], factor[index], max_iter
                )
                path[point] = coef
                if n_iter[point] > max_iter:
                    return path[: point + 1], n_iter[: point + 1]
        return path, n_iter

    def minimize(self, coef: Floats, alpha: float, factor: Floats, max_iter: int) -> int:
        """One point, in place; ``coef`` and ``factor`` are on the working set."""
        l1, l2, _, positive, shape, *_ = self._penalty
        terms = sweep_terms(
            self._diagonal,
            factor,
            alpha * l1,
            alpha * l2,
            self._y_norm,
            self._tol,
            self._sweep.width,
            coef,
        )
        return descend(self._packed, self._sweep, terms, positive, shape, max_iter, coef)
