"""The column to predict: numbers, two classes, or counts."""

from typing import NamedTuple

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
    name, numbers = column.name, None if positive else columns.as_numbers(column)
    if numbers is not None:
        y, count = columns.finite(numbers), numbers.nunique()
        if family == "poisson":
            return Target(y, family, None, [f"The target {name!r} is fitted as counts (poisson)."])
        if family == "gaussian" or (family is None and count != 2):
            is_coded = family is None and count <= _FEW_VALUES and not np.nansum(y % 1)
            note = (
                f"The target {name!r} is fitted as a number (gaussian). If its {count} values are "
                "classes, name one with --positive."
            )
            return Target(y, "gaussian", None, [note] if is_coded and count > 2 else [])

    levels = columns.as_levels(column if numbers is None or column.dtype == bool else numbers)
    labels = sorted(
        levels.dropna().unique(),
        key=str.casefold if numbers is None or column.dtype == bool else float,
    )
    shown = ", ".join(labels[:_FEW_VALUES]) + ", ..." * (len(labels) > _FEW_VALUES)
    if positive is None and len(labels) != 2:
        advice = " Name one with --positive to fit it against the rest." * (len(labels) > 2)
        raise ValueError(
            f"The target {name!r} must hold numbers or two classes, "
            f"not {len(labels):,} ({shown}).{advice}"
        )
    one = next((x for x in labels if x.casefold() == (positive or labels[1]).casefold()), None)
    if one is None:
        raise ValueError(f"The target {name!r} has no class {positive!r}; it has {shown}.")
    other = next(x for x in labels if x != one) if len(labels) == 2 else "the rest"
    y, family = (levels == one).to_numpy(float, na_value=np.nan), family or "binomial"
    note = f"The target {name!r} is fitted as the chance of {one} against {other} ({family})."
    return Target(y, family, [other, one], [note])
