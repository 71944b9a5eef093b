"""Columns laid out for kernels, dense or sparse, and the products with them.

The kernels take vectors of plain numbers or of lanes. On dense columns they keep to the rows
``top:stop``; sparse ones are always taken whole.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from parsimon.runtime.arrays import AnyMatrix, Floats, Ints, read_only
from parsimon.runtime.jit import inlined
from parsimon.runtime.lanes import are_lanes

_SET = 6  # dense columns that share one read of a vector
_NO_MEANS = np.empty(0)


class Packed(NamedTuple):
    """Column j is ``data[indptr[j]:indptr[j + 1]]``, at the places ``indices`` or, if there are
    none, its first entries at all places.

    Coordinate descent keeps a state of ``length`` entries, from which it takes ``b_j * column_j``.
    For columns of Z that is the residual, and ``mean`` is what a sparse column still carries. For
    columns of a Gram matrix it is the correlations.
    """

    data: Floats
    indices: np.ndarray
    indptr: Ints
    mean: Floats
    length: int
    is_gram: bool

    @classmethod
    def dense(cls, columns: Floats, is_gram: bool) -> Packed:
        """From a row for each column. Those of a Gram matrix may be padded."""
        count, width = columns.shape
        data, indices = read_only(columns.ravel()), read_only(np.empty(0, np.uint32))
        indptr = np.arange(count + 1) * width
        return cls(data, indices, indptr, np.zeros(count), count if is_gram else width, is_gram)

    @classmethod
    def of_sparse(cls, columns: AnyMatrix, mean: Floats = _NO_MEANS) -> Packed:
        # Unsigned indices spare kernels a test for negative ones, and 32 bits halve the traffic.
        indices = read_only(columns.indices.astype(np.int32, copy=False).view(np.uint32))
        indptr = columns.indptr.astype(np.int64, copy=False)
        return cls(read_only(columns.data), indices, indptr, mean, columns.shape[0], is_gram=False)

    @property
    def is_dense(self) -> bool:
        return self.data.size > self.indices.size

    def columns(self) -> AnyMatrix:
        """A view with a row for each column, without the means."""
        if self.is_dense:
            return self.data.reshape(self.mean.size, -1)
        stored = self.data, self.indices.view(np.int32), self.indptr
        return sparse.csr_array(stored, (self.mean.size, self.length))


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
def dot_all(
    packed: Packed, columns: Ints, top: int, stop: int, vector: Floats, out: Floats
) -> None:
    """Add each of these columns' `dot` to its entry of ``out``.

    Dense ones share each read of the vector, in sets of as many as there are registers for.
    """
    for k in range(0, columns.size, 1 if _are_sparse(packed) else _SET):
        left = 1 if _are_sparse(packed) else columns.size - k
        if left > 4:
            _dot_set(packed, columns[k:], _SET, top, stop, vector, out)
        elif left > 1:
            _dot_set(packed, columns[k:], 4, top, stop, vector, out)
        else:
            out[columns[k]] += dot(packed, columns[k], top, stop, vector)


@inlined
def add_all(
    packed: Packed, columns: Ints, scales: Floats, top: int, stop: int, out: Floats
) -> None:
    """`add` for each of these columns, with its entry of ``scales``; in sets, as in `dot_all`."""
    for k in range(0, columns.size, 1 if _are_sparse(packed) else _SET):
        left = 1 if _are_sparse(packed) else columns.size - k
        if left > 4:
            _add_set(packed, columns[k:], _SET, scales, top, stop, out)
        elif left > 1:
            _add_set(packed, columns[k:], 4, scales, top, stop, out)
        else:
            add(packed, columns[k], scales[columns[k]], top, stop, out)


@inlined
def _starts(packed: Packed, columns: Ints) -> tuple[np.uint64, ...]:
    """Those of a set of columns. The last stands in for any that are lacking."""
    last = columns.size - 1
    return (
        _start(packed, columns[0]),
        _start(packed, columns[1]),
        _start(packed, columns[min(2, last)]),
        _start(packed, columns[min(3, last)]),
        _start(packed, columns[min(4, last)]),
        _start(packed, columns[min(5, last)]),
    )


@inlined
def _dot_set(
    packed: Packed, columns: Ints, size: int, top: int, stop: int, vector: Floats, out: Floats
) -> None:
    data, (pa, pb, pc, pd, pe, pf) = packed.data, _starts(packed, columns)
    a = b = c = d = e = f = 0 * out[columns[0]]
    for i in range(np.uint64(top), np.uint64(stop)):
        a += data[pa + i] * vector[i]
        b += data[pb + i] * vector[i]
        c += data[pc + i] * vector[i]
        d += data[pd + i] * vector[i]
        if size > 4:
            e += data[pe + i] * vector[i]
            f += data[pf + i] * vector[i]
    for k in range(min(size, columns.size)):
        out[columns[k]] += (a, b, c, d, e, f)[k]


@inlined
def _add_set(
    packed: Packed, columns: Ints, size: int, scales: Floats, top: int, stop: int, out: Floats
) -> None:
    data, (pa, pb, pc, pd, pe, pf) = packed.data, _starts(packed, columns)
    a, b, c = _scale(scales, columns, 0), _scale(scales, columns, 1), _scale(scales, columns, 2)
    d, e, f = _scale(scales, columns, 3), _scale(scales, columns, 4), _scale(scales, columns, 5)
    for i in range(np.uint64(top), np.uint64(stop)):
        total = out[i] + a * data[pa + i] + b * data[pb + i] + c * data[pc + i] + d * data[pd + i]
        out[i] = total + e * data[pe + i] + f * data[pf + i] if size > 4 else total


@inlined
def _scale(scales: Floats, columns: Ints, k: int) -> float:
    return scales[columns[k]] if k < columns.size else 0.0
