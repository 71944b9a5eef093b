"""What the first lines of a text show: its separator, its header, and which columns are text."""

import csv
import re
from collections.abc import Iterable
from itertools import zip_longest
from typing import NamedTuple

from parsimon.tables.cells import missing
from parsimon.tables.cells.numerals import Mark
from parsimon.tables.formats import layout

SPACES = " "  # any run of spaces and tabs

_SEPARATORS = ",;\t|"
_ALIGNED_CELL = re.compile(r'"((?:[^"]|"")*)"(?!\S)|(\S+)')
_PLAIN = {
    mark: re.compile(rf"[+-]?(?:\d+[{mark}]?\d*|[{mark}]\d+)(?:[eE][+-]?\d+)?|(?i:[+-]?inf)", re.A)
    for mark in ".,"
}
_SHOWS = {mark: re.compile(rf"[+-]?(0[{mark}]\d+|\d+[{mark}](\d\d?|\d{{4,}}))") for mark in ".,"}
_JUDGED_CELLS = 20_000
_PARTS_OF_A_CELL = 5  # as in 5 Jan 2024 9:30 AM


def split(lines: Iterable[str], separator: str) -> Iterable[list[str]]:
    if separator == SPACES:
        return ([a.replace('""', '"') or b for a, b in _ALIGNED_CELL.findall(s)] for s in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


class Head(NamedTuple):
    separator: str
    skipped: int  # rows above the data
    names: list[str]
    rows: list[list[str]]  # the first of the data

    @classmethod
    def of(cls, lines: list[str], has_header: bool) -> Head:
        present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
        heads = [cls._split_by(lines, mark, has_header) for mark in present or ","]
        best = max(heads, key=lambda head: head.merit)
        # Spaces come last, since names and labels have them too.
        if not best.is_regular or (best.separator == "\t" and best.hides_numbers):
            aligned = cls._split_by(lines, SPACES, has_header)
            is_even = len({len(row) for row in aligned.rows if row}) == 1
            if aligned.is_regular and (is_even or not best.names) and aligned.has_numbers:
                best = aligned
        if (not best.names or best.splits_one_column) and len(lines) > has_header:
            rows = [[line.strip().strip('"')] for line in lines]
            names = rows[0] if has_header else layout.made_up(1)
            return cls("\t", int(has_header), names, rows[has_header:])
        return best

    @classmethod
    def _split_by(cls, lines: list[str], separator: str, has_header: bool) -> Head:
        try:
            rows = [[cell.strip() for cell in row] for row in split(lines, separator)]
        except csv.Error:  # With the wrong separator a whole line is one cell, and may be too long.
            rows = []
        if (at := layout.find_header(rows)) is None:
            return cls(separator, len(lines), [], [])
        if has_header:
            return cls(separator, at + 1, rows[at], rows[at + 1 :])
        at = layout.first_data(rows)
        return cls(separator, at, layout.made_up(len(rows[at])), rows[at:])

    @property
    def width(self) -> int:
        """That of the first row of data."""
        return len(next(filter(any, self.rows), []))

    @property
    def is_regular(self) -> bool:
        return self.width > 0 and self.width - len(self.names) in (0, 1)

    @property
    def merit(self) -> tuple[bool, int, bool, int]:
        """What marks the right separator: even rows, an early header, and then many names.

        Without a header, commas inside numbers would pass for more columns than semicolons make.
        """
        is_whole = not any(";" in cell or "\t" in cell for row in self.rows[:2] for cell in row)
        return self.is_regular, -self.skipped, is_whole or self.separator != ",", len(self.names)

    @property
    def splits_one_column(self) -> bool:
        """Whether its title is really a lone name, and its header a cell like 1,5 or 12 kg."""
        judged = self.names if self.separator == SPACES else self.names[:1]
        is_short = self.skipped == 2 and len(self.names) <= _PARTS_OF_A_CELL
        return is_short and any(map(layout.NUMBER.fullmatch, judged))

    @property
    def has_numbers(self) -> bool:
        return any(layout.NUMBER.fullmatch(cell) for row in self.rows[:5] for cell in row)

    @property
    def hides_numbers(self) -> bool:
        """Whether each row starts with a cell of several numbers with spaces between them."""
        firsts = [row[0].split() for row in self.rows[:5] if row]
        return all(sum(bool(_PLAIN["."].fullmatch(s)) for s in parts) > 1 for parts in firsts)

    def _columns(self) -> Iterable[list[str]]:
        """The first cells of each column that are not missing values."""
        rows = self.rows[: max(_JUDGED_CELLS // max(self.width, 1), 1)]
        for cells in zip_longest(*rows, fillvalue=""):
            yield [cell for cell in cells if cell and cell not in missing.WORDS]

    @property
    def mark(self) -> Mark | None:
        """A comma, if some column of numbers leaves no doubt that it is the decimal mark."""
        if any("," in cell for row in self.rows[:5] for cell in row):
            for cells in self._columns():
                if any(map(_SHOWS[","].fullmatch, cells)) and all(
                    map(_PLAIN[","].fullmatch, cells)
                ):
                    return ","
        return None

    @property
    def truth_places(self) -> set[int]:
        """The columns that a parser might take for booleans."""
        firsts = enumerate(next(iter(cells), "").lower() for cells in self._columns())
        return {k for k, cell in firsts if cell in ("true", "false")}

    def text_places(self, mark: Mark) -> set[int]:
        """The columns that are surely no plain numbers. Others may turn out not to be."""
        is_plain = _PLAIN[mark].fullmatch
        return {k for k, cells in enumerate(self._columns()) if not all(map(is_plain, cells))}
