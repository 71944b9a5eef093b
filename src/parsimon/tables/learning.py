"""What is learned of one column: its kind, the step that makes its terms, and words for both."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats, Ints
from parsimon.tables import kinds
from parsimon.tables.cells import dates, levels, missing, moments, numbers
from parsimon.tables.cells.column import Column, as_floats, spelt
from parsimon.tables.cells.dates import DAY, Order
from parsimon.tables.cells.levels import MISSING, OTHER
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.columns import some
from parsimon.tables.hints import Hints
from parsimon.tables.kinds import Kind
from parsimon.tables.recipe import SEASONS, Categorical, Date, Number, Period, Season, Step, phase

MAX_LEVELS = 5_000

_ROWS_FOR_A_TERM = 5  # With fewer, one odd row sets its coefficient.
_SPANS: dict[Period, float] = {"month": 360, "weekday": 13, "hour": 1.9}  # days, to come round
_ROWS_IN_A_SEASON = 3


class Habits(NamedTuple):
    """How the table is written, as far as any of its columns shows."""

    marks: frozenset[Mark] = frozenset()
    orders: frozenset[Order] = frozenset()

    @classmethod
    def of(cls, found: Iterable[Column], marks: Iterable[Mark], has_fractions: bool) -> Habits:
        """``marks`` are those that the file's reader saw."""
        texts = [column for column in found if column.storage == "text"]
        shown = frozenset(marks).union(*map(numbers.marks_shown, texts))
        orders = frozenset[Order]().union(*map(moments.orders_shown, texts))
        return cls(frozenset(".") if has_fractions and not shown else shown, orders)  # type: ignore[arg-type]


@dataclass(slots=True)
class Reading:
    """How a column was understood. One without a step is left out, for ``reason``."""

    name: str
    kind: Kind
    n_missing: int
    step: Step | None = None
    reason: str = ""
    values: str = ""  # what it holds, unless its step says that
    codes: dict[str, int] = field(default_factory=dict)  # taken as missing, with their counts


def learn(column: Column, hints: Hints, habits: Habits) -> Reading:
    name, named = column.name, hints.codes(column.name)
    is_named = column.is_among(named)
    codes = _counts(column.values[is_named], column.counts[is_named])
    column = column.without(is_named)
    kind = kinds.kind_of(column, name in hints.factors)
    if kind == "identifier" and name in hints.keep and _is_numeric(column):
        kind = "number"
    if kind == "number":
        reading = learn_number(column, hints, habits)
    elif kind == "factor":
        reading = _factor(column, hints)
    elif kind == "date":
        reading = _date(column, hints, habits)
    elif kind == "identifier":
        distinct = f"{column.n_distinct:,} different values"
        reading = Reading(name, kind, column.n_blank, reason="an identifier", values=distinct)
    else:
        reading = Reading(name, kind, column.n_blank + column.n_filled, reason="empty")
    reading.codes |= codes
    return reading


def _is_numeric(column: Column) -> bool:
    return column.storage == "number" or (
        column.storage == "text" and kinds.kind_of_text(column) == "number"
    )


def _counts(values: np.ndarray, counts: Ints) -> dict[str, int]:
    distinct, places = np.unique(values, return_inverse=True)
    return dict(zip(map(spelt, distinct), map(int, np.bincount(places, counts)), strict=True))


def _sorted(values: Floats, column: Column) -> tuple[Floats, Ints]:
    """The distinct ones of these readings of a column's values, without NaN, and their counts."""
    is_there = ~np.isnan(values)
    values, counts = values[is_there], column.counts[is_there]
    if column.is_spelt and column.places is not None:  # Sorting alone is quicker than ranking.
        return np.unique(values.repeat(counts), return_counts=True)
    distinct, places = np.unique(values, return_inverse=True)
    return distinct, np.bincount(places, counts).astype(np.int64)


def fewest_rows(n_rows: int, n_levels: int = 1) -> int:
    """The rows that a level needs to have a term. A small table or experiment has few for any."""
    return max(2, min(_ROWS_FOR_A_TERM, 2 + n_rows // 100, n_rows // n_levels // 3))


def learn_number(column: Column, hints: Hints, habits: Habits) -> Reading:
    name, n_rows = column.name, column.n_blank + column.n_filled
    mark, unit = numbers.learn_mark(column, hints.decimal, habits.marks), numbers.learn_unit(column)
    named, column = hints.codes(name), column.tallied
    values, counts = _sorted(numbers.read(column, mark, unit, named), column)
    guessed = missing.codes_among(values, counts) if hints.guesses_codes else values[:0]
    is_code = np.isin(values, guessed)
    codes = _counts(values[is_code], counts[is_code])
    values, counts = values[~is_code], counts[~is_code]
    if values.size == 0:
        return Reading(name, "empty", n_rows, reason="empty")
    n_missing = n_rows - int(counts.sum())
    has_indicator = hints.derives and _has_indicator(n_missing, n_rows)
    low, high, fill = float(values[0]), float(values[-1]), missing.median(values, counts)
    step = Number(name, fill, low, high, has_indicator, mark, unit, (*named, *codes))
    return _number_reading(step, n_missing, codes)


def _has_indicator(n_missing: int, n_rows: int) -> bool:
    return n_missing > 1 and min(n_missing, n_rows - n_missing) >= fewest_rows(n_rows)


def _number_reading(step: Number, n_missing: int, codes: dict[str, int]) -> Reading:
    if step.low == step.high and not step.indicator:
        return Reading(step.name, "number", n_missing, None, "constant", spelt(step.low), codes)
    return Reading(step.name, "number", n_missing, step, codes=codes)


def learn_plain_numbers(
    names: Sequence[str], block: Floats, hints: Hints, habits: Habits
) -> Iterator[Reading | None]:
    """`learn` for many numeric columns at once, each a row of ``block``.

    It gives None for any that might be more than plain numbers.
    """
    n_rows = block.shape[1]
    mark = hints.decimal or numbers.usual_mark(habits.marks)
    is_nan = np.isnan(block)
    n_missing = is_nan.sum(axis=1) if is_nan.any() else np.zeros(len(block), np.int64)
    low, high = np.fmin.reduce(block, axis=1), np.fmax.reduce(block, axis=1)
    is_plain = np.isfinite(low) & np.isfinite(high) & ~dates.are_run_together(low, high)
    is_plain &= ~missing.may_have_codes(block, low, high)
    if named := as_floats(hints.codes("")):
        is_plain &= ~np.isin(block, named).any(axis=1)
    facts = is_plain, _medians(block, n_rows - n_missing), low, high, n_missing
    for name, plain, fill, least, most, count in zip(
        names, *(fact.tolist() for fact in facts), strict=True
    ):
        if not plain or name in hints.own_missing or kinds.may_be_no_number(name):
            yield None
            continue
        has_indicator = hints.derives and _has_indicator(count, n_rows)
        step = Number(name, fill, least, most, has_indicator, mark, "", hints.codes(name))
        yield _number_reading(step, count, {})


def _medians(block: Floats, n_filled: Ints) -> Floats:
    """That of each row. Both sorting and partitioning put NaN last."""
    lower, upper = (n_filled - 1) // 2, n_filled // 2
    with np.errstate(invalid="ignore"):
        if len(block) > 1:
            return np.sort(block, axis=1)[np.arange(len(block)), [lower, upper]].mean(axis=0)
        parted = np.partition(block[0], upper[0])
        return (parted[: lower[0] + 1].max(initial=-np.inf) + parted[upper]) / 2


def _factor(column: Column, hints: Hints) -> Reading:
    name, found = column.name, levels.levels_of(column)
    counts = dict(found.counts)
    if column.n_blank:
        counts[MISSING] = counts.get(MISSING, 0) + column.n_blank
    by_size = sorted(counts, key=lambda level: (-counts[level], level))
    if len(by_size) > 1 and by_size[0] == MISSING and counts[by_size[1]] >= _ROWS_FOR_A_TERM:
        by_size[:2] = by_size[1::-1]  # Being missing is a term, and no base to compare with.
    reading = Reading(name, "factor", column.n_blank, values=some(by_size))
    base = _base(name, by_size, found, hints)

    fewest = fewest_rows(sum(counts.values()), len(counts))
    pooled = sorted(level for level in by_size[1:] if counts[level] < fewest and level != base)
    kept = counts.keys() - {*pooled}
    if sum(counts[level] for level in pooled) >= fewest:
        kept.add(OTHER)
    if len(kept) > MAX_LEVELS or column.n_thinned:
        raise ValueError(
            f"Column {name!r} has over {MAX_LEVELS:,} levels, which is the limit; name it with "
            "--ignore."
        )
    if len(kept) < 2:
        reading.reason = "all but constant" if pooled else "constant"
        return reading
    reading.step = Categorical(
        name,
        base,
        levels=tuple(sorted(kept - {base})),
        commonest=by_size[0],
        pooled=tuple(pooled),
        strays=found.strays,
        matching=found.matching,
        missing=hints.codes(name),
    )
    return reading


def _base(name: str, by_size: list[str], found: levels.Levels, hints: Hints) -> str:
    if name not in hints.bases:
        return by_size[0]
    wanted = hints.bases[name]
    base = levels.matcher(by_size, found.matching)(wanted)
    if base is None:
        raise ValueError(f"Column {name!r} has no level {wanted!r}; it has {some(by_size, 12)}.")
    return base


def _date(column: Column, hints: Hints, habits: Habits) -> Reading:
    name, n_rows = column.name, column.n_blank + column.n_filled
    if not hints.derives:
        return Reading(name, "date", column.n_blank, reason="dates")
    order = moments.learn_order(column, hints.date_order, habits.orders)
    first_year = column.dates.first_year if column.is_spelt else dates.FIRST_YEAR
    seconds, counts = _sorted(moments.read(column.tallied, order, first_year), column.tallied)
    if seconds.size == 0:
        return Reading(name, "empty", n_rows, reason="empty")
    n_missing = n_rows - int(counts.sum())
    has_indicator = _has_indicator(n_missing, n_rows)
    if seconds.size == 1 and not has_indicator:
        return Reading(name, "date", n_missing, None, "constant", dates.written(seconds[0]))
    days = (seconds - seconds[0]) / DAY
    seasons = (_season(period, seconds, counts) for period in SEASONS if days[-1] >= _SPANS[period])
    step = Date(
        name,
        origin=float(seconds[0]),
        span=float(days[-1]),
        fill=missing.median(days, counts),
        seasons=tuple(filter(None, seasons)),
        indicator=has_indicator,
        order=order,
        first_year=first_year,
        missing=hints.codes(name),
    )
    return Reading(name, "date", n_missing, step)


def _season(period: Period, seconds: Floats, counts: Ints) -> Season | None:
    """Its levels, if dates come back to them and there are rows enough for each."""
    sizes = np.bincount(phase(seconds, period), counts, len(SEASONS[period]))
    n_levels, n_rows = int(np.count_nonzero(sizes)), int(counts.sum())
    days = np.unique(seconds // DAY)
    if period == "weekday" and np.diff(days).min() > 27:  # The date stands for its month.
        return None
    if n_rows < _ROWS_IN_A_SEASON * n_levels or seconds.size <= n_levels:
        return None
    names = [SEASONS[period][k] for k in np.flatnonzero(sizes >= fewest_rows(n_rows, n_levels))]
    return Season(period, names[0], tuple(names[1:])) if len(names) > 1 else None
