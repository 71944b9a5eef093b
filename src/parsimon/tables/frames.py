"""Whatever holds a table in memory becomes a pandas frame, with its types."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from parsimon.runtime.alignment import check_order
from parsimon.runtime.chunks import is_lazy


def frame_of(table: Any) -> pd.DataFrame:
    """A frame of any library, an array or a mapping, as a frame with unique text for names."""
    if is_lazy(table):
        raise ValueError("This needs a table in memory; for a Dask frame, use map_partitions.")
    if isinstance(table, Mapping):
        table = pd.DataFrame({name: _vector(values) for name, values in table.items()})
    elif isinstance(table, np.ndarray):
        table = pd.DataFrame(table)
    elif not isinstance(table, pd.DataFrame):
        table = _foreign(table)
    names = pd.Index([str(name).strip() for name in table.columns], dtype=str)
    if names.has_duplicates:
        raise ValueError(
            f"The table has more than one column named {names[names.duplicated()][0]!r}."
        )
    return table.set_axis(names, axis=1)


def _foreign(table: Any) -> pd.DataFrame:
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        advice = "; an estimator such as Lasso takes that" if hasattr(table, "toarray") else ""
        raise ValueError(f"The table must be a frame, not {type(table).__name__}{advice}.")
    return pd.DataFrame({series.name: _converted(series) for series in frame.iter_columns()})


def _converted(series: Any) -> Any:
    """The values of a narwhals series. `to_pandas` would need pyarrow, and round long integers."""
    import narwhals.stable.v2 as nw

    dtype = series.dtype
    if dtype in (nw.Categorical, nw.Enum):
        is_ordered = nw.is_ordered_categorical(series)
        order = None
        if is_ordered:
            order = dtype.categories if dtype == nw.Enum else series.cat.get_categories().to_list()
        return pd.Categorical(series.to_list(), order, is_ordered)
    if dtype.is_integer() and series.null_count():
        return pd.arrays.IntegerArray(series.fill_null(0).to_numpy(), series.is_null().to_numpy())
    if dtype == nw.Datetime and dtype.time_zone:
        return pd.to_datetime(series.to_list())
    if dtype.is_nested():
        return pd.Series(series.to_list(), dtype=object)
    return series.to_numpy()


def _vector(values: Any) -> Any:
    """A series of another library as pandas would hold it; anything else as it is."""
    if isinstance(values, pd.Series | np.ndarray | list | tuple):
        return values
    import narwhals.stable.v2 as nw

    series = nw.from_native(values, series_only=True, pass_through=True)
    return _converted(series) if isinstance(series, nw.Series) else values


def with_target(X: Any, y: Any) -> tuple[Any, str]:
    """X with y as one more column, and the name of that."""
    if is_lazy(X) or is_lazy(y):
        if not (is_lazy(X) and is_lazy(y) and hasattr(X, "assign")):
            raise ValueError("With Dask, give one frame and the name of its target column.")
        name = _free_name(y, X)
        return X.assign(**{name: y}), name
    table = frame_of(X)
    if hasattr(y, "columns") and len(y.columns) == 1:
        y = (y if isinstance(y, pd.DataFrame) else frame_of(y)).iloc[:, 0]
    name, values = _free_name(y, table), _vector(y)
    if np.ndim(values) == 2 and np.shape(values)[1] == 1:
        values = np.asanyarray(values)[:, 0]
    if np.shape(values) != (len(table),):
        raise ValueError(
            f"The target must be the name of one column, or have a value for each of the "
            f"{len(table):,} rows; its shape is {np.shape(values)}."
        )
    check_order(X=X, y=y)
    return table.assign(**{name: pd.Series(values).array}), name


def _free_name(y: Any, table: Any) -> str:
    """The name of y. A column of that name is the target itself, and no predictor."""
    own = getattr(y, "name", None)
    if isinstance(own, str) and own.strip():
        return own.strip()
    name = "y"
    while name in table.columns:
        name += "_"
    return name
