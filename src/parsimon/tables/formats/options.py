"""How a file is to be read, and the limits on reading one whole."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from parsimon.tables.cells.numerals import Mark
from parsimon.tables.columns import folded

MAX_BYTES = 20_000_000_000
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 1_000_000


@dataclass(frozen=True)
class ReadOptions:
    """The columns named in ``text`` stay as they were typed, so 250.10 is not 250.1.

    With ``every_row``, as for predictions, a row stays unless it cannot be one of data.
    """

    sheet: str | None = None
    encoding: str = "utf-8"
    header: bool = True
    transpose: bool = False
    decimal: Mark | None = None
    text: Collection[str] = ()
    every_row: bool = False

    def text_places(self, names: Sequence[str]) -> set[int]:
        wanted = set(map(folded, self.text))
        return {k for k, name in enumerate(names) if folded(name) in wanted} if wanted else set()


def check_size(path: Path, size: int, what: str) -> None:
    most = {"bytes": MAX_BYTES, "cells": MAX_CELLS, "columns": MAX_COLUMNS}[what]
    if size > most:
        raise ValueError(f"{path} has over {most:,} {what}, the limit for reading it whole.")
