"""How the columns of a centred, standardized matrix stand in for one another."""

from collections.abc import Iterator

import numpy as np

from parsimon.matrices import Matrix, RowMatrix
from parsimon.runtime import threads
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.runtime.jit import kernel

_TILE_ENTRIES = 1_000_000
_CHANCE = 0.9  # of the largest squared correlation that unrelated columns would reach


def clusters(matrix: Matrix, leaders: Ints, least: float) -> Ints:
    """For each column, the first of ``leaders`` with a correlation of at least ``least`` in size.

    A leader that an earlier one has claimed leads nothing, and a column without one has itself.
    """
    label = np.arange(matrix.n_columns)
    is_free = np.ones(matrix.n_columns, bool)
    width = min(max(_TILE_ENTRIES // max(matrix.n_columns, matrix.n_rows), 12), 256)
    for start in range(0, leaders.size, width):
        tile = leaders[start : start + width]
        if (tile := tile[is_free[tile]]).size:
            is_near = np.abs(matrix.gram_rows(np.sort(tile))) >= least
            for leader, row in zip(tile, tile.argsort().argsort(), strict=True):
                if is_free[leader]:
                    members = np.flatnonzero(is_near[row] & is_free)
                    label[members] = leader
                    is_free[members] = False
    return label


def tiles(matrix: RowMatrix, index: Ints) -> Iterator[Ints]:
    """``index`` in pieces of the size for `unexplained`."""
    width = max(_TILE_ENTRIES // max(matrix.n_columns, 8 * matrix.n_rows), 12)
    return (index[span] for span in threads.spans(index.size, -(-index.size // width)))


def unexplained(
    matrix: RowMatrix, index: Ints, basis: Floats, y: Floats, label: Ints | None = None
) -> tuple[Floats, Floats, Ints]:
    """For each column of ``index``, a row of what other columns leave of it, and of ``y``.

    The orthonormal rows of ``basis`` are taken out first. Forward selection then goes on until no
    partial correlation is larger than chance. A column of the same ``label`` is never taken.
    Also returns how many were.
    """
    n, p = matrix.n_rows, matrix.n_columns
    room = max(n - 1 - len(basis), 1)
    chance = min(_CHANCE * 2 * np.log(p + 1) / room, 0.3)

    def outside(vectors: Floats) -> Floats:
        return vectors - vectors @ basis.T @ basis

    rest = outside(matrix.dense_columns(index).T)
    taken = np.zeros(index.size, np.int64)
    residual = np.tile(outside(y), (index.size, 1))
    busy = np.arange(index.size)
    # A row for each of index: every column's product with its rest, and that column's square
    # outside the columns taken so far.
    corr = matrix.transpose_times(rest)
    left = np.tile(matrix.norm**2, (index.size, 1))
    if len(basis):
        left -= (matrix.transpose_times(basis) ** 2).sum(axis=0)
    left[busy, index] = 0.0
    if label is not None:
        left[label[index, None] == label] = 0.0
    steps: list[Floats] = []  # each with a direction for every busy column
    products = corr
    amount = np.zeros(index.size)
    while len(steps) < room // 2:
        best, gain = _advance(corr, left, busy, products, amount, bool(steps))
        squares = np.vecdot(rest[busy], rest[busy])
        goes_on = (gain > chance * squares) & (squares > DEPENDENT)
        if not goes_on.any():
            break
        busy = busy[goes_on]
        steps = [step[goes_on] for step in steps]
        columns, place = np.unique(best[goes_on], return_inverse=True)
        direction = outside(matrix.dense_columns(columns).T)[place]
        for step in steps:
            direction -= np.vecdot(direction, step)[:, None] * step
        direction /= np.linalg.norm(direction, axis=1, keepdims=True)
        for vectors in (residual, rest):
            amount = np.vecdot(vectors[busy], direction)
            vectors[busy] -= amount[:, None] * direction
        products = matrix.transpose_times(direction)
        steps.append(direction)
        taken[busy] += 1
    return rest, residual, taken


@kernel
def _advance(
    corr: Floats, left: Floats, busy: Ints, products: Floats, amount: Floats, has_moved: bool
) -> tuple[Ints, Floats]:
    """Take the last direction out of each busy row; find its best next column and the gain."""
    best, gain = np.zeros(busy.size, np.int64), np.zeros(busy.size)
    for k in range(busy.size):
        row = busy[k]
        for j in range(corr.shape[1] if has_moved else 0):
            corr[row, j] -= amount[k] * products[k, j]
            left[row, j] -= products[k, j] ** 2
        most = 0.0
        for j in range(corr.shape[1]):
            if corr[row, j] ** 2 > most * left[row, j] and left[row, j] > 1e-8:
                best[k] = j
                most = corr[row, j] ** 2 / left[row, j]
        gain[k] = most
    return best, gain
