"""One column as its values and their counts, whether it is whole or a sum of pieces."""

import datetime
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.tables.cells import missing
from parsimon.tables.cells.dates import Dates
from parsimon.tables.cells.numerals import Numerals
from parsimon.tables.cells.shapes import Shape, shapes_of

# How the values are held: numbers, seconds for the next two, and text for the next two.
# Pieces that disagree add up to "mixed".
type Storage = Literal["number", "boolean", "date", "duration", "text", "category", "mixed"]

_GLIMPSE = 200
_ENDS = 50  # the values at each end that thinning keeps, since codes and stray words are there
_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


@dataclass(frozen=True)
class Column:
    """Blank cells are only counted. Text has each value once; numbers do after `tallied`."""

    name: str
    storage: Storage
    values: np.ndarray
    counts: Ints
    rows: pd.Index  # the label of a row that has each value
    n_blank: int
    places: Ints | None = None  # each row's value, with -1 for a blank. A sum has no rows.
    n_thinned: int = 0  # values that were dropped, to bound the size of a sum
    categories: pd.CategoricalDtype | None = None

    @classmethod
    def of(cls, series: pd.Series, as_text: bool = False) -> Column:
        name, labels = str(series.name), series.index
        if isinstance(series.dtype, pd.CategoricalDtype) and not as_text:
            places, found = pd.factorize(series)
            spellings = np.array([spelt(value) for value in found], object)
            column = cls._counted(name, "category", spellings, places, labels)
            return replace(column.without(spellings == ""), categories=series.dtype)
        storage, values = ("text", None) if as_text else _native(series)
        if values is None:
            return cls._counted(name, "text", *_spellings(series), labels)
        is_there = series.notna().to_numpy()
        if values.dtype.kind == "f":
            is_there = is_there & ~np.isnan(values)
            if np.isinf(values).any():
                row = labels[int(np.isinf(values).argmax())]
                raise ValueError(f"Column {name!r} has an infinite value in row {row}.")
        ones = np.broadcast_to(np.int64(1), values.shape)
        return cls(name, storage, values, ones, labels, 0, np.arange(values.size)).without(
            ~is_there
        )

    @classmethod
    def _counted(
        cls, name: str, storage: Storage, values: np.ndarray, places: Ints, labels: pd.Index
    ) -> Column:
        counts = np.bincount(places + 1, minlength=values.size + 1)
        # Values are numbered as they first appear.
        rows = labels[np.maximum.accumulate(places).searchsorted(np.arange(values.size))]
        return cls(name, storage, values, counts[1:], rows, int(counts[0]), places)

    @property
    def is_spelt(self) -> bool:
        return self.storage in ("text", "category")

    @property
    def n_filled(self) -> int:
        return int(self.counts.sum())

    @property
    def n_distinct(self) -> int:
        return self.tallied.values.size + self.n_thinned

    @cached_property
    def glimpse(self) -> Column:
        """A few values from all over it, which show whether reading them all is worthwhile."""
        if self.values.size <= 2 * _GLIMPSE:
            return self
        some = slice(None, None, self.values.size // _GLIMPSE)
        return Column(
            self.name, self.storage, self.values[some], self.counts[some], self.rows[some], 0
        )

    @cached_property
    def shapes(self) -> list[Shape]:
        return list(shapes_of(self.values))

    @cached_property
    def numerals(self) -> Numerals:
        return Numerals(self.values, self.shapes)

    @cached_property
    def dates(self) -> Dates:
        return Dates(self.values.size, self.shapes)

    @cached_property
    def is_word(self) -> Bools:
        """Whether each value is a word that means, among numbers, that there is none."""
        return self.is_among(missing.WORDS)

    def is_among(self, spellings: Collection[str]) -> Bools:
        """Whether each value is one of these: -1 is, if they have ``"-1.0"``."""
        if not spellings:
            return np.zeros(self.values.size, bool)
        numbers = as_floats(spellings)
        if not self.is_spelt:
            return np.isin(self.values, numbers if self.storage == "number" else [])
        forms = {*spellings, *(form for x in numbers for form in (spelt(x), repr(x)))}
        return np.fromiter(map(forms.__contains__, self.values.tolist()), bool, self.values.size)

    def without(self, is_gone: Bools) -> Column:
        """With blanks in place of these values."""
        if not is_gone.any():
            return self
        kept = ~is_gone
        moved = np.append(np.where(kept, kept.cumsum() - 1, -1), -1)
        return replace(
            self,
            values=self.values[kept],
            counts=self.counts[kept],
            rows=self.rows[kept],
            n_blank=self.n_blank + int(self.counts[is_gone].sum()),
            places=None if self.places is None else moved[self.places],
        )

    def by_row(self, values: np.ndarray, blank: Any) -> np.ndarray:
        """From something for each value, that for each row."""
        assert self.places is not None
        if not (self.is_spelt or self.n_blank) and values.size == self.places.size:
            return values
        return np.append(values, blank)[self.places]

    def cite(self, is_meant: Bools) -> str:
        """The first of these values, for a message."""
        k = int(is_meant.argmax())
        if self.rows.dtype.kind == "i":
            k = int(np.flatnonzero(is_meant)[self.rows[is_meant].argmin()])
        return f"row {self.rows[k]} has {spelt(self.values[k])[:60]!r}"

    @cached_property
    def tallied(self) -> Column:
        """With each value once."""
        if self.is_spelt or self.places is None:
            return self
        if (self.values[1:] > self.values[:-1]).all():  # as row numbers are
            return replace(self, places=None)
        values, counts = np.unique(self.values, return_counts=True)
        # Only text is ever cited by the rule, and finding first rows would treble the time.
        return replace(
            self, values=values, counts=counts, rows=self.rows[: values.size], places=None
        )

    @cached_property
    def spellings(self) -> Column:
        """As text, for use as levels."""
        if self.is_spelt:
            return self
        distinct = self.tallied
        values = distinct.values
        if self.storage == "date":
            values = pd.to_datetime(values, unit="s").to_numpy(object)
        text = np.array([spelt(value) for value in values.tolist()], object)
        found = replace(distinct, storage="text", values=text)
        if self.places is None:
            return found
        return replace(found, places=self.by_row(distinct.values.searchsorted(self.values), -1))

    def __add__(self, other: Column) -> Column:
        n_blank = self.n_blank + other.n_blank
        if "mixed" in (self.storage, other.storage):
            return replace(self, storage="mixed")
        if not (self.values.size and other.values.size):
            return replace(self if self.values.size else other, n_blank=n_blank, places=None)
        if self.storage != other.storage:
            return replace(self, storage="mixed")
        both = np.concatenate([self.values, other.values])
        places, values = pd.factorize(both, sort=not self.is_spelt)
        counts = np.bincount(places, np.concatenate([self.counts, other.counts])).astype(np.int64)
        rows = self.rows.append(other.rows)[np.unique(places, return_index=True)[1]]
        n_thinned = self.n_thinned + other.n_thinned
        return Column(
            self.name, self.storage, values, counts, rows, n_blank, None, n_thinned, self.categories
        )

    def thinned(self, most: int) -> Column:
        """Without its rows, and with about ``most`` values: every so many in sorted order.

        Each takes over the counts of those dropped before it, so quantiles hardly move.
        """
        whole = replace(self.tallied, places=None)
        if whole.values.size <= most + 2 * _ENDS:
            return whole
        order = whole.values.argsort(kind="stable")
        is_exact = whole.is_word[order]
        is_exact[:_ENDS] = is_exact[-_ENDS:] = True
        ranks = whole.counts[order].cumsum()
        is_kept = is_exact | np.roll(is_exact, -1)
        is_kept[ranks.searchsorted(np.linspace(1, ranks[-1], most))] = True
        kept = order[is_kept]
        return replace(
            whole,
            values=whole.values[kept],
            counts=np.diff(ranks[is_kept], prepend=0),
            rows=whole.rows[kept],
            n_thinned=whole.n_thinned + whole.values.size - kept.size,
        )


def spelt(value: Any) -> str:
    """One value as text, whatever else its column holds: 4.0 is ``4``."""
    if isinstance(value, float | np.floating) and value.is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def as_floats(spellings: Collection[str]) -> list[float]:
    """Those that are plain numbers."""
    return [float(s) for s in spellings if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", s)]


def _native(series: pd.Series) -> tuple[Storage, np.ndarray | None]:
    """The values of a type that is believed. Whole numbers stay exact."""
    if series.dtype == object:
        held = pd.api.types.infer_dtype(series)
        types = {"boolean": "boolean", "integer": "Int64", "floating": float, "decimal": float}
        types["mixed-integer-float"] = float
        try:
            series = series.astype(types[held]) if held in types else series  # type: ignore[call-overload]
        except OverflowError, TypeError:  # too long for 64 bits
            return "text", None
    if isinstance(series.dtype, pd.PeriodDtype):
        series = series.dt.to_timestamp()
    match series.dtype.kind:
        case "b":
            return "boolean", series.to_numpy(bool, na_value=False)
        case "i" | "u":
            return "number", series.to_numpy(f"{series.dtype.kind}8", na_value=0)
        case "f":
            return "number", series.to_numpy(float, na_value=np.nan)
        case "M":
            return "date", _seconds(pd.DatetimeIndex(series).tz_localize(None).to_numpy())
        case "m":
            return "duration", pd.TimedeltaIndex(series).total_seconds().to_numpy()
    return "text", None


def _seconds(moments: np.ndarray) -> Floats:
    return np.asarray((moments - np.datetime64(0, "s")) / np.timedelta64(1, "s"))


def _spellings(series: pd.Series) -> tuple[np.ndarray, Ints]:
    """The distinct cells as trimmed text, and each row's place among them."""
    try:
        places, found = pd.factorize(series.array if series.dtype != object else series.to_numpy())
    except TypeError, NotImplementedError:
        raise ValueError(
            f"Column {series.name!r} holds lists or records; name it with --ignore."
        ) from None
    values = np.asarray(found, object)
    cells = values.tolist()
    trimmed = [cell.strip() if type(cell) is str else _typed(cell) for cell in cells]
    if trimmed != cells or not all(trimmed):
        values = np.array(trimmed, object)
        values[values == ""] = None
        merged, values = pd.factorize(values)
        places = np.append(merged, -1)[places]
    return values, places


def _typed(value: Any) -> str:
    """A cell that is no text among some that are. A true 3.504 must not pass for thousands."""
    text = spelt(value).strip()
    return f"{text}0" if isinstance(value, float) and _LIKE_THOUSANDS.fullmatch(text) else text
