"""The words and the numbers that people write where there is no value."""

from collections.abc import Iterable

import numpy as np

from parsimon.runtime.arrays import Bools, Floats, Ints


def _cases(words: Iterable[str]) -> frozenset[str]:
    return frozenset(form for w in words for form in (w, w.lower(), w.upper(), w.capitalize()))


# Among two or more classes, only these say that the class is unknown.
NO_CLASS = _cases(["NA", "N/A", "n.a.", "#N/A", "<NA>", "NaN", "null", "?"])
# Among numbers and dates. Among labels each is a label.
WORDS = NO_CLASS | _cases(
    [
        *("None", "missing", "NaT", "-NaN", ".", "..", "-", "--", "\u2013", "\u2014", "\\N"),
        *("#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!", "#NA", "#N/A N/A"),
        *("1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"),
    ]
)

_NINES = [9.0] + [float("9" * k + end) for k in range(2, 13) for end in ("", ".9", ".99", ".999")]
_ROUND = [-digit * 10.0**power for digit in range(1, 10) for power in range(10)]
_CONVENTIONAL = np.unique([*_NINES, *np.negative(_NINES), *_ROUND])
_STEPS = 3  # A code is over so many steps of a scale away: -1 beside 0, 1 and 2 is a value.
_LONE_NINE = 3  # ranges. Small counts do reach 9, so it must be further off than 99.


def is_conventional(numbers: Floats) -> Bools:
    """Whether each is all nines, or negative and round."""
    return _CONVENTIONAL.take(_CONVENTIONAL.searchsorted(numbers), mode="clip") == numbers


def may_have_codes(block: Floats, low: Floats, high: Floats) -> Bools:
    """For each row of values, a quick test that `codes_among` cannot pass without."""
    is_suspect = is_conventional(low) & (low < 0) | is_conventional(high)
    if not is_suspect.any():
        return is_suspect
    rows = block[is_suspect]
    rest = np.where(is_conventional(rows), np.nan, rows)
    least, most = np.fmin.reduce(rest, axis=1), np.fmax.reduce(rest, axis=1)
    is_above = high[is_suspect] - most > most - least
    is_suspect[is_suspect] = is_above | ~(low[is_suspect] >= np.minimum(least, 0))
    return is_suspect


def codes_among(values: Floats, counts: Ints) -> Floats:
    """Those of these sorted, distinct values that are conventional, repeated and far off."""
    is_code = counts > 1
    is_code[is_code] = is_conventional(values[is_code])
    while is_code.any():
        is_far = are_far(values[is_code], values[~is_code], counts[~is_code])
        if is_far.all():
            break
        is_code[is_code] = is_far  # The others are data, and widen the range.
    return values[is_code]


def are_far(codes: Floats, rest: Floats, counts: Ints) -> Bools:
    """Whether each conventional code stands apart from these sorted, distinct values."""
    if rest.size < 2:  # -1 beside 1 is one of two values.
        return np.zeros(codes.size, bool)
    low, high = rest[0], rest[-1]
    distance = np.maximum(low - codes, codes - high)
    is_nines = np.isin(np.abs(codes), _NINES)
    needed = np.where(is_nines, high - low, np.inf) * np.where(codes == 9, _LONE_NINE, 1)
    if low >= 0:  # The sign is evidence too, so a long tail on the other side does not count.
        needed[codes < 0] = median(rest, counts) - low
    return (distance > needed) & (distance > _STEPS * np.diff(rest).min())


def median(values: Floats, counts: Ints) -> float:
    """That of sorted values, each repeated so often."""
    ranks = counts.cumsum()
    middle = ranks.searchsorted([(ranks[-1] + 1) // 2, ranks[-1] // 2 + 1])
    return float(values[middle].mean())
