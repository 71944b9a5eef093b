"""A table becomes X and y, with a note of everything that was done to it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.tables import columns
from parsimon.tables.recipe import MISSING_LEVEL, Factor, Number, Step, assemble, terms_of
from parsimon.tables.target import Target, read_target

MAX_LEVELS = 5_000


@dataclass(frozen=True)
class Encoded:
    """Column j of X is the term ``terms[j]``, made from the table's column ``sources[j]``."""

    X: Matrix
    y: Floats
    rows: Ints  # their places in the table
    target: str
    family: str
    classes: list[str] | None  # for a binomial target, what 0 and 1 stand for
    recipe: list[Step]
    gaps: dict[int, Ints]  # by term, the rows that were imputed
    identifiers: list[str]
    notes: list[str]

    @cached_property
    def terms(self) -> list[str]:
        return terms_of(self.recipe)

    @cached_property
    def sources(self) -> list[str]:
        return [step.name for step in self.recipe for _ in step.terms]

    def positions(self, name: str) -> list[int]:
        """The terms that were made from this column."""
        name = columns.find([step.name for step in self.recipe], name, "predictor")
        return [j for j, source in enumerate(self.sources) if source == name]


def imputed_from(X: Matrix, gaps: dict[int, Ints], train: Ints) -> Matrix:
    """X with the medians of only these rows in its gaps."""
    if not gaps:
        return X
    known = X[:, list(gaps)]
    known = known.toarray() if sparse.issparse(known) else known
    X = X.copy() if sparse.issparse(X) else X.copy("K")
    for (j, rows), column in zip(gaps.items(), known.T, strict=True):
        seen = column[np.setdiff1d(train, rows)]
        fill = np.median(seen) if seen.size else 0.0
        if sparse.issparse(X):
            change = np.full(rows.size, fill - column[rows[0]]), (rows, np.full(rows.size, j))
            X = X + sparse.csc_array(change, X.shape)
        else:
            X[rows, j] = fill
    return X


def encode(
    table: pd.DataFrame,
    target: str | None,
    factors: Collection[str] = (),
    ignore: Collection[str] = (),
    family: str | None = None,
    positive: str | None = None,
) -> Encoded:
    """Drop rows without a target, impute, leave out identifiers, and turn text into indicators."""
    names, notes = list(table.columns), list(table.attrs.get("notes", []))
    target = "" if target is None else columns.find(names, target)
    factors = {columns.find(names, name) for name in factors}
    ignore = {columns.find(names, name) for name in ignore}
    if target in factors | ignore:
        raise ValueError(f"The target {target!r} cannot be ignored or made a factor.")
    nothing = Target(np.zeros(len(table)), "gaussian", None, [])
    y, family, classes, note = read_target(table[target], family, positive) if target else nothing
    rows = np.flatnonzero(~np.isnan(y))
    if rows.size < 3:
        what = f"a value of {target!r}" if target else "values"
        raise ValueError(f"Only {rows.size} rows have {what}; 3 are needed.")
    found = _Predictors()
    if rows.size < y.size:
        found.notes["Dropped rows without a target"] = [f"{y.size - rows.size} of {y.size}"]
        table = table.iloc[rows]
    found.add_all(table.drop(columns=[*ignore, *[target] * bool(target)]), factors)
    notes += [f"{what}: {columns.some(which)}." for what, which in found.notes.items()]
    terms = pd.Index(terms_of(found.recipe))
    if terms.has_duplicates:
        twice = terms[terms.duplicated()][0]
        raise ValueError(f"{twice!r} names both a column and a level of a factor; rename one.")
    if terms.empty:
        purpose = f"to predict {target!r} from" if target else "to work on"
        raise ValueError(" ".join([f"No column is left {purpose}.", *notes]))
    return Encoded(
        assemble(found.recipe, found.values, rows.size),
        y[rows],
        rows,
        target,
        family,
        classes,
        found.recipe,
        {terms.get_indexer(pd.Index([name]))[0]: gap for name, gap in found.gaps.items()},
        found.notes.get(_IDENTIFIER, []),
        notes + note,
    )


_IDENTIFIER = "Left out as an identifier"


class _Predictors:
    def __init__(self) -> None:
        self.recipe: list[Step] = []
        self.values: list[np.ndarray] = []
        self.gaps: dict[str, Ints] = {}
        self.notes: dict[str, list[str]] = {}

    def add_all(self, table: pd.DataFrame, factors: Collection[str]) -> None:
        # Thousands of plain numeric columns are far quicker to take as one array.
        is_plain = np.array([dtype.kind in "fiu" for dtype in table.dtypes], bool)
        is_plain &= ~table.columns.isin(factors)
        block = table.loc[:, is_plain].to_numpy(float, na_value=np.nan).T
        is_whole, medians = np.isfinite(block).all(axis=1), _medians(block)
        places = is_plain.cumsum() - 1
        for k, (name, place) in enumerate(zip(table.columns.tolist(), places, strict=True)):
            if is_plain[k] and is_whole[place]:
                self._add_number(name, block[place], medians[place])
                continue
            column = table.iloc[:, k]
            is_asked = name in factors or isinstance(column.dtype, pd.CategoricalDtype)
            if (numbers := None if is_asked else columns.as_numbers(column)) is None:
                self._add_factor(name, columns.as_levels(column), name in factors)
            else:
                self._impute(name, columns.finite(numbers))

    def _impute(self, name: str, values: Floats) -> None:
        missing = np.isnan(values)
        if missing.all():
            self._note("Left out as empty", name)
            return
        median = np.median(values[~missing])
        if columns.is_row_number(name, values[~missing]):
            self._note(_IDENTIFIER, name)
            return
        if missing.any():
            self.gaps[name], what = missing.nonzero()[0], "Imputed missing values with the median"
            self._note(what, f"{name} ({missing.sum()} with {median:g})")
        self._add_number(name, np.where(missing, median, values), median)

    def _add_number(self, name: str, values: Floats, median: float) -> None:
        if columns.is_row_number(name, values):
            self._note(_IDENTIFIER, name)
        else:
            self.recipe.append(Number(name, float(median)))
            self.values.append(values)

    def _add_factor(self, name: str, levels: pd.Series, is_asked: bool) -> None:
        n_levels, n_missing = levels.nunique(), levels.isna().sum()
        # Levels that are mostly seen once say nothing about new rows.
        if not is_asked and n_levels > max(2, levels.count() / 2):
            self._note(_IDENTIFIER, name)
            return
        if n_levels == 0:
            self._note("Left out as empty", name)
            return
        if n_levels > MAX_LEVELS:
            raise ValueError(
                f"Column {name!r} has {n_levels:,} levels, and the limit is {MAX_LEVELS:,}; "
                "name it with --ignore."
            )
        if n_missing:
            self._note("Imputed missing values with a level of their own", f"{name} ({n_missing})")
        codes, labels = pd.factorize(levels.astype(object).fillna(MISSING_LEVEL), sort=True)
        base = int(np.bincount(codes).argmax())
        if len(labels) == 1:
            self._note("Left out as constant", name)
            return
        self._note("Treated as a factor", f"{name} ({len(labels)} levels, against {labels[base]})")
        self.recipe.append(Factor(name, labels[base], labels.delete(base).tolist()))
        self.values.append(np.where(codes == base, -1, codes - (codes > base)))

    def _note(self, what: str, which: str) -> None:
        self.notes.setdefault(what, []).append(which)


def _medians(rows: Floats) -> Floats:
    """A few at a time, since each is found in a copy."""
    pieces = np.array_split(rows, min(1 + rows.size // 2_000_000, max(len(rows), 1)))
    with np.errstate(invalid="ignore"):
        return np.concatenate([np.median(piece, axis=1) for piece in pieces])
