"""A column as dates: how its text is written, and which moments it stands for when written so."""

from collections.abc import Collection

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.tables.cells import dates
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.dates import Order


def is_date(column: Column) -> Bools:
    """Whether each value of text is a date, in either order."""
    return ~np.isnan(column.dates.moments(None, dates.FIRST_YEAR))


def orders_shown(column: Column) -> set[Order]:
    """The orders of day and month that it leaves no doubt of, if it is text that holds dates."""
    if column.storage != "text" or not is_date(column.glimpse).any():
        return set()
    return column.dates.orders if (is_date(column) | column.is_word).all() else set()


def learn_order(column: Column, given: Order | None, elsewhere: Collection[Order]) -> Order | None:
    """The user's, or what the column shows, or else the rest of the table; None if not needed."""
    if given or not column.is_spelt:
        return given
    found = column.dates
    if len(found.orders) > 1:
        day, month = (column.cite(found.shows[order]) for order in dates.ORDERS)
        raise ValueError(
            f"The dates in {column.name!r} have the day first where {day}, and the month first "
            f"where {month}. Write them like 2020-01-31."
        )
    if not found.orders and found.is_ambiguous.any() and len(elsewhere) == 1:
        return next(iter(elsewhere))
    return next(iter(found.orders), None)


def read(
    column: Column, order: Order | None, first_year: int, missing: Collection[str] = ()
) -> Floats:
    """Each value as a moment, or NaN if it is missing. Anything else is an error."""
    if column.storage == "date":
        return column.values
    is_missing = column.is_among(missing)
    if column.is_spelt:
        _check_order(column, order)
        moments = column.dates.moments(order, first_year)
        is_missing |= column.is_word | column.dates.is_never
        if (is_open := np.isnan(moments) & ~is_missing).any():
            moments[is_open] = dates.from_numbers(column.numerals.values(".")[is_open])
    else:
        moments = dates.from_numbers(column.values.astype(float))
    if (is_odd := np.isnan(moments) & ~is_missing).any():
        raise ValueError(
            f"Column {column.name!r} must hold dates, but {column.cite(is_odd)}. Write it like "
            "2020-01-31, or leave it empty."
        )
    return np.where(is_missing, np.nan, moments)


def _check_order(column: Column, order: Order | None) -> None:
    found = column.dates
    if not found.is_ambiguous.any():
        return
    if order is None:
        raise ValueError(
            f"The dates in {column.name!r} are ambiguous: {column.cite(found.is_ambiguous)}, "
            "which could have the day or the month first. Give --date-order day-first or "
            "month-first, or write them like 2020-01-31."
        )
    for other in found.orders - {order}:
        raise ValueError(
            f"The dates in {column.name!r} are taken as {order}, but "
            f"{column.cite(found.shows[other])}. Give --date-order {other}, or write them like "
            "2020-01-31."
        )
