"""Columns laid out for kernels, dense or sparse, and the products with them.

The kernels take vectors of plain numbers or of lanes. On dense columns they keep to the rows
``top:stop``; sparse ones are always taken whole.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from parsimon.runtime.arrays import Floats, Ints, Matrix, read_only
from parsimon.runtime.jit import inlined
from parsimon.runtime.lanes import are_lanes


class Packed(NamedTuple):
    """Column j is ``data[indptr[j]:indptr[j + 1]]``, at the places ``indices`` or, if there are
    none, its first entries at all places.

    Coordinate descent keeps ``state - sum(b_j * column_j)``. For columns of Z that is the residual,
    and ``offset`` is the mean that a sparse column still carries. For columns of a Gram matrix it
    is the correlations.
    """

    data: Floats
    indices: np.ndarray
    indptr: Ints
    offset: Floats
    state: Floats
    is_gram: bool

    @classmethod
    def dense(cls, columns: Floats, state: Floats, is_gram: bool) -> "Packed":
        count, length = columns.shape
        data, indices = read_only(columns.ravel()), read_only(np.empty(0, np.uint32))
        return cls(data, indices, np.arange(count + 1) * length, np.zeros(count), state, is_gram)

    @classmethod
    def of_sparse(cls, columns: Matrix, offset: Floats, state: Floats) -> "Packed":
        # Unsigned indices spare kernels a test for negative ones, and 32 bits halve the traffic.
        indices = read_only(columns.indices.astype(np.int32, copy=False).view(np.uint32))
        indptr = columns.indptr.astype(np.int64, copy=False)
        return cls(read_only(columns.data), indices, indptr, offset, state, is_gram=False)

    @property
    def is_dense(self) -> bool:
        return self.data.size > self.indices.size

    def columns(self) -> Matrix:
        """A view with a row for each column, without the offsets."""
        if self.is_dense:
            return self.data.reshape(self.offset.size, -1)
        stored = self.data, self.indices.view(np.int32), self.indptr
        return sparse.csr_array(stored, (self.offset.size, self.state.size))


@inlined
def _start(packed: Packed, j: int) -> np.uint64:
    return np.uint64(packed.indptr[np.uint64(j)])


@inlined
def _are_sparse(packed: Packed) -> bool:
    return packed.indices.size == packed.data.size


@inlined
def dot(packed: Packed, j: int, top: int, stop: int, vector: Floats) -> float:
    data, first, total = packed.data, _start(packed, j), 0.0
    if _are_sparse(packed):
        for at in range(first, _start(packed, j + 1)):
            total += data[at] * vector[packed.indices[at]]
        return total
    # The compiler splits a sum of plain numbers by itself, so that no term waits for the last.
    part, b, c, d = np.uint64((stop - top) // 4 * are_lanes(vector)), 0.0, 0.0, 0.0
    for i in range(np.uint64(top), np.uint64(top) + part):
        total += data[first + i] * vector[i]
        b += data[first + i + part] * vector[i + part]
        c += data[first + i + part + part] * vector[i + part + part]
        d += data[first + i + part + part + part] * vector[i + part + part + part]
    for i in range(np.uint64(top) + np.uint64(4) * part, np.uint64(stop)):
        total += data[first + i] * vector[i]
    return total + b + c + d


@inlined
def add(packed: Packed, j: int, scale: float, top: int, stop: int, out: Floats) -> None:
    data, first = packed.data, _start(packed, j)
    if _are_sparse(packed):
        for at in range(first, _start(packed, j + 1)):
            out[packed.indices[at]] += scale * data[at]
    else:
        for i in range(np.uint64(top), np.uint64(stop)):
            out[i] += scale * data[first + i]


@inlined
def _in_fours(packed: Packed, columns: Ints) -> int:
    """How many to take four at a time, which shares each read of the vector among them."""
    return 0 if _are_sparse(packed) else columns.size // 4 * 4


@inlined
def dot_all(
    packed: Packed, columns: Ints, top: int, stop: int, vector: Floats, out: Floats
) -> None:
    """Add each of these columns' `dot` to its entry of ``out``."""
    data = packed.data
    for k in range(0, _in_fours(packed, columns), 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        pa, pb, pc, pd = _start(packed, a), _start(packed, b), _start(packed, c), _start(packed, d)
        sa, sb, sc, sd = out[a], out[b], out[c], out[d]
        for i in range(np.uint64(top), np.uint64(stop)):
            sa += data[pa + i] * vector[i]
            sb += data[pb + i] * vector[i]
            sc += data[pc + i] * vector[i]
            sd += data[pd + i] * vector[i]
        out[a], out[b], out[c], out[d] = sa, sb, sc, sd
    for k in range(_in_fours(packed, columns), columns.size):
        out[columns[k]] += dot(packed, columns[k], top, stop, vector)


@inlined
def add_all(
    packed: Packed, columns: Ints, scales: Floats, top: int, stop: int, out: Floats
) -> None:
    """`add` for each of these columns, with its entry of ``scales``."""
    data = packed.data
    for k in range(0, _in_fours(packed, columns), 4):
        a, b, c, d = columns[k], columns[k + 1], columns[k + 2], columns[k + 3]
        pa, pb, pc, pd = _start(packed, a), _start(packed, b), _start(packed, c), _start(packed, d)
        wa, wb, wc, wd = scales[a], scales[b], scales[c], scales[d]
        for i in range(np.uint64(top), np.uint64(stop)):
            out[i] += wa * data[pa + i] + wb * data[pb + i] + wc * data[pc + i] + wd * data[pd + i]
    for k in range(_in_fours(packed, columns), columns.size):
        add(packed, columns[k], scales[columns[k]], top, stop, out)
