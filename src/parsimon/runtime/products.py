"""A matrix product for thin operands, which reads them where they lie.

BLAS first copies both operands into its own layout. When X is multiplied by a dozen residuals
that copy costs more than the arithmetic, and this loop is more than twice as fast.
"""

from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import config, types
from numba.core import cgutils, codegen
from numba.extending import intrinsic

from parsimon.runtime import threads
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints, aligned
from parsimon.runtime.jit import kernel, lean
from parsimon.runtime.lanes import broadcast
from parsimon.runtime.predictor import times

# A tile of the result should nearly fill the vector registers.
_HAS_WIDE_VECTORS = "+avx512f" in (
    codegen.get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
)
HEIGHT, _LANES = (12, 8) if _HAS_WIDE_VECTORS else (6, 4)
WIDTH = 2 * _LANES
"""The columns of a tile. A right operand is fastest with a multiple of this many."""

_ALL = np.empty(0, np.int64)
_AHEAD = 64  # How far along each row of the right operand to prefetch.


def padded(n_rows: int, n_columns: int, start: int = 0) -> Floats:
    """An array with the columns rounded up to whole tiles, zero from column ``start`` on."""
    array = aligned(n_rows, -(-n_columns // WIDTH) * WIDTH)
    array[:, start:].fill(0.0)
    return array


def add_product(a: Floats, b: Floats, out: Floats, lower: bool = False, rows: Ints = _ALL) -> None:
    """``out += a @ b``, or ``a @ b[rows]``, where ``b`` and ``out`` have contiguous rows.

    With ``lower``, only the lower triangle of ``out`` is sure to be updated.
    """
    assert (*a.shape, b.shape[1]) == (len(out), rows.size or len(b), out.shape[1])
    whole = b.shape[1] // WIDTH * WIDTH
    if whole:
        assert b.strides[1] == out.strides[1] == a.itemsize == 8
        _compiled()(a, b, rows, out, whole, lower, *_blocking(a, whole))
    if whole == b.shape[1]:
        return
    if whole:  # One more tile, which overlaps the last, is cheaper than a copy of what is left.
        last = padded(len(a), WIDTH)
        _compiled()(a, b[:, -WIDTH:], rows, last, WIDTH, False, *_blocking(a, WIDTH))
        out[:, whole:] += last[:, whole - b.shape[1] :]
    else:
        out += a @ (b[rows] if rows.size else b)


def thin_product(a: AnyMatrix, b: Floats) -> Floats:
    """`times` on threads, for a ``b`` of few columns."""
    if not isinstance(a, np.ndarray) or a.dtype != float:
        return times(a, b)
    right, out = padded(*b.shape), padded(len(a), b.shape[1])
    right[:, : b.shape[1]] = b
    threads.share(lambda span: add_product(a[span], right, out[span]), len(a), a.size, HEIGHT)
    return out[:, : b.shape[1]]


def _blocking(a: Floats, n_columns: int) -> tuple[int, int]:
    """The rows and columns of the part of ``b`` to finish before moving on."""
    if n_columns <= WIDTH and a.strides[1] == 8:
        return 2048, WIDTH  # b is thin and stays in cache, so stream the rows of a.
    if len(a) <= 2 * HEIGHT:
        return 24, 2048  # a is thin, so stream b, no more rows at once than prefetching can follow.
    return 256, 256


@lean
def add_gram(tile: Floats, depth: int, out: Floats) -> None:
    """Add cross products of the first ``depth`` rows to the lower triangle; both are `padded`."""
    for left in range(0, len(out), 16 * WIDTH):  # So many columns stay in cache.
        for i in range(left // HEIGHT * HEIGHT, len(out), HEIGHT):
            for j in range(left, min(left + 16 * WIDTH, i + HEIGHT, len(out)), WIDTH):
                add_tile(tile.T, None, tile, None, out, (i, j, 0, depth))


@kernel
def mirror(square: Floats) -> Floats:
    """Copy the lower triangle to the upper, in place."""
    for top in range(0, len(square), 16):  # Sixteen rows fill the cache lines that they write to.
        bottom = min(top + 16, len(square))
        for j in range(bottom):
            for i in range(max(top, j + 1), bottom):
                square[j, i] = square[i, j]
    return square


@intrinsic
def add_tile(typing_context: Any, a: Any, order: Any, b: Any, picks: Any, out: Any, at: Any) -> Any:
    """``out[i:i + HEIGHT, j:j + WIDTH] += a[i:i + HEIGHT, k:k + depth] @ b[k:k + depth, ...]``.

    ``at`` is ``(i, j, k, depth)``. If given, ``order`` and ``picks`` say where the rows of ``a``
    and ``b`` are stored.
    If ``out`` has 32-bit integers, a tile is twice as wide. Each entry of ``a`` and ``b`` is then a
    pair of integers, of 16 and of 8 bits, and their product is that of two short vectors.

    It is spelt in LLVM's vector instructions because no plain loop keeps the tile in registers.
    Rows past the end of ``out`` repeat the last, to the same effect.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        def unpack(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, arguments[place])

        a, b, out = unpack(0), unpack(2), unpack(4)
        i, j, k, depth = cgutils.unpack_tuple(builder, arguments[5])
        integer, int32, is_paired = i.type, cgutils.int32_t, signature.args[4].dtype == types.int32
        lanes = _LANES * (2 if is_paired else 1)
        prefetch = cgutils.get_or_insert_function(
            builder.module,
            ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, int32, int32, int32]),
            "llvm.prefetch.p0",
        )

        def pointer(array: Any, row: Any, column: Any) -> Any:
            row_step, column_step = cgutils.unpack_tuple(builder, array.strides)
            offset = builder.add(builder.mul(row, row_step), builder.mul(column, column_step))
            start = builder.bitcast(array.data, cgutils.voidptr_t)
            return builder.bitcast(builder.gep(start, [offset]), array.data.type)

        def halves(array: Any, row: Any, ahead: int = 0) -> list[Any]:
            first = pointer(array, row, j)
            places = [builder.gep(first, [integer(ahead + lane)]) for lane in (0, lanes)]
            vector = ir.VectorType(array.data.type.pointee, lanes)
            return [builder.bitcast(place, vector.as_pointer()) for place in places]

        last = builder.sub(builder.extract_value(out.shape, 0), integer(1))
        rows = [builder.add(i, integer(row)) for row in range(HEIGHT)]
        rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in rows]
        homes = [home for row in rows for home in halves(out, row)]
        if order is not types.none:
            rows = [builder.load(builder.gep(unpack(1).data, [row])) for row in rows]
        sums = [cgutils.alloca_once_value(builder, builder.load(home, align=2)) for home in homes]
        with cgutils.for_range(builder, depth) as loop:
            inner = stored = builder.add(k, loop.index)
            if picks is not types.none:
                stored = builder.load(builder.gep(unpack(3).data, [inner]))
            right = [builder.load(place, align=2) for place in halves(b, stored)]
            for place in halves(b, stored, 16 * _AHEAD if is_paired else _AHEAD):
                address = builder.bitcast(place, cgutils.voidptr_t)
                builder.call(prefetch, [address, int32(0), int32(3), int32(1)])
            for place, row in enumerate(rows):
                left = broadcast(builder, builder.load(pointer(a, row, inner)), lanes)
                for total, half in zip(sums[2 * place :], right, strict=False):
                    step = _add_pairs if is_paired else _add_floats
                    builder.store(step(builder, builder.load(total), left, half), total)
        for total, home in zip(sums, homes, strict=True):
            builder.store(builder.load(total), home, align=2)

    return types.void(a, order, b, picks, out, at), generate


def _add_floats(builder: Any, total: Any, left: Any, right: Any) -> Any:
    return builder.fadd(total, builder.fmul(left, right, flags=["contract"]), flags=["contract"])


def _add_pairs(builder: Any, total: Any, left: Any, right: Any) -> Any:
    """In the form that LLVM turns into one instruction, where the processor has it."""
    count = 2 * total.type.count
    wide = ir.VectorType(cgutils.int32_t, count)
    left = builder.sext(builder.bitcast(left, ir.VectorType(ir.IntType(16), count)), wide)
    right = builder.sext(builder.bitcast(right, ir.VectorType(ir.IntType(8), count)), wide)
    terms = builder.mul(left, right)
    even, odd = (
        builder.shuffle_vector(terms, terms, total.type(list(range(first, count, 2))))
        for first in (0, 1)
    )
    return builder.add(total, builder.add(even, odd))


@cache
def _compiled() -> Any:
    """One version of `_add_tiles` for every layout, where Numba would compile dozens."""
    result = types.float64[:, :]
    operand = result.copy(readonly=True)
    rows, count = types.int64[::1], types.int64
    return kernel(
        _add_tiles, types.void(operand, operand, rows, result, count, types.boolean, count, count)
    )


def _add_tiles(
    a: Floats,
    b: Floats,
    rows: Ints,
    out: Floats,
    n_columns: int,
    lower: bool,
    depth: int,
    panel: int,
) -> None:
    n_rows, n_inner = a.shape
    for left in range(0, n_columns, panel):
        for k in range(0, n_inner, depth):
            for i in range(0, n_rows, HEIGHT):
                right = min(left + panel, n_columns, i + HEIGHT if lower else n_columns)
                for j in range(left, right, WIDTH):
                    at = i, j, k, min(depth, n_inner - k)
                    if rows.size:
                        add_tile(a, None, b, rows, out, at)
                    else:
                        add_tile(a, None, b, None, out, at)
