"""The one pass over tall data: cross products of its rows, a tile at a time."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np

from parsimon.matrices.gather import as_stored, gather_stored
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints, read_only
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import add_gram, padded

type Piece = tuple[Ints, Floats | None]
"""Increasing rows, and their weights."""

_TILE_ENTRIES = 50_000  # A tile of rows should stay in cache from its shift to its product.
_MIN_TILE_ROWS = 256


def row_sums(X: AnyMatrix, y: Floats, pieces: Sequence[Piece]) -> tuple[Floats, Floats]:
    """For each piece its heaviest row of X and y, and the weighted cross products about that row.

    Those fill a lower triangle, with a column of ones last, whose products are the plain sums.
    """
    p, sizes = X.shape[1], [rows.size for rows, _ in pieces]
    rows = np.concatenate([rows for rows, _ in pieces])
    root = np.concatenate([np.ones(r.size) if w is None else np.sqrt(w) for r, w in pieces])
    heaviest = [r[0 if w is None else w.argmax()] for r, w in pieces]
    cuts, origins = np.array([0, *accumulate(sizes)]), np.empty((len(pieces), p + 1))
    origins[:, p], y = y[heaviest], y[rows]
    tile = padded(min(max(_MIN_TILE_ROWS, _TILE_ENTRIES // p), max(sizes)), p + 2, start=p + 2)
    sums = padded(len(pieces) * (p + 2), p + 2).reshape(len(pieces), p + 2, -1)
    if isinstance(X, np.ndarray):
        origins[:, :p] = X[heaviest]
        _add_rows(*as_stored(X), rows, y, root, cuts, origins, tile, sums)
        return origins, sums
    origins[:, :p] = X[heaviest].toarray()
    for k in range(len(pieces)):
        for start in range(cuts[k], cuts[k + 1], len(tile)):
            at = slice(start, min(start + len(tile), cuts[k + 1]))
            dense = read_only(X[rows[at]].toarray())
            whole, own = np.array([0, len(dense)]), slice(k, k + 1)
            places = np.arange(len(dense))
            _add_rows(dense, True, places, y[at], root[at], whole, origins[own], tile, sums[own])
    return origins, sums


@kernel
def _add_rows(
    stored: Floats,
    by_row: bool,
    rows: Ints,
    y: Floats,
    root: Floats,
    cuts: Ints,
    origins: Floats,
    tile: Floats,
    sums: Floats,
) -> None:
    """Piece k has the entries ``cuts[k]:cuts[k + 1]`` of ``rows``, ``y`` and ``root``."""
    p, longest = origins.shape[1] - 1, 0
    columns, ones = np.empty(p, np.int64), np.empty(p)
    for j in range(p):
        columns[j], ones[j] = j, 1.0
    for k in range(len(sums)):
        longest = max(longest, cuts[k + 1] - cuts[k])
    for done in range(0, longest, len(tile)):
        for k in range(len(sums)):
            start = cuts[k] + done
            stop = min(start + len(tile), cuts[k + 1])
            if start < stop:
                at = slice(start, stop)
                gather_stored(stored, by_row, rows[at], columns, origins[k], ones, root[at], tile)
                for i in range(start, stop):
                    tile[i - start, p] = (y[i] - origins[k, p]) * root[i]
                    tile[i - start, p + 1] = root[i]
                add_gram(tile, stop - start, sums[k])
