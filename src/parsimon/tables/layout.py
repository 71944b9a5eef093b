"""Where the table is in a sheet or a text: below any title, and above any footer."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np
import pandas as pd

from parsimon.tables import columns

HEAD_ROWS = 40
_NUMBER = re.compile(r"[+-]?[\d.,]*\d[\d.,]*(?:[eE][+-]?\d+)?")
_SUMMARY = re.compile(r"(?i)(grand |sub)?totals?:?|(sum|mean|average):?")
_FOOTER_ROWS = 20


def find_header(rows: Sequence[Sequence[str]]) -> int | None:
    """The first row of two or more cells, unless a fuller one below it has the names."""
    filled = [sum(map(bool, row)) for row in rows]
    first = next((k for k, count in enumerate(filled) if count >= 2), None)
    if first is None:
        return None
    for k in range(first + 1, len(rows)):
        if filled[k] > max(filled[:k]) and filled[k] >= max(filled) - 1:
            below = next((row for row in rows[k + 1 :] if any(row)), ())
            cells = [a for a, b in zip(rows[k], below, strict=False) if _NUMBER.fullmatch(b)]
            words = [a for a in cells if not (_NUMBER.fullmatch(a) or columns.is_missing(a))]
            if 2 * len(words) > len(cells):
                return k
    return first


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
        raise ValueError(f"{source} has more than one column named {repeated[0]!r}.")
    titles = [name or f"(column {k + 1})" for k, name in enumerate(names)]
    return body.iloc[:, : len(names)].set_axis(titles, axis=1)


def without_footer(table: pd.DataFrame) -> pd.DataFrame:
    """Leave out last rows that hold only a remark, or totals. ``attrs["notes"]`` says so."""
    notes, end = [], len(table)
    tail = table.iloc[-_FOOTER_ROWS:].to_numpy(object)
    for row, label in zip(tail[::-1], table.index[::-1], strict=False):
        cells = [str(cell).strip() for cell in row[pd.notna(row)]]
        if cells:
            if not (_is_remark(row, cells) or _is_total(row, cells[0], table, end)):
                break
            notes.append(f"Left out row {label} as a footer: {cells[0][:40]!r}.")
        end -= 1
    if notes:
        table = table.iloc[:end]
        table.attrs["notes"] = notes[::-1]
    return table


def _is_remark(row: np.ndarray, cells: list[str]) -> bool:
    """Words at the start of a row that is otherwise nearly empty, such as ``Source: a survey``."""
    if pd.isna(row[0]) or len(cells) > (2 if row.size > 4 else row.size // 3):
        return False
    return ": " in cells[0] or (" " in cells[0] and not any(map(_NUMBER.fullmatch, cells)))


def _is_total(row: np.ndarray, heading: str, table: pd.DataFrame, end: int) -> bool:
    """Whether this row, the last before ``end``, is headed as a summary and no other is."""
    if not _SUMMARY.fullmatch(heading):
        return False
    # "Average" could also be a level of a factor, which a few rows need not show twice.
    if end <= _FOOTER_ROWS and "total" not in heading.lower():
        return False
    column = table.iloc[:end, int(pd.notna(row).argmax())]
    return bool((column == heading).sum() <= 1)
