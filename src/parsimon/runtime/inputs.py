"""Users' arrays, checked and put in the few forms that the designs read.

Plain float64 arrays skip scikit-learn's checks, which take longer than a small fit.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite, check_array, column_or_1d

from parsimon.runtime import containers
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.runtime.chunks import is_lazy, not_in_memory, refuse_masked


def _is_plain(array: Any, ndim: int) -> bool:
    return (
        type(array) is np.ndarray
        and array.dtype == np.float64
        and array.ndim == ndim
        and array.size > 0
    )


def refuse_lazy(X: Any) -> None:
    if is_lazy(X):
        raise not_in_memory("This method")


def unframed(X: Any) -> Any:
    """The values of a pandas frame of plain numbers, or else X if it may hold numbers.

    scikit-learn would inspect each column in Python, which takes longer than a wide fit.
    """
    if not hasattr(X, "columns"):
        return X
    if hasattr(X, "iloc"):
        kinds = X.dtypes.unique()
        if all(isinstance(kind, np.dtype) and kind.kind in "fiub" for kind in kinds):
            return X.to_numpy(float)
    containers.check_numeric(X)
    return X


def matrix(X: Any) -> AnyMatrix:
    """A contiguous float64 array, a memory map as it is, or a canonical CSC array.

    It is not yet checked for NaN.
    """
    X = containers.readable(X)
    refuse_lazy(X)
    is_map = isinstance(X, np.memmap) and X.ndim == 2 and X.size > 0
    if is_map and X.dtype.isnative and (X.dtype.kind in "iu" or X.dtype.char in "fd"):
        return np.asarray(X)
    if not _is_plain(X := unframed(X), 2):
        X = check_array(
            X, accept_sparse="csc", dtype=np.float64, ensure_all_finite=False, input_name="X"
        )
    if not sparse.issparse(X):
        return X if X.flags.forc else np.ascontiguousarray(X)
    if X.shape[0] >= 2**31:
        raise ValueError("Sparse X is limited to 2**31 - 1 rows.")
    X = sparse.csc_array(X)
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def new_matrix(X: Any, n_columns: int, fitted: Iterable[str] | None, model: object) -> AnyMatrix:
    """`matrix` for rows to predict, which must have the columns that ``model`` was fitted to."""
    X = containers.readable(X)
    check_labels(X, fitted)
    X = matrix(X)
    if X.shape[1] != n_columns:
        raise ValueError(
            f"X has {X.shape[1]} features, but {type(model).__name__} is expecting {n_columns} "
            "features as input."
        )
    assert_all_finite(X, input_name="X")
    return X


def _labels(frame: Any) -> list[Any]:
    """A pandas index yields its labels slowly one by one."""
    labels = frame.columns
    return labels.tolist() if hasattr(labels, "tolist") else list(labels)


def column_labels(X: Any) -> list[str] | None:
    """The labels of a frame's columns, of whatever type, as text."""
    return list(map(str, _labels(X))) if hasattr(X, "columns") else None


def check_labels(X: Any, fitted: Iterable[str] | None) -> None:
    """After a fit to a frame, refuse a frame with other `column_labels`."""
    if fitted is not None and column_labels(X) not in (None, list(fitted)):
        raise ValueError("The columns of X must have the names and the order that they had in fit.")


def column_names(X: Any) -> np.ndarray | None:
    """The names of a frame's columns, if they are all text."""
    names = _labels(X) if hasattr(X, "columns") else []
    is_named = bool(names) and all(issubclass(kind, str) for kind in set(map(type, names)))
    return np.array(names, dtype=object) if is_named else None


def vector(values: Any, name: str, size: int | None = None, per: str = "") -> Floats:
    """A finite float64 vector, with one entry for each of ``size`` rows or columns if given."""
    if not _is_plain(values, 1):
        refuse_masked(values, name)
        try:
            values = check_array(
                values, ensure_2d=False, dtype=np.float64, ensure_all_finite=False, input_name=name
            )
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must be a sequence of numbers. {error}") from None
        if name == "y":
            values = column_or_1d(values, warn=True)
    if values.ndim != 1 or size not in (None, values.size):
        wanted = "one dimension" if size is None else f"one value for each of the {size} {per}"
        raise ValueError(f"{name} must have {wanted}, but has shape {values.shape}.")
    if not np.isfinite(values).all():
        assert_all_finite(values, input_name=name)
        raise ValueError(f"Input {name} contains NaN or infinity.")
    return values


def non_negative(values: Any, name: str, size: int | None = None, per: str = "") -> Floats:
    values = vector(values, name, size, per)
    if values.min() < 0:
        raise ValueError(f"{name} must not be negative, but has the value {values.min():g}.")
    return values


def target(y: Any, n_rows: int) -> Floats:
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    return vector(y, "y", n_rows, "rows of X")


def offsets(offset: Any, n_rows: int) -> Floats:
    return vector(
        np.full(n_rows, offset) if np.isscalar(offset) else offset, "offset", n_rows, "rows of X"
    )


def row_weights(weights: Any, n_rows: int) -> Floats | None:
    if weights is None:
        return None
    if np.isscalar(weights):
        weights = np.full(n_rows, weights)
    weights = non_negative(weights, "sample_weight", n_rows, "rows of X")
    if not weights.any():
        raise ValueError("sample_weight is all zero; at least one weight must be positive.")
    return weights


def row_groups(groups: Any, n_rows: int) -> Ints | None:
    """Labels as numbers in the same order."""
    if groups is None:
        return None
    labels = np.asarray(groups)
    if labels.shape != (n_rows,):
        raise ValueError(f"groups must have one label for each of the {n_rows} rows of X.")
    try:
        return np.unique(labels, return_inverse=True)[1]
    except TypeError:
        raise ValueError("groups has missing labels, or mixes text with numbers.") from None


def labels(y: Any, name: str = "y") -> np.ndarray:
    """The values of y, in order."""
    y = np.asarray(y).ravel()
    if y.dtype.kind == "f":
        assert_all_finite(y, input_name=name)
    try:
        return np.unique(y)
    except TypeError:
        raise ValueError(f"{name} has missing labels, or mixes text with numbers.") from None
