"""Columns that enter and leave a model together, and the matrix blocks that score their moves."""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import inlined, kernel


class Terms(NamedTuple):
    """Column j belongs to unit ``label[j]``, which may be in a model only with its two parents.

    The number of units stands for no parent.
    """

    label: Ints
    parents: Ints
    is_forced: Bools


class Layout(NamedTuple):
    """How one vector holds the diagonal blocks of a symmetric matrix, a block for each unit.

    Unit u has the columns ``members[starts[u]:starts[u + 1]]``. The vector has the diagonal, by
    column, and from ``offsets[u]`` on the rest of each lower triangle, by row.
    """

    members: Ints
    starts: Ints
    offsets: Ints
    wide: Ints  # the units of several columns

    @classmethod
    def of(cls, label: Ints, n_terms: int, is_used: Bools) -> Layout:
        columns = is_used.nonzero()[0]
        widths = np.bincount(label[columns] + 1, minlength=n_terms + 1)
        members = columns[label[columns].argsort(kind="stable")]
        offsets = label.size + (widths * (widths - 1) // 2).cumsum()
        return cls(members, widths.cumsum(), offsets, np.flatnonzero(widths[1:] > 1))

    def columns(self, term: int) -> Ints:
        return self.members[self.starts[term] : self.starts[term + 1]]

    def pack(self, diagonal: Floats, blocks: list[Floats]) -> Floats:
        """The vector for this diagonal, and a square block for each wide unit."""
        return np.concatenate([diagonal, *(b[np.tril_indices(len(b), -1)] for b in blocks)])


@inlined
def add_outer(layout: Layout, entries: Floats, vector: Floats, scale: float) -> None:
    """Add ``scale`` times the outer product of ``vector``."""
    members = layout.members
    starts = layout.starts
    at = vector.size
    for j in range(vector.size):
        entries[j] += scale * vector[j] ** 2
    for term in layout.wide:
        for a in range(starts[term], starts[term + 1]):
            for b in range(starts[term], a):
                entries[at] += scale * vector[members[a]] * vector[members[b]]
                at += 1


@kernel
def inverse_form(
    layout: Layout, entries: Floats, x: Floats, least: Floats, term: int
) -> tuple[float, int]:
    """``x' M^-1 x`` on the block M of a unit, and its rank; pivots up to ``least`` are skipped."""
    first = layout.starts[term]
    at = layout.offsets[term]
    width = layout.starts[term + 1] - first
    root = np.empty((width + 1, width))
    total = 0.0
    rank = 0
    for a in range(width):
        j = layout.members[first + a]
        pivot = entries[j]
        value = x[j]
        for b in range(a):
            entry = entries[at + b]
            for k in range(b):
                entry -= root[a, k] * root[b, k]
            root[a, b] = entry = entry * root[b, b]  # The diagonal holds reciprocals.
            pivot -= entry**2
            value -= entry * root[width, b]
        at += a
        root[a, a] = 1 / np.sqrt(pivot) if pivot > least[j] else 0.0
        root[width, a] = value * root[a, a]
        total += root[width, a] ** 2
        rank += pivot > least[j]
    return total, rank
