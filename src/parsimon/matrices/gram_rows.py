"""Rows of G for greedy methods, which need one more at each step."""

import numpy as np

from parsimon.matrices.base import Matrix
from parsimon.runtime.arrays import Floats, Ints

_BATCH = 12  # One pass over X gives this many rows for nearly the price of one.
_MOST_ENTRIES = 30_000_000


class GramRows:
    """Row j of G is ``rows[slot[j]]``, once `fetch` has made ``slot[j]`` other than -1."""

    def __init__(self, matrix: Matrix) -> None:
        self._matrix, p = matrix, matrix.n_columns
        self.is_whole = matrix.has_gram and p <= 1_000
        self.slot: Ints = np.arange(p) if self.is_whole else np.full(p, -1)
        self.rows = matrix.gram_rows(self.slot) if self.is_whole else np.empty((0, p))
        self._count = len(self.rows)

    def fetch(self, needed: Ints, promise: Floats) -> None:
        """Hold the ``needed`` rows and, on speculation, those of the greatest ``promise``."""
        missing = needed[self.slot[needed] < 0]
        if missing.size == 0:
            return
        batch = np.union1d(missing, _best(np.flatnonzero(self.slot < 0), promise, _BATCH - 1))
        if self._count + batch.size > len(self.rows):
            self._make_room(batch.size, needed, promise)
        for start in range(0, batch.size, 8 * _BATCH):
            part = batch[start : start + 8 * _BATCH]
            self.rows[self._count : self._count + part.size] = self._matrix.gram_rows(part)
            self.slot[part] = np.arange(self._count, self._count + part.size)
            self._count += part.size

    def _make_room(self, room: int, needed: Ints, promise: Floats) -> None:
        p, kept = self.slot.size, np.flatnonzero(self.slot >= 0)
        most = _MOST_ENTRIES // (2 * p)
        if kept.size > most:
            kept = np.union1d(_best(kept, promise, most), needed[self.slot[needed] >= 0])
        rows = np.empty((min(p, 2 * (kept.size + room) + 2 * _BATCH), p))
        np.take(self.rows, self.slot[kept], axis=0, out=rows[: kept.size], mode="clip")
        self.slot.fill(-1)
        self.slot[kept] = np.arange(kept.size)
        self.rows, self._count = rows, kept.size


def _best(columns: Ints, promise: Floats, count: int) -> Ints:
    if columns.size <= count:
        return columns
    return columns[np.argpartition(-promise[columns], count)[:count]]
