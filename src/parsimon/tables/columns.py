"""What a column holds: numbers, levels of a factor, or labels of rows."""

import re
import unicodedata
from difflib import get_close_matches
from enum import Enum, auto

import numpy as np
import pandas as pd

_MISSING = [
    "",
    "na",
    "n/a",
    "n.a.",
    "#n/a",
    "#div/0!",
    "#value!",
    "<na>",
    "nan",
    "null",
    "none",
    "missing",
    "?",
    ".",
    "-",
    "--",
]
_SAMPLE = 1_000  # rows that show whether a long column is text
_COMMA_NUMBER = r"[+-]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}|[^,]*"
# One with a currency, a percent sign or marks between its digits
_DRESSED_NUMBER = r"[-+−(]?[$€£¥]?\s?[-+−]?\d[\d.,'’\s\u00a0\u202f]*[%$€£¥)]?"  # noqa: RUF001
_IDENTIFIER_NAME = re.compile(
    r"(?i:\(column \d+\)|unnamed: \d+|index|row|rownames|(.*[\W_])?id)|.*[a-z]I[dD]"
)


class Kind(Enum):
    NUMBER = auto()
    FACTOR = auto()
    IDENTIFIER = auto()


def classify(column: pd.Series, is_factor: bool) -> tuple[Kind, pd.Series]:
    """What a column is, with its numbers or its levels. The user may say that it ``is_factor``."""
    has_levels = is_factor or isinstance(column.dtype, pd.CategoricalDtype)
    numbers = None if has_levels else as_numbers(column)
    if numbers is None:
        levels = as_levels(column)
        # Levels that are mostly seen once say nothing about new rows.
        is_label = not is_factor and levels.nunique() > max(2, levels.count() / 2)
        return Kind.IDENTIFIER if is_label else Kind.FACTOR, levels
    values = finite(numbers)
    is_label = is_row_number(str(column.name), values[~np.isnan(values)])
    return Kind.IDENTIFIER if is_label else Kind.NUMBER, numbers


def is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with the usual spellings of a missing value as NaN."""
    text = column.astype("string").str.strip()
    return text.mask(text.str.lower().isin(_MISSING))


def has_decimal_commas(column: pd.Series) -> bool:
    """Whether text is numbers like 1.234,5, with a comma that cannot be marking thousands."""
    present = as_text(column).dropna()
    is_numbers = present.str.fullmatch(_COMMA_NUMBER).all()
    return bool(is_numbers and not present.str.fullmatch(_MAYBE_THOUSANDS).all())


def with_decimal_points(column: pd.Series) -> pd.Series:
    """Text from a file with decimal commas, respelt if it is all numbers."""
    text = as_text(column)
    if not text.dropna().str.fullmatch(_COMMA_NUMBER).all():
        return column
    return text.str.replace(".", "").str.replace(",", ".")


def as_numbers(column: pd.Series) -> pd.Series | None:
    """The column as floats, or None if it is text. A mix of the two is an error."""
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    text = as_text(column)
    present = text.dropna()
    # Text is slow to try as numbers, and a few rows nearly always show that it is none.
    if present.size > 2 * _SAMPLE and not _has_digits(present.sample(_SAMPLE, random_state=0)):
        return None
    if present.str.lower().isin(["true", "false"]).all():
        return (text.str.lower() == "true").astype(float)
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    unread = text[numbers.isna() & text.notna()]
    if unread.empty:
        return numbers
    is_dressed = unread.str.fullmatch(_DRESSED_NUMBER)
    if 2 * (~is_dressed).sum() > present.size:
        return None
    odd = unread if is_dressed.all() else unread[~is_dressed]
    raise ValueError(
        f"Column {column.name!r} looks numeric, but row {odd.index[0]} has {odd.iloc[0]!r}. "
        "Write a plain number there. A predictor can also be named with --factor or --ignore."
    )


def _has_digits(text: pd.Series) -> bool:
    return bool(text.str.contains(r"(?i)^\W*\d|^true$|^false$").any())


def numbers_only(column: pd.Series) -> np.ndarray:
    """The values of a column that may not be text; NaN where they are missing."""
    numbers = as_numbers(column)
    if numbers is None:
        text = as_text(column).dropna()
        odd = text[pd.to_numeric(text, errors="coerce").isna()]
        raise ValueError(
            f"Column {column.name!r} must hold numbers, but row {odd.index[0]} has {odd.iloc[0]!r}."
        )
    return finite(numbers)


def finite(numbers: pd.Series) -> np.ndarray:
    values = numbers.to_numpy(float)
    if np.isinf(values).any():
        row = numbers.index[int(np.isinf(values).argmax())]
        raise ValueError(f"Column {numbers.name!r} has an infinite value in row {row}.")
    return values


def as_levels(column: pd.Series) -> pd.Series:
    """Text in which levels that differ only in how they were typed take their commonest form."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object).infer_objects()
    if pd.api.types.is_float_dtype(column):
        column = column.convert_dtypes()  # A gap turns 1 into 1.0.
    text = as_text(column)
    return text.map(respelt(text.value_counts()))


def respelt(counts: pd.Series) -> dict[str, str]:
    """For each spelling that was counted, the commonest of its level."""
    spellings = counts.sort_index().sort_values(kind="stable").index
    commonest = {level_key(spelling): spelling for spelling in spellings}
    return {spelling: commonest[level_key(spelling)] for spelling in spellings}


def level_key(spelling: str) -> str:
    """Without letter case, doubled spaces, a full stop, or Unicode's variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split()).removesuffix(".")


def number_key(spelling: str) -> float | str:
    """What 4, 04 and 4.0 have in common."""
    try:
        return float(spelling)
    except ValueError:
        return level_key(spelling)


def is_row_number(name: str, values: np.ndarray) -> bool:
    """Whether numbers label the rows: whole, all different, and named like an identifier."""
    if values.size < 2 or not _IDENTIFIER_NAME.fullmatch(name):
        return False
    return bool((values == np.round(values)).all()) and np.unique(values).size == values.size


def find(names: list[str], name: str, kind: str = "column") -> str:
    """The column of that name, however it is typed, if that leaves no doubt."""
    if name in names:
        return name
    alike = [other for other in names if level_key(other) == level_key(name)]
    if len(alike) == 1:
        return alike[0]
    close = alike or get_close_matches(name, names, n=1)
    hint = f"Did you mean {close[0]!r}?" if close else f"The {kind}s are {some(names, 12)}."
    raise ValueError(f"There is no {kind} {name!r}. {hint}")


def some(names: list[str], most: int = 5) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
