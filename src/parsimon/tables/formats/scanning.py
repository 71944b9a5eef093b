"""What the bytes of delimited text show before they are parsed."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from parsimon.runtime import threads
from parsimon.runtime.arrays import Ints

_BLOCK = 400_000  # bytes at once, which stay in the processor's cache
_NEWLINE, _QUOTE, _SPACE, _ZERO = b'\n" 0'


class Scan(NamedTuple):
    """A cell is padded if it starts as 007 does, which a parser would make 7."""

    n_lines: int
    has_spaces: bool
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


def scan_text(text: IO[str], separator: str, is_thorough: bool) -> Scan:
    """Only the first padded cells are placed in their columns, unless it ``is_thorough``."""
    blocks = iter(lambda: text.read(_BLOCK) + text.readline(), "")
    return _scan((block.encode(errors="replace") for block in blocks), separator, is_thorough)


def scan_file(path: Path, start: int, separator: str, is_thorough: bool) -> Scan:
    """`scan_text` for a UTF-8 file from this byte on, with a part of it on each thread."""

    def blocks(part: slice) -> Iterator[bytes]:
        with path.open("rb") as file:
            if part.start:  # A line belongs to the part in which it starts.
                file.seek(start + part.start - 1)
                file.readline()
            else:
                file.seek(start)
            while (left := start + part.stop - file.tell()) > 0:
                block = file.read(min(left, _BLOCK))
                if not block:
                    return
                yield block if block.endswith(b"\n") else block + file.readline()

    size = path.stat().st_size - start
    parts = threads.share(lambda part: _scan(blocks(part), separator, is_thorough), size, size / 8)
    return Scan(
        n_lines=sum(part.n_lines for part in parts),
        has_spaces=any(part.has_spaces for part in parts),
        n_padded=sum(part.n_padded for part in parts),
        padded=set().union(*(part.padded for part in parts)),
    )


def _scan(blocks: Iterable[bytes], separator: str, is_thorough: bool) -> Scan:
    """Each block is whole lines."""
    n_lines = n_padded = 0
    has_spaces = False
    padded: set[int] = set()
    for lines in blocks:
        block = b"\n" + lines.removeprefix(BOM_UTF8)
        codes = np.frombuffer(block, np.uint8)
        n_lines += int(np.count_nonzero(codes[:-1] == _NEWLINE))
        has_spaces = has_spaces or b" " in block
        starts = _unquoted(_padded(codes, ord(separator)), block, separator)
        n_padded += starts.size
        if starts.size and (is_thorough or not padded):
            ends = outside_quotes(block, separator, f"\n{separator}")
            firsts = np.flatnonzero(codes[ends] == _NEWLINE)
            cell = ends.searchsorted(starts, "right") - 1
            padded.update(np.unique(cell - firsts[firsts.searchsorted(cell, "right") - 1]).tolist())
    return Scan(n_lines, has_spaces, n_padded, padded)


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
