"""What users' containers know beyond their values: masks, labels, and the types of columns."""

from typing import Any

import narwhals as nw
import numpy as np
from narwhals import dependencies

from parsimon.runtime.chunks import is_lazy, refuse_masked

_TEXT = {"string", "bytes", "categorical"}  # as pandas infers them
_TIMES = {"date", "datetime", "datetime64", "period", "time", "timedelta", "timedelta64"}


def _is_xarray(data: Any) -> bool:
    return hasattr(data, "dims") and hasattr(data, "variable")


def collected(data: Any) -> Any:
    """A lazy polars frame or an Arrow table as a frame in memory, and anything else as it is."""
    if type(data) is np.ndarray:
        return data
    if dependencies.is_polars_lazyframe(data):
        return nw.from_native(data).collect().to_native()
    if dependencies.is_pyarrow_table(data):
        return nw.from_native(data, eager_only=True).to_pandas()
    return data


def readable(data: Any, name: str = "X") -> Any:
    """`collected`, and an xarray or a masked array without its wrapping."""
    if type(data) is np.ndarray:
        return data
    if isinstance(data, np.ma.MaskedArray):
        refuse_masked(data, name)
        return data.data
    return data.data if _is_xarray(data) else collected(data)


def masked_as_nan(data: Any) -> Any:
    """For those who accept missing values."""
    return np.ma.filled(data.astype(float), np.nan) if np.ma.isMaskedArray(data) else data


def row_labels(data: Any) -> Any:
    """The pandas index of rows that are in memory, if they have one."""
    if _is_xarray(data):
        return data.indexes.get(data.dims[0]) if data.dims else None
    return data.index if hasattr(data, "iloc") and not is_lazy(data) else None


def check_numeric(X: Any) -> None:
    """Refuse a frame with text, categories or times, which a cast might turn into numbers."""
    if dependencies.is_polars_dataframe(X):
        for name, kind in nw.from_native(X).schema.items():
            if kind.is_temporal() or kind in (nw.String, nw.Categorical, nw.Enum):
                raise _not_numeric(name, kind.is_temporal())
    elif hasattr(X, "columns") and hasattr(X, "iloc"):
        from pandas import Series
        from pandas.api.types import infer_dtype

        for j, kind in enumerate(X.dtypes):
            if kind.kind in "fiubc":
                continue
            column = Series(dtype=kind) if is_lazy(X) else X.iloc[:, j]
            held = infer_dtype(column)
            is_mixed = held.startswith("mixed") and any(isinstance(v, str) for v in column)
            if held in _TEXT or held in _TIMES or is_mixed:
                raise _not_numeric(X.columns[j], held in _TIMES)


def _not_numeric(column: Any, is_time: bool) -> ValueError:
    if is_time:
        what, way = "dates or times", "Turn it into a number, such as of days"
    else:
        what, way = "text or categories", "Encode it, as pandas.get_dummies does"
    return ValueError(
        f"Column {column!r} of X holds {what}, and this method needs numbers. {way}, or drop it; "
        "parsimon.select takes such a table as it is."
    )
