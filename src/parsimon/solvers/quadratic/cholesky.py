"""A Cholesky factor of part of a Gram matrix, kept current as columns come and go.

The factored columns are ``order[:size]``. Row i of the lower triangle L is stored in
``chol[order[i]]``, so removing a column moves no rows.
"""

from typing import cast

import numpy as np

from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.runtime.jit import kernel, lean
from parsimon.runtime.products import HEIGHT, WIDTH, add_tile

# For a plain 0 or 1 as an argument, Numba would compile each kernel a second time.
EMPTY, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))

_PIVOT_FLOOR = 1e-14


@kernel
def append(
    gram: Floats, ridge: Floats, chol: Floats, order: Ints, size: int, count: int, least: float
) -> int:
    """Factor in the ``count`` columns that wait behind ``order[:size]``; return the new size.

    The matrix is ``gram + diag(ridge)``. Dependent columns are skipped, but the first needs
    only ``least`` in place of `DEPENDENT`. Below zero that admits a dependent column with a pivot
    at rounding level, and a solve then points far along the null direction.
    """
    first, stop = size, size + count
    solved = np.empty((stop, WIDTH))
    for group in range(first, stop, WIDTH):
        # Forward solves for a group of columns, a tile of rows at a time; ``solved`` takes minus
        # the solutions, so that the tile only has to add. A short last group repeats a column.
        shared = size if stop - group > 2 else 0  # A tile is wasted on so few.
        for lane in range(WIDTH):
            new = order[min(group + lane, stop - 1)]
            for i in range(shared):
                solved[i, lane] = gram[new, order[i]]
        for top in range(0, shared, HEIGHT):
            add_tile(chol, order, solved, None, solved[:shared], (top, 0, 0, top))
            for i in range(top, min(top + HEIGHT, shared)):
                row = order[i]
                for k in range(np.uint64(top), np.uint64(i)):
                    entry = chol[row, k]
                    for lane in range(WIDTH):
                        solved[i, lane] += entry * solved[k, lane]
                inverse = -1.0 / chol[row, i]
                for lane in range(WIDTH):
                    solved[i, lane] *= inverse
        for place in range(group, min(group + WIDTH, stop)):
            if size == chol.shape[1]:
                return size
            new = order[place]
            for i in range(shared):
                chol[new, i] = -solved[i, place - group]
            for i in range(shared, size):
                chol[new, i] = (gram[new, order[i]] - _dot(chol, order[i], new, i)) / chol[
                    order[i], i
                ]
            square = gram[new, new] + ridge[new]
            pivot = square - _dot(chol, new, new, size)
            if pivot > (least if place == first else DEPENDENT) * square:
                chol[new, size] = np.sqrt(max(pivot, _PIVOT_FLOOR * square))
                order[size] = new
                size += 1
    return size


@lean
def remove(chol: Floats, order: Ints, size: int, place: int, rotations: Floats) -> None:
    """Take out ``order[place]`` by Givens rotations. ``rotations`` is scratch, 2 by ``size``."""
    for i in range(place, size - 1):
        order[i] = order[i + 1]
    for top in range(place, size - 1, 4):
        # Along a row each rotation waits for the last, so four rows advance together. Past the
        # end the last row stands in, to the same effect.
        a, b = chol[order[top]], chol[order[min(top + 1, size - 2)]]
        c, d = chol[order[min(top + 2, size - 2)]], chol[order[min(top + 3, size - 2)]]
        wa, wb, wc, wd = a[place], b[place], c[place], d[place]
        for k in range(np.uint64(place), np.uint64(top)):
            cos, sin, after = rotations[0, k], rotations[1, k], k + np.uint64(1)
            xa, xb, xc, xd = a[after], b[after], c[after], d[after]
            a[k], wa = cos * wa + sin * xa, cos * xa - sin * wa
            b[k], wb = cos * wb + sin * xb, cos * xb - sin * wb
            c[k], wc = cos * wc + sin * xc, cos * xc - sin * wc
            d[k], wd = cos * wd + sin * xd, cos * xd - sin * wd
        a[top], b[top], c[top], d[top] = wa, wb, wc, wd
        bottom = min(top + 4, size - 1)
        for k in range(top, bottom):
            left, right = chol[order[k], k], chol[order[k], k + 1]
            length = np.sqrt(left * left + right * right)
            rotations[0, k], rotations[1, k] = cos, sin = left / length, right / length
            for i in range(k, bottom):
                left, right = chol[order[i], k], chol[order[i], k + 1]
                chol[order[i], k] = cos * left + sin * right
                chol[order[i], k + 1] = cos * right - sin * left


@kernel
def adopt(
    gram: Floats,
    penalty_factor: Floats,
    l2: float,
    coef: Floats,
    chol: Floats,
    ridge: Floats,
    order: Ints,
    size: int,
    is_active: Floats,
    rotations: Floats,
) -> int:
    """Make the factor that of the support of ``coef``, less its dependent columns."""
    for j in range(coef.size):
        is_active[j] = 0.0
    for i in range(size - 1, -1, -1):
        if coef[order[i]] == 0:
            remove(chol, order, size, i, rotations)
            size -= 1
        else:
            is_active[order[i]] = 1.0
    count = 0
    for j in range(coef.size):
        if coef[j] != 0 and not is_active[j]:
            order[size + count], ridge[j] = j, l2 * penalty_factor[j]
            count += 1
    size = append(gram, ridge, chol, order, size, count, DEPENDENT)
    for i in range(size):
        is_active[order[i]] = 1.0
    for j in range(coef.size):
        coef[j] *= is_active[j]
    return size


@kernel
def solve(chol: Floats, order: Ints, size: int, x: Floats) -> None:
    """Overwrite ``x[:size]`` with the solution of ``L L' x = x``."""
    first = 0  # After an append only the tail is not zero, and the forward pass is nearly free.
    while first < size and x[first] == 0.0:
        first += 1
    for i in range(first, size):
        row, total = order[i], x[i]
        for k in range(np.uint64(first), np.uint64(i)):
            total -= chol[row, k] * x[k]
        x[i] = total / chol[row, i]
    for i in range(size - 1, -1, -1):
        row = order[i]
        x[i] = value = x[i] / chol[row, i]
        for k in range(i):
            x[k] -= value * chol[row, k]


@kernel
def _dot(chol: Floats, a: int, b: int, length: int) -> float:
    total = 0.0
    for k in range(length):
        total += chol[a, k] * chol[b, k]
    return total
