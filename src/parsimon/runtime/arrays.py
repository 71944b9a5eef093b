"""Names for the arrays that pass between layers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Bools = NDArray[np.bool_]
type AnyMatrix = Any
"""A NumPy array or a SciPy sparse matrix; the two share no base class."""

EPS = float(np.finfo(np.float64).eps)

ROUNDING = 1e-12
"""The error of a computed correlation, relative to the terms that are summed to make it."""

DEPENDENT = 1e-10
"""A column whose squared pivot is below this share of its square is in the span of the rest."""


def aligned(n_rows: int, n_columns: int) -> Floats:
    """An uninitialized array that starts on a cache line, so that vector loads straddle none."""
    size = n_rows * n_columns
    if size < 16_384:  # Not worth the microsecond that finding the address takes.
        return np.empty((n_rows, n_columns))
    spare = np.empty(size + 8)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(n_rows, n_columns)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """A view that cannot change the user's data, and gives kernels one type to compile for."""
    view = array.view()
    view.flags.writeable = False
    return view


def signs(rows: Floats) -> Floats:
    """For each row, the sign of its largest entry; of the first, among those tied to rounding."""
    size = np.abs(rows)
    first = (size >= (1 - 1e-9) * size.max(axis=1, keepdims=True, initial=0.0)).argmax(axis=1)
    return np.where(rows[np.arange(len(rows)), first] < 0, -1.0, 1.0)
