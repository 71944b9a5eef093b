"""A table in pieces becomes a lazy X and y.

A first pass adds up each column's values, and the rule for a whole table then judges those sums.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats
from parsimon.runtime.chunks import combined
from parsimon.tables import columns, description, recipe
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.encode import (
    Encoded,
    check_rows,
    check_terms,
    recipe_of,
)
from parsimon.tables.frames import frame_of
from parsimon.tables.hints import Hints
from parsimon.tables.learning import MAX_LEVELS, Habits, learn
from parsimon.tables.target import Target, learn_target
from parsimon.tables.typed import has_fraction

type Pieces = Callable[[Collection[str]], Sequence[Any]]
"""Delayed frames, in which a file's cells in the named columns are as they were typed."""

# A sum keeps so many numbers in all, but at least so many of each column; and so many spellings.
_MOST_NUMBERS, _FEWEST_NUMBERS, _MOST_SPELLINGS = 2_000_000, 1_000, 4 * MAX_LEVELS


@dataclass
class _Survey:
    """What some pieces hold: the target in all rows, and the rest in the rows that have one."""

    lengths: list[int]
    notes: list[str]
    marks: set[Mark]
    point_parsed: bool  # whether a file's reader took some fractions by their points
    is_file: bool
    columns: dict[str, Column]

    def __add__(self, other: _Survey) -> _Survey:
        sums = {name: own + other.columns[name] for name, own in self.columns.items()}
        return _Survey(
            lengths=self.lengths + other.lengths,
            notes=self.notes + other.notes,
            marks=self.marks | other.marks,
            point_parsed=self.point_parsed or other.point_parsed,
            is_file=self.is_file,
            columns=_thinned(sums),
        )

    @property
    def disputed(self) -> set[str]:
        """The columns that pieces read in different ways, as one reading of them all would not."""
        if self.point_parsed and "," in self.marks:
            return {name for name, own in self.columns.items() if not own.is_spelt}
        return {name for name, own in self.columns.items() if own.storage == "mixed"}

    @property
    def has_fractions(self) -> bool:
        found = self.columns.values()
        return any(own.storage == "number" and has_fraction(own.values) for own in found)


def _thinned(found: dict[str, Column]) -> dict[str, Column]:
    most = max(_MOST_NUMBERS // len(found), _FEWEST_NUMBERS)
    return {
        name: own.thinned(_MOST_SPELLINGS if own.is_spelt else most) for name, own in found.items()
    }


def _y(table: pd.DataFrame, response: Target) -> Floats:
    return response.read(Column.of(table[response.reading.name]))


def _survey(
    names: list[str], target: str, text: set[str], response: Target | None, table: pd.DataFrame
) -> _Survey:
    if absent := [name for name in (target, *names) if name not in table]:
        raise ValueError(f"Column {absent[0]!r} is missing from a part of the table.")
    own = Column.of(table[target], target in text)
    y = _y(table, response) if response else own.by_row(np.zeros(own.values.size), np.nan)
    rows = table[~np.isnan(y)] if np.isnan(y).any() else table
    found = {name: Column.of(rows[name], name in text) for name in names} | {target: own}
    marks = set(table.attrs.get("marks", ()))
    is_file = "marks" in table.attrs
    survey = _Survey(
        [len(rows)], table.attrs.get("notes", []), marks, False, is_file, _thinned(found)
    )
    return replace(survey, point_parsed=is_file and "," not in marks and survey.has_fractions)


def _encoded(table: pd.DataFrame, steps: list[recipe.Step], response: Target) -> Floats:
    """The terms, and then y."""
    y = _y(table, response)
    is_there = ~np.isnan(y)
    X = recipe.terms_in(steps, table if is_there.all() else table[is_there])
    return np.column_stack([X if isinstance(X, np.ndarray) else X.toarray(), y[is_there]])


def encode_lazily(read: Pieces, target: str, hints: Hints) -> Encoded:
    """`encode` for a table in pieces."""
    from dask import array, delayed

    def frames(text: Collection[str]) -> list[Any]:
        return [delayed(frame_of)(piece) for piece in read([*hints.text, *text])]

    header = frames(())[0].columns.compute().tolist()
    target = columns.find(header, target)
    given = hints.resolved(header, target)
    names = [name for name in header if name != target and name not in given.ignore]

    # One pass is enough, unless it shows that a column is text in only some pieces, or that words
    # or codes in the target are missing values.
    text: set[str] = set()
    response = None
    while True:
        pieces = frames(text)
        look = delayed(partial(_survey, names, target, text, response))
        survey = combined([look(piece) for piece in pieces], add)
        if disputed := survey.disputed - text:
            text = text | disputed
            continue
        found = [own for name, own in survey.columns.items() if name not in given.factors]
        habits = Habits.of(found, survey.marks, survey.has_fractions)
        if response is not None:
            break
        own = survey.columns[target]
        check_rows(own.n_filled, target)
        response = learn_target(own, given, habits, survey.is_file)
        if response.reading.n_missing == own.n_blank:
            break
    n_used = sum(survey.lengths)
    check_rows(n_used, target)
    readings = [learn(survey.columns[name], given, habits) for name in names]
    check_terms(readings, target)

    steps = recipe_of(readings)
    width = len(recipe.terms_of(steps)) + 1
    learned = [delayed(fact, traverse=False) for fact in (steps, response)]
    blocks = [
        array.from_delayed(delayed(_encoded)(piece, *learned), (n, width), float)
        for piece, n in zip(pieces, survey.lengths, strict=True)
        if n
    ]
    both = array.concatenate(blocks)
    n_rows = survey.columns[target].n_filled + survey.columns[target].n_blank
    notes = survey.notes + description.notes(readings, response.notes, n_used, n_rows)
    return Encoded(both[:, :-1], both[:, -1], np.empty(0, np.int64), response, readings, {}, notes)
