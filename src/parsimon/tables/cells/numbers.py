"""A column as numbers: how its text is written, and what it is worth when written so."""

from collections.abc import Collection

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.tables.cells.column import Column, as_floats
from parsimon.tables.cells.numerals import (
    DURATION,
    MARK_NAMES,
    Mark,
    is_currency,
    other_mark,
    unit_key,
)

_TRUTH = {"true": 1.0, "false": 0.0}
_MOST_TRUTHS = 20  # spellings of true, false and missing
_NO_CHANCE = 10  # So many values do not all have three decimals by chance.
WAY_OUT = "A predictor can also be named with --factor or --ignore."


def truths(column: Column) -> Floats:
    """One for each value that says true, zero for false, and otherwise NaN."""
    return np.array([_TRUTH.get(cell.lower(), np.nan) for cell in column.values.tolist()])


def is_boolean(column: Column) -> bool:
    if column.storage != "text" or column.values.size > _MOST_TRUTHS:
        return column.storage == "boolean"
    return bool((column.is_word | ~np.isnan(truths(column))).all() and not column.is_word.all())


def marks_shown(column: Column) -> set[Mark]:
    """The decimal marks that it leaves no doubt of, if it is text that holds only numbers."""
    if column.storage != "text" or not column.glimpse.numerals.is_number.any():
        return set()
    return column.numerals.marks if (column.numerals.is_number | column.is_word).all() else set()


def usual_mark(shown: Collection[Mark]) -> Mark:
    return "," if set(shown) == {","} else "."


def learn_mark(column: Column, given: Mark | None, elsewhere: Collection[Mark]) -> Mark:
    """The decimal mark: the user's, or what the column shows, or else the rest of the table."""
    if given:
        return given
    usual = usual_mark(elsewhere)
    if not column.is_spelt:
        return usual
    numerals = column.numerals
    is_open, own = numerals.is_ambiguous, numerals.marks
    if not is_open.any():
        return own.pop() if len(own) == 1 else usual
    for marks in (own, _likely(column, elsewhere)):
        if len(marks) == 1 and _is_consistent(column, *marks):
            return marks.pop()
        if marks:
            break
    raise ValueError(
        f"Column {column.name!r} is ambiguous: {column.cite(is_open)}, whose mark could be for "
        "decimals or for thousands. Give the decimal mark, with --decimal . or --decimal , "
        "or write a plain number there."
    )


def _likely(column: Column, elsewhere: Collection[Mark]) -> set[Mark]:
    """The decimal marks that a column of cells like 3,504 could have."""
    numerals = column.numerals
    cells = column.values[numerals.is_ambiguous][:1_000].tolist()
    inner: set[Mark] = {"," if "," in cell else "." for cell in cells}
    if len(inner) > 1 or len(elsewhere) == 1:
        return inner if len(inner) > 1 else set(elsewhere)
    if inner == {","}:
        has_bare = (numerals.is_number & ~numerals.is_ambiguous).any()
        is_round = all(",000" in cell for cell in cells)
        is_english = bool({"$", "£", "USD", "GBP"} & set(numerals.units))
        if is_round or is_english or (has_bare and len(cells) >= _NO_CHANCE):
            return {"."}
        return set()
    return set(elsewhere) or {"."}


def _is_consistent(column: Column, mark: Mark) -> bool:
    """Whether marks would then be between all thousands, or none: 3,504 beside 3693 is neither."""
    numerals = column.numerals
    size = np.abs(numerals.values(mark))
    is_thousands = numerals.is_ambiguous & (size > np.abs(numerals.values(other_mark(mark))))
    is_bare = (size >= 10_000) | ((size >= 1_000) & (size[is_thousands] < 10_000).any())
    is_sure = (numerals.is_grouped & numerals.shows[mark]).any()
    return bool(is_sure or not is_thousands.any() or not (is_bare & ~numerals.is_grouped).any())


def learn_unit(column: Column) -> str:
    """The unit that its numbers share. Money and zeros may go without."""
    if not column.is_spelt:
        return DURATION if column.storage == "duration" else ""
    numerals = column.numerals
    is_counted = numerals.is_number & ((numerals.unit > 0) | (numerals.values(".") != 0))
    counts = np.bincount(numerals.unit[is_counted], column.counts[is_counted], len(numerals.units))
    if all(map(is_currency, numerals.units[1:])):
        counts[0] = 0
    usual = int(counts.argmax())
    if np.count_nonzero(counts) > 1:
        is_odd = is_counted & (numerals.unit != usual) & (counts > 0)[numerals.unit]
        what = "currencies" if counts[0] == 0 and is_currency(numerals.units[usual]) else "units"
        raise ValueError(
            f"Column {column.name!r} mixes {what}: {column.cite(is_odd)}, and "
            f"{column.cite(is_counted & (numerals.unit == usual))}. "
            f"Write them all in one. {WAY_OUT}"
        )
    return numerals.units[usual]


def read(column: Column, mark: Mark, unit: str, missing: Collection[str] = ()) -> Floats:
    """Each value as a number, or NaN if it is missing. Anything else is an error."""
    if column.storage == "date" or (column.storage == "duration" and unit != DURATION):
        raise ValueError(f"Column {column.name!r} must hold numbers, not {column.storage}s.")
    if not column.is_spelt:
        values = column.values.astype(float)
    else:
        numerals = column.numerals
        values = numerals.values(mark)
        is_named = column.is_among(missing)
        is_unread = ~(numerals.is_number | column.is_word | is_named)
        if is_unread.any():
            values[is_unread] = truths(column.without(~is_unread))
            _refuse_text(column, is_unread & np.isnan(values))
        is_foreign = np.array([unit_key(own) not in ("", unit_key(unit)) for own in numerals.units])
        if (is_odd := is_foreign[numerals.unit] & ~is_named).any():
            raise ValueError(
                f"Column {column.name!r} was fitted {f'in {unit}' if unit else 'without a unit'}, "
                f"but {column.cite(is_odd)}. Write it as the fit saw it."
            )
        _refuse_text(column, np.isinf(values))
        values[is_named] = np.nan
    if missing:
        values[np.isin(values, as_floats(missing))] = np.nan
    return values


def _refuse_text(column: Column, is_text: Bools) -> None:
    if is_text.any():
        raise ValueError(f"Column {column.name!r} must hold numbers, but {column.cite(is_text)}.")


def refuse_bare_percents(column: Column, is_suspect: Bools) -> None:
    """A spreadsheet holds 28% as 0.28, so a bare 28 is either 2,800% or has lost its sign."""
    assert column.places is not None
    is_bare = np.isin(np.arange(column.values.size), column.places[is_suspect])
    if column.is_spelt:
        is_bare &= column.numerals.unit == 0
    if is_bare.any():
        raise ValueError(
            f"Column {column.name!r} was fitted in %, but {column.cite(is_bare)}. Add the % sign, "
            "or write fractions, as 0.5 for 50%."
        )


def check_mark(column: Column, mark: Mark, shown: Collection[Mark]) -> None:
    """Refuse a cell like 1.250 in new rows that show another decimal mark than the fit saw."""
    if not (column.is_spelt and column.numerals.is_ambiguous.any()):
        return
    if (column.numerals.marks or set(shown)) == {other_mark(mark)}:
        raise ValueError(
            f"Column {column.name!r} is ambiguous: {column.cite(column.numerals.is_ambiguous)}. "
            f"The fit saw decimal {MARK_NAMES[mark]}, and this table has decimal "
            f"{MARK_NAMES[other_mark(mark)]}. Give its mark with --decimal, or write plain numbers."
        )
