"""How the columns of a table become terms, as plain data that a saved model can hold."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.tables import columns

MISSING_LEVEL = "(missing)"
UNSEEN = "has levels not seen before"


@dataclass(frozen=True)
class Number:
    """One term. A missing value becomes ``fill``."""

    name: str
    fill: float

    @property
    def terms(self) -> list[str]:
        return [self.name]


@dataclass(frozen=True)
class Factor:
    """An indicator for each of ``levels``. Any other level counts as ``base``."""

    name: str
    base: str
    levels: list[str]

    @property
    def terms(self) -> list[str]:
        return [f"{self.name}={level}" for level in self.levels]

    def codes(self, column: pd.Series) -> tuple[Ints, list[str]]:
        """Each row's place among the levels, with -1 for the base; and the unknown spellings."""
        known = list(enumerate([self.base, *self.levels], -1))
        places = {columns.number_key(level): k for k, level in known}
        places |= {columns.level_key(level): k for k, level in known}
        rows, spellings = pd.factorize(columns.as_levels(column).fillna(MISSING_LEVEL))
        found = [
            places.get(columns.level_key(text), places.get(columns.number_key(text)))
            for text in spellings
        ]
        unknown = [text for text, k in zip(spellings, found, strict=True) if k is None]
        return np.array([-1 if k is None else k for k in found], np.int64)[rows], unknown


Step = Number | Factor


def terms_of(recipe: Sequence[Step]) -> list[str]:
    return [term for step in recipe for term in step.terms]


def assemble(recipe: Sequence[Step], values: Sequence[np.ndarray], n_rows: int) -> Matrix:
    """X from each number's values and each factor's codes; sparse if it is mostly zeros."""
    widths = [len(step.levels) if isinstance(step, Factor) else 1 for step in recipe]
    starts = np.cumsum([0, *widths])
    steps = list(zip(recipe, values, strict=True))
    if starts[-1] > 10 * len(recipe) + 100:  # A row has at most one entry for each step.
        from scipy import sparse

        blocks = []
        for step, part in steps:
            if isinstance(step, Factor):
                rows = (part >= 0).nonzero()[0]
                ones = np.ones(rows.size), (rows, part[rows])
                blocks.append(sparse.csc_array(ones, (n_rows, len(step.levels))))
            else:
                blocks.append(sparse.csc_array(part[:, None]))
        return sparse.hstack(blocks, format="csc")
    X = np.zeros((n_rows, starts[-1]), order="F")
    for start, (step, part) in zip(starts, steps, strict=False):
        if isinstance(step, Factor):
            X[(part >= 0).nonzero()[0], start + part[part >= 0]] = 1.0
        else:
            X[:, start] = part
    return X


def apply(recipe: Sequence[Step], table: pd.DataFrame) -> tuple[Matrix, list[str]]:
    """X for new rows, with their columns matched by name; and notes of what was filled in."""
    names, present = list(table.columns), set(table.columns)
    values: list[Floats | Ints] = []
    notes = []
    for step in recipe:
        column = table[step.name if step.name in present else columns.find(names, step.name)]
        if isinstance(step, Factor):
            codes, unknown = step.codes(column)
            values.append(codes)
            if unknown:
                shown = columns.some(list(map(repr, unknown)))
                notes.append(f"{step.name} {UNSEEN}, taken as {step.base}: {shown}.")
            continue
        numbers = columns.numbers_only(column)
        if count := np.isnan(numbers).sum():
            notes.append(f"{step.name} is missing in {count:,} rows, taken as {step.fill:g}.")
        values.append(np.nan_to_num(numbers, nan=step.fill))
    return assemble(recipe, values, len(table)), notes
