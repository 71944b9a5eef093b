"""The design for data that is read in chunks."""

from typing import Any

import numpy as np

from parsimon.designs import Family, Scaling
from parsimon.designs.streamed import MOST_COLUMNS, StreamedDesign, is_tall, survey
from parsimon.runtime import inputs
from parsimon.runtime.chunks import Chunks, is_lazy

_LARGE_MAP = 32_000_000  # bytes
MOST_WIDE_ROWS = 200_000


def is_streamed(X: Any, family: Family) -> bool:
    """Least squares reads a memory map in tiles anyway; the other families would gather it."""
    is_large_map = isinstance(X, np.memmap) and X.ndim == 2 and X.nbytes > _LARGE_MAP
    if not (is_lazy(X) or (is_large_map and family is not Family.GAUSSIAN)):
        return False
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"X must have rows and columns, but has shape {X.shape}.")
    n, p = X.shape
    if is_lazy(X) and p > MOST_COLUMNS and n > MOST_WIDE_ROWS:
        raise ValueError(
            f"Data in chunks may have {MOST_COLUMNS:,} columns and any rows, or {MOST_WIDE_ROWS:,} "
            f"rows and any columns; X is {n:,} x {p:,}."
        )
    return is_tall(n, p)


def streamed_design(
    X: Any,
    vectors: dict[str, Any],
    scaling: Scaling,
    names: np.ndarray | None,
    family: Family,
    levels: list[Any] | None = None,
) -> StreamedDesign:
    """``vectors`` are y, and sample_weight and offset if they are not None. ``levels`` order y."""
    chunks = Chunks(X, {name: vector for name, vector in vectors.items() if vector is not None})
    lengths = list(chunks.lengths)
    classes = None
    if family is not Family.GAUSSIAN or len(chunks.vectors) > 1:
        lengths, values = chunks.reduce(
            survey, lambda a, b: (a[0] + b[0], a[1] + b[1]), family, reads_x=False
        )
        if not any(lengths):
            raise ValueError("sample_weight is all zero; at least one weight must be positive.")
        seen = np.concatenate(values)
        classes = inputs.classes(seen, levels) if family is Family.BINOMIAL else None
        if family is Family.POISSON and not seen.any():
            raise ValueError("The counts in y are all zero, so no rate can be estimated.")
    positive = None if classes is None else classes[1]
    design = StreamedDesign(chunks, np.array(lengths), positive, scaling, names, family)
    design.classes = classes
    return design
