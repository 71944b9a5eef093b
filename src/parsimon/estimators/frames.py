"""Holding new rows to the columns that were fitted."""

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, validate_data

from parsimon.runtime import containers, inputs
from parsimon.runtime.arrays import AnyMatrix
from parsimon.runtime.chunks import is_lazy

if TYPE_CHECKING:
    import pandas as pd

# An alias is not evaluated with the annotation that names it, so `inspect.signature` works on a
# method that returns a frame, and fitting an array need not load pandas.
type DataFrame = pd.DataFrame


def note_columns(model: BaseEstimator, X: Any, n_columns: int) -> None:
    """Record the columns that ``model`` was fitted to."""
    if not hasattr(X, "columns") and (type(X) is np.ndarray or is_lazy(X)):
        # scikit-learn's search for names costs as much as a small fit.
        vars(model).pop("feature_names_in_", None)
    elif (names := inputs.column_names(X)) is not None and len(set(names)) == names.size:
        model.feature_names_in_ = names
    else:
        validate_data(model, _without_rows(X) if is_lazy(X) else X, skip_check_array=True)
    model.n_features_in_ = n_columns
    model._labels = None if hasattr(model, "feature_names_in_") else inputs.column_labels(X)


def new_rows(model: BaseEstimator, X: Any) -> AnyMatrix:
    """X as a finite matrix, if it has the fitted columns."""
    X = containers.readable(X)
    check_order(model, X)
    names = inputs.column_names(X)
    if names is not None and np.array_equal(names, getattr(model, "feature_names_in_", ())):
        return check_array(inputs.unframed(X), ["csr", "csc"], estimator=model, input_name="X")
    containers.check_numeric(X)
    return validate_data(model, X, reset=False, accept_sparse=["csr", "csc"])


def check_lazy(model: BaseEstimator, X: Any) -> None:
    """Refuse a Dask array or frame without the fitted columns."""
    check_order(model, X)
    containers.check_numeric(X)
    validate_data(model, _without_rows(X), reset=False, skip_check_array=True)


def check_order(model: BaseEstimator, X: Any) -> None:
    """scikit-learn compares only labels that are text, and takes any others by position."""
    inputs.check_labels(X, getattr(model, "_labels", None))


def _without_rows(lazy: Any) -> Any:
    if not hasattr(lazy, "columns"):
        return np.empty((0, lazy.shape[-1]))
    import pandas as pd

    return pd.DataFrame(columns=lazy.columns)
