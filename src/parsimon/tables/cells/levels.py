"""A column as levels: which spellings are one level, and which level a new spelling is."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from typing import Literal, NamedTuple

import numpy as np

from parsimon.tables.cells.column import Column, as_floats, spelt
from parsimon.tables.columns import folded

# What the levels were: text, numbers, or whatever a model of format 1 made of them
type Matching = Literal["text", "number", "format-1"]

MISSING, OTHER = "(missing)", "(other)"

# Strays are together at most this share of the usual spelling. Case often tells letters apart.
_STRAY, _STRAY_LETTER = 1 / 3, 1 / 10
_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1+)+")  # as in AA, Aa and aa, where case is the point
_FORMAT_1_MISSING = frozenset(
    [
        *("na", "n/a", "n.a.", "#n/a", "#div/0!", "#value!", "<na>", "nan", "null", "none"),
        *("missing", "?", ".", "-", "--"),
    ]
)


class Levels(NamedTuple):
    counts: dict[str, int]
    of: dict[str, str]  # the level of each spelling
    strays: dict[str, str]  # those that differ visibly from it
    matching: Matching


def levels_of(column: Column, ignores_case: bool = False) -> Levels:
    """Spellings are one level if they look the same, or if one is plainly a slip for the other."""
    spellings = column.spellings
    counts = dict(zip(spellings.values.tolist(), spellings.counts.tolist(), strict=True))
    if column.storage != "text":
        is_number = len(as_floats(counts)) == len(counts)
        return Levels(counts, {s: s for s in counts}, {}, "number" if is_number else "text")
    if counts and all(re.fullmatch(r"-?\d+\.0", s) for s in counts):  # A gap turned 1 into 1.0.
        level = {s: s.removesuffix(".0") for s in counts}
        return Levels(_summed(counts, level), level, {}, "number")
    level = {s: _tidy(s) for s in counts}
    strays = _strays(_summed(counts, level), ignores_case)
    level = {s: strays.get(tidy, tidy) for s, tidy in level.items()}
    return Levels(_summed(counts, level), level, strays, "text")


def by_row(column: Column) -> np.ndarray:
    """Each row's level, or None if it is blank."""
    level, cells = levels_of(column).of, column.spellings
    return cells.by_row(np.array([level[cell] for cell in cells.values.tolist()], object), None)


def _tidy(spelling: str) -> str:
    """Without the differences that nobody sees."""
    return " ".join(unicodedata.normalize("NFC", spelling.replace("\0", "")).split())


def _summed(counts: dict[str, int], level: dict[str, str]) -> dict[str, int]:
    sums: dict[str, int] = defaultdict(int)
    for spelling, count in counts.items():
        sums[level[spelling]] += count
    return dict(sums)


def _grouped[Key: Hashable](
    spellings: Iterable[str], key: Callable[[str], Key]
) -> dict[Key, list[str]]:
    groups = defaultdict(list)
    for spelling in spellings:
        groups[key(spelling)].append(spelling)
    return groups


def _strays(counts: dict[str, int], ignores_case: bool) -> dict[str, str]:
    strays: dict[str, str] = {}
    for key, group in _grouped(sorted(counts), folded).items():
        if len(group) == 1 or not key or _GENOTYPE.fullmatch(key):
            continue
        usual = max(group, key=counts.__getitem__)
        others = [spelling for spelling in group if spelling != usual]
        share = _STRAY if len(key) > 1 else _STRAY_LETTER
        n_others = sum(counts[spelling] for spelling in others)
        if ignores_case or n_others <= max(share * counts[usual], 1):
            strays |= dict.fromkeys(others, usual)
    return strays


def matcher(known: list[str], matching: Matching) -> Callable[[str], str | None]:
    """A function from a spelling in new rows to the one known level that it can be, if any."""
    if matching == "format-1":
        return _format_1_matcher(known)
    exact, by_fold, by_number = set(known), _grouped(known, folded), _grouped(known, _number)

    def match(spelling: str) -> str | None:
        for form in (spelling, _tidy(spelling)):
            if form in exact:
                return form
        key, number = folded(spelling), _number(spelling)
        alike = [] if _GENOTYPE.fullmatch(key) else by_fold.get(key, [])
        # A code such as 038 loses its zeros in a spreadsheet, but never gains any.
        if number is not None and (
            matching == "number" or spelling.removesuffix(".0") == spelt(number)
        ):
            alike = alike or by_number.get(number, [])
        return alike[0] if len(alike) == 1 else None

    return match


def _number(spelling: str) -> float | None:
    """Its value, unless a float would confuse it with its neighbours."""
    return next((x for x in as_floats([spelling]) if abs(x) < 2**53), None)


def _format_1_matcher(known: list[str]) -> Callable[[str], str | None]:
    """Format 1 ignored case everywhere, took 4, 04 and 4.0 as one, and ``None`` as missing."""

    def text(spelling: str) -> str:
        return folded(spelling).removesuffix(" 00:00:00")

    def number(spelling: str) -> float | str:
        return next(iter(as_floats([spelling.lower()])), text(spelling))

    level = {number(s): s for s in known} | {text(s): s for s in known}

    def match(spelling: str) -> str | None:
        spelling = spelling.strip()
        if spelling.lower() in _FORMAT_1_MISSING:
            spelling = MISSING
        return level.get(text(spelling), level.get(number(spelling)))

    return match
