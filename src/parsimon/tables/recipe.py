"""How the columns of a table become terms, as plain data that a saved model can hold.

A step turns one column into parts. A part is one number, or the indicators of some levels, and
enters or leaves a model whole.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.tables import columns
from parsimon.tables.cells import dates, levels, moments, numbers
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.dates import DAY, Order
from parsimon.tables.cells.levels import MISSING, OTHER, Matching
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.columns import counted, shown, some

type Period = Literal["month", "weekday", "hour"]

SEASONS: dict[Period, list[str]] = {
    "month": [name[:3] for name in dates.MONTHS],
    "weekday": ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
    "hour": [f"{hour:02}" for hour in range(24)],
}
_FAR = 0.5  # A new value is far off if it is this share of the fitted range beyond it,
_TINY = 0.1  # or this share of the least of positive values, as after a change of units.


class Remark(NamedTuple):
    """Something about new rows. A warning means that their predictions are not to be trusted."""

    text: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"Warning: {self.text}" if self.is_warning else self.text


@dataclass(frozen=True)
class Number:
    """Its value, with ``fill`` where it is missing; with ``indicator``, also whether it is."""

    name: str
    fill: float
    low: float | None = None
    high: float | None = None
    indicator: bool = False
    decimal: Mark | None = "."  # Format 1 did not record it, and followed each new table.
    unit: str = ""
    missing: tuple[str, ...] = ()
    kind: Literal["number"] = "number"

    @property
    def parts(self) -> list[list[str]]:
        return [[self.name], [f"{self.name} is missing"]] if self.indicator else [[self.name]]

    @property
    def titles(self) -> list[str]:
        """A name for each part."""
        return [part[0] for part in self.parts]

    def read(self, column: Column) -> Floats:
        """For each row, with NaN where it is missing."""
        values = numbers.read(column, self.decimal or ".", self.unit, self.missing)
        return column.by_row(values, np.nan)

    def blocks(self, values: Floats) -> list[np.ndarray]:
        return _filled(values, self.fill, self.indicator)

    def remarks(self, column: Column, values: Floats, rows: pd.Index) -> list[Remark]:
        found = _gaps(self.name, values, shown(self.fill))
        if self.low is not None and self.high is not None:
            is_far = _is_far(values, self.low, self.high)
            if self.unit == "%":
                is_odd = is_far | (values > 1) & (self.high <= 1)
                is_odd &= ~_is_far(values / 100, self.low, self.high)
                numbers.refuse_bare_percents(column, is_odd)
            if self.low > 0:
                is_far |= values < _TINY * self.low
            found += _outliers(self.name, is_far, rows, values, (self.low, self.high), shown)
        return found


@dataclass(frozen=True)
class Categorical:
    """An indicator for each of ``levels``, against ``base``.

    The ``pooled`` levels are the level ``(other)`` if there is one. If not, they count as the
    ``commonest``, as unknown levels always do.
    """

    name: str
    base: str
    levels: tuple[str, ...]
    commonest: str
    pooled: tuple[str, ...] = ()
    strays: dict[str, str] = field(default_factory=dict)  # spellings, and the level of each
    matching: Matching = "text"
    missing: tuple[str, ...] = ()
    kind: Literal["factor"] = "factor"

    @property
    def parts(self) -> list[list[str]]:
        return [[f"{self.name}={level}" for level in self.levels]]

    @property
    def titles(self) -> list[str]:
        return [self.name]

    def read(self, column: Column) -> Ints:
        """Each row's place among the levels: -1 for the base, and -2 if it is unknown."""
        place = {level: k for k, level in enumerate((self.base, *self.levels), -1)}
        place |= dict.fromkeys(self.pooled, place.get(OTHER, place[self.commonest]))
        match = levels.matcher(list(place), self.matching)
        column = column.without(column.is_among(self.missing)).spellings
        found = [match(self.strays.get(cell, cell)) for cell in column.values.tolist()]
        codes = np.array([-2 if level is None else place[level] for level in found], np.int64)
        return column.by_row(codes, place.get(MISSING, -2))

    def blocks(self, codes: Ints) -> list[np.ndarray]:
        return [np.where(codes == -2, (self.base, *self.levels).index(self.commonest) - 1, codes)]

    def remarks(self, column: Column, codes: Ints, rows: pd.Index) -> list[Remark]:
        if not (codes == -2).any():
            return []
        cells = column.spellings.by_row(column.spellings.values, np.array(MISSING, object))
        unknown = some([repr(cell) for cell in pd.unique(cells[codes == -2])])
        text = f"{self.name} has levels not seen before, taken as {self.commonest}: {unknown}."
        return [Remark(text, is_warning=True)]


@dataclass(frozen=True)
class Season:
    """An indicator for each of ``levels``. Any other month, weekday or hour counts as ``base``."""

    period: Period
    base: str
    levels: tuple[str, ...]

    def codes(self, seconds: Floats) -> Ints:
        places = pd.Index(self.levels).get_indexer(pd.Index(SEASONS[self.period]))
        found = places[phase(np.nan_to_num(seconds), self.period)]
        return np.where(np.isnan(seconds), -1, found)


@dataclass(frozen=True)
class Date:
    """A trend, in days since the moment ``origin``, and seasons. ``fill`` is in those days."""

    name: str
    origin: float
    span: float
    fill: float
    seasons: tuple[Season, ...] = ()
    indicator: bool = False
    order: Order | None = None
    first_year: int = dates.FIRST_YEAR
    missing: tuple[str, ...] = ()
    kind: Literal["date"] = "date"

    @property
    def parts(self) -> list[list[str]]:
        count = 1 + self.indicator
        seasons = zip(self.titles[count:], self.seasons, strict=True)
        indicators = [[f"{title}={level}" for level in own.levels] for title, own in seasons]
        return [[title] for title in self.titles[:count]] + indicators

    @property
    def titles(self) -> list[str]:
        gap = [f"{self.name} is missing"] if self.indicator else []
        return [f"{self.name} (days)", *gap, *(f"{self.name} ({s.period})" for s in self.seasons)]

    def read(self, column: Column) -> Floats:
        """Each row's moment, with NaN where it is missing."""
        found = moments.read(column, self.order, self.first_year, self.missing)
        return column.by_row(found, np.nan)

    def blocks(self, seconds: Floats) -> list[np.ndarray]:
        trend = _filled((seconds - self.origin) / DAY, self.fill, self.indicator)
        return trend + [season.codes(seconds) for season in self.seasons]

    def remarks(self, column: Column, seconds: Floats, rows: pd.Index) -> list[Remark]:
        seen = self.origin, self.origin + DAY * self.span
        found = _gaps(self.name, seconds, dates.written(self.origin + DAY * self.fill))
        is_far = _is_far(seconds, *seen)
        return found + _outliers(self.name, is_far, rows, seconds, seen, dates.written)


type Step = Number | Categorical | Date

_STEPS: dict[str, type[Step]] = {"number": Number, "factor": Categorical, "date": Date}


def phase(seconds: Floats, period: Period) -> Ints:
    """Each moment's place among the `SEASONS` of a period."""
    hours = np.floor(seconds / 3600).astype(np.int64)
    if period == "hour":
        return hours % 24
    if period == "weekday":
        return (hours // 24 + 3) % 7  # 1970 began on a Thursday.
    return (hours // 24).astype("datetime64[D]").astype("datetime64[M]").astype(np.int64) % 12


def _filled(values: Floats, fill: float, indicator: bool) -> list[np.ndarray]:
    is_missing = np.isnan(values)
    filled = np.where(is_missing, fill, values) if is_missing.any() else values
    return [filled, is_missing] if indicator else [filled]


def _gaps(name: str, values: Floats, fill: str) -> list[Remark]:
    count = int(np.isnan(values).sum())
    return [Remark(f"{name} is missing in {counted(count, 'row')}, taken as {fill}.")] * (count > 0)


def _is_far(values: Floats, low: float, high: float) -> np.ndarray:
    margin = _FAR * (high - low)
    return (values < low - margin) | (values > high + margin)


def _outliers(
    name: str,
    is_far: np.ndarray,
    rows: pd.Index,
    values: Floats,
    seen: tuple[float, float],
    write: Callable[[float], str],
) -> list[Remark]:
    if not is_far.any():
        return []
    first = int(is_far.argmax())
    text = (
        f"{name} is far outside the range that the fit saw ({write(seen[0])} to {write(seen[1])}) "
        f"in {counted(int(is_far.sum()), 'row')}: row {rows[first]} has {write(values[first])}."
    )
    return [Remark(text, is_warning=True)]


def record_of(step: Step | Season) -> dict[str, Any]:
    """As JSON holds it."""
    record = {part.name: getattr(step, part.name) for part in fields(step)}
    if isinstance(step, Date):
        record["seasons"] = [record_of(season) for season in step.seasons]
    return {key: list(v) if isinstance(v, tuple) else v for key, v in record.items()}


def step_of(record: dict[str, Any]) -> Step:
    given: dict[str, Any] = {
        key: tuple(v) if isinstance(v, list) else v for key, v in record.items()
    }
    if "seasons" in given:
        given["seasons"] = tuple(Season(**season) for season in given["seasons"])
    return _STEPS[record["kind"]](**given)


def terms_of(recipe: Sequence[Step]) -> list[str]:
    return [term for step in recipe for part in step.parts for term in part]


def sources_of(recipe: Sequence[Step]) -> list[str]:
    """The column that each term is made from."""
    return [step.name for step in recipe for part in step.parts for _ in part]


def assemble(recipe: Sequence[Step], blocks: Iterable[np.ndarray], n_rows: int) -> AnyMatrix:
    """X from the numbers or the integer codes of each part; sparse if it is mostly zeros."""
    widths = [len(part) for step in recipe for part in step.parts]
    if sum(widths) > 10 * len(widths) + 100:  # A row has at most one entry for each part.
        from scipy import sparse

        pieces = []
        for width, block in zip(widths, blocks, strict=True):
            if block.dtype.kind == "i":
                rows = (block >= 0).nonzero()[0]
                ones = np.ones(rows.size), (rows, block[rows])
                pieces.append(sparse.csc_array(ones, (n_rows, width)))
            else:
                pieces.append(sparse.csc_array(block[:, None], dtype=float))
        return sparse.hstack(pieces, format="csc")
    X = np.zeros((n_rows, sum(widths)), order="F")
    start = 0
    for width, block in zip(widths, blocks, strict=True):
        if block.dtype.kind == "i":
            rows = (block >= 0).nonzero()[0]
            X[rows, start + block[rows]] = 1.0
        else:
            X[:, start] = block
        start += width
    return X


def as_written(recipe: Sequence[Step], decimal: Mark | None, order: Order | None) -> list[Step]:
    """For new rows that the user says are written another way than the fit saw."""
    steps = list(recipe)
    for k, step in enumerate(steps):
        if decimal and isinstance(step, Number):
            steps[k] = replace(step, decimal=decimal)
        elif order and isinstance(step, Date):
            steps[k] = replace(step, order=order)
    return steps


def terms_in(recipe: Sequence[Step], table: pd.DataFrame) -> AnyMatrix:
    """X for some of the rows that the recipe was learned from."""
    blocks: list[np.ndarray] = []
    for step in recipe:
        values: Any = step.read(Column.of(table[step.name]))
        blocks += step.blocks(values)
    return assemble(recipe, blocks, len(table))


def apply(recipe: Sequence[Step], table: pd.DataFrame) -> tuple[AnyMatrix, list[Remark]]:
    """X for new rows, with their columns matched by name. Nothing is learned from them."""
    found = [Column.of(_column(table, step.name)) for step in recipe]
    marks: set[Mark] = set(table.attrs.get("marks", ()))
    for step, column in zip(recipe, found, strict=True):
        if isinstance(step, Number):
            marks |= numbers.marks_shown(column)
    blocks: list[np.ndarray] = []
    remarks: list[Remark] = []
    for step, column in zip(recipe, found, strict=True):
        if isinstance(step, Number):
            step = _with_mark(step, column, marks)
        values: Any = step.read(column)
        blocks += step.blocks(values)
        remarks += step.remarks(column, values, table.index)
    return assemble(recipe, blocks, len(table)), remarks


def _column(table: pd.DataFrame, name: str) -> pd.Series:
    if name in table:
        return table[name]
    if table.attrs.get("omits_zeros"):
        return pd.Series(0.0, table.index, name=name)
    return table[columns.find(list(table.columns), name)]


def _with_mark(step: Number, column: Column, marks: Collection[Mark]) -> Number:
    if step.decimal is None:
        return replace(step, decimal=numbers.learn_mark(column, None, marks))
    numbers.check_mark(column, step.decimal, marks)
    return step
