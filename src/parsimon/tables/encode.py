"""A table becomes X and y, with a note of everything that was done to it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.tables import columns
from parsimon.tables.columns import Kind
from parsimon.tables.predictors import Predictors
from parsimon.tables.recipe import MISSING_LEVEL, Number, Step, assemble, terms_of
from parsimon.tables.target import Target, read_target

_FEWEST_ROWS = 3
_MEDIAN_ENTRIES = 2_000_000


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

    @property
    def is_streamed(self) -> bool:
        """Whether X and y are read in chunks; then ``rows`` and ``gaps`` are empty."""
        return self.rows.size == 0

    @cached_property
    def terms(self) -> list[str]:
        return terms_of(self.recipe)

    @cached_property
    def sources(self) -> list[str]:
        return [step.name for step in self.recipe for _ in step.terms]

    @cached_property
    def label(self) -> Ints:
        """For each term, its step of the recipe."""
        return np.arange(len(self.recipe)).repeat([len(step.terms) for step in self.recipe])

    def positions(self, name: str) -> list[int]:
        """The terms that were made from this column."""
        name = columns.find([step.name for step in self.recipe], name, "predictor")
        return [j for j, source in enumerate(self.sources) if source == name]


def imputed_from(X: Matrix, gaps: dict[int, Ints], train: Ints) -> Matrix:
    """X with the medians of only these rows in its gaps."""
    if not gaps:
        return X
    from scipy import sparse

    is_sparse = sparse.issparse(X)
    known = X[:, list(gaps)].toarray() if is_sparse else X[:, list(gaps)]
    X = X.copy() if is_sparse else X.copy("K")
    for (j, rows), column in zip(gaps.items(), known.T, strict=True):
        seen = column[np.setdiff1d(train, rows)]
        fill = np.median(seen) if seen.size else 0.0
        if is_sparse:
            change = np.full(rows.size, fill - column[rows[0]]), (rows, np.full(rows.size, j))
            X = X + sparse.csc_array(change, X.shape)
        else:
            X[rows, j] = fill
    return X


def named_columns(
    table: pd.DataFrame, target: str | None, factors: Collection[str], ignore: Collection[str]
) -> tuple[str, set[str], set[str]]:
    """As the table spells them."""
    names = list(table.columns)
    target = "" if target is None else columns.find(names, target)
    factors, ignore = ({columns.find(names, name) for name in given} for given in (factors, ignore))
    if target in factors | ignore:
        raise ValueError(f"The target {target!r} cannot be ignored or made a factor.")
    return target, factors, ignore


def check_rows(count: int, target: str) -> None:
    if count < _FEWEST_ROWS:
        what = f"a value of {target!r}" if target else "values"
        raise ValueError(f"Only {count} rows have {what}; {_FEWEST_ROWS} are needed.")


def encode(
    table: pd.DataFrame,
    target: str | None,
    factors: Collection[str] = (),
    ignore: Collection[str] = (),
    family: str | None = None,
    positive: str | None = None,
) -> Encoded:
    """Drop rows without a target, impute, leave out identifiers, and turn text into indicators."""
    target, factors, ignore = named_columns(table, target, factors, ignore)
    notes = table.attrs.get("notes", [])
    if target:
        response = read_target(table[target], family, positive)
        ignore.add(target)
    else:
        response = Target(np.zeros(len(table)), "gaussian", None, [])
    rows = np.flatnonzero(~np.isnan(response.y))
    check_rows(rows.size, target)
    found = Predictors()
    found.note_dropped(len(table) - rows.size, len(table))
    table = table.drop(columns=list(ignore))
    values, gaps = _values(table.iloc[rows] if rows.size < len(table) else table, factors, found)
    places = found.terms(target).get_indexer(pd.Index(list(gaps))).tolist()
    return Encoded(
        X=assemble(found.recipe, values, rows.size),
        y=response.y[rows],
        rows=rows,
        target=target,
        family=response.family,
        classes=response.classes,
        recipe=found.recipe,
        gaps=dict(zip(places, gaps.values(), strict=True)),
        identifiers=found.identifiers,
        notes=notes + found.sentences() + response.notes,
    )


def _values(
    table: pd.DataFrame, factors: Collection[str], found: Predictors
) -> tuple[list[np.ndarray], dict[str, Ints]]:
    """The numbers or codes of each column that ``found`` takes, and the rows that were imputed."""
    plain = _plain_numbers(table, factors)
    values: list[np.ndarray] = []
    gaps: dict[str, Ints] = {}
    for name in table.columns.tolist():
        if name in plain:
            numbers, median = plain[name]
            found.recipe.append(Number(name, median))
            values.append(numbers)
            continue
        kind, column = columns.classify(table[name], name in factors)
        if kind is Kind.IDENTIFIER:
            found.note_identifier(name)
        elif kind is Kind.FACTOR:
            levels = column.astype(object).fillna(MISSING_LEVEL)
            if factor := found.factor(name, levels.value_counts()):
                values.append(pd.Index(factor.levels).get_indexer(pd.Index(levels)))
        else:
            numbers = column.to_numpy(float)
            is_missing = np.isnan(numbers)
            if number := found.number(name, numbers, int(is_missing.sum())):
                values.append(np.where(is_missing, number.fill, numbers))
                if is_missing.any():
                    gaps[name] = is_missing.nonzero()[0]
    return values, gaps


def _plain_numbers(
    table: pd.DataFrame, factors: Collection[str]
) -> dict[str, tuple[Floats, float]]:
    """The values and medians of the columns that need nothing done to them.

    Thousands of those are far quicker to take as one array.
    """
    is_numeric = np.array([dtype.kind in "fiu" for dtype in table.dtypes], bool)
    numeric = table.loc[:, is_numeric & ~table.columns.isin(factors)]
    block = numeric.to_numpy(float, na_value=np.nan).T
    is_complete = np.isfinite(block).all(axis=1)
    medians = _medians(block).tolist()
    return {
        name: (block[k], medians[k])
        for k, name in enumerate(numeric.columns.tolist())
        if is_complete[k] and not columns.is_row_number(name, block[k])
    }


def _medians(rows: Floats) -> Floats:
    """A few at a time, since each is found in a copy."""
    pieces = np.array_split(rows, min(1 + rows.size // _MEDIAN_ENTRIES, max(len(rows), 1)))
    with np.errstate(invalid="ignore"):
        return np.concatenate([np.median(piece, axis=1) for piece in pieces])
