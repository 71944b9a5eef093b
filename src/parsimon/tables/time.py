"""A column of times: the order that it puts rows in, and whether they are evenly spaced."""

from itertools import product

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Ints
from parsimon.tables import columns

_QUARTER = r"(?i)^(\d{4})[\s:/-]?Q([1-4])$|^Q([1-4])[\s/-]?(\d{4})$"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_PLAIN = ("ISO8601", "%Y/%m", "%m/%Y", "%YM%m", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%d-%b-%y")
_NAMED_MONTH = ("%d %{} %Y", "%d-%{}-%Y", "%{} %d, %Y", "%{} %d %Y")


def instants(column: pd.Series) -> pd.Series:
    """Numbers or timestamps, from those or from text."""
    name = column.name
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    text = column if column.dtype.kind in "fiuM" else columns.as_text(column)
    if text.isna().any():
        raise ValueError(f"The time column {name!r} is empty in row {text.isna().idxmax()}.")
    if column.dtype.kind == "M":
        return column
    numbers = pd.to_numeric(text, errors="coerce")
    if numbers.notna().all():
        for low, high, form in [(1500_01, 2500_12, "%Y%m"), (1500_01_01, 2500_12_31, "%Y%m%d")]:
            if numbers.between(low, high).all() and not (numbers % 1).any():
                dates = pd.to_datetime(
                    numbers.astype(int).astype(str), format=form, errors="coerce"
                )
                return dates if dates.notna().all() else numbers
        return numbers.astype(float)
    quarter = text.str.extract(_QUARTER).astype(float).fillna(0)
    if quarter.any(axis=1).all():
        parts = {"year": quarter[0] + quarter[3], "month": 3 * (quarter[1] + quarter[2]) - 2}
        return pd.to_datetime(pd.DataFrame(parts).assign(day=1))
    return _dates(text)


def _dates(text: pd.Series) -> pd.Series:
    def parse(part: pd.Series, form: str) -> pd.Series:
        return pd.to_datetime(part, format=form, errors="coerce", utc=True)

    orders = product(("%d{0}%m{0}", "%m{0}%d{0}"), "/.-", ("%Y", "%y"))
    days = [order.format(mark) + year for order, mark, year in orders]
    days += [form.format(month) for form, month in product(_NAMED_MONTH, "bB")]
    forms = [*_PLAIN, *(day + clock for day, clock in product(days, _CLOCKS))]
    tries = [parse(text, form) for form in forms if parse(text.iloc[:1], form).notna().all()]
    whole = [dates for dates in tries if dates.notna().all()]
    if not whole:
        row = (
            min(tries, key=lambda dates: dates.isna().sum()).isna().idxmax()
            if tries
            else text.index[0]
        )
        raise ValueError(
            f"The time column {text.name!r} has {text.get(row)!r} in row {row}; write numbers, "
            "quarters like 2020Q1, or dates like 2020-01-31."
        )
    if (differs := whole[0] != whole[-1]).any():
        raise ValueError(
            f"The dates in {text.name!r} are ambiguous: {text[differs].iloc[0]!r} could have the "
            "day or the month first. Write them like 2020-01-31."
        )
    return whole[0]


def even_order(column: pd.Series) -> Ints:
    """The places of the rows in time order. Repeated times and gaps are errors."""
    times = instants(column.set_axis(range(len(column))) if column.index.has_duplicates else column)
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
    uneven = [np.abs(steps / np.median(steps) - 1) > 0.15 for steps in _steps(times)]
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
