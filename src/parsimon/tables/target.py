"""The column to predict: numbers, two classes, or counts."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats
from parsimon.tables import columns

_FEW_VALUES = 6  # Up to so many whole numbers may be codes for classes.


class Target(NamedTuple):
    """``y`` is NaN where it is missing. ``classes`` are what 0 and 1 stand for."""

    y: Floats
    family: str
    classes: list[str] | None
    notes: list[str]


def read_target(column: pd.Series, family: str | None, positive: str | None) -> Target:
    """Two values are classes and other numbers are Gaussian, unless ``family`` says otherwise."""
    numbers = None if positive else columns.as_numbers(column)
    if numbers is None:
        return _classes(column, str.casefold, family, positive)
    y, count = columns.finite(numbers), numbers.nunique()
    if family == "binomial" or (family is None and count == 2):
        if column.dtype == bool:
            return _classes(column, str.casefold, family, None)
        return _classes(numbers, float, family, None)
    notes = []
    if family == "poisson":
        notes.append(f"The target {column.name!r} is fitted as counts (poisson).")
    elif family is None and 2 < count <= _FEW_VALUES and not np.nansum(y % 1):
        notes.append(
            f"The target {column.name!r} is fitted as a number (gaussian). If its {count} values "
            "are classes, name one with --positive."
        )
    return Target(y, family or "gaussian", None, notes)


def _classes(
    column: pd.Series, order: Callable[[str], Any], family: str | None, positive: str | None
) -> Target:
    """One for the ``positive`` class, or else for the later of two in this order."""
    name, levels = column.name, columns.as_levels(column)
    labels = sorted(levels.dropna().unique(), key=order)
    shown = ", ".join(labels[:_FEW_VALUES]) + (", ..." if len(labels) > _FEW_VALUES else "")
    if not positive and len(labels) != 2:
        advice = " Name one with --positive to fit it against the rest." if len(labels) > 2 else ""
        raise ValueError(
            f"The target {name!r} must hold numbers or two classes, "
            f"not {len(labels):,} ({shown}).{advice}"
        )
    wanted = columns.level_key(positive or labels[1])
    one = next((label for label in labels if columns.level_key(label) == wanted), None)
    if one is None:
        raise ValueError(f"The target {name!r} has no class {positive!r}; it has {shown}.")
    other = next(label for label in labels if label != one) if len(labels) == 2 else "the rest"
    family = family or "binomial"
    note = f"The target {name!r} is fitted as the chance of {one} against {other} ({family})."
    return Target((levels == one).to_numpy(float, na_value=np.nan), family, [other, one], [note])
