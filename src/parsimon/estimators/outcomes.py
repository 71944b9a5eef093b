"""What a family makes of the values of y."""

from typing import Any

import numpy as np

from parsimon.families.base import Family
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats


def read_classes(y: Any, seen: np.ndarray | None = None) -> tuple[np.ndarray, Any]:
    """The two classes in sorted order, and the label that counts as one; None for proportions.

    If y is in chunks, the values that were ``seen`` in them stand in for it.
    """
    found = inputs.labels(y if seen is None else seen)
    is_fractional = found.dtype.kind == "f" and (found % 1).any()
    if is_fractional and found[0] >= 0 and found[-1] <= 1:
        return np.arange(2), None
    if found.size == 1:
        raise ValueError(f"y has only one class, {found.tolist()[0]!r}, and two are needed.")
    if found.size != 2 and is_fractional:
        odd = found[-1] if found[-1] > 1 else found[0]
        raise ValueError(
            "Only binary classification is supported, but y is continuous, and is no proportion: "
            f"row {int(np.argmax(y == odd))} (counted from 0) has {odd:g}."
        )
    if found.size != 2:
        raise ValueError(
            f"Only binary classification is supported, but y has {found.size:,} classes."
        )
    return found, found[1]


def refuse_constant(y: Floats, family: Family) -> None:
    """Refuse a y whose only value no finite fit predicts. It has the rows of positive weight."""
    if y.max() > family.mean_range[0] and y.min() < family.mean_range[1]:
        return
    if family.is_classification:
        raise ValueError("Only one class has a positive sample_weight, and two are needed.")
    raise ValueError(f"The values of y are all zero, so the {family.name} family has no fit.")
