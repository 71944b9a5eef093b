"""Wide data in Dask. Products run where the chunks are, and only working sets come here."""

import threading
from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from operator import add
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite

from parsimon.designs.design import Design
from parsimon.designs.held_out import HeldOut
from parsimon.matrices.base import Block, NotFiniteError, Problem, Scaling, Scan, Thresholds
from parsimon.matrices.dense import DenseProblem
from parsimon.matrices.packed import Packed
from parsimon.matrices.rows import RowProblem
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.chunks import Chunk, Chunks, as_floats, not_in_memory

_CACHED_ENTRIES = 30_000_000
_TELLING_COLUMNS = 64  # Rows that agree in so many, and in y, are taken for copies.
_NOTEWORTHY = 0.6  # of its bound; a smaller correlation is of no use to the forecast


class Columns:
    """A Dask array in chunks of whole columns. ``[:, index]`` brings some here, and keeps them."""

    def __init__(self, X: Any) -> None:
        self.shape, self.size = X.shape, int(X.size)
        self.chunks = Chunks(X.T, {})
        self.starts = np.cumsum([0, *self.chunks.lengths])
        self._near: dict[int, Floats] = {}
        self._lock = threading.Lock()

    def __getitem__(self, key: tuple[slice, Ints]) -> Floats:
        n, p = self.shape
        index = key[1].tolist()
        # A support has at most n columns, so a working set is a few times that.
        if len(index) > max(4 * n + 1_000, p // 10):
            raise not_in_memory(f"To work on {len(index):,} columns at once, this method")
        with self._lock:
            if len(self._near) * n > _CACHED_ENTRIES:
                self._near = {j: self._near[j] for j in index if j in self._near}
            if missing := sorted(set(index) - self._near.keys()):
                fetched = as_floats(self.chunks.X[missing].compute(), "X")
                self._near.update(zip(missing, fetched, strict=True))
            return np.array([self._near[j] for j in index]).reshape(len(index), n).T


def _columns_of(chunk: Chunk, starts: Ints) -> tuple[Floats, slice]:
    """A chunk's columns, and their place among all."""
    return as_floats(chunk.X, "X").T, slice(starts[chunk.number], starts[chunk.number + 1])


def _inside(index: Ints, span: slice) -> tuple[Bools, Ints]:
    """Which of these columns a chunk has, and their places in it."""
    is_here = (index >= span.start) & (index < span.stop)
    return is_here, index[is_here] - span.start


class _Weighting(NamedTuple):
    y: Floats
    rows: Ints
    weights: Floats | None


@dataclass
class _Posed:
    """What a worker keeps of a chunk: its problem without X, which is too large to keep."""

    problem: DenseProblem
    moments: Floats  # of its columns: the means, the variances, and the covariances with y


@np.errstate(all="ignore")
def _pose(chunk: Chunk, shared: tuple[Ints, _Weighting, Scaling]) -> _Posed | None:
    starts, weighting, scaling = shared
    X, span = _columns_of(chunk, starts)
    if X.size == 0:
        return None
    if weighting.rows.size < len(X):  # Sums would reveal a NaN, but skip these rows.
        assert_all_finite(X, input_name="X")
    try:
        problem = DenseProblem(X, *weighting, Scaling())
    except NotFiniteError:
        assert_all_finite(X, input_name="X")
        raise
    moments = np.array([problem.center, problem.sd**2, problem.Xty * problem.sd])
    if scaling != Scaling():
        problem = DenseProblem(X, *weighting, scaling.within(np.arange(span.start, span.stop)))
    problem.X = None
    return _Posed(problem, moments)


def _kept_moments(chunk: Chunk, _: None) -> list[Floats]:
    return [] if chunk.kept is None else [chunk.kept.moments]


def _on_problem[Result](chunk: Chunk, shared: tuple[Ints, Callable[..., Result], Result]) -> Result:
    starts, function, nothing = shared
    if chunk.kept is None:
        return nothing
    problem = copy(chunk.kept.problem)
    problem.X, span = _columns_of(chunk, starts)
    return function(problem, span)


class DaskColumnsProblem(RowProblem):
    """Each chunk is a `DenseProblem` where it lies, so a constant or a large mean is safe."""

    X: Columns

    def __init__(
        self, X: Columns, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> None:
        self._posed = X.chunks.keeping(_pose, (X.starts, _Weighting(y, rows, weights), scaling))
        super().__init__(X, y, rows, weights, scaling)

    @property
    def column_cost(self) -> float:
        return self.n_rows

    def _sum[Result](
        self, function: Callable[[DenseProblem, slice], Result], nothing: Any
    ) -> Result:
        """Add up ``function`` of each chunk's problem and its place among the columns."""
        return self._posed.reduce(_on_problem, add, (self.X.starts, function, nothing))

    def _column_sums(self, share: Floats, y: Floats, sums: Floats) -> None:
        origin, _, variance, covariance = sums[:, :-1]
        moments = self._posed.reduce(_kept_moments, add, reads_x=False)
        origin[:], variance[:], covariance[:] = np.hstack(moments)

    def transpose_times(self, vectors: Floats) -> Floats:
        return np.hstack(self._sum(lambda part, _: [part.transpose_times(vectors)], []))

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        """Only columns that are well on the way to their bounds are sent here."""
        least = _NOTEWORTHY * thresholds.level[:, None] * thresholds.factor.min()

        def large(part: DenseProblem, span: slice) -> list[tuple[Ints, Floats]]:
            corr = part.transpose_times(vectors)
            is_sent = (np.abs(corr) >= least).any(axis=0)
            is_sent[_inside(index, span)[1]] = True
            return [(span.start + is_sent.nonzero()[0], corr[:, is_sent])]

        columns, corr = map(np.hstack, zip(*self._sum(large, []), strict=True))
        trend = np.zeros((len(corr[-2:]), self.n_columns))
        return Scan.of(columns, columns.searchsorted(index), np.ascontiguousarray(corr), trend)

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        def gram(part: DenseProblem, span: slice) -> Floats | float:
            is_here, places = _inside(index, span)
            return part.row_gram(places, weight[is_here]) if places.size else 0.0

        return np.zeros((self.n_rows, self.n_rows)) + self._sum(gram, 0.0)

    def restricted(self, index: Ints) -> DenseProblem:
        return DenseProblem(self.X[:, index], *self._given, self.scaling.within(index))

    def dense_columns(self, index: Ints) -> Floats:
        return self.restricted(index).dense_columns(np.arange(index.size))

    def take(self, index: Ints) -> Block:
        block = self.restricted(index).take(np.arange(index.size))
        block.index = index
        return block

    def pack(self, index: Ints) -> Packed:
        return self.restricted(index).pack(np.arange(index.size))


class _DaskColumnsHeldOut(HeldOut):
    def predictions(
        self, index: Ints, slopes: Floats, intercepts: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        X, rows, offset = self.design.X, self.rows, self.design.offset

        def predict(chunk: Chunk, starts: Ints) -> Floats:
            columns, span = _columns_of(chunk, starts)
            is_here, places = _inside(index, span)
            return columns[np.ix_(rows, places)] @ slopes[:, is_here].T

        eta = X.chunks.reduce(predict, add, X.starts) + intercepts
        yield slice(None), eta if offset is None else eta + offset[rows, None]


class DaskColumnsDesign(Design):
    """y and the weights are here, and X is `Columns`."""

    def _row_problem(
        self, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> RowProblem:
        return DaskColumnsProblem(self.X, y, rows, weights, scaling)

    def held_out(self, named: Ints) -> HeldOut:
        return _DaskColumnsHeldOut(**vars(super().held_out(named)))

    @cached_property
    def n_distinct(self) -> int:
        spaced = np.linspace(0, self.n_features - 1, _TELLING_COLUMNS).astype(int)
        some = self.X[:, np.unique(spaced)]
        return len(np.unique(np.column_stack([some, self.y])[self.rows], axis=0))

    def map_rows[Result](
        self, function: Callable[[Floats, Floats, Floats], Result], index: Ints | None = None
    ) -> list[Result]:
        problem: Problem = self.problem
        assert isinstance(problem, RowProblem)
        columns = np.arange(self.n_features) if index is None else index
        return [function(problem.dense_columns(columns), problem.y, problem.root)]

    def with_products(self, pairs: Ints) -> Design:
        raise not_in_memory("interactions")
