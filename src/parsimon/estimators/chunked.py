"""The design for data that is read in chunks."""

from typing import Any

import numpy as np

from parsimon.designs.streamed import MOST_COLUMNS, StreamedDesign, is_tall
from parsimon.designs.streamed_passes import survey
from parsimon.estimators.outcomes import read_classes, refuse_constant
from parsimon.families.base import Family
from parsimon.runtime.chunks import Chunks, is_lazy
from parsimon.solvers.penalized.nuisance import estimate_family

_LARGE_MAP = 32_000_000  # bytes
MOST_WIDE_ROWS = 200_000


def is_streamed(X: Any, family: Family) -> bool:
    """Least squares reads a memory map in tiles anyway; the other families would gather it."""
    is_large_map = isinstance(X, np.memmap) and X.ndim == 2 and X.nbytes > _LARGE_MAP
    if not (is_lazy(X) or (is_large_map and not family.is_quadratic)):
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


def streamed_design(X: Any, vectors: dict[str, Any], family: Family) -> StreamedDesign:
    """``vectors`` are y, and sample_weight and offset if they are not None."""
    chunks = Chunks(X, {name: vector for name, vector in vectors.items() if vector is not None})
    lengths = list(chunks.lengths)
    classes = positive = None
    if not family.is_quadratic or len(chunks.vectors) > 1:
        shared = family, np.cumsum([0, *lengths])
        lengths, values = chunks.reduce(survey, _joined, shared, reads_x=False)
        if not any(lengths):
            raise ValueError("sample_weight is all zero; at least one weight must be positive.")
        seen = np.concatenate(values)
        if family.is_classification:
            classes, positive = read_classes(chunks.vectors["y"], seen)
        else:
            refuse_constant(seen, family)
    return StreamedDesign(
        X=chunks.X,
        n_features=X.shape[1],
        family=family,
        pilot=estimate_family,
        classes=classes,
        chunks=chunks,
        lengths=np.array(lengths),
        positive=positive,
    )


def _joined(first: tuple[list, list], second: tuple[list, list]) -> tuple[list, list]:
    return first[0] + second[0], first[1] + second[1]
