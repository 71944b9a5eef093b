"""Tall data that is read in chunks. One pass gives the moments of every block of rows."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import add
from typing import Any, Self

import numpy as np
from scipy import sparse

from parsimon.designs import streamed_passes as passes
from parsimon.designs.blocks import MomentBlocks
from parsimon.designs.design import Design, Fold, Loss, Splits
from parsimon.designs.held_out import HeldOut
from parsimon.designs.memory import MemoryDesign
from parsimon.designs.problem import (
    Outcomes,
    Problem,
    Tile,
    Tiles,
    interior_mean,
    null_intercept,
    null_variance,
)
from parsimon.designs.streamed_passes import FoldAssigner, Summing
from parsimon.families.base import Family
from parsimon.matrices import MomentMatrix, Moments, Response
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import Chunks, not_in_memory

MOST_COLUMNS = 4_000
_PILOT_ROWS, _PILOT_ENTRIES = 100_000, 20_000_000  # in the sample that a pilot fit is made on


def is_tall(n: int, p: int) -> bool:
    """Whether data of this shape can be held as moments."""
    return bool(2 * p + 2 < n and p <= MOST_COLUMNS)


@dataclass(frozen=True, eq=False, kw_only=True)
class StreamedDesign(Design):
    """It holds nothing that grows with the rows. It is also the `Blocks` of its last `deal`.

    Attributes
    ----------
    lengths : each chunk's rows of positive weight.
    counts : if it is only a `part`, how often it has each block.
    """

    chunks: Chunks
    lengths: Ints
    positive: Any = None
    counts: Ints | None = None

    @property
    def n_rows(self) -> int:
        if self.counts is None:
            return int(self.lengths.sum())
        return self._blocks.merged(self.counts).n_rows

    @property
    def n_obs(self) -> float:
        is_known = MomentBlocks in self.shared or "sample_weight" in self.chunks.vectors
        return self._blocks.merged(self.block_counts).weight if is_known else self.n_rows

    @property
    def y_moments(self) -> tuple[float, float]:
        if MomentBlocks in self.shared:
            moments = self._blocks.merged(self.block_counts)
        else:  # X can wait for the pass that also makes the folds.
            assigner = self._assigner._replace(pattern=passes.ONE_BLOCK)
            moments = self._moments(assigner, reads_x=False)[0]
        return float(moments.mean[-1]), float(moments.scatter[-1, -1] / moments.weight) ** 0.5

    @property
    def block_counts(self) -> Ints:
        n_blocks = int(self._assigner.pattern.max()) + 1
        return np.ones(n_blocks, np.int64) if self.counts is None else self.counts

    def deal(self, pattern: np.ndarray) -> None:
        """Put the rows into blocks by this pattern, as `FoldAssigner` describes."""
        if not np.array_equal(pattern, self._assigner.pattern):
            self.shared.clear()
            self.shared[FoldAssigner] = pattern

    def part(self, counts: Ints) -> Self:
        """The design on only some blocks, which are then its folds."""
        return replace(self, counts=counts, groups=None)

    def skeleton(self, n_rows: int | None = None) -> MemoryDesign:
        """What folds depend on, in memory: the vectors, or just so many blank rows."""
        if n_rows:
            return MemoryDesign(X=sparse.csc_array((n_rows, 1)), n_features=1, y=np.zeros(n_rows))
        n, given = self.X.shape[0], self.chunks.vectors
        y = np.zeros(n)
        if self.family.is_classification:
            y = np.asarray(
                given["y"] if self.positive is None else given["y"] == self.positive, float
            )
        return MemoryDesign(
            X=sparse.csc_array((n, 1)),
            n_features=1,
            y=y,
            weights=np.asarray(given["sample_weight"], float) if "sample_weight" in given else None,
            family=self.family,
            row_groups=self.row_groups,
        )

    @cached_property
    def problem(self) -> Problem:
        return self.problem_of(self.block_counts)

    def problem_of(self, counts: Ints) -> Problem:
        moments = self._blocks.merged(counts)
        matrix, response = MomentMatrix.prepare(moments, self.scaling)
        if self.family.is_quadratic:
            return self._least_squares(matrix, response)
        family = self._family_of(counts)
        mean = interior_mean(family, moments.mean[-1], moments.weight, moments.n_rows)
        total = self._summing(counts, mean if moments.scatter[-1, -1] == 0 else None)
        intercept = 0.0
        if self.scaling.fit_intercept:
            intercept = null_intercept(
                family, mean, self.has_offset, partial(_over_outcomes, total)
            )
        sums = total(partial(_null_sums, family, intercept, matrix.center))
        deviance, square = map(float, sums[-2:])
        response = Response(0.0, square, sums[:-2] * matrix.inverse_scale, response.values)
        grouped, response = self._grouped(matrix, response)
        tiles = Tiles(total, np.arange(self.n_features))
        variance = null_variance(family, mean)
        return Problem(grouped, family, response, intercept, deviance, variance, tiles)

    def test(self, counts: Ints, family: Family | None = None) -> tuple[float, Loss]:
        """``family`` is that of the fits to test, if it has a parameter from their own rows."""
        weight, mse = self._blocks.test(counts)
        family, total = family or self.family, self._summing(counts)

        def deviance(index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
            def add_up(tile: Tile) -> Floats:
                rows = HeldOut(tile.X, tile.rows, *tile.outcomes, family)
                return rows.weight * rows.deviance(index, slopes, intercepts)

            return total(add_up)

        return weight, mse if family.is_quadratic else deviance

    def folds(self, splits: Splits, by_auc: bool = False) -> Callable[[int], Fold]:
        if by_auc:
            raise not_in_memory('criterion="auc"')
        counts = self.block_counts

        def fold(k: int) -> Fold:
            is_test = np.arange(counts.size) == counts.nonzero()[0][k]
            problem = self.problem_of(counts * ~is_test)
            weight, loss = self.test(counts * is_test, problem.family)
            return Fold(problem, weight, loss, lambda: self.in_memory().rows)

        return fold

    def total(
        self, function: Callable[[Floats, Floats, Floats], Floats], index: Ints | None = None
    ) -> Floats:
        matrix, intercept = self.problem.matrix, self.problem.intercept
        columns = np.arange(self.n_features) if index is None else index
        center, scale = matrix.center[columns], matrix.inverse_scale[columns]

        def apply(tile: Tile) -> Floats:
            root = np.sqrt(tile.outcomes.weights)
            Z = (tile.X[np.ix_(tile.rows, columns)] - center) * scale * root[:, None]
            return function(Z, (tile.outcomes.y - intercept) * root, root)

        return self._summing(self.block_counts)(apply)

    @property
    def _assigner(self) -> FoldAssigner:
        pattern = self.shared.get(FoldAssigner, passes.ONE_BLOCK)
        starts = self.lengths.cumsum() - self.lengths
        subtracts = self.has_offset and self.family.is_quadratic
        return FoldAssigner(starts, pattern, self.positive, subtracts)

    @property
    def _blocks(self) -> MomentBlocks:
        if MomentBlocks not in self.shared:
            found = self._moments(self._assigner)
            self.shared[MomentBlocks] = MomentBlocks([found[k] for k in range(len(found))])
        return self.shared[MomentBlocks]

    def _moments(self, assigner: FoldAssigner, reads_x: bool = True) -> dict[int, Moments]:
        return self.chunks.reduce(passes.block_moments, passes.merge_moments, assigner, reads_x)

    def _summing(self, counts: Ints, constant: float | None = None) -> Callable[..., Floats]:
        """The `Tiles.total` of these blocks. It keeps to them through any later `deal`."""
        chunks, assigner = self.chunks, self._assigner
        shares = counts / self._blocks.merged(counts).weight

        def total(function: Callable[[Tile], Floats], reads_x: bool = True) -> Floats:
            job = Summing(assigner, shares, constant, function)
            return chunks.reduce(passes.sum_over_tiles, add, job, reads_x)

        return total

    def _family_of(self, counts: Ints) -> Family:
        """With any parameter from a pilot fit, in memory, on a sample of these blocks."""
        if not self.family.needs_pilot:
            return self.family
        if MemoryDesign not in self.shared:
            share = min(_PILOT_ROWS, _PILOT_ENTRIES / self.n_features) / self.lengths.sum()
            drawn = self.chunks.reduce(passes.sample_rows, add, (self._assigner, share))
            self.shared[MemoryDesign] = np.vstack(drawn)
        sample = self.shared[MemoryDesign]
        y, weights, offset, block = sample[:, -4:].T.copy()
        design = MemoryDesign(
            X=np.ascontiguousarray(sample[:, :-4]),
            n_features=self.n_features,
            y=y,
            weights=weights * counts[block.astype(int)],
            offset=offset,
            has_offset=self.has_offset,
            scaling=self.scaling,
            family=self.family,
            pilot=self.pilot,
            groups=self.groups,
        )
        return design.problem.family


def _over_outcomes(total: Callable[..., Floats], function: Callable[[Outcomes], Floats]) -> Floats:
    return total(lambda tile: function(tile.outcomes), reads_x=False)


def _null_sums(family: Family, intercept: float, center: Floats, tile: Tile) -> Floats:
    """The null model's negative gradient in each slope, its deviance, and its mean square."""
    y, weights, offset = tile.outcomes
    neg_grad, _ = family.derivatives(y, intercept + offset)
    rest = weights @ family.deviance(y, intercept + offset), weights @ neg_grad**2
    return np.append((weights * neg_grad) @ (tile.X[tile.rows] - center), rest)
