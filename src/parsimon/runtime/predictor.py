"""The linear predictor of fitted models, in the user's units."""

import numpy as np

from parsimon.runtime.arrays import AnyMatrix, Floats, Ints

_TILE_ENTRIES = 200_000
_SCATTERED = 20  # Gathering a column costs as much as reading so many in order.


def linear_predictor(
    X: AnyMatrix,
    columns: Ints,
    slopes: Floats,
    intercept: Floats | float,
    offset: Floats | None = None,
) -> Floats:
    """``intercept + offset + X[:, columns] @ slopes``, for increasing columns.

    If ``slopes`` has a row for each of several models, the result has a column for each.
    """
    p = X.shape[1]
    n_models = slopes.size // max(columns.size, 1)
    if columns.size < p and _SCATTERED * columns.size < p * n_models + (columns.size == 0):
        X = X[:, columns]
    elif columns.size < p:
        given, slopes = slopes, np.zeros((*slopes.shape[:-1], p))
        slopes[..., columns] = given
    eta = times(X, slopes.T) + intercept
    return eta if offset is None else (eta.T + offset).T


def times(a: AnyMatrix, b: Floats) -> Floats:
    """``a @ b`` for any matrix. One of another type is converted a tile at a time, not whole."""
    if not isinstance(a, np.ndarray) or a.dtype == float:
        return np.asarray(a @ b)
    return np.concatenate([tile @ b for tile in np.array_split(a, 1 + a.size // _TILE_ENTRIES)])
