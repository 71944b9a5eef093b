"""The column to predict: numbers, or two classes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from parsimon import families
from parsimon.families.base import Family
from parsimon.runtime.arrays import Floats
from parsimon.tables import description, kinds
from parsimon.tables.cells import levels, missing, numbers
from parsimon.tables.cells.column import Column, as_floats, spelt
from parsimon.tables.columns import counted, folded, some
from parsimon.tables.hints import Hints
from parsimon.tables.learning import Habits, Reading, learn_number
from parsimon.tables.recipe import Number

type ClassType = Literal["text", "integer", "float", "boolean"]

REST = "the rest"

_FEW_VALUES = 6  # Up to so many whole numbers may be codes for classes.
_TYPES: dict[str, ClassType] = {"integer": "integer", "floating": "float", "boolean": "boolean"}


@dataclass(frozen=True)
class Target:
    """Its cells are read by ``number`` or, if they are labels, looked up in ``outcomes``."""

    reading: Reading
    family: Family
    notes: list[str]
    classes: list[str] | None = None  # what 0 and 1 stand for
    class_type: ClassType = "text"
    number: Number | None = None
    outcomes: dict[str, float] | None = None

    def read(self, column: Column) -> Floats:
        """y for each row, with NaN where it is missing."""
        if self.number is None:
            assert self.outcomes is not None
            cells = column.spellings
            found = [self.outcomes.get(cell, np.nan) for cell in cells.values.tolist()]
            return cells.by_row(np.array(found, float), np.nan)
        y = self.number.read(column)
        if self.classes is None:
            return y
        return np.where(np.isnan(y), np.nan, y == _value(self.classes[1]))


def typed(classes: Sequence[str], class_type: ClassType) -> np.ndarray:
    """The classes as the target held them."""
    if class_type == "text":
        return np.array(classes, object)
    convert: Any = {"integer": int, "float": float, "boolean": _value}[class_type]
    if REST in classes:
        return np.array([REST, convert(classes[1])], object)
    values = np.array([convert(label) for label in classes])
    return values.astype(bool) if class_type == "boolean" else values


def _value(label: str) -> float:
    return float(label == "True") if label in ("False", "True") else float(label)


def learn_target(column: Column, hints: Hints, habits: Habits, is_file: bool) -> Target:
    """Two values are classes and other numbers are Gaussian, unless the hints say otherwise."""
    is_named = column.is_among(hints.codes(column.name))
    rest = column.without(is_named)
    if rest.values.size == 0:
        raise ValueError(f"The target {column.name!r} has no values.")
    if not _holds_numbers(rest, hints):
        return _from_labels(rest, hints)
    reading = learn_number(rest, hints, habits)
    if reading.kind == "empty":
        raise ValueError(f"The target {column.name!r} has no values.")
    mark, unit = numbers.learn_mark(rest, hints.decimal, habits.marks), numbers.learn_unit(rest)
    codes = (*hints.codes(column.name), *reading.codes)
    step = Number(column.name, 0.0, decimal=mark, unit=unit, missing=codes)
    values = np.unique(numbers.read(rest.tallied, mark, unit, codes))
    values = values[~np.isnan(values)]
    notes = description.target_notes(reading)
    family = hints.family or families.Gaussian()
    target = Target(reading, family, notes, number=step)
    if hints.positive or family.is_classification or (not hints.family and values.size == 2):
        # A file has no types, and its whole numbers are floats only where one is missing.
        is_float = (values % 1).any() or (rest.values.dtype.kind == "f" and not is_file)
        if numbers.is_boolean(rest):
            return _with_classes(target, [str(bool(x)) for x in values], "boolean", hints)
        labels = [spelt(x) for x in values.tolist()]
        return _with_classes(target, labels, "float" if is_float else "integer", hints)
    if (outside := values[~family.allows(values)]).size:
        raise ValueError(
            f"For the {family.name} family the target {column.name!r} must be {family.domain}, "
            f"but it has {some([spelt(x) for x in outside.tolist()])}."
        )
    if not family.is_quadratic:
        notes.append(f"The target {column.name!r} is fitted as {family.outcome} ({family.name}).")
    elif not hints.family and 2 < values.size <= _FEW_VALUES and not (values % 1).any():
        notes.append(
            f"The target {column.name!r} is fitted as a number (gaussian). If its {values.size} "
            "values are classes, name one with --positive."
        )
    return target


def _holds_numbers(column: Column, hints: Hints) -> bool:
    if column.storage == "date":
        raise ValueError(f"The target {column.name!r} holds dates; predict a duration instead.")
    if not column.is_spelt:
        return True
    wants_numbers = hints.family is not None and not hints.family.is_classification
    if column.storage == "category":
        return wants_numbers and bool((column.numerals.is_number | column.is_word).all())
    if numbers.is_boolean(column):
        return True
    is_number = column.numerals.is_number
    is_plain = (is_number | column.is_word).all() and not (
        column.numerals.unit.any() or column.numerals.is_padded.any()
    )
    if is_plain:  # A lone number beside None is one of two classes.
        return bool(is_number.sum() > 1 or column.values.size == 1)
    has_two = (~column.is_among(missing.NO_CLASS)).sum() == 2
    if not wants_numbers and (has_two or hints.positive):
        return False
    return kinds.kind_of_text(column) == "number"


def _from_labels(column: Column, hints: Hints) -> Target:
    name, notes = column.name, []
    is_unknown = column.is_among(missing.NO_CLASS)
    if is_unknown.any() and (~is_unknown).sum() >= 2:
        words = some(column.values[is_unknown].tolist())
        count = counted(int(column.counts[is_unknown].sum()), "row")
        notes.append(f"Took {words} in the target {name!r} as missing ({count}).")
        column = column.without(is_unknown)
    # Yes, yes and No can only mean two classes, however often each is written.
    has_two = len({folded(cell) for cell in column.spellings.values[: 10 * _FEW_VALUES]}) == 2
    found = levels.levels_of(column, ignores_case=has_two)
    if found.strays:
        notes.append(f"Merged stray spellings: {name} ({description.strays(found.strays)}).")
    labels = sorted(found.counts, key=lambda label: (label.casefold(), label))
    class_type: ClassType = "text"
    if column.categories is not None:
        categories = column.categories.categories
        class_type = _TYPES.get(pd.api.types.infer_dtype(categories), "text")
        if column.categories.ordered:
            rank = {spelt(category): k for k, category in enumerate(categories)}
            labels.sort(key=lambda label: rank.get(label, len(rank)))
        elif len(as_floats(labels)) == len(labels):
            labels.sort(key=float)
    if labels == ["+", "-"]:  # as results of a test
        labels.reverse()
    reading = Reading(name, "factor", column.n_blank, values=some(labels))
    target = _with_classes(Target(reading, families.Binomial(), notes), labels, class_type, hints)
    assert target.classes is not None
    outcomes = {cell: float(level == target.classes[1]) for cell, level in found.of.items()}
    return replace(target, outcomes=outcomes)


def _with_classes(target: Target, labels: list[str], class_type: ClassType, hints: Hints) -> Target:
    """One is for the ``positive`` class, or else for the later of two."""
    name, positive = target.reading.name, hints.positive
    listed = ", ".join(labels[:_FEW_VALUES]) + (", ..." if len(labels) > _FEW_VALUES else "")
    if not positive and len(labels) != 2:
        advice = " Name one with --positive to fit it against the rest." if len(labels) > 2 else ""
        raise ValueError(
            f"The target {name!r} must hold numbers or two classes, "
            f"not {len(labels):,} ({listed}).{advice}"
        )
    match = levels.matcher(labels, "text" if class_type == "text" else "number")
    one = match(positive) if positive else labels[1]
    if one is None:
        raise ValueError(f"The target {name!r} has no class {positive!r}; it has {listed}.")
    other = next(label for label in labels if label != one) if len(labels) == 2 else REST
    family = hints.family or families.Binomial()
    note = f"The target {name!r} is fitted as the chance of {one} against {other} ({family.name})."
    notes = [*target.notes, note]
    return replace(target, family=family, notes=notes, classes=[other, one], class_type=class_type)
