"""Missing values inside a fold: what counts as one, and what fills it, by its training rows."""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.tables.cells import missing


class Gap(NamedTuple):
    """The rows in which one term was imputed."""

    rows: Ints
    codes: Floats | None = None  # what each held, if a guessed code; NaN if it is surely missing
    indicator: int | None = None  # the term that says so


type Gaps = dict[int, Gap]  # by term


def imputed_from(X: AnyMatrix, gaps: Gaps, train: Ints) -> AnyMatrix:
    """X as it would be had only these rows been there to judge codes and give medians."""
    if not gaps:
        return X
    from scipy import sparse

    is_sparse = sparse.issparse(X)
    known = X[:, list(gaps)].toarray() if is_sparse else X[:, list(gaps)]
    X = X.copy() if is_sparse else X.copy("K")
    is_train = np.zeros(X.shape[0], bool)
    is_train[train] = True
    for (j, gap), column in zip(gaps.items(), known.T, strict=True):
        values, is_missing = _judged(gap, column, is_train)
        changes = [(j, values - column[gap.rows], values)]
        if gap.indicator is not None and not is_missing.all():
            changes.append((gap.indicator, is_missing - 1.0, is_missing))
        for term, change, new in changes:
            if is_sparse:
                X = X + sparse.csc_array((change, (gap.rows, np.full(change.size, term))), X.shape)
            else:
                X[gap.rows, term] = new
    return X


def _judged(gap: Gap, column: Floats, is_train: np.ndarray) -> tuple[Floats, np.ndarray]:
    """The values for the gap's rows, and whether each is still missing."""
    is_seen = is_train.copy()
    is_seen[gap.rows] = False
    seen = column[is_seen]
    held = np.full(gap.rows.size, np.nan)
    if gap.codes is not None:
        is_far = missing.are_far(gap.codes, *np.unique(seen, return_counts=True))
        held = np.where(is_far, np.nan, gap.codes)
        seen = np.append(seen, held[is_train[gap.rows] & ~np.isnan(held)])
    is_missing = np.isnan(held)
    return np.where(is_missing, np.median(seen) if seen.size else 0.0, held), is_missing
