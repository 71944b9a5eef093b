"""What the bytes of delimited text show before they are parsed."""

import re
from typing import IO, NamedTuple

import numpy as np

from parsimon.runtime.arrays import Ints

_BLOCK = 250_000  # characters, which stay in the processor's cache


class Scan(NamedTuple):
    n_lines: int
    padded: set[int]  # the columns with a cell like 007, which a parser would make 7


def outside_quotes(block: bytes, separator: str, marks: str) -> Ints:
    """Where these characters are, other than in a quoted cell. The block starts a row."""
    codes = np.frombuffer(block, np.uint8)
    is_mark = codes == ord(marks[0])
    for mark in marks[1:]:
        is_mark |= codes == ord(mark)
    places = np.flatnonzero(is_mark)
    if b'"' not in block:
        return places
    quotes = np.flatnonzero(codes == ord('"'))
    opening = quotes[::2][quotes[::2] > 0]
    if not np.isin(codes[opening - 1], list(f'{separator}\n\r"'.encode())).all():
        # A quote opens a cell only at its start, so that in `5" disk` is a character like any.
        start = rf"(?:\A|(?<=[{re.escape(separator)}\n\r])) *"
        cells = re.finditer(rf'{start}("(?:[^"]+|"")*+(?:"|\Z))'.encode(), block)
        quotes = np.array([end for cell in cells for end in (cell.start(1), cell.end(1) - 1)])
        quotes = quotes[:-1] if quotes.size and quotes[-1] == codes.size - 1 else quotes
    return places[quotes.searchsorted(places, "right") % 2 == 0]


def scan(file: IO[str], separator: str) -> Scan:
    n_lines, padded = 0, set[int]()
    while text := file.read(_BLOCK) + file.readline():
        block = f"\n{text}".encode(errors="replace")
        codes = np.frombuffer(block, np.uint8)
        n_lines += text.count("\n") + (not text.endswith("\n"))
        # A zero before a digit, and after neither a digit nor a point
        is_digit = codes - np.uint8(ord("0")) < 10
        is_zero = (codes[1:-1] == ord("0")) & is_digit[2:] & ~is_digit[:-2]
        before = np.flatnonzero(is_zero & (codes[:-2] != ord(".")))
        before = before[np.isin(codes[before], list(f'{separator}\n" '.encode()))]
        if before.size:
            ends = outside_quotes(block, separator, f"\n{separator}")
            starts = np.flatnonzero(codes[ends] == ord("\n"))
            cell = ends.searchsorted(before, "right") - 1
            padded.update(np.unique(cell - starts[starts.searchsorted(cell, "right") - 1]).tolist())
    return Scan(n_lines, padded)
