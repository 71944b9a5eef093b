"""What the bytes of delimited text show before they are parsed."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Ints

_NEWLINE, _QUOTE, _SPACE, _ZERO = b'\n" 0'


class Scan(NamedTuple):
    """A cell is padded if it starts as 007 does, which a parser would make 7."""

    n_lines: int
    n_padded: int
    padded: set[int]  # the columns of those that were looked at


def outside_quotes(block: bytes, separator: str, marks: str) -> Ints:
    """Where these characters are, other than in a quoted cell. The block starts a row."""
    codes = np.frombuffer(block, np.uint8)
    is_mark = codes == ord(marks[0])
    for mark in marks[1:]:
        is_mark |= codes == ord(mark)
    return _unquoted(np.flatnonzero(is_mark), block, separator)


def _unquoted(places: Ints, block: bytes, separator: str) -> Ints:
    if places.size == 0 or b'"' not in block:
        return places
    codes = np.frombuffer(block, np.uint8)
    quotes = np.flatnonzero(codes == _QUOTE)
    opening = quotes[::2][quotes[::2] > 0]
    if not np.isin(codes[opening - 1], list(f'{separator}\n\r"'.encode())).all():
        # A quote opens a cell only at its start, so that in `5" disk` is a character like any.
        start = rf"(?:\A|(?<=[{re.escape(separator)}\n\r])) *"
        cells = re.finditer(rf'{start}("(?:[^"]+|"")*+(?:"|\Z))'.encode(), block)
        quotes = np.array([end for cell in cells for end in (cell.start(1), cell.end(1) - 1)])
        quotes = quotes[:-1] if quotes.size and quotes[-1] == codes.size - 1 else quotes
    return places[quotes.searchsorted(places, "right") % 2 == 0]


def scan(blocks: Iterable[bytes], separator: str, is_thorough: bool) -> Scan:
    """Each block is whole lines. Only the first padded cells are placed, unless ``is_thorough``."""
    n_lines, n_padded, padded = 0, 0, set[int]()
    for lines in blocks:
        block = b"\n" + lines
        codes = np.frombuffer(block, np.uint8)
        n_lines += int(np.count_nonzero(codes[:-1] == _NEWLINE))
        starts = _unquoted(_padded(codes, ord(separator)), block, separator)
        n_padded += starts.size
        if starts.size and (is_thorough or not padded):
            ends = outside_quotes(block, separator, f"\n{separator}")
            firsts = np.flatnonzero(codes[ends] == _NEWLINE)
            cell = ends.searchsorted(starts, "right") - 1
            padded.update(np.unique(cell - firsts[firsts.searchsorted(cell, "right") - 1]).tolist())
    return Scan(n_lines, n_padded, padded)


def _padded(codes: np.ndarray, separator: int) -> Ints:
    """Where the separator or line end is before each cell that starts with a zero and a digit."""
    is_found = codes[2:] - np.uint8(_ZERO) < 10
    is_found &= codes[1:-1] == _ZERO
    is_break = codes[:-2] <= ord(",")  # This takes in tabs, line ends, spaces and quotes.
    if separator > ord(","):
        is_break |= codes[:-2] == separator
    is_found &= is_break
    before = np.flatnonzero(is_found)
    if before.size == 0:
        return before
    before -= codes[before] == _QUOTE
    while (is_space := codes[before] == _SPACE).any():
        before -= is_space
    return before[(codes[before] == separator) | (codes[before] == _NEWLINE)]
