"""Text with commas, semicolons, tabs, bars or runs of spaces between its cells.

A column of plain numbers is parsed at once. Every other stays as it was typed, for the one rule.
"""

import codecs
import csv
import re
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from io import BytesIO, StringIO, TextIOWrapper
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any, NamedTuple
from warnings import catch_warnings

import numpy as np
import pandas as pd
from pandas.errors import DtypeWarning, ParserError

from parsimon.tables.cells import missing, numbers
from parsimon.tables.cells.column import Column
from parsimon.tables.cells.numerals import Mark, other_mark
from parsimon.tables.formats import layout, packed, scanning
from parsimon.tables.formats.head import SPACES, Head, split
from parsimon.tables.formats.options import ReadOptions, check_size

_LONGEST_LINE = 50_000_000
_HEAD_CHARACTERS = 500_000  # Past these, a few rows are enough to find the header.
_FEWEST_HEAD_ROWS = 8
_SHOWS_MARKS = 500  # rows of a column that was known to be text
_EXACT = 2.0**53  # Floats hold every whole number below it.
_BLANK = ["", *missing.WORDS]
_WIDE = 2_000  # columns, past which what pandas does for each one is most of the time


class Span(NamedTuple):
    """Whole lines of a file, by byte."""

    start: int
    stop: int
    first_row: int
    is_last: bool


@dataclass(frozen=True)
class Delimited:
    """Frames from it have the row numbers of the file as their index.

    Their ``attrs["marks"]`` are the decimal marks that the file shows.
    """

    path: Path
    options: ReadOptions
    head: Head
    notes: tuple[str, ...] = ()  # on rows between the header and the data
    span: Span | None = None  # the only part to read
    content: str | None = None  # to read in place of the file
    quoting: Any = csv.QUOTE_MINIMAL

    @classmethod
    def head_of(cls, path: Path, options: ReadOptions, content: str | None = None) -> Head:
        unknown = cls(path, options, Head(",", 0, [], []), content=content)
        return Head.of(unknown._first_lines(), options.header)

    @classmethod
    def of(cls, path: Path, options: ReadOptions, content: str | None = None) -> Delimited:
        head = cls.head_of(path, options, content)
        if not head.width:
            raise ValueError(
                f"{path} needs a header and rows of data, separated by commas, semicolons, tabs, "
                "bars or spaces."
            )
        text = cls(path, options, head, content=content)
        if options.transpose or head.separator == SPACES:
            return text._rewritten()
        check_size(path, text.width, "columns")
        if not options.header:
            return text
        if not options.every_row:
            layout.check_header(head.names, str(path))
        count, notes = layout.subheaders(head.rows, head.skipped + 1, options.every_row)
        head = head._replace(skipped=head.skipped + count, rows=head.rows[count:])
        return replace(text, head=head, notes=tuple(notes))

    def _first_lines(self) -> list[str]:
        lines: list[str] = []
        with self._open() as file:
            while len(lines) < layout.HEAD_ROWS and (line := file.readline(_LONGEST_LINE)):
                if len(line) == _LONGEST_LINE:
                    raise ValueError(f"{self.path} has a line of over {len(line):,} characters.")
                lines.append(line if lines else line.removeprefix("\ufeff"))
                if len(lines) >= _FEWEST_HEAD_ROWS and sum(map(len, lines)) > _HEAD_CHARACTERS:
                    break
        return lines

    def _rewritten(self) -> Delimited:
        """The same cells with tabs between them, and transposed if that was asked for."""
        head, options = self.head, self.options
        above = head.skipped - options.header
        with self._open() as file:
            lines = (line.removeprefix("\ufeff") for line in file)
            rows: Any = islice(split(lines, head.separator), above, None)
            if options.transpose:
                rows = [row for row in rows if any(row)]
                if options.header and len(rows[0]) < head.width:  # R names no corner.
                    rows[0].insert(0, "")
                rows, above = zip_longest(*rows, fillvalue=""), 0
            else:
                rows = self._even(rows, above + 1)
            content = StringIO("\n" * above)
            content.seek(above)
            csv.writer(content, delimiter="\t", lineterminator="\n").writerows(rows)
        return Delimited.of(self.path, replace(options, transpose=False), content.getvalue())

    def _even(self, rows: Iterator[list[str]], first_row: int) -> Iterator[list[str]]:
        """Spaces cannot show which cell of a short row is empty."""
        for k, row in enumerate(rows, first_row):
            if row and len(row) != self.head.width and k > self.head.skipped:
                raise ValueError(
                    f"{self.path} is aligned by spaces, but row {k} has {len(row)} values where "
                    f"others have {self.head.width}. Write NA for a missing value, and put text "
                    "that has spaces in quotes."
                )
            yield row

    @property
    def width(self) -> int:
        return max(self.head.width, len(self.head.names))

    @property
    def _has_start(self) -> bool:
        return self.span is None or self.span.start == 0

    @property
    def _has_end(self) -> bool:
        """Whether it reaches the end of the file, where a footer may be."""
        return self.span is None or self.span.is_last

    @property
    def _first_row(self) -> int:
        return self.span.first_row if self.span and self.span.start else self.head.skipped + 1

    def _open(self) -> IO[str]:
        if self.content is not None:
            return StringIO(self.content)
        codecs.lookup(self.options.encoding)  # An unknown one must not leave a file open.
        if self.span is None:
            return TextIOWrapper(packed.opened(self.path), self.options.encoding)
        with self.path.open("rb") as file:
            file.seek(self.span.start)
            block = file.read(self.span.stop - self.span.start)
        return TextIOWrapper(BytesIO(block), self.options.encoding)

    def _rows(self, file: IO[str], **options: Any) -> Iterator[list[str]]:
        return csv.reader(file, delimiter=self.head.separator, skipinitialspace=True, **options)

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        """The file from its first row of data. pandas would skip wrongly if lines end in CR."""
        with self._open() as file:
            if self._has_start and self.head.skipped:
                next(islice(self._rows(file), self.head.skipped - 1, None), None)
            yield file

    @cached_property
    def _is_direct(self) -> bool:
        """Whether it is plain UTF-8 with a line for each row above the data.

        pandas can then be given the path, and parses on several threads.
        """
        is_utf8 = codecs.lookup(self.options.encoding).name == "utf-8"
        if self.span or self.content is not None or packed.is_packed(self.path) or not is_utf8:
            return False
        with self.path.open("rb") as file:
            lines = [file.readline(_LONGEST_LINE) for _ in range(self.head.skipped + 1)]
        return all(line.count(b'"') % 2 == 0 and b"\r" not in line[:-2] for line in lines)

    def _scanned(self, is_thorough: bool) -> scanning.Scan:
        if not self._is_direct:
            with self._body() as text:
                return scanning.scan_text(text, self.head.separator, is_thorough)
        with self.path.open("rb") as file:
            start = sum(len(file.readline()) for _ in range(self.head.skipped))
        return scanning.scan_file(self.path, start, self.head.separator, is_thorough)

    @cached_property
    def _scan(self) -> scanning.Scan:
        return self._scanned(is_thorough=False)

    def _parse(self, **options: Any) -> pd.DataFrame:
        with ExitStack() as stack:
            source: Path | IO[str] = self.path
            if self._is_direct:
                # A column that is numbers in only some blocks is read again in any case.
                stack.enter_context(catch_warnings(action="ignore", category=DtypeWarning))
                options |= {"skiprows": self.head.skipped, "compression": None}
            else:
                source = stack.enter_context(self._body())
            try:
                body = pd.read_csv(
                    source,
                    sep=self.head.separator,
                    quoting=self.quoting,
                    header=None,
                    names=range(self.width),
                    skip_blank_lines=False,
                    skipinitialspace=self._scan.has_spaces,  # It slows the parser.
                    keep_default_na=False,
                    low_memory=self._is_direct and not self._is_wide,
                    **options,
                )
            except ParserError as error:
                raise ParserError(self._recounted(str(error))) from None
        if not isinstance(body.index, pd.RangeIndex):  # pandas took extra cells for row names.
            raise ValueError(f"{self.path} has more values in a row than names in its header.")
        return body.copy() if self._is_wide else body  # A copy joins the columns into blocks.

    @property
    def _is_wide(self) -> bool:
        return self.width > _WIDE

    def _recounted(self, message: str) -> str:
        """pandas counts from where it began."""
        above = 0 if self._is_direct else self._first_row - 1
        if found := re.search(r"EOF inside string starting at row (\d+)", message):
            return f"a quote in row {int(found[1]) + above + 1} is never closed"
        return re.sub(r"(?<=line )\d+", lambda k: str(int(k[0]) + above), message)

    def _as_typed(self, body: pd.DataFrame, places: Collection[int]) -> pd.DataFrame:
        """With these columns read again, as text."""
        if not places:
            return body
        some = {} if 2 * len(places) > self.width else {"usecols": sorted(places)}
        text = self._parse(dtype=str, na_values=[""], **some)
        if len(places) == self.width:
            return text
        both = pd.concat([body.drop(columns=list(places)), text[list(places)]], axis=1)
        return both[body.columns]

    def _with_text(self, text: set[int], worded: set[int], mark: Mark) -> pd.DataFrame:
        """Words such as NA are missing values in all but the ``text`` columns.

        pandas is quickest when it finds by itself that a column is text, as it will the ``worded``.
        """
        if not text:
            return self._parse(decimal=mark, na_values=_BLANK)
        if self._is_wide:  # Listing the words for each column would take longer than parsing.
            as_typed = dict.fromkeys(text, lambda cell: cell or None)
            return self._parse(decimal=mark, na_values=_BLANK, converters=as_typed)
        blank = {k: [""] if k in text else _BLANK for k in range(self.width)}
        return self._parse(decimal=mark, na_values=blank, dtype=dict.fromkeys(text - worded, str))

    def _columns(self) -> pd.DataFrame:
        head = self.head
        scan = self._scan
        mark: Mark = self.options.decimal or head.mark or "."
        # A header may be short by R's row names or by a last empty cell, so both places are taken.
        shifted = [""] * (self.width - len(head.names)) + head.names
        text = self.options.text_places(shifted) | self.options.text_places(head.names)
        worded = head.text_places(mark)
        text = {k for k in text | worded | scan.padded if k < self.width}
        body = self._with_text(text, worded - head.truth_places, mark)

        types = body.dtypes.tolist()
        late = {k for k, own in enumerate(types) if own.kind not in "fiu"} - text
        if not self._is_wide:  # Some may have been text in only some blocks of rows.
            late |= {k for k in text if not isinstance(types[k], pd.StringDtype)}
        if _count_padded(body, scan.padded & text) < scan.n_padded:  # Others came further down.
            padded = self._scanned(is_thorough=True).padded
            late |= {k for k in padded - text if k < self.width}
        body = self._as_typed(body, late | _rounded(body))

        marks: set[Mark] = {head.mark} if head.mark else set()
        for k in text | late:
            step = 1 if k in late else 1 + len(body) // _SHOWS_MARKS
            marks |= numbers.marks_shown(Column.of(body[k].iloc[::step], as_text=True))
        if other_mark(mark) in marks:  # Cells like 1.250 are then in doubt, and the rule must see.
            body = self._as_typed(body, range(self.width))
        body.attrs["marks"] = sorted(marks)
        return body

    def read(self) -> pd.DataFrame:
        scan = self._scan
        check_size(self.path, scan.n_lines * self.width, "cells")
        can_retry = self.quoting != csv.QUOTE_NONE
        try:
            body = self._columns()
        except ParserError:
            if can_retry and self.head.separator == "\t":
                return replace(self, quoting=csv.QUOTE_NONE).read()
            raise
        if can_retry and len(body) < scan.n_lines and self._has_swallowed_rows(body):
            return replace(self, quoting=csv.QUOTE_NONE).read()
        body.index += self._first_row
        layout.noted(body, list(self.notes) if self._has_start else [])
        if self._has_end:
            body = layout.without_footer(body, self.options.every_row)
        table = layout.without_headers(layout.named(body, self.head.names, str(self.path)))
        return layout.without_empty(table, self._void(table) if self.options.every_row else None)

    def _has_swallowed_rows(self, body: pd.DataFrame) -> bool:
        """Whether a bare quote ran on to a later row's. With tabs it is then a mere character."""
        separator = self.head.separator
        for k in body.select_dtypes(exclude="number"):
            for place, cell in enumerate(body[k].tolist()):
                if type(cell) is str and "\n" in cell and cell.count(separator) >= self.width - 1:
                    if separator == "\t":
                        return True
                    if cell[0] in f"\n{separator}" or not self._is_strict():
                        raise ValueError(
                            f"{self.path} has a quote in row {self._first_row + place} that takes "
                            "later rows into its cell. Close it, or remove it."
                        )
                    return False
        return False

    def _is_strict(self) -> bool:
        """Whether every quoted cell ends where its quote does."""
        with self._body() as file:
            try:
                return all(row is not None for row in self._rows(file, strict=True))
            except csv.Error:
                return False

    def _void(self, table: pd.DataFrame) -> np.ndarray:
        """The rows that are blank lines, or bare separators at the end; not those that say NA."""
        is_empty = layout.empty_rows(table)
        if not is_empty.any():
            return is_empty
        blank, bare = [], []
        with self._body() as file:
            for k, row in enumerate(self._rows(file, quoting=self.quoting), self._first_row):
                if not "".join(row).strip():
                    if len(row) < min(self.width, 2):
                        blank.append(k)
                    elif self.width > 1:
                        bare.append(k)
        is_blank = table.index.isin(blank)
        return is_blank | layout.at_end(is_blank | table.index.isin(bare)) & self._has_end


def _count_padded(body: pd.DataFrame, places: set[int]) -> int:
    cells = (body[k].astype("str") for k in places)
    return sum(int(((own >= "00") & (own < "0:")).sum()) for own in cells)  # : follows 9.


def _rounded(body: pd.DataFrame) -> set[int]:
    """The columns of floats that may be long identifiers, which a gap has rounded."""
    floats = body.loc[:, [dtype.kind == "f" for dtype in body.dtypes.tolist()]]
    firsts = floats.iloc[: layout.HEAD_ROWS].to_numpy()
    whole = floats.loc[:, ~(firsts > np.floor(firsts)).any(axis=0)]
    largest = np.fmax.reduce(np.abs(whole.to_numpy()), axis=0, initial=0.0)
    return set(whole.columns[(largest >= _EXACT) & np.isfinite(largest)].tolist())
