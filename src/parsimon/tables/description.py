"""How the columns were understood, in sentences and as a table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from parsimon.tables.cells import dates
from parsimon.tables.cells.levels import MISSING, OTHER
from parsimon.tables.cells.numerals import DURATION, PERCENT
from parsimon.tables.columns import counted, shown, some
from parsimon.tables.learning import Reading
from parsimon.tables.recipe import Categorical, Date, Number

IMPUTED = "Imputed missing values with the median"
TITLES = ["column", "kind", "missing", "values", "remarks"]

_MOST_NAMED = 12
_HEADINGS = {"number": "Read as numbers", "date": "Read as dates", "factor": "Treated as a factor"}
_UNITS = {PERCENT: "percentages, with 50% as 0.5", DURATION: "h:mm:ss, in seconds"}


def _how(reading: Reading) -> str:
    """What there is to say beyond its kind."""
    match reading.step:
        case Number(unit=unit) if unit:
            return _UNITS.get(unit, f"in {unit}")
        case Categorical(levels=levels, base=base):
            return f"{len(levels) + 1:,} levels, against {base}"
        case Date() as step:
            order = f"{step.order}; " if step.order else ""
            seasons = (f"{season.period} against {season.base}" for season in step.seasons)
            return order + ", ".join([f"days since {dates.written(step.origin)}", *seasons])
    return ""


def _pooling(step: Categorical) -> str:
    level = OTHER if OTHER in step.levels else step.commonest
    which = step.pooled[0] if len(step.pooled) == 1 else counted(len(step.pooled), "level")
    which = "blanks" if which == MISSING else which
    return f"{which} {'as' if level == OTHER else 'with'} {level}"


def _codes(reading: Reading) -> str:
    return some([f"{code} in {counted(count, 'row')}" for code, count in reading.codes.items()])


def _changes(reading: Reading) -> Iterable[tuple[str, str]]:
    """What was done to some of its cells, as a heading and its particulars."""
    step = reading.step
    if reading.codes:
        yield "Took codes as missing", _codes(reading)
    if isinstance(step, Number) and reading.n_missing:
        yield IMPUTED, f"{reading.n_missing:,} with {shown(step.fill)}"
    if isinstance(step, Date) and reading.n_missing:
        day = dates.written(step.origin + dates.DAY * step.fill)
        yield IMPUTED, f"{reading.n_missing:,} with {day}"
    if isinstance(step, Categorical):
        if reading.n_missing and MISSING not in step.pooled:
            yield "Imputed missing values with a level of their own", f"{reading.n_missing:,}"
        if step.strays:
            yield "Merged stray spellings", strays(step.strays)
        if step.pooled:
            yield "Pooled rare levels", _pooling(step)


def strays(levels: dict[str, str]) -> str:
    return some([f"{stray} as {level}" for stray, level in levels.items()], 3)


def sentences(readings: Sequence[Reading]) -> list[str]:
    """One line on how each column was understood, and then one for each kind of change."""
    kinds: dict[str, list[str]] = {heading: [] for heading in _HEADINGS.values()}
    plain: list[str] = []
    changes: dict[str, list[str]] = defaultdict(list)
    for reading in readings:
        if reading.step is None:
            kinds.setdefault(f"Left out as {reading.reason}", []).append(reading.name)
        elif how := _how(reading):
            kinds[_HEADINGS[reading.kind]].append(f"{reading.name} ({how})")
        else:
            plain.append(reading.name)
        if reading.n_missing or reading.kind == "factor":
            for heading, what in _changes(reading):
                changes[heading].append(f"{reading.name} ({what})")
    kinds[_HEADINGS["number"]] += plain  # A long list ends before these.
    if any(isinstance(r.step, Number) and r.step.decimal == "," for r in readings):
        kinds = {h.replace("numbers", "numbers with decimal commas"): v for h, v in kinds.items()}
    line = " ".join(
        f"{head}: {some(names, _MOST_NAMED)}." for head, names in kinds.items() if names
    )
    notes = [f"{heading}: {some(names)}." for heading, names in changes.items()]
    flagged = [r.name for r in readings if getattr(r.step, "indicator", False)]
    if flagged:
        notes.append(f'Offered "is missing" as a term for: {some(flagged)}.')
    return [line, *notes] if line else notes


def notes(readings: Sequence[Reading], on_target: list[str], n_used: int, n_rows: int) -> list[str]:
    dropped = [f"Dropped rows without a target: {n_rows - n_used:,} of {n_rows:,}."]
    return sentences(readings) + (dropped if n_used < n_rows else []) + on_target


def target_notes(reading: Reading) -> list[str]:
    """What there is to say of how a target's numbers were read."""
    notes = (
        [f"Read the target {reading.name!r} as numbers ({how})."] if (how := _how(reading)) else []
    )
    if reading.codes:
        notes.append(f"Took codes in the target {reading.name!r} as missing: {_codes(reading)}.")
    return notes


def cells(row: dict[str, Any]) -> list[str]:
    """A row from `row_of`, as text under the `TITLES`."""
    share = row["missing"]
    missing = "" if share == 0 else "<1%" if share < 0.01 else f"{share:.0%}"
    fate = f"left out as {row['left_out']}" if row["left_out"] else ""
    return [row["column"], row["kind"], missing, row["values"], fate or row["remarks"]]


def row_of(reading: Reading, n_rows: int) -> dict[str, Any]:
    """A column's line in the table that describes them."""
    step, values = reading.step, reading.values
    if isinstance(step, Number) and step.low is not None and step.high is not None:
        values = f"{shown(step.low)} to {shown(step.high)}"
    elif isinstance(step, Date):
        ends = step.origin, round(step.origin + dates.DAY * step.span)
        values = " to ".join(map(dates.written, ends))
    changes = [
        f"{heading.lower()}: {what}"
        for heading, what in _changes(reading)
        if not heading.startswith("Imputed")
    ]
    return {
        "column": reading.name,
        "kind": reading.kind,
        "missing": reading.n_missing / n_rows,
        "values": values,
        "left_out": reading.reason or None,
        "remarks": "; ".join(filter(None, [_how(reading), *changes])),
    }
