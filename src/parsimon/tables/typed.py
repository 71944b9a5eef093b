"""A table in memory, with each column understood."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats
from parsimon.tables import columns, description
from parsimon.tables.cells.column import Column
from parsimon.tables.hints import Hints
from parsimon.tables.learning import Habits, Reading, learn, learn_plain_numbers
from parsimon.tables.target import Target, learn_target

_CELLS_AT_ONCE = 2_000_000
_LONG = 50_000  # rows


class Typed:
    """A table in memory, whose columns are read as they are asked for."""

    def __init__(self, table: pd.DataFrame, hints: Hints) -> None:
        self.table, self.hints = table, hints
        self._columns: dict[str, Column] = {}
        self.names: list[str] = [
            name for name in table.columns.tolist() if name not in hints.ignore
        ]
        is_numeric = np.array([dtype.kind in "fiu" for dtype in table.dtypes.tolist()], bool)
        is_numeric &= ~table.columns.isin([*hints.factors, *hints.ignore])
        # As rows of arrays: thousands to an array if they are short, and else each where it is.
        places = np.flatnonzero(is_numeric)
        count = _CELLS_AT_ONCE // len(table) if 0 < len(table) < _LONG else 1
        parts = (table.iloc[:, places[k : k + count]] for k in range(0, places.size, count))
        self._blocks = [(part.columns.tolist(), _as_rows(part)) for part in parts]

    def column(self, name: str) -> Column:
        if name not in self._columns:
            self._columns[name] = Column.of(self.table[name])
        return self._columns[name]

    @cached_property
    def habits(self) -> Habits:
        numeric = {name for names, _ in self._blocks for name in names} | {*self.hints.factors}
        names = [name for name in self.names if name not in numeric]
        others = threads.run(self.column, names, len(names) * len(self.table))
        has_fractions = any(has_fraction(block) for _, block in self._blocks)
        return Habits.of(others, self.table.attrs.get("marks", ()), has_fractions)

    def plain(self, skipped: str) -> dict[str, tuple[Reading, Floats]]:
        """The columns that are plainly numbers, with their values."""
        habits = self.habits

        def learned(part: tuple[list[str], Floats]) -> list[tuple[Reading | None, Floats]]:
            return list(zip(learn_plain_numbers(*part, self.hints, habits), part[1], strict=True))

        parts = [part for part in self._blocks if part[0] != [skipped] and part[1].size]
        found = threads.run(learned, parts, self.table.size if len(self.table) >= _LONG else 0)
        return {own.name: (own, values) for part in found for own, values in part if own}

    def read(self, skipped: str = "") -> Iterator[tuple[Reading, Any]]:
        """How each column is understood, and what its step reads in it."""
        plain = self.plain(skipped)
        for name in self.names:
            if name in plain and name != skipped:
                yield plain[name]
            elif name != skipped:
                reading = learn(self.column(name), self.hints, self.habits)
                yield reading, reading.step.read(self.column(name)) if reading.step else None

    def with_target(self, target: str) -> tuple[Typed, Target, Floats]:
        """Only the rows that have a target; how it is read; and y, with NaN for the other rows."""
        column = self.column(target)
        habits = self.habits if column.is_spelt else Habits()
        response = learn_target(column, self.hints, habits, "marks" in self.table.attrs)
        y = response.read(column)
        is_there = ~np.isnan(y)
        return self if is_there.all() else Typed(self.table[is_there], self.hints), response, y


def _as_rows(numeric: pd.DataFrame) -> Floats:
    if numeric.shape[1] == 1:  # A frame would copy it.
        return numeric.iloc[:, 0].to_numpy(float, na_value=np.nan)[None]
    return numeric.to_numpy(float, na_value=np.nan).T


def has_fraction(values: Floats) -> bool:
    return bool((values > np.floor(values)).any())


def describe(table: pd.DataFrame, target: str | None, hints: Hints) -> dict[str, Any]:
    """A row for each column. One that cannot be read has the reason, where a fit would stop."""
    names = table.columns.tolist()
    target = "" if target is None else columns.find(names, target)
    typed = Typed(table, hints.resolved(names, target))
    notes = list(table.attrs.get("notes", []))
    rows = {}
    if target:
        typed, response, _ = typed.with_target(target)
        notes += description.notes([], response.notes, len(typed.table), len(table))
        rows[target] = description.row_of(response.reading, len(table)) | {"remarks": "the target"}
    plain = typed.plain(target)
    for name in names:
        if name in plain and name != target:
            rows[name] = description.row_of(plain[name][0], len(typed.table))
        elif name != target:
            rows[name] = _described(typed, name)
    return {"rows": len(typed.table), "description": [rows[name] for name in names], "notes": notes}


def _described(typed: Typed, name: str) -> dict[str, Any]:
    n_rows = max(len(typed.table), 1)
    try:
        row = description.row_of(learn(typed.column(name), typed.hints, typed.habits), n_rows)
    except ValueError as error:
        row = description.row_of(
            Reading(name, "empty", int(typed.table[name].isna().sum())), n_rows
        )
        row |= {"kind": "unreadable", "remarks": str(error)}
    return row | {"left_out": "you asked"} if name in typed.hints.ignore else row
