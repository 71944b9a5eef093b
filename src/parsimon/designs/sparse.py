"""A CSC matrix without duplicate entries. Centring stays implicit, so it is never made dense."""

from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse

from parsimon.designs.problem import Block, Packed, kernel_arrays
from parsimon.designs.rows import RowProblem
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.runtime.jit import kernel

FILLED = 0.02
"""From this density on, dense tiles multiply faster than sparse matrices do."""


class SparseProblem(RowProblem):
    @property
    def column_cost(self) -> float:
        return self.X.nnz / self.n_columns

    def _column_sums(self, share: Floats, y: Floats, sums: Floats) -> None:
        arrays, weights = kernel_arrays(self.X), np.zeros((self.X.shape[0], 2))
        weights[self.rows, 0], weights[self.rows, 1] = share, share * y

        def reduce(span: slice) -> None:
            _sums(*arrays, weights, self.rows.size, span.start, span.stop, sums)

        work = 4 * self.X.nnz
        threads.run(reduce, threads.spans(self.X.shape[1], threads.count(work)), work)

    def _raw_product(self, vectors: Floats) -> Floats:
        out, right = np.empty((len(vectors), self.n_columns)), np.ascontiguousarray(vectors.T)

        def multiply(strip: tuple[slice, Matrix]) -> None:
            span, transposed = strip
            np.multiply((transposed @ right).T, self.inverse_scale[span], out=out[:, span])

        threads.run(multiply, self._strips, self.X.nnz * len(vectors) / 4)
        return out

    @cached_property
    def _strips(self) -> list[tuple[slice, Matrix]]:
        """X' in pieces for threads to share. They view its arrays, where slicing would copy."""
        X, strips = self.X, []
        for span in threads.spans(X.shape[1], max(X.shape[1] // 8192, threads.count(X.nnz))):
            first, last = X.indptr[span.start], X.indptr[span.stop]
            strip = sparse.csr_array((span.stop - span.start, X.shape[0]))
            strip.data, strip.indices = X.data[first:last], X.indices[first:last]
            strip.indptr = X.indptr[span.start : span.stop + 1] - first
            strips.append((span, strip))
        return strips

    def dense_columns(self, index: Ints) -> Floats:
        return _SparseBlock(self, index).dense(slice(None)).T

    def row_gram(self, index: Ints, weight: Floats) -> Floats:
        if self.column_cost >= FILLED * self.X.shape[0]:
            return super().row_gram(index, weight)
        matrix = _SparseBlock(self, index).matrix
        return (matrix @ sparse.diags_array(weight) @ matrix.T).toarray()

    def take(self, index: Ints) -> Block:
        return _SparseBlock(self, index)

    def pack(self, index: Ints) -> Packed:
        block = _SparseBlock(self, index)
        return Packed.of_sparse(block.matrix, block.offset, self.y)


class _SparseBlock(Block):
    """Column j of Z is ``matrix[:, j] - offset[j] * root``."""

    def __init__(self, problem: SparseProblem, index: Ints) -> None:
        self.index, self._root = index, problem.root
        matrix = problem.X[:, index]
        if problem.n_rows < matrix.shape[0]:
            matrix = matrix[problem.rows]
        center, inverse_scale = problem.center[index], problem.inverse_scale[index]
        # Implicit centring would lose digits where the mean dwarfs the spread. Such a column is
        # nearly full, so centring it outright costs no memory.
        is_full = (center * inverse_scale) ** 2 > 16 * problem.norm[index] ** 2
        if is_full.any():
            ones = sparse.csc_array(np.ones((problem.n_rows, 1)))
            matrix = (matrix - ones @ sparse.csc_array((center * is_full)[None])).tocsc()
        matrix.data *= self._root[matrix.indices] * inverse_scale.repeat(np.diff(matrix.indptr))
        self.matrix = matrix
        self.offset = np.where(is_full, 0.0, center * inverse_scale)

    def dense(self, span: slice) -> Floats:
        return self.matrix[:, span].T.toarray() - self.offset[span, None] * self._root

    def gram(self, other: Self) -> Floats:
        n_rows, width = self.matrix.shape
        if self.matrix.nnz < FILLED * n_rows * width:
            product = (self.matrix.T @ other.matrix).toarray()
            return product - self.offset[:, None] * other.offset
        spans = threads.spans(width, -(-width // max(32, 80_000 // n_rows)))
        return np.hstack([other.matrix.T @ self.dense(span).T for span in spans]).T

    def times(self, coef: Floats) -> Floats:
        out = np.empty((self._root.size, len(coef)))
        _times(*kernel_arrays(self.matrix), coef.T.copy(), coef @ self.offset, self._root, out)
        return out.T


@kernel
def _times(
    data: Floats,
    indices: np.ndarray,
    indptr: Ints,
    coef: Floats,
    shift: Floats,
    root: Floats,
    out: Floats,
) -> None:
    """``matrix @ coef - outer(root, shift)``, without the temporaries that would cost the most."""
    for i in range(root.size):
        for k in range(shift.size):
            out[i, k] = -root[i] * shift[k]
    for j in range(len(coef)):
        for at in range(np.uint64(indptr[j]), np.uint64(indptr[j + 1])):
            row, value = indices[at], data[at]
            for k in range(shift.size):
                out[row, k] += value * coef[j, k]


@kernel
def _sums(
    data: Floats,
    indices: np.ndarray,
    indptr: Ints,
    weights: Floats,
    n_rows: int,
    start: int,
    stop: int,
    sums: Floats,
) -> None:
    """Moments about a stored value if the column fills every weighted row, else about zero.

    A row of ``weights`` is a row's share, and that times y.
    """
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
