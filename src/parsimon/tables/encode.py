"""A table becomes X and y, with a note of everything that was done to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from parsimon import families
from parsimon.families.base import Family
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.tables import columns, description
from parsimon.tables.cells.column import as_floats
from parsimon.tables.gaps import Gap, Gaps
from parsimon.tables.hints import Hints
from parsimon.tables.learning import Reading
from parsimon.tables.recipe import Categorical, Number, Step, assemble, sources_of, terms_of
from parsimon.tables.target import Target
from parsimon.tables.typed import Typed

_FEWEST_ROWS = 3
_MOST_DESCRIBED = 200


@dataclass(frozen=True)
class Encoded:
    """Column j of X is the term ``terms[j]``, made from the table's column ``sources[j]``."""

    X: AnyMatrix
    y: Floats
    rows: Ints  # their places in the table
    response: Target | None
    readings: list[Reading]
    gaps: Gaps
    notes: list[str]

    @property
    def is_streamed(self) -> bool:
        """Whether X and y are read in chunks; then ``rows`` and ``gaps`` are empty."""
        return self.rows.size == 0

    @property
    def target(self) -> str:
        return self.response.reading.name if self.response else ""

    @property
    def family(self) -> Family:
        return self.response.family if self.response else families.Gaussian()

    @cached_property
    def recipe(self) -> list[Step]:
        return recipe_of(self.readings)

    @property
    def identifiers(self) -> list[str]:
        return [reading.name for reading in self.readings if reading.kind == "identifier"]

    @property
    def dates(self) -> list[str]:
        return [reading.name for reading in self.readings if reading.kind == "date"]

    @cached_property
    def terms(self) -> list[str]:
        return terms_of(self.recipe)

    @cached_property
    def sources(self) -> list[str]:
        return sources_of(self.recipe)

    @cached_property
    def label(self) -> Ints:
        """For each term, the part of a column that it enters or leaves a model with."""
        widths = [len(part) for step in self.recipe for part in step.parts]
        return np.arange(len(widths)).repeat(widths)

    @property
    def groups(self) -> list[str]:
        """`label`, by name."""
        titles = [title for step in self.recipe for title in step.titles]
        return [titles[part] for part in self.label.tolist()]

    @cached_property
    def owner(self) -> Ints:
        """For each part, its step of the recipe."""
        return np.arange(len(self.recipe)).repeat([len(step.parts) for step in self.recipe])

    def description(self, selected: Sequence[str]) -> list[dict[str, Any]]:
        """A row for each column; or on a wide table, for the selected and the first others."""
        first = set(selected)
        ranked = sorted(self.readings, key=lambda reading: reading.name not in first)
        names = {reading.name for reading in ranked[:_MOST_DESCRIBED]}
        return [description.row_of(r, self.y.size) for r in self.readings if r.name in names]

    def positions(self, name: str) -> list[int]:
        """The terms that were made from this column."""
        for reading in self.readings:
            if reading.name == name and reading.step is None:
                raise ValueError(
                    f"There is no predictor {name!r}: it is left out as {reading.reason}."
                )
        name = columns.find([step.name for step in self.recipe], name, "predictor")
        return [j for j, source in enumerate(self.sources) if source == name]


def recipe_of(readings: Sequence[Reading]) -> list[Step]:
    return [reading.step for reading in readings if reading.step]


def check_rows(count: int, target: str) -> None:
    if count < _FEWEST_ROWS:
        what = f"a value of {target!r}" if target else "values"
        raise ValueError(f"Only {count} rows have {what}; {_FEWEST_ROWS} are needed.")


def check_terms(readings: Sequence[Reading], target: str) -> None:
    """There must be some, and no two may share a name."""
    terms = pd.Index(terms_of(recipe_of(readings)))
    if terms.has_duplicates:
        twice = terms[terms.duplicated()][0]
        raise ValueError(f"{twice!r} names both a column and a term of another; rename one.")
    if terms.empty:
        purpose = f"to predict {target!r} from" if target else "to work on"
        reasons = description.sentences(readings)
        raise ValueError(" ".join([f"No column is left {purpose}.", *reasons]))


def encode(table: pd.DataFrame, target: str | None, hints: Hints | None = None) -> Encoded:
    """Drop rows without a target, give each column its kind, and turn it into terms."""
    data = encode_any(table, target, hints or Hints())
    check_terms(data.readings, data.target)
    return data


def encode_any(table: pd.DataFrame, target: str | None, hints: Hints) -> Encoded:
    """`encode`, though no column may be left."""
    names = table.columns.tolist()
    target = "" if target is None else columns.find(names, target)
    typed = Typed(table, hints.resolved(names, target))
    response, y = None, np.zeros(len(table))
    if target:
        check_rows(typed.column(target).n_filled, target)
        typed, response, y = typed.with_target(target)
    rows = np.flatnonzero(~np.isnan(y))
    check_rows(rows.size, target)

    found = list(typed.read(skipped=target))
    readings = [reading for reading, _ in found]
    used = [(reading.step, reading.n_missing, values) for reading, values in found if reading.step]
    gaps: Gaps = {}
    n_terms = 0
    for step, n_missing, values in used:
        if n_missing and not isinstance(step, Categorical):
            gap = Gap(np.isnan(values).nonzero()[0], None, n_terms + 1 if step.indicator else None)
            gaps[n_terms] = _with_codes(gap, step, typed)
        n_terms += sum(map(len, step.parts))
    blocks = (block for step, _, values in used for block in step.blocks(values))
    X = assemble(recipe_of(readings), blocks, rows.size)
    own = response.notes if response else []
    notes = table.attrs.get("notes", []) + description.notes(readings, own, rows.size, len(table))
    return Encoded(X, y[rows], rows, response, readings, gaps, notes)


def _with_codes(gap: Gap, step: Step, typed: Typed) -> Gap:
    """With the codes that were guessed, so that each fold can judge them again."""
    named = typed.hints.codes(step.name)
    if not isinstance(step, Number) or len(as_floats(step.missing)) == len(as_floats(named)):
        return gap
    held = replace(step, missing=named).read(typed.column(step.name))
    return gap._replace(codes=held[gap.rows])
