"""Text by its shape. Cells that differ only in their digits are read by one match of a pattern."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from parsimon.runtime.arrays import Floats, Ints

_LONGEST = 80  # characters; anything longer is prose
_NINES = bytes.maketrans(b"012345678", b"9" * 9)
_NOT_DIGITS = bytes(set(range(256)) - set(b"0123456789"))
# Full-width characters, and what typography puts for a space, a minus and an apostrophe
_PLAIN = {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}
_PLAIN |= dict.fromkeys("\u00a0\u2009\u202f\u3000", " ") | {"\u2212": "-", "\u2019": "'"}
_FANCY = re.compile(f"[{''.join(_PLAIN)}]")


class Shape(NamedTuple):
    """Cells that all look like ``pattern``, in which each digit is a 9."""

    pattern: str
    places: Ints
    digits: np.ndarray  # as ASCII, with a row for each cell

    def within(self, span: tuple[int, int]) -> np.ndarray:
        """The digits in this part of the pattern."""
        start, stop = (self.pattern.count("9", 0, max(end, 0)) for end in span)
        return self.digits[:, start:stop]

    def whole(self, span: tuple[int, int]) -> Floats:
        """Those digits as a whole number; zero if there are none."""
        value = np.zeros(self.places.size)
        for digit in self.within(span).T:
            value = 10 * value + (digit - ord("0"))
        return value

    def fraction(self, span: tuple[int, int]) -> Floats:
        """Those digits as they count after a decimal mark."""
        return self.whole(span) / 10.0 ** self.within(span).shape[1]


def shapes_of(cells: np.ndarray) -> Iterator[Shape]:
    """The shapes that have digits."""
    text = "\0".join(cells.tolist())
    if text.count("\0") >= cells.size:
        text = "\0".join(cell.replace("\0", "") for cell in cells)
    if not text.isascii():
        text = _FANCY.sub(lambda found: _PLAIN[found[0]], text)
    content = text.encode(errors="replace")
    digits = np.frombuffer(content.translate(None, _NOT_DIGITS), np.uint8)
    if digits.size == 0:
        return
    shape, patterns = pd.factorize(np.array(content.translate(_NINES).split(b"\0"), object))
    widths = np.array([pattern.count(b"9") for pattern in patterns])
    starts = widths[shape].cumsum() - widths[shape]
    groups = np.split(shape.argsort(kind="stable"), np.bincount(shape).cumsum()[:-1])
    for pattern, width, places in zip(patterns, widths, groups, strict=True):
        if width and len(pattern) <= _LONGEST:
            windows = np.lib.stride_tricks.sliding_window_view(digits, width)
            yield Shape(pattern.decode(), places, windows[starts[places]])
