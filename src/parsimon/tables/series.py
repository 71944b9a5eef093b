"""A table becomes unbroken time series."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from parsimon import families
from parsimon.tables import columns
from parsimon.tables.description import IMPUTED
from parsimon.tables.encode import encode_any
from parsimon.tables.hints import Hints
from parsimon.tables.time import even_order, time_column
from parsimon.tables.typed import Typed


class TimeSeries(NamedTuple):
    """In time order. A table with nothing but the target has no X."""

    X: pd.DataFrame | None
    y: pd.Series
    future: pd.DataFrame | None  # X after the last complete row
    known: list[str]  # the terms that are known in advance
    notes: list[str]


def time_series(
    table: pd.DataFrame, target: str, time: str | None, known: Collection[str], hints: Hints
) -> TimeSeries:
    """Incomplete rows are left out at either end, and are an error in between."""
    names = list(table.columns)
    target = columns.find(names, target)
    hints = replace(hints, family=families.Gaussian(), derives=False)
    given = hints.resolved(names, target)
    if time:
        time = columns.find(names, time)
    else:
        time = time_column(table.drop(columns=[target, *given.ignore]))
    if time == target:
        raise ValueError(f"{target!r} cannot be both the target and the time.")
    if time:
        table = table.iloc[even_order(table[time], hints.date_order)]

    _, response, values = Typed(table, given).with_target(target)
    if response.classes:
        raise ValueError(f"The target {target!r} must hold numbers, not classes.")
    y = pd.Series(values, table.index, name=target)
    aside = [*hints.ignore, target, *([time] if time else [])]
    data = encode_any(table, None, replace(hints, ignore=aside))
    terms = data.X if isinstance(data.X, np.ndarray) else data.X.toarray()
    for j, gap in data.gaps.items():  # A median would bring the future into the past.
        terms[gap.rows, j] = np.nan
    X = pd.DataFrame(terms, table.index, data.terms)
    known = [data.terms[j] for name in known for j in data.positions(name)]
    notes = [note for note in data.notes if not note.startswith(IMPUTED)] + response.notes
    notes.insert(0, f"Rows are in the order of {time or 'the file, earliest first'}.")

    start, stop = _complete_span(pd.concat([y, X], axis=1))
    if start or stop < len(y):
        notes.append(f"Left out incomplete rows: the first {start} and the last {len(y) - stop}.")
    if X.columns.empty:
        return TimeSeries(None, y.iloc[start:stop], None, known, notes)
    future = X.iloc[stop:] if stop < len(y) else None
    return TimeSeries(X.iloc[start:stop], y.iloc[start:stop], future, known, notes)


def _complete_span(table: pd.DataFrame) -> tuple[int, int]:
    is_complete = table.notna().all(axis=1).to_numpy()
    start, stop = int(is_complete.argmax()), len(table) - int(is_complete[::-1].argmax())
    if not is_complete[start:stop].all():
        row = table.iloc[start + is_complete[start:stop].argmin()]
        raise ValueError(
            f"{row.isna().idxmax()!r} is missing in row {row.name}; lags need unbroken series, so "
            "fill it in or name the column with --ignore."
        )
    return start, stop
