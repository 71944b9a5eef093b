"""Tall data that is read in chunks. One pass gives the moments of every block of rows."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property, partial
from operator import add
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from parsimon.designs.blocks import Loss, MomentBlocks
from parsimon.designs.design import Design, Fold
from parsimon.designs.streamed_glm import StreamedGlm, Tile
from parsimon.matrices.base import Problem, Scaling
from parsimon.matrices.moments import MomentProblem, Moments
from parsimon.runtime import inputs, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import Chunk, Chunks, as_floats, not_in_memory
from parsimon.runtime.families import Family

MOST_COLUMNS = 4_000
_TILE_ROWS = 4_096
_ONE_BLOCK = np.zeros(1, np.uint8)


def is_tall(n: int, p: int) -> bool:
    """Whether data of this shape can be held as moments."""
    return bool(2 * p + 2 < n and p <= MOST_COLUMNS)


class FoldAssigner(NamedTuple):
    """Row i, counted among those of positive weight, is in block ``pattern[i % len(pattern)]``."""

    starts: Ints  # by chunk
    pattern: np.ndarray
    positive: Any  # the label that counts as one, if y is classes

    def deal(self, chunk: Chunk) -> tuple[Tile, np.ndarray]:
        """A chunk, checked and as numbers, without its rows of weight zero; and their blocks."""
        given = chunk.vectors
        X = as_floats(chunk.X, "X")
        y = as_floats(given["y"] if self.positive is None else given["y"] == self.positive, "y")
        weights, offset = (
            as_floats(given[name], name) if name in given else None
            for name in ("sample_weight", "offset")
        )
        assert_all_finite(y, input_name="y")
        tile = Tile(X, y, weights, offset)
        if weights is not None and not weights.all():
            assert_all_finite(X, input_name="X")
            tile = tile.part(weights > 0)
        turned = np.roll(self.pattern, -self.starts[chunk.number])
        return tile, np.tile(turned, -(-tile.y.size // turned.size))[: tile.y.size]


def _moments(chunk: Chunk, assigner: FoldAssigner) -> dict[int, Moments]:
    (X, y, weights, _), block = assigner.deal(chunk)
    by_block = np.split(block.argsort(kind="stable"), np.bincount(block).cumsum()[:-1])
    found = {}
    for k, rows in enumerate(by_block):
        if rows.size:
            found[k] = Moments.of(X, y, rows, None if weights is None else weights[rows])
            if not np.isfinite(found[k].offset).all():
                assert_all_finite(X, input_name="X")
    return found


def _moments_of_y(chunk: Chunk, assigner: FoldAssigner) -> dict[int, Moments]:
    blank = chunk._replace(X=np.zeros((len(chunk.vectors["y"]), 1)))
    return _moments(blank, assigner._replace(pattern=_ONE_BLOCK))


def _merge(first: dict[int, Moments], second: dict[int, Moments]) -> dict[int, Moments]:
    return first | {k: Moments.merge([first[k], m]) if k in first else m for k, m in second.items()}


def _sum_over_tiles(chunk: Chunk, shared: tuple[FoldAssigner, Ints, Callable[[Tile], Any]]) -> Any:
    assigner, counts, function = shared
    rows, block = assigner.deal(chunk)

    def tiles() -> Iterator[Tile]:
        for span in threads.spans(block.size, -(-block.size // _TILE_ROWS)):
            tile, times = rows.part(span), counts[block[span]].astype(float)
            tile = tile._replace(weights=times if tile.weights is None else times * tile.weights)
            if times.any():
                yield tile if times.all() else tile.part(times > 0)

    return sum(map(function, tiles()))


class StreamedDesign(Design):
    """It holds nothing that grows with the rows. Whatever needs them one by one is refused.

    It is also the `Blocks` of its last `deal`, of which it uses those that ``counts`` marks.
    """

    def __init__(
        self,
        chunks: Chunks,
        lengths: Ints,
        positive: Any,
        scaling: Scaling,
        names: np.ndarray | None,
        family: Family,
    ) -> None:
        """``lengths`` counts each chunk's rows of positive weight."""
        self.chunks, self.scaling, self.names, self.family = chunks, scaling, names, family
        self.X, self.size = chunks.X, int(chunks.X.size)
        self.n_rows, self.n_features = int(lengths.sum()), chunks.X.shape[1]
        self.has_offset = "offset" in chunks.vectors
        self.interactions = self.groups = self.row_groups = self._problem = None
        self._assigner = FoldAssigner(lengths.cumsum() - lengths, _ONE_BLOCK, positive)
        self.counts = np.ones(1, np.int64)
        self.is_part = False
        self._dealt: list[MomentBlocks] = []  # shared with twins, until one deals anew

    def __getattr__(self, name: str) -> Any:
        if name in ("rows", "y", "weights", "offset", "_is_sparse"):
            raise not_in_memory("This method")
        raise AttributeError(name)

    def with_products(self, pairs: Ints) -> Design:
        raise not_in_memory("interactions")

    def deal(self, pattern: np.ndarray) -> None:
        """Put the rows into blocks by this pattern, as `FoldAssigner` describes."""
        if not np.array_equal(pattern, self._assigner.pattern):
            self._assigner = self._assigner._replace(pattern=pattern)
            self._dealt = []
            self.counts = np.ones(int(pattern.max()) + 1, np.int64)

    def part(self, counts: Ints) -> Self:
        """The design on only some blocks, which are then its folds."""
        part = copy(self)
        part.counts, part.is_part = counts, True
        part._problem = part.groups = None
        part.n_rows = self._blocks.merged(counts).n_rows
        return part

    def skeleton(self, n_rows: int | None = None) -> Design:
        """What folds depend on, in memory: the vectors, or just so many blank rows."""
        if n_rows:
            return Design(sparse.csc_array((n_rows, 1)), np.zeros(n_rows), None, self.scaling)
        n, given = self.X.shape[0], self.chunks.vectors
        positive = self._assigner.positive
        y = np.zeros(n) if positive is None else np.asarray(given["y"] == positive, float)
        weights = np.asarray(given["sample_weight"], float) if "sample_weight" in given else None
        design = Design(sparse.csc_array((n, 1)), y, weights, self.scaling, None, self.family)
        design.row_groups = self.row_groups
        return design

    @property
    def _blocks(self) -> MomentBlocks:
        if not self._dealt:
            found = self.chunks.reduce(_moments, _merge, self._assigner)
            self._dealt.append(MomentBlocks([found[k] for k in range(self.counts.size)]))
        return self._dealt[0]

    def _sum[Result](self, counts: Ints, function: Callable[[Tile], Result]) -> Result:
        return self.chunks.reduce(_sum_over_tiles, add, (self._assigner, counts, function))

    def problem_of(self, counts: Ints) -> Problem:
        linear = MomentProblem(self._blocks.merged(counts), self.scaling)
        if self.family is Family.GAUSSIAN:
            return self._grouped(linear)
        if self.groups is not None:
            raise not_in_memory("A penalty on groups, with classes or counts,")
        return StreamedGlm(linear, self.family, partial(self._sum, counts), self.has_offset)

    def test(self, counts: Ints) -> tuple[float, Loss]:
        weight, mse = self._blocks.test(counts)
        family = self.family

        def deviance(index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
            def total(tile: Tile) -> Floats:
                eta = tile.X[:, index] @ slopes.T + intercepts + tile.shift
                return np.asarray(tile.weights) @ family.deviance(tile.y[:, None], eta)

            return self._sum(counts, total) / weight

        return weight, mse if family is Family.GAUSSIAN else deviance

    @property
    def problem(self) -> Problem:
        if self._problem is None:
            self._problem = self.problem_of(self.counts)
        return self._problem

    @property
    def n_obs(self) -> float:
        is_known = self._dealt or "sample_weight" in self.chunks.vectors
        return self._blocks.merged(self.counts).weight if is_known else self.n_rows

    @property
    def y_sd(self) -> float:
        if self._dealt:
            moments = self._blocks.merged(self.counts)
        else:  # X can wait for the pass that also makes the folds.
            moments = self.chunks.reduce(_moments_of_y, _merge, self._assigner, reads_x=False)[0]
        return float(moments.scatter[-1, -1] / moments.weight) ** 0.5

    @cached_property
    def n_distinct(self) -> int:
        return self.n_rows

    def folds(self, splits: Any, by_auc: bool = False) -> Callable[[int], Fold]:
        if by_auc:
            raise not_in_memory('criterion="auc"')
        blocks = self.counts.nonzero()[0]

        def fold(k: int) -> Fold:
            is_test = np.arange(self.counts.size) == blocks[k]
            problem = self.problem_of(self.counts * ~is_test)
            return Fold(problem, *self.test(self.counts * is_test), lambda: self.rows)

        return fold

    def map_rows[Result](
        self, function: Callable[[Floats, Floats, Floats], Result], index: Ints | None = None
    ) -> list[Result]:
        """As one sum, which is what every caller makes of the list."""
        problem, columns = self.problem, slice(None) if index is None else index
        center, scale = problem.center[columns], problem.inverse_scale[columns]
        total, y_center = problem.n_obs, problem.y_center

        def apply(tile: Tile) -> Result:
            root = np.sqrt(np.asarray(tile.weights) / total)
            Z = (tile.X[:, columns] - center) * scale * root[:, None]
            return function(Z, (tile.y - y_center) * root, root)

        return [self._sum(self.counts, apply)]


def survey(chunk: Chunk, family: Family) -> tuple[list[int], list[np.ndarray]]:
    """Check a chunk's vectors. Returns its rows that count, and a few values of y among them."""
    given = chunk.vectors
    y, n = np.asarray(given["y"]), len(given["y"])
    if n and "offset" in given:
        inputs.vector(given["offset"], "offset")
    if n and family is Family.POISSON:
        inputs.non_negative(y, "The counts in y")
    if n and "sample_weight" in given:
        y = y[inputs.non_negative(given["sample_weight"], "sample_weight") > 0]
    values = y[:0] if family is Family.GAUSSIAN else inputs.labels(y)
    # Three show a third class, and the largest shows whether any count is above zero.
    return [y.size], [values[-3:]]
