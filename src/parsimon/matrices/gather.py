"""Copying part of a dense array out, shifted and scaled, whichever order it is in."""

import numpy as np

from parsimon.runtime.arrays import Floats, Ints, read_only
from parsimon.runtime.jit import kernel, lean


def is_by_row(X: Floats) -> bool:
    return X.flags.c_contiguous or (not X.flags.f_contiguous and X.strides[0] > X.strides[1])


def as_stored(X: Floats) -> tuple[Floats, bool]:
    """X or its transpose, whichever has its rows together, and whether that is X."""
    by_row = is_by_row(X)
    return read_only(X if by_row else X.T), by_row


def gather(
    X: Floats, rows: Ints, columns: Ints, shift: Floats, scale: Floats, root: Floats, out: Floats
) -> None:
    """``out[:, :len(columns)] = (X[rows][:, columns] - shift) * scale * root[:, None]``."""
    gather_stored(*as_stored(X), rows, columns, shift, scale, root, out)


@lean
def gather_stored(
    stored: Floats,
    by_row: bool,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    root: Floats,
    out: Floats,
) -> None:
    if not by_row:
        _transpose(stored, rows, columns, out)
    is_all = columns.size == stored.shape[1]  # Columns increase, so these are in place.
    for i in range(rows.size):
        row, weight = rows[i], root[i]
        for j in range(columns.size):
            if not by_row:
                value = out[i, j]
            else:
                value = stored[row, j] if is_all else stored[row, np.uint64(columns[j])]
            out[i, j] = (value - shift[j]) * scale[j] * weight


@lean
def _transpose(stored: Floats, rows: Ints, columns: Ints, out: Floats) -> None:
    """Four columns at a time, each read in order. Past the end the last stands in."""
    last = np.uint64(columns.size - 1)
    for a in range(np.uint64(0), np.uint64(columns.size), np.uint64(4)):
        b, c, d = (
            min(a + np.uint64(1), last),
            min(a + np.uint64(2), last),
            min(a + np.uint64(3), last),
        )
        xa, xb = stored[columns[a]], stored[columns[b]]
        xc, xd = stored[columns[c]], stored[columns[d]]
        for i in range(rows.size):
            row = np.uint64(rows[i])
            out[i, a], out[i, b], out[i, c], out[i, d] = xa[row], xb[row], xc[row], xd[row]


def gather_by_column(
    X: Floats,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    root: Floats,
    span: slice,
    out: Floats,
) -> None:
    """The transpose of `gather`, for a ``span`` of the rows."""
    _gather_by_column(*as_stored(X), rows, columns, shift, scale, root, span.start, span.stop, out)


@kernel
def _gather_by_column(
    stored: Floats,
    by_row: bool,
    rows: Ints,
    columns: Ints,
    shift: Floats,
    scale: Floats,
    root: Floats,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    for top in range(start, stop, 64):  # So many rows stay in cache while their columns are read.
        for j in range(columns.size):
            column, centre, multiplier = np.uint64(columns[j]), shift[j], scale[j]
            for i in range(np.uint64(top), np.uint64(min(top + 64, stop))):
                row = np.uint64(rows[i])
                value = stored[row, column] if by_row else stored[column, row]
                out[j, i] = (value - centre) * multiplier * root[i]
