"""Text with commas, semicolons or tabs, gzipped or not."""

import csv
import gzip
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import pandas as pd

from parsimon.tables import columns, layout

_SEPARATORS = ",;\t"
_LONGEST_LINE = 50_000_000


class _Head(NamedTuple):
    separator: str
    skipped: int  # rows above the header
    names: list[str]
    width: int  # of the first row of data

    @classmethod
    def of(cls, lines: list[str], separator: str) -> _Head:
        cells = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            rows = [[cell.strip() for cell in row] for row in cells]
        except csv.Error:  # With the wrong separator a whole line is one cell, and may be too long.
            rows = []
        if (at := layout.find_header(rows)) is None:
            return cls(separator, len(lines), [], 0)
        return cls(separator, at, rows[at], len(next(filter(any, rows[at + 1 :]), [])))

    @property
    def merit(self) -> tuple[bool, int, int]:
        """What marks the right separator: even rows, then an early header, then many names."""
        is_regular = self.width > 0 and self.width - len(self.names) in (0, 1)
        return is_regular, -self.skipped, len(self.names)


class Span(NamedTuple):
    """Whole lines of a file, by byte."""

    start: int
    stop: int
    first_row: int
    is_last: bool


@dataclass
class Delimited:
    """Frames from it have the row numbers of the file as their index."""

    path: Path
    encoding: str
    span: Span | None = None  # the only part to read

    def __post_init__(self) -> None:
        with self._open() as file:
            lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), layout.HEAD_ROWS))
        if any(len(line) == _LONGEST_LINE for line in lines):
            raise ValueError(f"{self.path} has a line of over {_LONGEST_LINE:,} characters.")
        lines[:1] = [line.removeprefix("\ufeff") for line in lines[:1]]
        self.head = max((_Head.of(lines, mark) for mark in _SEPARATORS), key=lambda h: h.merit)
        if not self.head.names and len(lines) > 1:  # A single column has no separator.
            self.head = _Head("\t", 0, [lines[0].strip().strip('"')], 1)
        if not self.head.width:
            raise ValueError(
                f"{self.path} needs a header and rows of data, separated by commas, semicolons "
                "or tabs."
            )
        self.width = max(self.head.width, len(self.head.names))
        self.decimal = "."

    @property
    def has_end(self) -> bool:
        """Whether it reaches the end of the file, where a footer may be."""
        return self.span is None or self.span.is_last

    @property
    def _first_row(self) -> int:
        return self.span.first_row if self.span and self.span.start else self.head.skipped + 2

    def _open(self) -> IO[str]:
        if self.span:
            with self.path.open("rb") as file:
                file.seek(self.span.start)
                return TextIOWrapper(
                    BytesIO(file.read(self.span.stop - self.span.start)), self.encoding
                )
        opener: Any = gzip.open if self.path.suffix.lower() == ".gz" else open
        return opener(self.path, "rt", encoding=self.encoding)

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        """The file from below its header. pandas would skip rows wrongly if lines end in CR."""
        with self._open() as file:
            rows = csv.reader(file, delimiter=self.head.separator, skipinitialspace=True)
            if not (self.span and self.span.start):
                next(islice(rows, self.head.skipped, None), None)
            try:
                yield file
            except pd.errors.ParserError as error:  # pandas counts from where it began.
                counted = re.sub(
                    r"(?<=line )\d+", lambda k: str(int(k[0]) + self._first_row - 1), str(error)
                )
                raise pd.errors.ParserError(counted) from None

    def _parse(self, **options: Any) -> pd.DataFrame:
        with self._body() as file:
            return pd.read_csv(
                file,
                sep=self.head.separator,
                decimal=self.decimal,
                header=None,
                names=range(self.width),
                skip_blank_lines=False,
                skipinitialspace=True,
                low_memory=False,
                **options,
            )

    def _finish(self, body: pd.DataFrame) -> pd.DataFrame:
        if not isinstance(body.index, pd.RangeIndex):  # pandas took extra cells for row names.
            raise ValueError(f"{self.path} has more values in a row than names in its header.")
        body.index += self._first_row
        if self.has_end:
            body = layout.without_footer(body)
        if self.decimal == ",":
            for k in _text_columns(body):
                body[k] = columns.with_decimal_points(body[k])
        return layout.named(body, self.head.names, str(self.path))

    def read(self, n_rows: int | None) -> pd.DataFrame:
        body = self._parse(nrows=n_rows)
        if self.span:
            return self._finish(body)
        # One column can settle what others leave open: whether 3.504 is three or three thousand.
        plain = layout.without_footer(body)
        if any(columns.has_decimal_commas(plain[k]) for k in _text_columns(plain)):
            self.decimal = ","
            body = self._parse(nrows=n_rows)
        return self._finish(body)

    def verbatim(self, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """These columns of a table that it gave, as they were typed: 007 does not become 7."""
        if not names:
            return table[[]]
        places = table.columns.get_indexer(pd.Index(names)).tolist()
        text = self._parse(usecols=places, dtype=str, na_filter=False)[places]
        text.index += self._first_row
        return text.loc[table.index].set_axis(list(names), axis=1)

    def empty_rows(self) -> list[int]:
        """The rows that are not even separators."""
        with self._open() as file:
            rows = csv.reader(file, delimiter=self.head.separator)
            return [
                k
                for k, row in enumerate(rows, self.span.first_row if self.span else 1)
                if len(row) < min(self.width, 2) and not "".join(row).strip()
            ]


def _text_columns(table: pd.DataFrame) -> list[int]:
    return [k for k, dtype in enumerate(table.dtypes) if dtype.kind not in "fiub"]
