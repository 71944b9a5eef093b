"""A working set held for exact solves: its Gram matrix, and the factor of its active part."""

from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import Block, Packed
from parsimon.penalties.penalty import EXCLUDED, Penalty
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, aligned
from parsimon.solvers.quadratic.active_set import SCRATCH_ROWS, active_set_path


class Points(NamedTuple):
    """For each of some alphas: its coefficients, the steps that it took, and its status."""

    coef: Floats
    n_iter: Ints
    status: Ints

    @classmethod
    def empty(cls, n_points: int, n_columns: int) -> Points:
        return cls(np.empty((n_points, n_columns)), *np.zeros((2, n_points), np.int64))

    def at(self, span: slice) -> Points:
        return Points(self.coef[span], self.n_iter[span], self.status[span])


class GramSet:
    """It only grows, so that Gram entries and the factor carry over from block to block."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._penalty = problem, penalty
        self.blocks: list[Block] = []
        self.index: Ints = np.empty(0, np.int64)
        self._spans: list[slice] = []
        self._is_member = np.zeros(problem.matrix.n_columns, bool)
        self.capacity = self.size = 0
        self.gram = self.chol = np.empty((0, 0))

    def size_with(self, columns: Ints) -> int:
        """How many members there would be after including these."""
        return self.index.size + columns.size - int(np.count_nonzero(self._is_member[columns]))

    def include(self, columns: Ints) -> None:
        """Add those of the increasing ``columns`` that are not yet members."""
        matrix, old = self._problem.matrix, self.index.size
        columns = columns[~self._is_member[columns]]
        if columns.size == 0:
            return
        new = old + columns.size
        if new > self.capacity:
            # A set that has grown once will likely grow again.
            self._reserve(min(matrix.n_columns, new + new // 2 if old else new + new // 5 + 16))
        self._is_member[columns] = True
        self.index = np.concatenate([self.index, columns])

        # Blocks of a bounded cost make products that share out evenly among threads.
        first, width = len(self.blocks), max(176, int(200_000 / (matrix.column_cost + 1)))
        for span in threads.spans(columns.size, -(-columns.size // width), 16):
            self.blocks.append(matrix.take(columns[span]))
            self._spans.append(slice(old + span.start, old + span.stop))

        def fill(pair: tuple[int, int]) -> None:
            a, b = pair
            cross = self.blocks[a].gram(self.blocks[b])
            rows, others = self._spans[a], self._spans[b]
            self.gram[rows, others], self.gram[others, rows] = cross, cross.T

        pairs = [(a, b) for b in range(first, len(self.blocks)) for a in range(b, -1, -1)]
        threads.run(fill, pairs, new * columns.size * matrix.column_cost / 50)

    def _reserve(self, capacity: int) -> None:
        # Without a ridge term the rows bound the rank, and so the size of the factor.
        width = capacity if self._penalty.l2 else min(capacity, self._problem.matrix.n_rows + 8)
        # Rows of an odd number of cache lines stay aligned, and spread over the cache's sets.
        gram, chol = (aligned(capacity, (size + 7) // 16 * 16 + 8) for size in (capacity, width))
        order, ridge = np.empty(capacity, np.int64), np.zeros(capacity)
        if used := self.index.size:
            size = self.size
            gram[:used, :used] = self.gram[:used, :used]
            chol[:used, :size] = self.chol[:used, :size]
            order[:size], ridge[:used] = self.order[:size], self._ridge[:used]
        self.capacity, self.gram, self.chol = capacity, gram, chol
        self.order: Ints = order
        self._ridge: Floats = ridge

    def solve(self, start: Floats, alphas: Floats, max_iter: int) -> Points:
        """Coefficients on `index` at each alpha; ``start`` has all columns."""
        coef, points = start[self.index], Points.empty(alphas.size, self.index.size)
        for span, factor in self._penalty.stages(alphas):
            self.minimize(coef, alphas[span], factor[self.index], max_iter, points.at(span))
        return points

    @property
    def packed(self) -> Packed:
        return Packed.dense(self.gram[: self.index.size], is_gram=True)

    def loss(self, coef: Floats) -> Floats:
        """For each row of ``coef``, half the mean squared error, less that of the empty model."""
        half = coef @ self.gram[: self.index.size, : self.index.size] / 2
        return np.vecdot(half - self._problem.Xty[self.index], coef)

    def minimize(
        self, coef: Floats, alphas: Floats, penalty_factor: Floats, max_iter: int, out: Points
    ) -> None:
        """`solve` with all arguments on `index`; it leaves the last point in ``coef``."""
        index, penalty = self.index, self._penalty
        coef[penalty_factor >= EXCLUDED] = 0.0
        self.size = active_set_path(
            self.gram,
            self._problem.Xty[index],
            self._problem.y_norm,
            penalty_factor,
            alphas * penalty.l1,
            alphas * penalty.l2,
            penalty.limits_of(index),
            max_iter,
            coef,
            self.chol,
            self._ridge,
            self.order,
            self.size,
            np.zeros((SCRATCH_ROWS, index.size)),
            *out,
        )
