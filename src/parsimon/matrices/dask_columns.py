"""Wide data in Dask. Products run where the chunks are, and only working sets come here."""

import threading
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from operator import add
from typing import Any, Self

import numpy as np
from sklearn.utils import assert_all_finite

from parsimon.matrices.base import (
    Block,
    NotFiniteError,
    Response,
    Scales,
    Scaling,
    Scan,
    Thresholds,
)
from parsimon.matrices.dense import DenseMatrix
from parsimon.matrices.packed import Packed
from parsimon.matrices.rows import RowMatrix, Weighting
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.chunks import Chunk, Chunks, as_floats, not_in_memory

_CACHED_ENTRIES = 30_000_000
_NOTEWORTHY = 0.6  # of its threshold; a smaller correlation is of no use to the forecast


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

    def times(self, rows: Ints, index: Ints, slopes: Floats) -> Floats:
        """``X[rows][:, index] @ slopes.T``, summed where the chunks are."""

        def multiply(chunk: Chunk, starts: Ints) -> Floats:
            columns, span = _columns_of(chunk, starts)
            is_here, places = _inside(index, span)
            return columns[np.ix_(rows, places)] @ slopes[:, is_here].T

        return self.chunks.reduce(multiply, add, self.starts)


def _columns_of(chunk: Chunk, starts: Ints) -> tuple[Floats, slice]:
    """A chunk's columns, and their place among all."""
    return as_floats(chunk.X, "X").T, slice(starts[chunk.number], starts[chunk.number + 1])


def _inside(index: Ints, span: slice) -> tuple[Bools, Ints]:
    """Which of these columns a chunk has, and their places in it."""
    is_here = (index >= span.start) & (index < span.stop)
    return is_here, index[is_here] - span.start


@dataclass
class _Prepared:
    """What a worker keeps of a chunk: its matrix without X, which is too large to keep."""

    matrix: DenseMatrix
    response: Response


def _prepare(chunk: Chunk, shared: tuple[Ints, Weighting, Scaling, Floats]) -> _Prepared | None:
    starts, weighting, scaling, vector = shared
    X, span = _columns_of(chunk, starts)
    if X.size == 0:
        return None
    if weighting.rows.size < len(X):  # Sums would reveal a NaN, but skip these rows.
        assert_all_finite(X, input_name="X")
    scaling = scaling.within(np.arange(span.start, span.stop))
    try:
        matrix, response = DenseMatrix.prepare(X, weighting, scaling, vector)
    except NotFiniteError:
        assert_all_finite(X, input_name="X")
        raise
    matrix.X = None
    return _Prepared(matrix, response)


def _summary(chunk: Chunk, _: None) -> list[tuple[Scales, Response]]:
    return [] if chunk.kept is None else [(chunk.kept.matrix.scales, chunk.kept.response)]


def _on_matrix[Result](chunk: Chunk, shared: tuple[Ints, Callable[..., Result], Result]) -> Result:
    starts, function, nothing = shared
    if chunk.kept is None:
        return nothing
    matrix = copy(chunk.kept.matrix)
    matrix.X, span = _columns_of(chunk, starts)
    return function(matrix, span)


class DaskColumns(RowMatrix):
    """Each chunk is a `DenseMatrix` where it lies, so a constant or a large mean is safe."""

    X: Columns

    def __init__(
        self, X: Columns, weighting: Weighting, scaling: Scaling, scales: Scales, prepared: Chunks
    ) -> None:
        super().__init__(X, weighting, scaling, scales)
        self._prepared = prepared

    @classmethod
    def prepare(
        cls, X: Columns, weighting: Weighting, scaling: Scaling, vector: Floats, **more: Any
    ) -> tuple[Self, Response]:
        prepared = X.chunks.keeping(_prepare, (X.starts, weighting, scaling, vector))
        parts, responses = zip(*prepared.reduce(_summary, add, reads_x=False), strict=True)
        scales = Scales._make(map(np.concatenate, zip(*parts, strict=True)))
        Xty = np.concatenate([response.Xty for response in responses])
        return cls(X, weighting, scaling, scales, prepared), responses[0]._replace(Xty=Xty)

    @property
    def column_cost(self) -> float:
        return self.n_rows

    def _sum[Result](
        self, function: Callable[[DenseMatrix, slice], Result], nothing: Any
    ) -> Result:
        """Add up ``function`` of each chunk's matrix and its place among the columns."""
        return self._prepared.reduce(_on_matrix, add, (self.X.starts, function, nothing))

    def transpose_times(self, vectors: Floats) -> Floats:
        return np.hstack(self._sum(lambda part, _: [part.transpose_times(vectors)], []))

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        """Only columns that are well on the way to their thresholds are sent here."""
        least = _NOTEWORTHY * thresholds.l1[:, None] * thresholds.penalty_factor.min()

        def large(part: DenseMatrix, span: slice) -> list[tuple[Ints, Floats]]:
            corr = part.transpose_times(vectors)
            is_sent = (np.abs(corr) >= least).any(axis=0)
            is_sent[_inside(index, span)[1]] = True
            return [(span.start + is_sent.nonzero()[0], corr[:, is_sent])]

        columns, corr = map(np.hstack, zip(*self._sum(large, []), strict=True))
        trend = np.zeros((len(corr[-2:]), self.n_columns))
        return Scan.of(columns, columns.searchsorted(index), np.ascontiguousarray(corr), trend)

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        def gram(part: DenseMatrix, span: slice) -> Floats | float:
            is_here, places = _inside(index, span)
            return part.row_gram(places, weight[is_here]) if places.size else 0.0

        return np.zeros((self.n_rows, self.n_rows)) + self._sum(gram, 0.0)

    def restricted(self, index: Ints) -> DenseMatrix:
        scaling, scales = self.scaling.within(index), self.scales.within(index)
        return DenseMatrix(self.X[:, index], self.weighting, scaling, scales)

    def dense_columns(self, index: Ints) -> Floats:
        return self.restricted(index).dense_columns(np.arange(index.size))

    def take(self, index: Ints) -> Block:
        block = self.restricted(index).take(np.arange(index.size))
        block.index = index
        return block

    def pack(self, index: Ints) -> Packed:
        return self.restricted(index).pack(np.arange(index.size))
