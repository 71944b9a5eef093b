"""An array in either order, read where it lies. A memory map may have any type and strides."""

from collections.abc import Callable, Sequence
from typing import Self

import numpy as np

from parsimon.matrices.base import Block, Scales, Scaling, Scan, Thresholds, split
from parsimon.matrices.gather import gather, gather_by_column, is_by_row
from parsimon.matrices.packed import Packed
from parsimon.matrices.quantized import Quantized
from parsimon.matrices.rows import RowMatrix, Weighting
from parsimon.runtime import lanes, threads
from parsimon.runtime.arrays import Floats, Ints, aligned, read_only
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import HEIGHT, WIDTH, add_product, mirror, padded

_STRIP = 2048  # columns of X whose results stay in cache together
_SCATTERED = 10  # Gathering a column costs as much as reading so many in order.


class DenseMatrix(RowMatrix):
    def __init__(
        self,
        X: Floats,
        weighting: Weighting,
        scaling: Scaling,
        scales: Scales,
        quantized: Quantized | None = None,
    ) -> None:
        super().__init__(X, weighting, scaling, scales)
        self.quantized = quantized

    @property
    def column_cost(self) -> float:
        return self.n_rows

    @staticmethod
    def _column_sums(X: Floats, weighting: Weighting, vector: Floats, sums: Floats) -> None:
        rows, share, _ = weighting
        sums[0, :-1] = X[rows[share.argmax()]]
        add_up, stored = (_sums_by_row, X) if is_by_row(X) else (_sums_by_column, X.T)

        def reduce(span: slice) -> None:
            add_up(read_only(stored), rows, share, share * vector, span.start, span.stop, sums)

        threads.share(reduce, X.shape[1], X.size)
        sums[2, :-1] -= sums[1, :-1] ** 2

    def _raw_product(self, spread: Floats, count: int) -> Floats:
        X, vectors = self.X, lanes.as_rows(spread, count)
        out = np.empty((count, X.shape[1]))
        used = vectors.T[self.rows].T if self.n_rows < len(X) and is_by_row(X) else vectors

        is_plain = X.dtype == float and X.itemsize in X.strides

        def plain(part: Floats) -> Floats:
            return part if is_plain else np.ascontiguousarray(part, float)

        def strips(span: slice, copied_rows: int) -> list[slice]:
            width = min(_STRIP, max(100_000 // copied_rows // WIDTH, 1) * WIDTH)
            return [
                slice(k, min(k + width, span.stop)) for k in range(span.start, span.stop, width)
            ]

        def by_row(span: slice) -> None:
            out[:, span] = 0.0
            for strip in [span] if is_plain else strips(span, len(X)):
                add_product(used, plain(X[:, strip]), out[:, strip], rows=self.rows)
            out[:, span] *= self.inverse_scale[span]

        def by_column(span: slice) -> None:
            right = _as_columns(vectors)
            for strip in strips(span, 1 if is_plain else len(X)):
                product = padded(strip.stop - strip.start, count)
                add_product(plain(X.T[strip]), right, product)
                np.multiply(product[:, :count].T, self.inverse_scale[strip], out=out[:, strip])

        threads.share(by_row if is_by_row(X) else by_column, X.shape[1], X.size, WIDTH)
        return out

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        if self.quantized is not None and 3 * index.size < self.n_columns:
            spread = self._spread(vectors)[0].reshape(len(self.X), -1)
            is_suspect, trend = self.quantized.suspects(
                spread, self.center, self.inverse_scale, thresholds
            )
            is_suspect[index] = False
            others = is_suspect.nonzero()[0]
            if _SCATTERED * others.size < self.n_columns:
                corr = np.hstack([own(vectors), self.take(others).transpose_times(vectors)])
                return Scan.of(np.append(index, others), np.arange(index.size), corr, trend)
        return super().screen(vectors, index, own, thresholds)

    def dense_columns(self, index: Ints) -> Floats:
        return self._gather(index, np.empty((self.n_rows, index.size)))

    def take(self, index: Ints) -> Block:
        columns = padded(self.n_rows, index.size, start=index.size)
        return _DenseBlock(index, self._gather(index, columns))

    def pack(self, index: Ints) -> Packed:
        out, scales = (
            aligned(index.size, self.n_rows),
            (self.center[index], self.inverse_scale[index]),
        )

        def fill(span: slice) -> None:
            gather_by_column(self.X, self.rows, index, *scales, self.root, span, out)

        threads.share(fill, self.n_rows, 4 * out.size, 8)
        return Packed.dense(out, is_gram=False)

    def _gather(self, index: Ints, out: Floats) -> Floats:
        center, inverse_scale = self.center[index], self.inverse_scale[index]

        def fill(span: slice) -> None:
            gather(
                self.X, self.rows[span], index, center, inverse_scale, self.root[span], out[span]
            )

        work = 4 * out.size  # Scattered reads are slow.
        threads.share(fill, self.n_rows, work)
        return out


class _DenseBlock(Block):
    def __init__(self, index: Ints, columns: Floats) -> None:
        self.index, self._padded = index, columns
        self._columns = columns[:, : index.size]

    def gram(self, other: Self) -> Floats:
        out = padded(self.index.size, other.index.size)
        add_product(self._columns.T, other._padded, out, lower=other is self)
        return (mirror(out) if other is self else out)[:, : other.index.size]

    @classmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        n_rows = len(blocks[0]._columns)
        out, parts = padded(n_rows, len(coef)), split(blocks, _as_columns(coef).T)

        def add_up(span: slice) -> None:
            for block, part in zip(blocks, parts, strict=True):
                add_product(block._columns[span], part.T, out[span])

        threads.share(add_up, n_rows, n_rows * coef.shape[1], HEIGHT)
        return out[:, : len(coef)].T

    def transpose_times(self, vectors: Floats) -> Floats:
        out = padded(len(vectors), self.index.size)
        add_product(vectors, self._padded, out)
        return out[:, : self.index.size]


def _as_columns(vectors: Floats) -> Floats:
    columns = padded(vectors.shape[1], len(vectors))
    columns[:, : len(vectors)] = vectors.T
    return columns


@kernel
def _sums_by_row(
    X: Floats, rows: Ints, share: Floats, weighted_y: Floats, start: int, stop: int, sums: Floats
) -> None:
    """Add up columns ``start:stop`` less ``sums[0]``: plain, squared and times y, all weighted."""
    last = rows.size - 1
    for left in range(start, stop, _STRIP):
        for i in range(0, rows.size, 4):  # Four rows share each update of the sums.
            a, b, c, d = (
                rows[i],
                rows[min(i + 1, last)],
                rows[min(i + 2, last)],
                rows[min(i + 3, last)],
            )
            wa, wb, wc, wd = _four(share, i)
            ya, yb, yc, yd = _four(weighted_y, i)
            for j in range(np.uint64(left), np.uint64(min(left + _STRIP, stop))):
                origin = sums[0, j]
                xa, xb, xc, xd = (
                    X[a, j] - origin,
                    X[b, j] - origin,
                    X[c, j] - origin,
                    X[d, j] - origin,
                )
                sums[1, j] += wa * xa + wb * xb + wc * xc + wd * xd
                sums[2, j] += wa * xa * xa + wb * xb * xb + wc * xc * xc + wd * xd * xd
                sums[3, j] += ya * xa + yb * xb + yc * xc + yd * xd


@kernel
def _four(values: Floats, i: int) -> tuple[float, float, float, float]:
    left = values.size - i
    return (
        values[i],
        values[i + 1] if left > 1 else 0.0,
        values[i + 2] if left > 2 else 0.0,
        values[i + 3] if left > 3 else 0.0,
    )


@kernel
def _sums_by_column(
    Xt: Floats, rows: Ints, share: Floats, weighted_y: Floats, start: int, stop: int, sums: Floats
) -> None:
    """`_sums_by_row` for an array in Fortran order, given as its transpose."""
    weight, response = np.zeros(Xt.shape[1]), np.zeros(Xt.shape[1])
    for i in range(rows.size):
        weight[rows[i]], response[rows[i]] = share[i], weighted_y[i]
    for j in range(start, stop):
        origin, total, square, cross = sums[0, j], 0.0, 0.0, 0.0
        for i in range(weight.size):
            x = Xt[j, i] - origin if weight[i] > 0 else 0.0
            total += weight[i] * x
            square += weight[i] * x * x
            cross += response[i] * x
        sums[1, j], sums[2, j], sums[3, j] = total, square, cross
