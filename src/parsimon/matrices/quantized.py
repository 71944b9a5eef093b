"""A dense X rounded to one byte an entry, to rule columns out without reading them.

A product with it is several times as fast, and its error has a proved bound. So only the few
columns that come within that bound of entering need their exact correlation.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from parsimon.matrices.base import Thresholds
from parsimon.matrices.gather import gather
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats, aligned, read_only
from parsimon.runtime.jit import kernel
from parsimon.runtime.products import HEIGHT, WIDTH, add_tile

_PANEL = 2 * WIDTH  # columns
_STRIP = 1024  # columns that stay in cache between finding their range and rounding them
_BYTE, _SHORT = 127, 32_767
_FEWEST_ENTRIES, _MOST_ENTRIES = 300_000, 500_000_000


class _Rounded(NamedTuple):
    """Column j is ``middle[j] + step[j] * (bytes + e)``, where the length of e is ``error[j]``."""

    panels: np.ndarray  # For each, two rows at a time: an entry is a pair of bytes.
    middle: Floats
    step: Floats
    error: Floats


class Quantized:
    """It covers all rows, so every fold and resample shares it. It is made on first use."""

    def __init__(self, X: Floats) -> None:
        self._X = X

    @cached_property
    def _rounded(self) -> _Rounded:
        return _round(self._X)

    @staticmethod
    def suits(X: Floats) -> bool:
        """With many rows for each column, the bound is too wide to rule much out."""
        is_wide = X.shape[1] >= 2 * len(X)
        return is_wide and X.itemsize >= 4 and _FEWEST_ENTRIES <= X.size <= _MOST_ENTRIES

    def suspects(
        self, vectors: Floats, center: Floats, scale: Floats, thresholds: Thresholds
    ) -> tuple[Bools, Floats]:
        """The columns where ``(X - center).T @ vectors * scale`` may pass the thresholds.

        Also returns that product roughly, for the last two vectors.
        """
        rounded, p = self._rounded, center.size
        shorts, terms = _round_vectors(vectors, thresholds.l1)
        is_suspect, trend = np.empty(p, bool), np.empty((min(len(shorts), 2), p))
        columns = center, scale, thresholds.penalty_factor

        def scan(span: slice) -> None:
            _scan(rounded, shorts, terms, *columns, span.start, span.stop, is_suspect, trend)

        threads.share(scan, p, self._X.size / 4, _PANEL)
        return is_suspect, trend


def _round(X: Floats) -> _Rounded:
    n, p = X.shape
    n_panels, n_pairs = -(-p // _PANEL), -(-n // 2)
    panels = aligned(n_panels, n_pairs * _PANEL // 4).view(np.int16)
    panels = panels.reshape(n_panels, n_pairs, _PANEL)
    middle, step, error = np.zeros((3, p))

    def fill(span: slice) -> None:
        is_plain = X.flags.c_contiguous and X.dtype == float
        width = _STRIP if is_plain else max(100_000 // n // _PANEL, 1) * _PANEL
        buffer = np.empty((n, 0 if is_plain else width))
        for start in range(span.start, span.stop, width):
            at = slice(start, min(start + width, span.stop))
            if not is_plain:
                index, ones = np.arange(at.start, at.stop), np.ones(max(n, width))
                gather(X, np.arange(n), index, 0 * ones, ones, ones, buffer)
            source = read_only(X if is_plain else buffer), start if is_plain else 0
            _round_strip(*source, panels[start // _PANEL :], middle[at], step[at], error[at])

    threads.share(fill, p, X.size, _PANEL)
    return _Rounded(panels, middle, step, error)


@kernel
def _round_strip(
    X: Floats, first: int, panels: np.ndarray, middle: Floats, step: Floats, error: Floats
) -> None:
    """Round as many columns from the ``first`` as ``middle`` has entries."""
    n, width = len(X), middle.size
    low, high, inverse = np.empty(width), np.empty(width), np.empty(width)
    for j in range(width):
        low[j] = high[j] = X[0, first + j]
    for i in range(0, n, 2):
        upper, lower = X[i, first:], X[min(i + 1, n - 1), first:]
        for j in range(width):
            low[j] = min(low[j], min(upper[j], lower[j]))
            high[j] = max(high[j], max(upper[j], lower[j]))
    for j in range(width):
        middle[j] = low[j] / 2 + high[j] / 2
        step[j] = max(high[j] - middle[j], middle[j] - low[j], 1e-300) / _BYTE
        inverse[j] = 1 / step[j]
    pairs = np.zeros(-(-width // _PANEL) * _PANEL, np.int16)
    for i in range(0, n, 2):
        upper, lower = X[i, first:], X[min(i + 1, n - 1), first:]
        for j in range(width):
            a, b = (upper[j] - middle[j]) * inverse[j], (lower[j] - middle[j]) * inverse[j]
            error[j] += (a - np.rint(a)) ** 2 + (b - np.rint(b)) ** 2
            pairs[j] = np.int32(np.rint(a)) & 255 | np.int32(np.rint(b)) << 8
        for panel in range(pairs.size // _PANEL):
            source, target = pairs[panel * _PANEL :], panels[panel, i // 2]
            for j in range(target.size):
                target[j] = source[j]
    for j in range(width):
        error[j] = np.sqrt(error[j])


@kernel
def _round_vectors(vectors: Floats, threshold: Floats) -> tuple[np.ndarray, Floats]:
    """Each column as pairs of 16-bit integers; and its unit, sum, length, blur and threshold.

    The blur is the most that this rounding adds to a product with bytes.
    """
    n, count = len(vectors), threshold.size
    shorts, terms = np.zeros((count, (n + 1) // 2), np.int32), np.empty((count, 5))
    for k in range(count):
        top, total, square = 1e-300, 0.0, 0.0
        for i in range(n):
            top = max(top, abs(vectors[i, k]))
            total += vectors[i, k]
        for i in range(n):
            square += (vectors[i, k] / top) ** 2
        # By Cauchy and Schwarz, the second keeps every sum within 32 bits.
        unit = top * max(1 / _SHORT, _BYTE * np.sqrt(square * n) / 2**30)
        for i in range(n):
            shorts[k, i // 2] |= (np.int64(np.rint(vectors[i, k] / unit)) & 65_535) << 16 * (i % 2)
        terms[k, 0], terms[k, 1], terms[k, 2] = unit, total, top * np.sqrt(square)
        terms[k, 3], terms[k, 4] = unit * _BYTE * n / 2, threshold[k]
    return shorts, terms


@kernel
def _scan(
    rounded: _Rounded,
    shorts: np.ndarray,
    terms: Floats,
    center: Floats,
    scale: Floats,
    penalty_factor: Floats,
    start: int,
    stop: int,
    is_suspect: Bools,
    trend: Floats,
) -> None:
    count, n_pairs = shorts.shape
    sums, columns = np.empty((count, _PANEL), np.int32), np.zeros((6, _PANEL))
    step, shift, error, factors = columns[0], columns[1], columns[2], columns[3]
    passes, corr = columns[4], columns[5]
    for left in range(start, stop, _PANEL):
        for k in range(count):
            for j in range(_PANEL):
                sums[k, j] = 0
        for top in range(0, count, HEIGHT):
            add_tile(shorts, None, rounded.panels[left // _PANEL], None, sums, (top, 0, 0, n_pairs))
        width, first = np.uint64(min(_PANEL, stop - left)), np.uint64(left)
        for j in range(width):
            step[j] = rounded.step[first + j] * scale[first + j]
            shift[j] = (rounded.middle[first + j] - center[first + j]) * scale[first + j]
            error[j], factors[j], passes[j] = (
                rounded.error[first + j],
                penalty_factor[first + j],
                0.0,
            )
        for k in range(count):
            unit, total, length = terms[k, 0], terms[k, 1], terms[k, 2]
            blur, threshold = terms[k, 3], terms[k, 4]
            for j in range(_PANEL):
                corr[j] = step[j] * unit * sums[k, j] + shift[j] * total
                most = abs(corr[j]) + step[j] * (error[j] * length + blur)
                passes[j] += 0.0 if most <= threshold * factors[j] else 1.0
            if k >= count - len(trend):
                for j in range(width):
                    trend[k - count + len(trend), first + j] = corr[j]
        for j in range(width):
            is_suspect[first + j] = passes[j] > 0
