"""Groups of columns, each turned into orthonormal ones with the same span.

The length of a group's coefficients is then the size of its fit, however the group was coded.
"""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from scipy import sparse

from parsimon.matrices.base import Block, Matrix, Response, Scan, Thresholds, index_of, split
from parsimon.matrices.moments import correlate_by_gram
from parsimon.matrices.packed import Packed, add, dot
from parsimon.runtime import threads
from parsimon.runtime.arrays import DEPENDENT, AnyMatrix, Bools, Floats, Ints
from parsimon.runtime.jit import kernel

_CHUNK_ENTRIES = 100_000  # of the columns that are gathered together


class GroupedMatrix(Matrix):
    """Its columns are those of ``base`` times a block matrix; a dependent one becomes zero.

    A column that is alone in its group stays as it is.
    """

    def __init__(self, base: Matrix, label: Ints, mix: AnyMatrix, norm: Floats) -> None:
        super().__init__(base.scales._replace(norm=norm), base.n_rows, base.n_obs, base.scaling)
        self.base = base
        self.groups = label
        self.has_gram = base.has_gram
        self._mix = mix

    @classmethod
    def prepare(cls, base: Matrix, response: Response, label: Ints) -> tuple[Self, Response]:
        mix, is_kept = _whitener(base, label)
        matrix = cls(base, label, mix, np.where(np.bincount(label)[label] > 1, is_kept, base.norm))
        return matrix, response._replace(Xty=matrix._mixed(response.Xty[None])[0])

    @property
    def column_cost(self) -> float:
        """Mixing fills sparse columns in, up to the rows."""
        cost = self.base.column_cost
        return max(
            cost, min(cost * self._mix.nnz / self.n_columns, self.n_rows * (not self.has_gram))
        )

    def take(self, index: Ints) -> Block:
        sources, mix = self.sources(index)
        return _MixedBlock(index, self.base.take(sources), mix)

    def pack(self, index: Ints) -> Packed:
        if self.has_gram:
            return Packed.dense(self.gram(index), is_gram=True)
        sources, mix = self.sources(index)
        packed = self.base.pack(sources)
        if packed.is_dense:
            return Packed.dense(mix.T @ packed.columns(), is_gram=False)
        return Packed.of_sparse((packed.columns().T @ mix).tocsc(), packed.mean @ mix)

    def gram_rows(self, index: Ints) -> Floats:
        sources, mix = self.sources(index)
        return self._mixed(mix.T @ self.base.gram_rows(sources))

    def correlate(
        self, response: Response, blocks: Sequence[Block], coef: Floats
    ) -> tuple[Floats, Floats]:
        bases, unmixed = _unmixed(blocks, coef)
        if not self.has_gram:
            corr, mse = self.base.correlate(response, bases, unmixed)
            return self._mixed(corr), mse
        fits = self._mixed(bases[0].total(bases, unmixed))
        return correlate_by_gram(response, index_of(blocks), coef, fits)

    def transpose_times(self, vectors: Floats) -> Floats:
        return self._mixed(self.base.transpose_times(vectors))

    def scan(
        self, response: Response, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        corr, mse = self.correlate(response, blocks, coef)
        return self._passing(corr, index_of(blocks), thresholds), mse

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        return self._passing(self.transpose_times(vectors), index, thresholds)

    def _passing(self, corr: Floats, index: Ints, thresholds: Thresholds) -> Scan:
        """Thresholds and trends are those of whole groups: the lengths of their correlations."""
        assert self.groups is not None
        is_kept, trend = _long_groups(self.groups, corr, *thresholds)
        is_kept[index] = True
        columns = is_kept.nonzero()[0]
        return Scan(columns, columns.searchsorted(index), corr.take(columns, axis=1), trend)

    def restricted(self, index: Ints) -> Matrix:
        """``index`` has, of each group that it touches, all columns that are not zero."""
        assert self.groups is not None
        mix = self._mix[:, index][index]
        return GroupedMatrix(self.base.restricted(index), self.groups[index], mix, self.norm[index])

    def sources(self, index: Ints) -> tuple[Ints, AnyMatrix]:
        """The base's columns that these are made of, and how."""
        if index.size == self.n_columns == np.count_nonzero(self.norm):
            return index, self._mix
        mix = self._mix[:, index]
        sources, places = np.unique(mix.indices, return_inverse=True)
        if sources.size == 0:
            sources = index[:1]
        return sources.astype(np.int64), sparse.csc_array(
            (mix.data, places, mix.indptr), (sources.size, index.size)
        )

    def _mixed(self, rows: Floats) -> Floats:
        mix, out = self._mix, np.empty(rows.shape)
        _mix_rows(np.ascontiguousarray(rows), mix.data, mix.indices, mix.indptr, out)
        return out


class _MixedBlock(Block):
    def __init__(self, index: Ints, base: Block, mix: AnyMatrix) -> None:
        is_filled = 10 * mix.nnz > mix.shape[0] * mix.shape[1]  # as with one wide group
        self.index, self.base, self.mix = index, base, mix.toarray() if is_filled else mix

    def gram(self, other: Self) -> Floats:
        return np.asarray(self.mix.T @ self.base.gram(other.base) @ other.mix)

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        bases, unmixed = _unmixed(blocks, coef)
        return bases[0].total(bases, unmixed)


def _unmixed(blocks: Sequence[Block], coef: Floats) -> tuple[list[Block], Floats]:
    """The same fits on the base's columns."""
    parts = [block for block in blocks if isinstance(block, _MixedBlock)]
    pieces = zip(parts, split(parts, coef), strict=True)
    return [part.base for part in parts], np.hstack([piece @ part.mix.T for part, piece in pieces])


def _whitener(base: Matrix, label: Ints) -> tuple[AnyMatrix, Floats]:
    """The block matrix, upper triangular within each group, and which columns it keeps."""
    members, widths = label.argsort(kind="stable"), np.bincount(label)
    widths = widths[widths > 0]
    starts = np.append(0, widths.cumsum())
    first = starts[:-1].repeat(widths)
    indptr = np.append(0, (np.arange(1, label.size + 1) - first).cumsum())
    data, rows = np.ones(indptr[-1]), np.empty(indptr[-1], np.int64)
    rows[indptr[:-1]] = members[first]
    wide, shared = np.flatnonzero(widths > 1), members[(widths > 1).repeat(widths)]
    ends = widths[wide].cumsum()

    def fill(span: slice) -> None:
        groups = wide[span]
        columns = np.sort(shared[ends[span.start] - widths[groups[0]] : ends[span.stop - 1]])
        _orthonormalize(base.pack(columns), columns, groups, members, starts, indptr, data, rows)

    work = shared.size * (base.column_cost + 1)
    chunks = threads.spans(wide.size, int(work // _CHUNK_ENTRIES) + 1)
    threads.run(fill, chunks if wide.size else [], 4 * work)
    mix = sparse.csc_array((data, rows, indptr), (label.size, label.size))
    if (np.diff(members) < 0).any():
        mix = mix[:, members.argsort()]
    mix.eliminate_zeros()
    return mix, np.sign(np.diff(mix.indptr)).astype(float)


@kernel
def _orthonormalize(
    packed: Packed,
    columns: Ints,
    groups: Ints,
    members: Ints,
    starts: Ints,
    indptr: Ints,
    data: Floats,
    rows: Ints,
) -> None:
    """Gram-Schmidt on each group, whose members are among the ``columns`` of ``packed``."""
    n = packed.length
    column, products = np.zeros(n), np.empty(columns.size)
    for group in groups:
        first, width = starts[group], starts[group + 1] - starts[group]
        place = np.searchsorted(columns, members[first : first + width])
        for a in range(width):
            own, j = indptr[first + a], place[a]
            add(packed, j, 1.0, 0, n, column)
            for b in range(a + 1):
                k = place[b]
                products[b] = column[k] if packed.is_gram else dot(packed, k, 0, n, column)
                products[b] -= packed.mean[j] * packed.mean[k]
                data[own + b], rows[own + b] = b == a, members[first + b]
            add(packed, j, -1.0, 0, n, column)
            left = square = products[a]
            for b in range(a):
                other, overlap = indptr[first + b], 0.0
                for c in range(b + 1):
                    overlap += data[other + c] * products[c]
                for c in range(b + 1):
                    data[own + c] -= overlap * data[other + c]
                left -= overlap**2
            scale = 1 / np.sqrt(left) if left > DEPENDENT * square else 0.0
            for b in range(a + 1):
                data[own + b] *= scale


@kernel
def _mix_rows(rows: Floats, data: Floats, indices: Ints, indptr: Ints, out: Floats) -> None:
    """``rows @ matrix`` for a CSC matrix, without the two transposes that SciPy would make."""
    last = len(rows) - 1
    for i in range(0, len(rows), 4):  # Four rows share each read of the matrix.
        b, c, d = min(i + 1, last), min(i + 2, last), min(i + 3, last)
        for j in range(out.shape[1]):
            sa = sb = sc = sd = 0.0
            for at in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
                k, value = np.uint64(indices[at]), data[at]
                sa += rows[i, k] * value
                sb += rows[b, k] * value
                sc += rows[c, k] * value
                sd += rows[d, k] * value
            out[i, j], out[b, j], out[c, j], out[d, j] = sa, sb, sc, sd


@kernel
def _long_groups(
    label: Ints, corr: Floats, l1s: Floats, penalty_factor: Floats
) -> tuple[Bools, Floats]:
    """The columns of groups whose length passes its threshold, and the last two rows' lengths."""
    squares, most = np.empty(label.max() + 1), np.zeros(label.max() + 1)
    trend, is_long = np.empty((min(len(corr), 2), label.size)), np.empty(label.size, np.bool_)
    for i in range(len(corr)):
        for group in range(squares.size):
            squares[group] = 0.0
        for j in range(label.size):
            squares[np.uint64(label[j])] += corr[i, j] ** 2
        for group in range(squares.size):
            squares[group] = np.sqrt(squares[group])
            most[group] = max(most[group], squares[group] / max(l1s[i], 1e-300))
        if i >= len(corr) - 2:
            for j in range(label.size):
                trend[i - len(corr), j] = squares[label[j]]
    for j in range(label.size):
        is_long[j] = most[label[j]] > penalty_factor[j]
    return is_long, trend
