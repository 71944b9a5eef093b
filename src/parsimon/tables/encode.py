"""A table becomes X and y, with a note of everything that was done to it."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.tables import columns
from parsimon.tables.predictors import Predictors
from parsimon.tables.recipe import MISSING_LEVEL, Number, Step, assemble, terms_of
from parsimon.tables.target import Target, read_target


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

    def positions(self, name: str) -> list[int]:
        """The terms that were made from this column."""
        name = columns.find([step.name for step in self.recipe], name, "predictor")
        return [j for j, source in enumerate(self.sources) if source == name]


def imputed_from(X: Matrix, gaps: dict[int, Ints], train: Ints) -> Matrix:
    """X with the medians of only these rows in its gaps."""
    if not gaps:
        return X
    from scipy import sparse

    known, is_sparse = X[:, list(gaps)], sparse.issparse(X)
    known = known.toarray() if is_sparse else known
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
    nothing, notes = (
        Target(np.zeros(len(table)), "gaussian", None, []),
        table.attrs.get("notes", []),
    )
    y, family, classes, note = read_target(table[target], family, positive) if target else nothing
    rows, found = np.flatnonzero(~np.isnan(y)), Predictors()
    if rows.size < 3:
        what = f"a value of {target!r}" if target else "values"
        raise ValueError(f"Only {rows.size} rows have {what}; 3 are needed.")
    found.note_dropped(y.size - rows.size, y.size)
    table = table.drop(columns=[*ignore, *[target] * bool(target)])
    values, gaps = _values(table.iloc[rows] if rows.size < y.size else table, factors, found)
    terms = found.check(target)
    return Encoded(
        assemble(found.recipe, values, rows.size),
        y[rows],
        rows,
        target,
        family,
        classes,
        found.recipe,
        dict(zip(terms.get_indexer(pd.Index(list(gaps))).tolist(), gaps.values(), strict=True)),
        found.identifiers,
        notes + found.sentences() + note,
    )


def _values(
    table: pd.DataFrame, factors: Collection[str], found: Predictors
) -> tuple[list[np.ndarray], dict[str, Ints]]:
    """The numbers or codes of each column that ``found`` takes, and the rows that were imputed."""
    # Thousands of plain numeric columns are far quicker to take as one array.
    is_plain = np.array([dtype.kind in "fiu" for dtype in table.dtypes], bool)
    is_plain &= ~table.columns.isin(factors)
    block = table.loc[:, is_plain].to_numpy(float, na_value=np.nan).T
    is_whole, medians = np.isfinite(block).all(axis=1), _medians(block)
    values, gaps, places = list[np.ndarray](), dict[str, Ints](), is_plain.cumsum() - 1
    for k, (name, place) in enumerate(zip(table.columns.tolist(), places, strict=True)):
        if is_plain[k] and is_whole[place] and not columns.is_row_number(name, block[place]):
            found.recipe.append(Number(name, float(medians[place])))
            values.append(block[place])
            continue
        column = table.iloc[:, k]
        is_asked = name in factors or isinstance(column.dtype, pd.CategoricalDtype)
        if (numbers := None if is_asked else columns.as_numbers(column)) is None:
            levels = columns.as_levels(column)
            filled = levels.astype(object).fillna(MISSING_LEVEL)
            if name not in factors and columns.is_label(levels):
                found.note_identifier(name)
            elif factor := found.factor(name, filled.value_counts()):
                values.append(pd.Index(factor.levels).get_indexer(pd.Index(filled)))
            continue
        missing = np.isnan(own := columns.finite(numbers))
        if not missing.all() and columns.is_row_number(name, own[~missing]):
            found.note_identifier(name)
        elif number := found.number(name, own, int(missing.sum())):
            values.append(np.where(missing, number.fill, own))
            gaps |= {name: missing.nonzero()[0]} if missing.any() else {}
    return values, gaps


def _medians(rows: Floats) -> Floats:
    """A few at a time, since each is found in a copy."""
    pieces = np.array_split(rows, min(1 + rows.size // 2_000_000, max(len(rows), 1)))
    with np.errstate(invalid="ignore"):
        return np.concatenate([np.median(piece, axis=1) for piece in pieces])
