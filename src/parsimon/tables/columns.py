"""What a column holds: numbers, levels of a factor, or labels of rows."""

import re
import unicodedata

import numpy as np
import pandas as pd

_MISSING = ["", "na", "n/a", "#n/a", "nan", "null", "missing", "?", ".", "-", "--"]
_COMMA_NUMBER = r"[+-]?(?:\d+|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d+)?(?:[eE][+-]?\d+)?"
_MAYBE_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}|[^,]*"
_DRESSED_NUMBER = r"[-+−(]?[$€£¥]?\s?[-+−]?\d[\d.,'’\s\u00a0\u202f]*[%$€£¥)]?"  # noqa: RUF001
_IDENTIFIER_NAME = re.compile(r"(?i:\(column \d+\)|index|row|(.*[\W_])?id)|.*[a-z]I[dD]")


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
    if present.str.lower().isin(["true", "false"]).all():
        return (text.str.lower() == "true").astype(float)
    numbers = pd.to_numeric(text, errors="coerce").astype(float)
    unread = present[numbers[present.index].isna()]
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


def finite(numbers: pd.Series) -> np.ndarray:
    values = numbers.to_numpy(float)
    if np.isinf(values).any():
        row = numbers.index[np.isinf(values).argmax()]
        raise ValueError(f"Column {numbers.name!r} has an infinite value in row {row}.")
    return values


def as_levels(column: pd.Series) -> pd.Series:
    """Text in which levels that differ only in how they were typed take their commonest form."""
    if pd.api.types.is_float_dtype(column):
        column = column.convert_dtypes()  # A gap turns 1 into 1.0.
    text = as_text(column)
    spellings = text.value_counts().sort_index().sort_values(kind="stable").index
    commonest = {_level(spelling): spelling for spelling in spellings}
    return text.map({spelling: commonest[_level(spelling)] for spelling in spellings})


def _level(spelling: str) -> str:
    """Without letter case, doubled spaces, a full stop, or Unicode's variants of a character."""
    return " ".join(unicodedata.normalize("NFKC", spelling).casefold().split()).removesuffix(".")


def is_row_number(name: str, values: np.ndarray) -> bool:
    """Whether numbers label the rows: whole, all different, and named like an identifier."""
    if not _IDENTIFIER_NAME.fullmatch(name):
        return False
    return bool((values == np.round(values)).all()) and np.unique(values).size == values.size
