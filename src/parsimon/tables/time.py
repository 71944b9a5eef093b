"""A column of times: the order that it puts rows in, and whether they are evenly spaced."""

import re
from itertools import product

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Ints
from parsimon.tables import columns

_QUARTER = r"(?i)^(\d{4})[\s:/-]?Q([1-4])$|^Q([1-4])[\s/-]?(\d{4})$"
_CLOCKS = ("", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p")
_PLAIN = ("ISO8601", "%Y/%m", "%m/%Y", "%YM%m", "%b %Y", "%B %Y", "%b-%Y", "%b-%y", "%d-%b-%y")
_NAMED_MONTH = ("%d %{} %Y", "%d-%{}-%Y", "%{} %d, %Y", "%{} %d %Y")
_RUN_TOGETHER = {"%Y%m": (1500_01, 2500_12), "%Y%m%d": (1500_01_01, 2500_12_31)}
_UNEVEN = 0.15  # Months differ by less than this share of their length.
_TIME_NAME = re.compile(r"(?i)t|time(stamp)?|date(time)?|period|year|quarter|month|week|day")
_DATE = r"(?i)\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{4}-\d\d|\d{4}\W?Q[1-4]"


def time_column(table: pd.DataFrame) -> str | None:
    """The first that holds dates, or is named for time and seldom has a value twice."""
    for name in table.columns:
        column = table[name]
        is_text = column.dtype.kind not in "fiub"
        if is_text and columns.as_text(column).dropna().str.match(_DATE).mean() > 0.5:
            return name
        is_named = _TIME_NAME.fullmatch(name) and column.nunique() > 0.9 * len(column)
        if is_named and (is_text or not (column % 0.25).any()):  # Years may be split in quarters.
            return name
    return None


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
        return _from_numbers(numbers)
    quarter = text.str.extract(_QUARTER).astype(float).fillna(0)
    if quarter.any(axis=1).all():
        parts = {"year": quarter[0] + quarter[3], "month": 3 * (quarter[1] + quarter[2]) - 2}
        return pd.to_datetime(pd.DataFrame(parts).assign(day=1))
    return _dates(text)


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """Numbers like 202001 are dates, in which the step from December to January is even."""
    for form, (low, high) in _RUN_TOGETHER.items():
        if numbers.between(low, high).all() and not (numbers % 1).any():
            dates = pd.to_datetime(numbers.astype(int).astype(str), format=form, errors="coerce")
            if dates.notna().all():
                return dates
    return numbers.astype(float)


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
        closest = min(tries, key=lambda dates: dates.isna().sum(), default=None)
        row = text.index[0] if closest is None else closest.isna().idxmax()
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
