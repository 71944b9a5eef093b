"""The loss on a working set: its gradient, and least squares with the same curvature.

A packed column carries the root of each row's share, and may lack its centring: the level takes
that up. A Poisson y is divided by its mean, so that every quantity is of order one.
"""

from math import factorial
from typing import NamedTuple

import numpy as np

from parsimon.designs import Packed
from parsimon.matrices.packed import add, add_all, dot_all
from parsimon.runtime.arrays import Floats
from parsimon.runtime.jit import inlined, kernel
from parsimon.runtime.products import add_gram, mirror

_LIMIT = 36.0  # on the linear predictor; past it a probability rounds to one
_SERIES = tuple(1 / factorial(k) for k in range(14, -1, -1))
_STRIP_ENTRIES = 400_000  # of dense columns, to stay in cache between their two uses


class Rows(NamedTuple):
    is_binomial: bool
    y: Floats
    offset: Floats
    root: Floats
    has_intercept: bool


@inlined
def _exp(x: float) -> float:
    """To 13 digits, in a form that the compiler can vectorize."""
    x, value = min(max(x, -_LIMIT), _LIMIT) / 64, 0.0
    for term in _SERIES:
        value = value * x + term
    for _ in range(6):
        value *= value
    return value


@kernel
def residuals(rows: Rows, levels: Floats, fits: Floats, misses: Floats, sums: Floats) -> None:
    """Turn each row of ``fits``, a sum of packed columns, into its residual.

    ``sums`` gets the mean residual, Pearson's statistic, and the mean of ``mu - y * eta``. For
    classes, ``misses`` gets the odds of the less likely one, and the last sum the rest of the loss.
    """
    is_binomial, y, offset, root, _ = rows
    for k in range(len(fits)):
        fit, miss, bias, pearson, loss = fits[k], misses[k], 0.0, 0.0, 0.0
        for i in range(y.size):
            fit[i] = fit[i] / root[i] + levels[k] + offset[i]
        for i in range(y.size):
            miss[i] = _exp(fit[i])
        for i in range(y.size):
            odds, share = miss[i], root[i] ** 2
            against = 1 / (1 + is_binomial * odds)
            error = y[i] - odds * against
            loss += share * ((max(fit[i], 0.0) if is_binomial else odds) - y[i] * fit[i])
            bias += share * error
            pearson += share * error**2 / (odds * against**2)
            fit[i], miss[i] = root[i] * error, min(odds, 1 / odds)
        sums[0, k], sums[1, k], sums[2, k] = bias, pearson, loss


@kernel
def evaluate(
    packed: Packed,
    rows: Rows,
    coef: Floats,
    variance: Floats,
    old: Floats,
    new: Floats,
    pull: Floats,
) -> tuple[float, float, int]:
    """Fill ``new`` with the linear predictor, mean and residual.

    ``pull`` gets minus the gradient; like ``coef``, it ends with the level. Returns, for the move
    from ``old``, its curvature under ``variance``, its true curvature, and the rows moved far.
    """
    is_binomial, y, offset, root, _ = rows
    eta, mean, residual, old_eta, old_mean = new[0], new[1], new[2], old[0], old[1]
    n, m, level = y.size, coef.size - 1, coef[-1]
    strip = n if packed.indices.size else max(_STRIP_ENTRIES // (m + 8), 512)
    expected, found, far, total = 0.0, 0.0, 0, 0.0
    every, support, count = np.arange(m), np.empty(m, np.int64), 0
    for j in range(m):
        pull[j], support[count] = 0.0, j
        count += coef[j] != 0
    for top in range(0, n, strip):
        stop = min(top + strip, n)
        span = range(np.uint64(top), np.uint64(stop))
        for i in span:
            eta[i] = 0.0
        add_all(packed, support[:count], coef, top, stop, eta)
        for i in span:
            eta[i] = eta[i] / root[i] + level + offset[i]
        for i in span:
            odds = _exp(eta[i])
            mean[i] = odds / (1 + is_binomial * odds)
        for i in span:
            residual[i] = root[i] * (y[i] - mean[i])
        for i in span:
            move, share = eta[i] - old_eta[i], root[i] ** 2
            expected += share * variance[i] * move**2
            found += share * (mean[i] - old_mean[i]) * move
            total += root[i] * residual[i]
            far += abs(move) > 0.3
        dot_all(packed, every, top, stop, residual, pull)
    pull[m] = total
    return expected, found, far


@kernel
def reweigh(packed: Packed, rows: Rows, mean: Floats, variance: Floats, center: Floats) -> None:
    """Fill in each row's variance, and the columns' means under it and then its total."""
    n, total = mean.size, 0.0
    weight = np.empty(n)
    for i in range(n):
        variance[i] = max(mean[i] * (1 - rows.is_binomial * mean[i]), 1e-14)
        weight[i] = rows.root[i] * variance[i]
        total += rows.root[i] * weight[i]
    for j in range(center.size - 1):
        center[j] = 0.0
    if rows.has_intercept:
        dot_all(packed, np.arange(center.size - 1), 0, n, weight, center)
    for j in range(center.size):
        center[j] /= total
    center[-1] = total


@kernel
def hessian(packed: Packed, root: Floats, variance: Floats, center: Floats, out: Floats) -> None:
    """The products of the centred columns under the variances."""
    n, m = root.size, len(out)
    for j in range(m):
        for k in range(out.shape[1]):
            out[j, k] = 0.0
    if packed.indices.size:
        _add_sparse_products(packed, variance, out)
        for j in range(m):
            for k in range(j + 1):
                out[j, k] -= center[m] * center[j] * center[k]
    else:
        tile, scale = np.zeros((min(n, 192), out.shape[1])), np.empty(192)
        for top in range(0, n, len(tile)):
            depth = min(len(tile), n - top)
            for i in range(depth):
                scale[i] = np.sqrt(variance[top + i])
            for j in range(m):
                first, mean = np.uint64(packed.indptr[j] + top), center[j]
                for i in range(np.uint64(depth)):
                    tile[i, j] = (packed.data[first + i] - mean * root[np.uint64(top) + i]) * scale[
                        i
                    ]
            add_gram(tile, depth, out)
    mirror(out)


@kernel
def _add_sparse_products(packed: Packed, weight: Floats, out: Floats) -> None:
    """Each entry meets those before it in its row, which are filed by row along the way."""
    starts = np.zeros(weight.size + 1, np.uint64)
    for row in packed.indices:
        starts[row + 1] += 1
    for i in range(weight.size):
        starts[i + 1] += starts[i]
    stops, values = starts.copy(), np.empty(packed.data.size)
    columns = np.empty(packed.data.size, np.uint32)
    for j in range(len(out)):
        for at in range(np.uint64(packed.indptr[j]), np.uint64(packed.indptr[j + 1])):
            row, value = packed.indices[at], packed.data[at]
            columns[stops[row]], values[stops[row]] = j, value * weight[row]
            stops[row] += 1
            for other in range(starts[row], stops[row]):
                out[j, columns[other]] += value * values[other]


@kernel
def reweighted_columns(
    packed: Packed,
    rows: Rows,
    coef: Floats,
    residual: Floats,
    variance: Floats,
    center: Floats,
    data: Floats,
    model: Packed,
    diagonal: Floats,
) -> None:
    """Make ``model``, whose columns view ``data``, least squares with the loss's own curvature."""
    n, m, root, state = residual.size, diagonal.size, rows.root, model.state
    scale, total, along = np.sqrt(variance), np.sqrt(center[m]), 0.0
    for j in range(m):
        first, square = np.uint64(packed.indptr[j]), 0.0
        for at in range(first, np.uint64(packed.indptr[j + 1])):
            data[at] = (
                packed.data[at] * scale[packed.indices[at] if packed.indices.size else at - first]
            )
            square += data[at] ** 2
        model.offset[j] = center[j] * total
        diagonal[j] = max(square - model.offset[j] ** 2, 1e-12 * square)
    for i in range(n):
        state[i] = residual[i] / scale[i]
    for j in range(m):
        if coef[j] != 0:
            add(model, j, coef[j], 0, n, state)
    for i in range(n if rows.has_intercept else 0):
        along += state[i] * scale[i] * root[i] / center[m]
    for i in range(n):
        state[i] -= along * scale[i] * root[i]
