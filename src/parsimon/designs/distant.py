"""Wide data in Dask. Products run where the chunks are, and only working sets come here."""

import threading
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import add
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import assert_all_finite

from parsimon.designs.dense import DenseProblem
from parsimon.designs.design import Design
from parsimon.designs.held_out import HeldOut
from parsimon.designs.problem import Block, NotFiniteError, Packed, Problem, Scaling, combine
from parsimon.designs.rows import RowProblem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import Chunk, Chunks, as_floats, not_in_memory

Result = TypeVar("Result")

_CACHED_ENTRIES = 30_000_000


class Columns:
    """A Dask array in chunks of whole columns. ``[:, index]`` brings some here, and keeps them."""

    def __init__(self, X: Any) -> None:
        self.shape, self.size, self.chunks = X.shape, int(X.size), Chunks(X.T, {})
        self._starts = np.cumsum([0, *self.chunks.lengths])
        self._near: dict[int, Floats] = {}
        self._lock = threading.Lock()

    def each(self, function: Callable[[Floats, slice], Result]) -> Result:
        """The sum of ``function`` of each chunk and its place among the columns."""
        return self.chunks.reduce(_on_columns, add, (function, self._starts))

    def __getitem__(self, key: tuple[slice, Ints]) -> Floats:
        (n, p), index = self.shape, key[1].tolist()
        if len(index) > max(4 * n + 1_000, p // 10):
            raise not_in_memory(f"To work on {len(index):,} columns at once, this method")
        with self._lock:
            if len(self._near) * n > _CACHED_ENTRIES:
                self._near = {j: self._near[j] for j in index if j in self._near}
            if missing := sorted(set(index) - self._near.keys()):
                fetched = as_floats(self.chunks.X[missing].compute(), "X")
                self._near.update(zip(missing, fetched, strict=True))
            return np.array([self._near[j] for j in index]).reshape(len(index), n).T


def _on_columns(chunk: Chunk, shared: tuple[Callable[[Floats, slice], Any], Ints]) -> Any:
    function, starts = shared
    return function(as_floats(chunk.X, "X").T, slice(*starts[chunk.number : chunk.number + 2]))


class DistantProblem(RowProblem):
    """Each chunk is a `DenseProblem` where it lies, so a constant or a large mean is safe."""

    X: Columns

    def __init__(
        self, X: Columns, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> None:
        self.scaling = scaling
        super().__init__(X, y, rows, weights, scaling)

    @property
    def column_cost(self) -> float:
        return self.n_rows

    def _each(self, function: Callable[[DenseProblem, slice], Any]) -> Any:
        given = *self._given, self.scaling._replace(dropped=())

        def apply(X: Floats, span: slice) -> Any:
            try:
                with np.errstate(all="ignore"):
                    return function(DenseProblem(X, *given), span)
            except NotFiniteError:
                assert_all_finite(X, input_name="X")
                raise

        return self.X.each(lambda X, span: apply(X, span) if X.size else [])

    def _column_sums(self, share: Floats, y: Floats, sums: Floats) -> None:
        def add_up(part: DenseProblem, span: slice) -> list[Floats]:
            if part.n_rows < len(part.X):
                assert_all_finite(part.X, input_name="X")
            part._column_sums(share, y, own := np.zeros((4, part.n_columns + 1)))
            return [own[:, :-1]]

        sums[:, :-1] = np.hstack(self._each(add_up))

    def transpose_times(self, vectors: Floats) -> Floats:
        return np.hstack(self._each(lambda part, _: [part.transpose_times(vectors)]))

    def scan(self, blocks: Sequence[Block], coef: Floats, least: Floats) -> tuple[Floats, Floats]:
        residuals = self.y - combine(blocks, coef, self.column_cost)
        held = np.concatenate([block.index for block in blocks])

        def large(part: DenseProblem, span: slice) -> list[tuple[Ints, Floats]]:
            corr = part.transpose_times(residuals)
            is_sent = (np.abs(corr) - least[:, None]).max(axis=0) >= 0
            is_sent[held[(held >= span.start) & (held < span.stop)] - span.start] = True
            return [(span.start + is_sent.nonzero()[0], corr[:, is_sent])]

        corr = np.zeros((len(coef), self.n_columns))
        for columns, values in self._each(large):
            corr[:, columns] = values
        return corr, np.vecdot(residuals, residuals)

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        def gram(part: DenseProblem, span: slice) -> list[Floats]:
            is_here = (index >= span.start) & (index < span.stop)
            return (
                [part.row_gram(index[is_here] - span.start, weight[is_here])]
                if is_here.any()
                else []
            )

        return np.asarray(sum(self._each(gram), np.zeros((self.n_rows, self.n_rows))))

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


class _DistantHeldOut(HeldOut):
    def predictions(
        self, index: Ints, slopes: Floats, intercepts: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        rows, offset = self.rows, self.design.offset

        def part(X: Floats, span: slice) -> Floats:
            is_here = (index >= span.start) & (index < span.stop)
            return X[np.ix_(rows, index[is_here] - span.start)] @ slopes[:, is_here].T

        eta = self.design.X.each(part) + intercepts
        yield slice(None), eta if offset is None else eta + offset[rows, None]


class DistantDesign(Design):
    """y and the weights are here, and X is `Columns`."""

    def _row_problem(
        self, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> RowProblem:
        return DistantProblem(self.X, y, rows, weights, scaling)

    def held_out(self, named: Ints) -> HeldOut:
        return _DistantHeldOut(**vars(super().held_out(named)))

    @cached_property
    def n_distinct(self) -> int:
        """Rows that agree in y and in some columns are taken for copies."""
        some = self.X[:, np.unique(np.linspace(0, self.n_features - 1, 64).astype(int))]
        return len(np.unique(np.column_stack([some, self.y])[self.rows], axis=0))

    def map_rows(
        self, function: Callable[[Floats, Floats, Floats], Result], index: Ints | None = None
    ) -> list[Result]:
        problem: Problem = self.problem
        assert isinstance(problem, RowProblem)
        columns = np.arange(self.n_features) if index is None else index
        return [function(problem.dense_columns(columns), problem.y, problem.root)]

    def with_products(self, pairs: Ints) -> Design:
        raise not_in_memory("interactions")
