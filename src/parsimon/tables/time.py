"""A column of times: the order that it puts rows in, and whether they are evenly spaced."""

import re

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints
from parsimon.tables import kinds
from parsimon.tables.cells import dates, moments, numbers
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.dates import Order

_UNEVEN = 0.15  # Months differ by less than this share of their length.
_TIME_NAME = re.compile(r"(?i)t|time(stamp)?|date(time)?|period|year|quarter|month|week|day")


def time_column(table: pd.DataFrame) -> str | None:
    """The first that holds dates, or is named for time and seldom has a value twice."""
    for name in table.columns:
        series = table[name]
        is_text = series.dtype.kind not in "fiub"
        if is_text and _holds_dates(Column.of(series)):
            return name
        is_named = _TIME_NAME.fullmatch(name) and series.nunique() > 0.9 * len(series)
        if is_named and (is_text or not (series % 0.25).any()):  # Years may be split in quarters.
            return name
    return None


def _holds_dates(column: Column) -> bool:
    if not column.is_spelt:
        return column.storage == "date"
    return bool(2 * moments.is_date(column).sum() > column.values.size)


def instants(series: pd.Series, order: Order | None = None) -> pd.Series:
    """Numbers or timestamps, from those or from text."""
    column = Column.of(series)
    if column.categories is not None and column.categories.ordered and not _holds_dates(column):
        column = Column.of(pd.Series(series.cat.codes.where(series.notna()), name=series.name))
    column = column.without(column.is_word)
    is_blank = column.by_row(np.zeros(column.values.size, bool), True)
    if is_blank.any():
        row = series.index[int(is_blank.argmax())]
        raise ValueError(f"The time column {column.name!r} is empty in row {row}.")
    if series.dtype.kind == "M":
        return pd.Series(pd.DatetimeIndex(series), series.index)
    if _holds_dates(column):
        seconds = _seconds(column, order)
    else:
        if column.is_spelt and kinds.kind_of_text(column) != "number":
            raise ValueError(
                f"The time column {column.name!r} is no time where "
                f"{column.cite(~column.numerals.is_number)}; write numbers, quarters like 2020Q1, "
                "or dates like 2020-01-31."
            )
        mark = numbers.learn_mark(column, None, ())
        values = numbers.read(column, mark, numbers.learn_unit(column))
        seconds = _run_together(values)
        if np.isnan(seconds).any():
            exact = values if column.is_spelt else column.values
            return pd.Series(column.by_row(exact, 0), series.index)
    micro = np.round(1e6 * column.by_row(seconds, np.nan)).astype("datetime64[us]")
    return pd.Series(micro, series.index)


def _seconds(column: Column, order: Order | None) -> Floats:
    """In UTC, since a clock on the wall repeats an hour each year."""
    if not column.is_spelt:
        return column.values
    order = moments.learn_order(column, order, ())
    return moments.read(column, order, column.dates.first_year) - column.dates.ahead


def _run_together(values: Floats) -> Floats:
    """Numbers like 202001 are dates, in which the step from December to January is even."""
    for days in (values, 100 * values + 1):
        if dates.are_run_together(days, days).all():
            return dates.from_numbers(days)
    return np.full(values.size, np.nan)


def even_order(column: pd.Series, date_order: Order | None = None) -> Ints:
    """The places of the rows in time order. Repeated times and gaps are errors."""
    times = instants(column, date_order)
    order = times.argsort(kind="stable").to_numpy().astype(np.int64)
    if order.size < 2:
        return order
    times, shown = times.iloc[order], column.iloc[order]
    repeated = times.duplicated().to_numpy()
    if repeated.any():
        raise ValueError(
            f"The time {shown.iloc[repeated.argmax()]} is repeated in {column.name!r}; "
            "lags need one row for each time."
        )
    # Calendars make steps uneven in days, so count in whichever unit suits best.
    uneven = [np.abs(steps / np.median(steps) - 1) > _UNEVEN for steps in _steps(times)]
    if (is_gap := min(uneven, key=np.count_nonzero)).any():
        k = int(is_gap.argmax())
        raise ValueError(
            f"{column.name!r} has a gap or an uneven step from {shown.iloc[k]} to "
            f"{shown.iloc[k + 1]}; lags need evenly spaced rows. If the rows are consecutive, as "
            "with trading days, number them instead."
        )
    return order


def _steps(times: pd.Series) -> list[np.ndarray]:
    if times.dtype.kind != "M":
        return [np.diff(times.to_numpy(float))]
    steps = [times.diff().dt.total_seconds().to_numpy()[1:]]
    days = times.dt.tz_localize(None).to_numpy("datetime64[D]")
    if np.is_busday(days).all() and (workdays := np.busday_count(days[:-1], days[1:])).all():
        steps.append(workdays)
    return steps
