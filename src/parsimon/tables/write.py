"""Writing a table as CSV in which text stays text."""

import csv
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import pandas as pd

from parsimon.runtime.files import replacing
from parsimon.runtime.text import plain

# The start of text that a spreadsheet would run, unless it is a signed number
_FORMULA = r"^(?![+-]\d+(?:\.\d+)?\Z)(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])"


def write_csv(pieces: Iterable[pd.DataFrame], path: Path | None) -> None:
    """To a file, or else to standard output. What a spreadsheet would run gets a leading quote."""
    with _stream(path) as file:
        for k, table in enumerate(pieces):
            table = table.copy(deep=False)
            for j, dtype in enumerate(table.dtypes):
                if dtype.kind not in "fiub":
                    table.isetitem(j, _inert(table.iloc[:, j], file).to_numpy())
            header = list(_inert(pd.Series(table.columns), file)) if k == 0 else False
            table.to_csv(
                file, index=False, header=header, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"
            )


@contextmanager
def _stream(path: Path | None) -> Iterator[IO[str]]:
    if path is None:
        yield sys.stdout
        return
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file


def _inert(text: pd.Series, file: IO[str]) -> pd.Series:
    text = text.astype("string").fillna("").astype(object).str.replace(_FORMULA, r"'\1", regex=True)
    return text.map(plain) if file.isatty() else text


def beside(results: pd.DataFrame, known: pd.DataFrame) -> pd.DataFrame:
    """Results after the columns that identify their rows, or else after the row numbers."""
    known = known.convert_dtypes()  # A gap turns 1 into 1.0.
    known = known if known.shape[1] else known.assign(row=known.index)
    known = known.rename(columns=lambda name: f"{name} (input)" if name in results else name)
    return pd.concat([known, results.set_axis(known.index)], axis=1)
