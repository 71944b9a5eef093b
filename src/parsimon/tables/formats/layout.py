"""Where the table is in a sheet or a text: below any title and units, and above any footer."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Bools
from parsimon.tables.cells import missing, moments
from parsimon.tables.cells.column import Column, as_floats, spelt

type Rows = Sequence[Sequence[str]]

HEAD_ROWS = 40
NUMBER = re.compile(r"[-+(]?[$€£¥]?[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?[%)]?")

_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?:?|(sum|mean|average):?")
_FOOTER_ROWS = 20
_ROUNDING = 0.02  # standard deviations, by which a written mean may be off
_SUBHEADERS = 3
_JUDGED = 50  # columns, by which a row is told from data


def find_header(rows: Rows) -> int | None:
    """The first row of two or more cells, unless a fuller one below it has the names."""
    filled = [sum(map(bool, row)) for row in rows]
    first = next((k for k, count in enumerate(filled) if count >= 2), None)
    if first is None:
        return None
    for k in range(first + 1, len(rows)):
        if filled[k] > max(filled[:k]) and filled[k] >= max(filled) - 1:
            below = next((row for row in rows[k + 1 :] if any(map(NUMBER.fullmatch, row))), ())
            cells = [a for a, b in zip(rows[k], below, strict=False) if NUMBER.fullmatch(b)]
            words = [a for a in cells if a and not NUMBER.fullmatch(a) and a not in missing.WORDS]
            if 2 * len(words) > len(cells):
                return k
    return first


def first_data(rows: Rows) -> int:
    """In a table without a header: the first row that is no title."""
    return next((k for k, row in enumerate(rows) if sum(map(bool, row)) >= 2), 0)


def made_up(width: int) -> list[str]:
    """Names for a table without a header."""
    return [f"V{k + 1}" for k in range(width)]


def _is_value(cells: Sequence[str]) -> tuple[Bools, Bools]:
    """Whether each cell is a number or a date; and whether it is some other word."""
    column = Column.of(pd.Series(cells, dtype=object), as_text=True)
    is_value = column.numerals.is_number | moments.is_date(column)
    return column.by_row(is_value, False), column.by_row(~is_value & ~column.is_word, False)


def subheaders(rows: Rows, first_row: int, every_row: bool) -> tuple[int, list[str]]:
    """How many of these rows under a header hold units or codes, and a note for each."""
    width = min(max(map(len, rows), default=0), _JUDGED)
    grid = np.array([[*row[:width], *[""] * (width - len(row))] for row in rows], object)
    if len(grid) < 3 or width == 0:
        return 0, []
    is_value, is_word = (mask.reshape(grid.shape) for mask in _is_value(grid.ravel().tolist()))
    # Totals and remarks may follow the data, so a column need only be nearly all values.
    below = slice(min(_SUBHEADERS, len(grid) - 2), None)
    has_values = is_value[below].sum(axis=0) > 4 * is_word[below].sum(axis=0)
    notes = []
    for k in range(below.start):
        is_stray = is_word[k] & has_values
        is_level = (grid[k + 1 :] == grid[k]).any(axis=0) & is_word[k] & ~has_values
        has_strays = is_stray.sum() > every_row  # One alone may be a mistake in a row to predict.
        is_units = has_strays and not (is_value[k] & has_values).any() and not is_level.any()
        is_titled = grid[k, 0].endswith(":") or grid[k, 0].lower() in ("transform", "factors")
        if not (is_units or (is_titled and not is_level[0])):
            break
        cell = grid[k, is_stray.argmax()]
        notes.append(f"Left out row {first_row + k} as units or codes: {cell[:40]!r}.")
    return len(notes), notes


def check_header(names: Sequence[str], source: str) -> None:
    """Numbers can be names, as wavelengths and years are, but those come in order."""
    numbers = as_floats([name.replace(",", ".") for name in names[:_JUDGED]])
    if len(numbers) == len(names[:_JUDGED]) > 1:
        steps = [b - a for a, b in pairwise(numbers)]
        if not (min(steps) > 0 or max(steps) < 0):
            raise ValueError(
                f"The first row of {source} holds only numbers. If it is data, give --no-header: "
                f"the columns are then V1 to V{len(names)}."
            )


def named(body: pd.DataFrame, names: list[str], source: str) -> pd.DataFrame:
    """The rows under the header, with unique names. One without a name is ``(column k)``."""
    extra = body.iloc[:, len(names) :].notna().any().to_numpy().nonzero()[0]
    if extra.tolist() == [0] and body.iloc[:, 0].dropna().is_unique:
        names = ["", *names]  # R leaves its row names out of the header.
    elif extra.size:
        width = len(names) + extra[-1] + 1
        raise ValueError(
            f"{source} has {len(names)} names in its header but {width} values in a row."
        )
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise ValueError(
            f"{source} has more than one column named {repeated[0]!r}. If its first row is data, "
            "give --no-header."
        )
    titles = [name or f"(column {k + 1})" for k, name in enumerate(names)]
    body = body.iloc[:, : len(names)] if body.shape[1] > len(names) else body
    return body.set_axis(titles, axis=1)


def noted(table: pd.DataFrame, notes: list[str]) -> pd.DataFrame:
    """A frame carries what was left out of its file in ``attrs["notes"]``."""
    table.attrs["notes"] = [*table.attrs.get("notes", []), *notes]
    return table


def without_headers(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out rows that repeat the header, as where two files were joined."""
    judged = [name for name in table.columns[:_JUDGED] if not name.startswith("(column ")]
    if len(judged) < 2 or any(table[name].dtype.kind in "fiubM" for name in judged):
        return table
    places = np.arange(len(table))
    for name in judged:
        cells = table[name].iloc[places]
        places = places[cells.isin([name, f"\ufeff{name}", f"{name} "]).to_numpy()]
    if places.size == 0:
        return table
    more = f" and {places.size - 1:,} more" if places.size > 1 else ""
    note = f"Left out row {table.index[places[0]]}{more} as a repeated header."
    return noted(table.drop(table.index[places]), [note])


def without_footer(table: pd.DataFrame, every_row: bool) -> pd.DataFrame:
    """Leave out last rows that hold only a remark, or totals."""
    if all(dtype.kind in "fiubM" for dtype in set(table.dtypes.tolist())):
        return table
    notes: list[str] = []
    end = len(table)
    for k in range(len(table) - 1, max(len(table) - 1 - _FOOTER_ROWS, 0), -1):
        row = table.iloc[k].to_numpy(object)
        places = np.flatnonzero(pd.notna(row))
        if places.size == 0:
            continue
        cells = [spelt(cell).strip() for cell in row[places[:_JUDGED]]]
        above = table.iloc[:k, places[0]]
        is_remark = places[0] == 0 and _is_remark(cells, row.size)
        if not (is_remark or _is_total(cells[0], above, table, k)):
            break
        if every_row and not _is_out_of_place(cells[0], above):
            break
        if is_remark and (above == row[0]).any():  # It is a level, in a row with few values.
            break
        notes.insert(0, f"Left out row {table.index[k]} as a footer: {cells[0][:40]!r}.")
        end = k
    return noted(table.iloc[:end], notes) if notes else table


def _is_remark(cells: list[str], width: int) -> bool:
    """Words at the start of a row that is otherwise nearly empty, such as ``Source: a survey``."""
    if len(cells) > (2 if width > 4 else min(width // 2, 1)):
        return False
    is_prose = " " in cells[0] and not any(map(NUMBER.fullmatch, cells))
    return (": " in cells[0] or is_prose or cells[0] == "```") and bool(_is_value(cells[:1])[1][0])


def _is_total(heading: str, above: pd.Series, table: pd.DataFrame, k: int) -> bool:
    """Whether row k is headed as a summary, and no other is."""
    if not _SUMMARY.fullmatch(heading) or (above == heading).any():
        return False
    if "average" not in heading.lower() or _is_out_of_place(heading, above):
        return True
    # "Average" could also be a grade, unless it is a name among names or the row has the means.
    numbers = table.select_dtypes("number")
    miss = (numbers.iloc[k] - numbers.iloc[:k].mean()).abs() / numbers.iloc[:k].std()
    return k > _FOOTER_ROWS and (2 * above.nunique() > k or bool(miss.max() < _ROUNDING))


def _is_out_of_place(cell: str, above: pd.Series) -> bool:
    """Whether it is a word in a column of numbers or dates, so that its row cannot be data."""
    is_value, is_word = _is_value([cell, *map(spelt, above.dropna().iloc[:HEAD_ROWS])])
    return bool(is_word[0] and is_value[1:].sum() > 4 * is_word[1:].sum())


def without_empty(table: pd.DataFrame, is_dropped: Bools | None = None) -> pd.DataFrame:
    """Without the rows that have no value; or only those of them that ``is_dropped`` marks."""
    is_empty = empty_rows(table)
    if is_dropped is not None:
        is_empty &= is_dropped
    return table[~is_empty] if is_empty.any() else table


def empty_rows(table: pd.DataFrame) -> Bools:
    is_empty = table.iloc[:, 0].isna().to_numpy(copy=True)
    if is_empty.any():
        is_empty[is_empty] = table[is_empty].isna().all(axis=1).to_numpy()
    return is_empty


def at_end(is_empty: Bools) -> Bools:
    """Those that no row with a value follows."""
    return np.logical_and.accumulate(is_empty[::-1])[::-1]
