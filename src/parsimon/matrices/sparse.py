"""A CSC matrix without duplicate entries. Centring stays implicit, so it is never made dense."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Self, cast

import numpy as np
from scipy import sparse

from parsimon.matrices.base import Block, Response, Scan, Thresholds, index_of, split
from parsimon.matrices.packed import Packed, add, dot
from parsimon.matrices.rows import RowMatrix, Weighting
from parsimon.runtime import lanes, threads
from parsimon.runtime.arrays import AnyMatrix, Bools, Floats, Ints, read_only
from parsimon.runtime.jit import kernel, lean
from parsimon.runtime.lanes import LANES

FILLED = 0.02
"""From this density on, dense tiles multiply faster than SciPy's sparse matrices do."""

_STRIP = 12_000  # columns whose products are held at once
_CROWDED = 0.2  # From this density on, they also beat a visit to each pair of entries in a row.


class SparseMatrix(RowMatrix):
    @property
    def column_cost(self) -> float:
        return self.X.nnz / self.n_columns

    @cached_property
    def _stored(self) -> Packed:
        return Packed.of_sparse(self.X)

    @staticmethod
    def _column_sums(X: AnyMatrix, weighting: Weighting, vector: Floats, sums: Floats) -> None:
        rows, share, _ = weighting
        stored, weights = Packed.of_sparse(X), np.zeros((X.shape[0], 2))
        weights[rows, 0], weights[rows, 1] = share, share * vector

        def reduce(span: slice) -> None:
            _sums(stored, weights, rows.size, span.start, span.stop, sums)

        threads.share(reduce, X.shape[1], 4 * X.nnz)

    def _raw_product(self, spread: Floats, count: int) -> Floats:
        unused = Thresholds(np.zeros(count), self.norm)
        return self._passing(spread, np.ones(self.n_columns, bool), unused)[1]

    def scan(
        self, response: Response, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        """With many rows the residuals outweigh X, so they stay in one array of lanes."""
        if self._fragile.size:
            return super().scan(response, blocks, coef, thresholds)
        n, count = self.X.shape[0], len(coef)
        spread = fits = _in_lanes(cast(Sequence[_SparseBlock], blocks), coef)
        if self.n_rows < n:
            spread = lanes.empty(n, count)
            spread.fill(0.0)
        mse = lanes.empty(1, count)
        _weigh_residuals(fits, response.values, self.root, self.rows, count, spread, mse)
        return self._scan(spread, index_of(blocks), thresholds), mse.ravel()[:count]

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        if self._fragile.size:
            return super().screen(vectors, index, own, thresholds)
        return self._scan(self._spread(vectors)[0], index, thresholds)

    def _scan(self, spread: Floats, index: Ints, thresholds: Thresholds) -> Scan:
        in_working_set = np.zeros(self.n_columns, bool)
        in_working_set[index] = True
        columns, corr, trend = self._passing(spread, in_working_set, thresholds)
        return Scan(columns, columns.searchsorted(index), corr, trend)

    def _passing(
        self, spread: Floats, in_working_set: Bools, thresholds: Thresholds
    ) -> tuple[Ints, Floats, Floats]:
        """Columns in the working set or past a threshold, their products, and all trends."""
        stored, scale = self._stored, self.inverse_scale
        count, p = len(thresholds.l1), self.n_columns
        l1s, trend = lanes.across(thresholds.l1[:, None]), np.empty((min(count, 2), p))

        def multiply(span: slice) -> tuple[Ints, Floats]:
            columns = np.arange(span.start, span.stop)
            out = lanes.empty(columns.size, count)
            size = _multiply(
                stored,
                spread,
                count,
                scale,
                l1s,
                thresholds.penalty_factor,
                in_working_set,
                columns,
                out,
                trend,
            )
            return columns[:size], lanes.as_rows(out[:size], count).copy()

        work = 4 * self.X.nnz
        spans = threads.spans(p, max(p // _STRIP, threads.count(work)))
        columns, corr = zip(*threads.run(multiply, spans, work), strict=True)
        return np.hstack(columns), np.hstack(corr), trend

    def dense_columns(self, index: Ints) -> Floats:
        return self.take(index).dense(slice(None)).T

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        if self.column_cost >= FILLED * self.X.shape[0]:
            return super().row_gram(index, weight)
        rows = self.pack(index).columns()
        return (rows.T @ sparse.diags_array(weight) @ rows).toarray()

    def take(self, index: Ints) -> _SparseBlock:
        return _SparseBlock(index, self.pack(index), self.root)

    def unpack(self, index: Ints, packed: Packed) -> Block:
        return _SparseBlock(index, packed, self.root)

    def pack(self, index: Ints) -> Packed:
        center, scale = self.center[index], self.inverse_scale[index]
        # Implicit centring would lose digits where the mean dwarfs the spread. Such a column is
        # nearly full, so centring it outright costs no memory.
        is_full = (center * scale) ** 2 > 16 * self.norm[index] ** 2
        data, indices, indptr = _take(
            self._stored, index, self._places, self.root, center * is_full, scale
        )
        mean = np.where(is_full, 0.0, center * scale)
        return Packed(read_only(data), read_only(indices), indptr, mean, self.n_rows, is_gram=False)

    @cached_property
    def _places(self) -> Ints:
        """Where each row of X is among `rows`, or -1."""
        places = np.full(self.X.shape[0], -1)
        places[self.rows] = np.arange(self.n_rows)
        return places


class _SparseBlock(Block):
    """Column j of Z is that of ``packed`` less ``mean[j] * root``."""

    def __init__(self, index: Ints, packed: Packed, root: Floats) -> None:
        self.index, self._packed, self._root = index, packed, root

    @cached_property
    def _rows(self) -> Packed:
        by_row: AnyMatrix = self._packed.columns().tocsc()
        return Packed.of_sparse(by_row)

    def dense(self, span: slice) -> Floats:
        packed = self._packed
        return packed.columns()[span].toarray() - packed.mean[span, None] * self._root

    def gram(self, other: Self) -> Floats:
        packed, n_rows, width = self._packed, self._root.size, self.index.size
        if packed.data.size < _CROWDED * n_rows * width:
            return _gram(packed, other._rows, other._packed.mean)
        spans = threads.spans(width, -(-width // max(32, 80_000 // n_rows)))
        return np.hstack([other._packed.columns() @ self.dense(span).T for span in spans]).T

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        return lanes.as_rows(_in_lanes(blocks, coef), len(coef))


def _in_lanes(blocks: Sequence[_SparseBlock], coef: Floats) -> Floats:
    """`Block.total`, in the form of `lanes.empty`."""
    root, columns = blocks[0]._root, [block._packed for block in blocks]
    out, values = lanes.empty(root.size, len(coef)), list(map(lanes.across, split(blocks, coef)))
    shifts = lanes.across(coef @ np.concatenate([packed.mean for packed in columns])[:, None])

    def add_up(part: int) -> None:
        _fill_with_means(root, shifts, part, out)
        for packed, own in zip(columns, values, strict=True):
            _add_times(packed, own, part, out)

    parts = range(-(-len(coef) // LANES))
    threads.run(add_up, parts, 4 * len(parts) * sum(packed.data.size for packed in columns))
    return out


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
def _gram(columns: Packed, rows: Packed, mean: Floats) -> Floats:
    """The products of one block's columns with another's, which is given by its rows."""
    out = np.empty((columns.mean.size, mean.size))
    for j in range(len(out)):
        products = out[j]
        for k in range(mean.size):
            products[k] = -columns.mean[j] * mean[k]
        for at in range(np.uint64(columns.indptr[j]), np.uint64(columns.indptr[j + 1])):
            add(rows, columns.indices[at], columns.data[at], 0, 0, products)
    return out


@lean
def _fill_with_means(root: Floats, shifts: Floats, part: int, out: Floats) -> None:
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
def _weigh_residuals(
    fits: Floats, y: Floats, root: Floats, rows: Ints, count: int, out: Floats, squares: Floats
) -> None:
    for part in range(-(-count // LANES)):
        fit, weighed, total = lanes.part(fits, part), lanes.part(out, part), 0.0
        for i in range(y.size):
            residual = y[i] - fit[i]
            weighed[rows[i]] = residual * root[i]
            total += residual * residual
        lanes.part(squares, part)[0] = total


@lean
def _multiply(
    X: Packed,
    vectors: Floats,
    count: int,
    scale: Floats,
    l1s: Floats,
    penalty_factor: Floats,
    in_working_set: Bools,
    columns: Ints,
    out: Floats,
    trend: Floats,
) -> int:
    """Move the ``columns`` to keep to the front, with their products in ``out``; count them."""
    size, latest, earlier = 0, count - 1, max(count - 2, 0)
    for k in range(columns.size):
        j = columns[size] = columns[k]
        is_kept = in_working_set[j]
        for part in range(latest // LANES + 1):
            corr = lanes.part(out, part)[size] = (
                dot(X, j, 0, 0, lanes.part(vectors, part)) * scale[j]
            )
            is_kept |= bool(abs(corr) > lanes.part(l1s, part)[0] * penalty_factor[j])
        trend[0, j] = lanes.lane(lanes.part(out, earlier // LANES)[size], earlier % LANES)
        trend[-1, j] = lanes.lane(lanes.part(out, latest // LANES)[size], latest % LANES)
        size += is_kept
    return size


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
        filled, uncovered, mean, heaviest, origin = 0, 1.0, 0.0, 0.0, 0.0
        for at in entries:
            weight = weights[indices[at], 0]
            filled += weight > 0
            uncovered -= weight
            mean += weight * data[at]
        if filled == n_rows:
            uncovered = mean = 0.0
            for at in entries:
                if weights[indices[at], 0] > heaviest:
                    heaviest, origin = weights[indices[at], 0], data[at]
            for at in entries:
                mean += weights[indices[at], 0] * (data[at] - origin)
        square, cross = max(uncovered, 0.0) * mean**2, 0.0
        for at in entries:
            shifted = data[at] - origin
            square += weights[indices[at], 0] * (shifted - mean) ** 2
            cross += weights[indices[at], 1] * shifted
        sums[0, j], sums[1, j], sums[2, j], sums[3, j] = origin, mean, square, cross
