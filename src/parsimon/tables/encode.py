"""A table becomes X and y, with a note of everything that was done to it."""

from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

import numpy as np
import pandas as pd
from scipy import sparse

from parsimon.runtime.arrays import Floats, Matrix
from parsimon.tables import columns
from parsimon.tables.target import read_target

MAX_LEVELS = 5_000
_MISSING_LEVEL = "(missing)"
_NAMED = 5  # Columns that one note lists.


@dataclass(frozen=True)
class Encoded:
    """Column j of X is the term ``terms[j]``, made from the table's column ``sources[j]``."""

    X: Matrix
    y: Floats
    target: str
    terms: list[str]
    sources: list[str]
    notes: list[str]
    family: str
    classes: list[str] | None  # for a binomial target, what 0 and 1 stand for

    def positions(self, name: str) -> list[int]:
        """The terms that were made from this column."""
        name = _find(list(dict.fromkeys(self.sources)), name, "predictor")
        return [j for j, source in enumerate(self.sources) if source == name]


def encode(
    table: pd.DataFrame,
    target: str,
    factors: Collection[str] = (),
    ignore: Collection[str] = (),
    family: str | None = None,
    positive: str | None = None,
) -> Encoded:
    """Drop rows without a target, impute, leave out identifiers, and turn text into indicators."""
    names = list(table.columns)
    target = _find(names, target)
    factors = {_find(names, name) for name in factors}
    ignore = {_find(names, name) for name in ignore}
    if target in factors | ignore:
        raise ValueError(f"The target {target!r} cannot be ignored or made a factor.")
    y, family, classes, note = read_target(table[target], family, positive)
    has_target = ~np.isnan(y)
    if has_target.sum() < 3:
        raise ValueError(f"Only {has_target.sum()} rows have a value of {target!r}; 3 are needed.")
    predictors = _Predictors()
    if not has_target.all():
        predictors.notes["Dropped rows without a target"] = [f"{(~has_target).sum()} of {y.size}"]
        table = table[has_target]
    for name, column in table.items():
        if name != target and name not in ignore:
            predictors.add(str(name), column, name in factors)
    notes = [f"{what}: {_some(which)}." for what, which in predictors.notes.items()]
    if not predictors.terms:
        raise ValueError(" ".join([f"No column is left to predict {target!r} from.", *notes]))
    return Encoded(
        predictors.matrix(),
        y[has_target],
        target,
        predictors.terms,
        predictors.sources,
        notes + note,
        family,
        classes,
    )


class _Predictors:
    def __init__(self) -> None:
        self.terms: list[str] = []
        self.sources: list[str] = []
        self.notes: dict[str, list[str]] = {}
        self._blocks: list[Matrix] = []

    def add(self, name: str, column: pd.Series, is_factor: bool) -> None:
        numbers = None if is_factor else columns.as_numbers(column)
        if numbers is None:
            self._add_factor(name, columns.as_levels(column), is_factor)
            return
        values = columns.finite(numbers)
        missing = np.isnan(values)
        if missing.all():
            self._note("Left out as empty", name)
        elif columns.is_row_number(name, values):
            self._note("Left out as an identifier", name)
        else:
            if missing.any():
                median = np.median(values[~missing])
                values = np.where(missing, median, values)
                self._note(
                    "Imputed missing values with the median",
                    f"{name} ({missing.sum()} with {median:g})",
                )
            self._append(name, [name], values[:, None])

    def _add_factor(self, name: str, levels: pd.Series, is_asked: bool) -> None:
        n_levels, n_missing = levels.nunique(), levels.isna().sum()
        # Levels that are mostly seen once say nothing about new rows.
        if not is_asked and n_levels > max(2, levels.count() / 2):
            self._note("Left out as an identifier", name)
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
        codes, labels = pd.factorize(levels.fillna(_MISSING_LEVEL), sort=True)
        base = int(np.bincount(codes).argmax())
        if len(labels) == 1:
            self._note("Left out as constant", name)
            return
        self._note("Treated as a factor", f"{name} ({len(labels)} levels, against {labels[base]})")
        indicators = sparse.csc_array((np.ones(codes.size), (np.arange(codes.size), codes)))
        others = np.flatnonzero(np.arange(len(labels)) != base)
        self._append(name, [f"{name}={label}" for label in labels[others]], indicators[:, others])

    def _append(self, name: str, terms: list[str], block: Matrix) -> None:
        self.terms += terms
        self.sources += [name] * len(terms)
        self._blocks.append(block)

    def _note(self, what: str, which: str) -> None:
        self.notes.setdefault(what, []).append(which)

    def matrix(self) -> Matrix:
        """Dense, unless factors with many levels would make that mostly zeros."""
        if len(set(self.terms)) < len(self.terms):
            twice = pd.Index(self.terms)[pd.Index(self.terms).duplicated()][0]
            raise ValueError(f"{twice!r} names both a column and a level of a factor; rename one.")
        if len(self.terms) > 10 * len(self._blocks) + 100:
            return sparse.hstack(list(map(sparse.csc_array, self._blocks)), format="csc")
        blocks = [block.toarray() if sparse.issparse(block) else block for block in self._blocks]
        return np.vstack([block.T for block in blocks]).T


def _find(names: list[str], name: str, kind: str = "column") -> str:
    """The column of that name, in any letter case if that leaves no doubt."""
    if name in names:
        return name
    alike = [other for other in names if other.casefold() == name.strip().casefold()]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The {kind}s are {_some(names, 12)}."
    raise ValueError(f"There is no {kind} {name!r}. {hint}")


def _some(names: list[str], most: int = _NAMED) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
