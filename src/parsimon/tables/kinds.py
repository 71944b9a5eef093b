"""The one rule that gives a column its kind, in a file or a frame, whole or in pieces."""

import re
from typing import Literal

import numpy as np

from parsimon.runtime.arrays import Bools, Floats
from parsimon.tables.cells import dates, moments, numbers
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.numerals import is_currency

type Kind = Literal["number", "factor", "date", "identifier", "empty"]

_FEW_LEVELS = 12  # So few values, with a recurring word among them, are a scale: 1, 2, "3 or more".
_FEW_UNITS = 3  # More endings than this belong to labels, such as the seats 12A to 12F.
_ENDS_IN_ID = r"\w*(aid|acid|oid|valid|lipid|fluid)|bid|grid|humid|rapid|liquid|solid|mid|covid"
_IDENTIFIER = re.compile(
    r"\(column \d+\)|unnamed \d+|index|row ?(names?)?|obs|seqn|subject|case|record|account"
    r"|id( .*)?|(.* )?(no|nr|num|number|key|serial|ref|code|#)"
    rf"|(.* )?(?!({_ENDS_IN_ID})$)\w*id"
)
_POSTCODE = re.compile(r"(.* )?(zip|zip ?code|post ?code|postal ?code|plz|fips)")
_DATE = re.compile(
    r"(?!.*to date)(.* )?(date|datetime|timestamp|datum|fecha|dob)( .*)?|day|.*ed (at|on)"
)
_BREAKS = re.compile(r"[\s_.:-]+|(?<=[a-z])(?=[A-Z#])")
# Any name that one of the three could match has one of these, which is much quicker to look for.
_TELLING = re.compile(
    r"(?i)id|col|unn|ind|row|obs|se[qr]|sub|cas|re[cf]|acc|n[oru]|key|cod|#|zip|plz|fips"
    r"|da[ty]|tim|fec|dob|(at|on)$"
)


def _words(name: str) -> str:
    """PolicyNo and policy_no. are both ``policy no``."""
    return _BREAKS.sub(" ", name).strip().lower()


def may_be_no_number(name: str) -> bool:
    """Whether numbers under this name could be identifiers, codes or dates."""
    if not _TELLING.search(name):
        return False
    words = _words(name)
    return any(pattern.fullmatch(words) for pattern in (_IDENTIFIER, _POSTCODE, _DATE))


def kind_of(column: Column, is_factor: bool = False) -> Kind:
    """A type that a frame declares is believed, and text is judged by what all of it says."""
    if column.values.size == 0:
        return "empty"
    if is_factor:
        return "factor"
    if column.storage == "category":
        return _kind_of_labels(column)
    if column.storage == "date":
        return "date"
    if column.storage == "number":
        return _kind_of_numbers(column, column.values)
    if column.storage != "text" or numbers.is_boolean(column):
        return "number"
    if column.is_word.all():
        return "empty"
    if _is_named_code(column):
        return _kind_of_labels(column)
    kind = kind_of_text(column)
    if kind != "number":
        return kind or _kind_of_labels(column)
    values = column.numerals.values(".")[~column.is_word]
    if column.numerals.is_padded.any():
        as_codes = _kind_of_labels(column)
        # Measurements such as 07.25 are padded only to line up.
        return "number" if as_codes == "identifier" and (values % 1).any() else as_codes
    return "number" if column.numerals.unit.any() else _kind_of_numbers(column, values)


def _is_named_code(column: Column) -> bool:
    """Under a name such as ``subject``, 207a beside 100 is one more label and no mistake."""
    if not _IDENTIFIER.fullmatch(_words(column.name)):
        return False
    return any(
        re.fullmatch(r"[\w-]*[A-Za-z][\w-]*", cell) for cell in column.values[~column.is_word]
    )


def kind_of_text(column: Column) -> Literal["number", "date"] | None:
    """What most of it is, or None for labels. A cell that then does not fit is an error."""
    if _is_numeral(column.glimpse).any():
        is_number = _is_numeral(column)
        if _prevails(column, is_number):
            if (is_odd := ~is_number & ~column.is_word).any():
                raise ValueError(
                    f"Column {column.name!r} looks numeric, but {column.cite(is_odd)}. Write a "
                    f"number there, or name that value with --missing. {numbers.WAY_OUT}"
                )
            return "number"
    if not moments.is_date(column.glimpse).any():
        return None
    return "date" if _prevails(column, moments.is_date(column) | column.dates.is_never) else None


def _is_numeral(column: Column) -> Bools:
    """Endings that vary are no units, unless they are money or the values are many."""
    numerals = column.numerals
    units = numerals.units[1:]
    if all(map(is_currency, units)):
        return numerals.is_number
    is_bare = numerals.is_number & (numerals.unit == 0)
    is_shared = len(units) == 1 and not (is_bare & (numerals.values(".") != 0)).any()
    if is_shared or (len(units) <= _FEW_UNITS and column.n_distinct > _FEW_LEVELS):
        return numerals.is_number
    return is_bare


def _prevails(column: Column, is_read: Bools) -> bool:
    """Whether such values are most of the rows or of the values, and the rest no levels."""
    is_odd = ~is_read & ~column.is_word
    n_odd = column.counts[is_odd].sum()
    most = _FEW_LEVELS + 2 * min(int(is_odd.sum()) - 1, _FEW_LEVELS)  # as with the cards 2 to A
    if n_odd > is_odd.sum() and column.n_distinct <= min(most, column.n_filled / 3):
        return False
    return bool(column.counts[is_read].sum() >= n_odd or is_read.sum() > 2 * is_odd.sum())


def _kind_of_labels(column: Column) -> Kind:
    """Levels that are mostly seen once say nothing about new rows."""
    return "identifier" if column.n_distinct > max(2, column.n_filled / 2) else "factor"


def _kind_of_numbers(column: Column, values: Floats) -> Kind:
    words = _words(column.name)
    is_joined = dates.are_run_together(values.min(), values.max())
    if is_joined or _DATE.fullmatch(words):
        is_dated = not np.isnan(dates.from_numbers(values.astype(float))).any()
        # Smaller counts are as likely those of R or SAS, which start elsewhere.
        if is_dated and values.max() > dates.SERIAL_OF_1970 and not _IDENTIFIER.fullmatch(words):
            return "date"
    if not may_be_no_number(column.name) or (values != np.floor(values)).any():
        return "number"
    if _POSTCODE.fullmatch(words):
        return _kind_of_labels(column)
    filled = column.without(column.is_word)
    is_unique = filled.n_distinct == filled.n_filled > 1
    if words in ("number", "num", "no"):  # Alone these may name counts, which do not run on.
        is_unique &= bool(np.ptp(values) < 2 * filled.n_filled)
    return "identifier" if is_unique and _IDENTIFIER.fullmatch(words) else "number"
