"""Penalties on the length of each group's coefficients, for the columns of a `GroupedProblem`."""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel


class Sweep(NamedTuple):
    """Columns in the order to visit them, with each group's together.

    ``width`` is by column: the group's size at its first column, and zero at its others.
    """

    order: Ints
    width: Ints

    @classmethod
    def of(cls, order: Ints, size: int, label: Ints | None) -> Sweep:
        if label is None:
            return cls(order, np.ones(size, np.int64))
        order, width = order[label[order].argsort(kind="stable")], np.zeros(size, np.int64)
        _, first, counts = np.unique(label[order], return_index=True, return_counts=True)
        width[order[first]] = counts
        return cls(order, width)


def whole(label: Ints | None, is_in: Bools) -> Bools:
    """The mask with every group that it touches."""
    return is_in if label is None else np.bincount(label, is_in)[label] > 0


@kernel
def lengths(label: Ints, rows: Floats) -> Floats:
    """Each entry replaced by the length of its group's part of its row."""
    out, squares = np.empty(rows.shape), np.empty(label.max() + 1)
    for i in range(len(rows)):
        for group in range(squares.size):
            squares[group] = 0.0
        for j in range(label.size):
            squares[label[j]] += rows[i, j] ** 2
        for group in range(squares.size):
            squares[group] = np.sqrt(squares[group])
        for j in range(label.size):
            out[i, j] = squares[label[j]]
    return out
