"""Groups of columns, each turned into orthonormal ones with the same span.

The length of a group's coefficients is then the size of its fit, however the group was coded.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy import sparse

from parsimon.designs.packed import Packed
from parsimon.designs.problem import Block, Problem, split
from parsimon.runtime import threads
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints, Matrix
from parsimon.runtime.jit import kernel

_CHUNK = 96  # columns whose products are formed together


class GroupedProblem(Problem):
    """Its columns are those of ``base`` times a block matrix; a dependent one becomes zero.

    A column that is alone in its group stays as it is.
    """

    def __init__(self, base: Problem, label: Ints) -> None:
        self._adopt(base)
        self._base, self.groups = base, label
        self._mix, is_kept = _whitener(base, label)
        self.norm = np.where(np.bincount(label)[label] > 1, is_kept, base.norm)
        self.target = base.target @ self._mix

    @property
    def column_cost(self) -> float:
        """Mixing fills sparse columns in, up to the rows."""
        cost = self._base.column_cost
        return max(
            cost, min(cost * self._mix.nnz / self.n_columns, self.n_rows * (not self.has_gram))
        )

    def take(self, index: Ints) -> Block:
        sources, mix = self._sources(index)
        return _MixedBlock(index, self._base.take(sources), mix)

    def pack(self, index: Ints) -> Packed:
        if self.has_gram:
            return Packed.dense(self.gram(index), self.target[index], is_gram=True)
        sources, mix = self._sources(index)
        packed = self._base.pack(sources)
        if packed.is_dense:
            return Packed.dense(mix.T @ packed.columns(), packed.state, is_gram=False)
        return Packed.of_sparse(
            (packed.columns().T @ mix).tocsc(), packed.offset @ mix, packed.state
        )

    def gram_rows(self, index: Ints) -> Floats:
        sources, mix = self._sources(index)
        return self._mixed(mix.T @ self._base.gram_rows(sources))

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        corr, mse = self._base.correlate(*_unmixed(blocks, coef))
        return self._mixed(corr), mse

    def transpose_times(self, vectors: Floats) -> Floats:
        return self._mixed(self._base.transpose_times(vectors))

    def to_user_units(self, index: Ints, coef: Floats) -> tuple[Ints, Floats, Floats]:
        sources, mix = self._sources(index)
        return self._base.to_user_units(sources, coef @ mix.T)

    def restricted(self, index: Ints) -> Problem:
        assert self.groups is not None
        return GroupedProblem(self._base.restricted(index), self.groups[index])

    def _sources(self, index: Ints) -> tuple[Ints, Matrix]:
        """The base's columns that these are made of, and how."""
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
    def __init__(self, index: Ints, base: Block, mix: Matrix) -> None:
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


def _whitener(base: Problem, label: Ints) -> tuple[Matrix, Floats]:
    """The block matrix, upper triangular within each group, and which columns it keeps."""
    members, widths = label.argsort(kind="stable"), np.bincount(label)
    widths = widths[widths > 0]
    starts = np.append(0, widths.cumsum())
    first = starts[:-1].repeat(widths)
    indptr = np.append(0, (np.arange(1, label.size + 1) - first).cumsum())
    data, rows = np.ones(indptr[-1]), np.empty(indptr[-1], np.int64)
    rows[indptr[:-1]] = members[first]
    wide = np.flatnonzero(widths > 1)

    def fill(groups: Ints) -> None:
        columns = np.sort(np.concatenate([members[starts[g] : starts[g + 1]] for g in groups]))
        gram = np.ascontiguousarray(base.gram(columns))
        _orthonormalize(gram, columns, groups, members, starts, indptr, data, rows)

    chunks = np.split(wide, np.flatnonzero(np.diff(widths[wide].cumsum() // _CHUNK)) + 1)
    threads.run(fill, chunks if wide.size else [], label.size * base.column_cost)
    mix = sparse.csc_array((data, rows, indptr), (label.size, label.size))[:, members.argsort()]
    mix.eliminate_zeros()
    return mix, np.sign(np.diff(mix.indptr)).astype(float)


@kernel
def _orthonormalize(
    gram: Floats,
    columns: Ints,
    groups: Ints,
    members: Ints,
    starts: Ints,
    indptr: Ints,
    data: Floats,
    rows: Ints,
) -> None:
    """Gram-Schmidt on each group, from its products in ``gram``, which is on ``columns``."""
    for group in groups:
        first, width = starts[group], starts[group + 1] - starts[group]
        place = np.searchsorted(columns, members[first : first + width])
        for a in range(width):
            own, square = indptr[first + a], gram[place[a], place[a]]
            for b in range(a + 1):
                data[own + b], rows[own + b] = b == a, members[first + b]
            left = square
            for b in range(a):
                other, overlap = indptr[first + b], 0.0
                for c in range(b + 1):
                    overlap += data[other + c] * gram[place[a], place[c]]
                for c in range(b + 1):
                    data[own + c] -= overlap * data[other + c]
                left -= overlap**2
            scale = 1 / np.sqrt(left) if left > DEPENDENT * square else 0.0
            for b in range(a + 1):
                data[own + b] *= scale


@kernel
def _mix_rows(rows: Floats, data: Floats, indices: Ints, indptr: Ints, out: Floats) -> None:
    """``rows @ matrix`` for a CSC matrix, without the two transposes that SciPy would make."""
    for i in range(len(rows)):
        for j in range(out.shape[1]):
            total = 0.0
            for at in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
                total += rows[i, np.uint64(indices[at])] * data[at]
            out[i, j] = total
