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
        for left in range(0, columns.size, 8):  # Eight columns fill a cache line of the result.
            for i in range(rows.size):
                for j in range(np.uint64(left), np.uint64(min(left + 8, columns.size))):
                    value = stored[np.uint64(columns[j]), rows[i]]
                    out[i, j] = (value - shift[j]) * scale[j] * root[i]
        return
    is_all = columns.size == stored.shape[1]  # Columns increase, so these are in place.
    for i in range(rows.size):
        row, weight = rows[i], root[i]
        for j in range(columns.size):
            value = stored[row, j] if is_all else stored[row, np.uint64(columns[j])]
            out[i, j] = (value - shift[j]) * scale[j] * weight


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
            column, centre, factor = np.uint64(columns[j]), shift[j], scale[j]
            for i in range(np.uint64(top), np.uint64(min(top + 64, stop))):
                row = np.uint64(rows[i])
                value = stored[row, column] if by_row else stored[column, row]
                out[j, i] = (value - centre) * factor * root[i]
