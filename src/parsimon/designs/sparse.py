"""A CSC matrix without duplicate entries. Centring stays implicit, so it is never made dense."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from parsimon.designs.packed import Packed, add, dot
from parsimon.designs.problem import Block, Bounds, Scan, split
from parsimon.designs.rows import RowProblem
from parsimon.runtime import lanes, threads
from parsimon.runtime.arrays import Bools, Floats, Ints, Matrix, read_only
from parsimon.runtime.jit import kernel, lean
from parsimon.runtime.lanes import LANES

FILLED = 0.02
"""From this density on, dense tiles multiply faster than SciPy's sparse matrices do."""

_CROWDED = 0.2  # From this density on, they also beat a visit to each pair of entries in a row.


class SparseProblem(RowProblem):
    @property
    def column_cost(self) -> float:
        return self.X.nnz / self.n_columns

    @cached_property
    def _stored(self) -> Packed:
        return Packed.of_sparse(self.X, np.empty(0), np.empty(0))

    def _column_sums(self, share: Floats, y: Floats, sums: Floats) -> None:
        stored, weights = self._stored, np.zeros((self.X.shape[0], 2))
        weights[self.rows, 0], weights[self.rows, 1] = share, share * y

        def reduce(span: slice) -> None:
            _sums(stored, weights, self.rows.size, span.start, span.stop, sums)

        threads.share(reduce, self.X.shape[1], 4 * self.X.nnz)

    def _raw_product(self, spread: Floats, count: int) -> Floats:
        return self._products(spread, count, np.arange(self.n_columns))

    def _products(self, spread: Floats, count: int, index: Ints) -> Floats:
        stored, scale, out = self._stored, self.inverse_scale, np.empty((count, index.size))

        def multiply(span: slice) -> None:
            _products(stored, spread, scale, index, span.start, span.stop, out)

        threads.share(multiply, index.size, 4 * index.size * (self.column_cost + count))
        return out

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], bounds: Bounds
    ) -> Scan:
        if self._fragile.size or 2 * index.size > self.n_columns:
            return super().screen(vectors, index, own, bounds)
        stored, p, count = self._stored, self.n_columns, len(vectors)
        spread, level = self._spread(vectors)[0], lanes.across(bounds.level[:, None])
        is_clear, trend = np.ones(p, bool), np.empty((min(count, 2), p))
        is_clear[index] = False
        columns = self.inverse_scale, bounds.factor

        def clear(span: slice) -> None:
            _clear(stored, spread, count, level, *columns, span.start, span.stop, is_clear, trend)

        threads.share(clear, p, 4 * self.X.nnz)
        kept = np.flatnonzero(~is_clear)
        return Scan.of(kept, kept.searchsorted(index), self._products(spread, count, kept), trend)

    def dense_columns(self, index: Ints) -> Floats:
        return self.take(index).dense(slice(None)).T

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        if self.column_cost >= FILLED * self.X.shape[0]:
            return super().row_gram(index, weight)
        rows = self.pack(index).columns()
        return (rows.T @ sparse.diags_array(weight) @ rows).toarray()

    def take(self, index: Ints) -> "_SparseBlock":
        return _SparseBlock(index, self.pack(index), self.root)

    def pack(self, index: Ints) -> Packed:
        center, scale = self.center[index], self.inverse_scale[index]
        # Implicit centring would lose digits where the mean dwarfs the spread. Such a column is
        # nearly full, so centring it outright costs no memory.
        is_full = (center * scale) ** 2 > 16 * self.norm[index] ** 2
        data, indices, indptr = _take(
            self._stored, index, self._places, self.root, center * is_full, scale
        )
        offset = np.where(is_full, 0.0, center * scale)
        return Packed(read_only(data), read_only(indices), indptr, offset, self.y, is_gram=False)

    @cached_property
    def _places(self) -> Ints:
        """Where each row of X is among `rows`, or -1."""
        places = np.full(self.X.shape[0], -1)
        places[self.rows] = np.arange(self.n_rows)
        return places


class _SparseBlock(Block):
    """Column j of Z is that of ``packed`` less ``offset[j] * root``."""

    def __init__(self, index: Ints, packed: Packed, root: Floats) -> None:
        self.index, self._packed, self._root = index, packed, root

    @cached_property
    def _rows(self) -> Packed:
        by_row: Matrix = self._packed.columns().tocsc()
        return Packed.of_sparse(by_row, np.empty(0), np.empty(0))

    def dense(self, span: slice) -> Floats:
        packed = self._packed
        return packed.columns()[span].toarray() - packed.offset[span, None] * self._root

    def gram(self, other: Self) -> Floats:
        packed, n_rows, width = self._packed, self._root.size, self.index.size
        if packed.data.size < _CROWDED * n_rows * width:
            return _gram(packed, other._rows, other._packed.offset)
        spans = threads.spans(width, -(-width // max(32, 80_000 // n_rows)))
        return np.hstack([other._packed.columns() @ self.dense(span).T for span in spans]).T

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        root = blocks[0]._root
        out, values = (
            lanes.empty(root.size, len(coef)),
            list(map(lanes.across, split(blocks, coef))),
        )

        def add_up(part: int) -> None:
            _offsets(root, shift, part, out)
            for block, own in zip(blocks, values, strict=True):
                _add_times(block._packed, own, part, out)

        shift = lanes.across(coef @ np.concatenate([b._packed.offset for b in blocks])[:, None])
        parts = range(-(-len(coef) // LANES))
        threads.run(add_up, parts, 4 * len(parts) * sum(b._packed.data.size for b in blocks))
        return lanes.as_rows(out, len(coef))


@kernel
def _take(
    X: Packed, index: Ints, places: Ints, root: Floats, shift: Floats, scale: Floats
) -> tuple[Floats, np.ndarray, Ints]:
    """Some columns on the rows that have a place. One with a ``shift`` is stored whole."""
    room = 1
    for k in range(index.size):
        room += root.size if shift[k] else X.indptr[index[k] + 1] - X.indptr[index[k]]
    data, indices = np.empty(room), np.empty(room, np.uint32)
    indptr, size = np.zeros(index.size + 1, np.int64), 0
    for k in range(index.size):
        first, last = np.uint64(X.indptr[index[k]]), np.uint64(X.indptr[index[k] + 1])
        if shift[k]:
            for i in range(root.size):
                data[size + i], indices[size + i] = -shift[k] * scale[k] * root[i], i
            for at in range(first, last):
                i = places[X.indices[at]]
                if i >= 0:
                    data[size + i] = (X.data[at] - shift[k]) * scale[k] * root[i]
            size += root.size
        else:
            for at in range(first, last):
                i = places[X.indices[at]]
                data[size], indices[size] = X.data[at] * scale[k] * root[i], i
                size += i >= 0
        indptr[k + 1] = size
    return data[:size], indices[:size], indptr


@kernel
def _gram(columns: Packed, rows: Packed, offset: Floats) -> Floats:
    """The products of one block's columns with another's, which is given by its rows."""
    out = np.empty((columns.offset.size, offset.size))
    for j in range(len(out)):
        products = out[j]
        for k in range(offset.size):
            products[k] = -columns.offset[j] * offset[k]
        for at in range(np.uint64(columns.indptr[j]), np.uint64(columns.indptr[j + 1])):
            add(rows, columns.indices[at], columns.data[at], 0, 0, products)
    return out


@lean
def _offsets(root: Floats, shifts: Floats, part: int, out: Floats) -> None:
    fit, shift = lanes.part(out, part), lanes.part(shifts, part)[0]
    for i in range(root.size):
        fit[i] = -shift * root[i]


@lean
def _add_times(packed: Packed, values: Floats, part: int, out: Floats) -> None:
    coef, fit = lanes.part(values, part), lanes.part(out, part)
    for j in range(coef.size):
        if coef[j]:
            add(packed, j, coef[j], 0, 0, fit)


@lean
def _products(
    X: Packed, vectors: Floats, scale: Floats, index: Ints, start: int, stop: int, out: Floats
) -> None:
    for first in range(0, len(out), LANES):
        vector = lanes.part(vectors, first // LANES)
        for k in range(start, stop):
            corr = dot(X, index[k], 0, 0, vector) * scale[index[k]]
            for row in range(first, min(first + LANES, len(out))):
                out[row, k] = lanes.lane(corr, row - first)


@lean
def _clear(
    X: Packed,
    vectors: Floats,
    count: int,
    levels: Floats,
    scale: Floats,
    factor: Floats,
    start: int,
    stop: int,
    is_clear: Bools,
    trend: Floats,
) -> None:
    """Leave only those columns clear that stay within their bounds; keep their last products."""
    for j in range(np.uint64(start), np.uint64(stop)):
        for part in range(-(-count // LANES) if is_clear[j] else 0):
            corr = dot(X, j, 0, 0, lanes.part(vectors, part)) * scale[j]
            if abs(corr) > lanes.part(levels, part)[0] * factor[j]:
                is_clear[j] = False
            for row in range(len(trend)):
                place = count - len(trend) + row - part * LANES
                if 0 <= place < LANES:
                    trend[row, j] = lanes.lane(corr, place)


@kernel
def _sums(
    X: Packed,
    weights: Floats,
    n_rows: int,
    start: int,
    stop: int,
    sums: Floats,
) -> None:
    """Moments about a stored value if the column fills every weighted row, else about zero.

    A row of ``weights`` is a row's share, and that times y.
    """
    data, indices, indptr = X.data, X.indices, X.indptr
    for j in range(start, stop):
        entries = range(np.uint64(indptr[j]), np.uint64(indptr[j + 1]))
        filled, uncovered, offset, heaviest, origin = 0, 1.0, 0.0, 0.0, 0.0
        for at in entries:
            weight = weights[indices[at], 0]
            filled += weight > 0
            uncovered -= weight
            offset += weight * data[at]
        if filled == n_rows:
            uncovered = offset = 0.0
            for at in entries:
                if weights[indices[at], 0] > heaviest:
                    heaviest, origin = weights[indices[at], 0], data[at]
            for at in entries:
                offset += weights[indices[at], 0] * (data[at] - origin)
        square, cross = max(uncovered, 0.0) * offset**2, 0.0
        for at in entries:
            shifted = data[at] - origin
            square += weights[indices[at], 0] * (shifted - offset) ** 2
            cross += weights[indices[at], 1] * shifted
        sums[0, j], sums[1, j], sums[2, j], sums[3, j] = origin, offset, square, cross
