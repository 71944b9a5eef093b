"""The loss on a working set whose columns are packed in memory: its gradient, and its model.

A packed column carries the root of each row's weight, and may lack its centring: the intercept
takes that up.
"""

from typing import NamedTuple

import numpy as np

from parsimon.matrices import Packed
from parsimon.matrices.packed import add, add_all, dot_all
from parsimon.runtime import row_loops
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel, lean
from parsimon.runtime.products import add_gram, mirror
from parsimon.solvers.prox_newton.state import Model, Settings

FAR = 0.3  # of the eta_scale: a move of a row that is no rounding
LEAST_CURVATURE = 1e-14  # of the null model's, for any row
_STRIP_ENTRIES = 400_000  # of dense columns, to stay in cache between their two uses
_TILE_ROWS = 192  # in a product for the Hessian


class LocalRows(NamedTuple):
    """The last five are work space. After `evaluate` they describe its coefficients."""

    packed: Packed
    loop: int  # the address of the family's `row_derivatives`
    parameter: float
    y: Floats
    offset: Floats
    root: Floats
    inverse_root: Floats
    eta: Floats
    residual: Floats  # the negative gradient, times the root
    curvature: Floats
    spare: Floats
    columns: Ints  # all of them, and then room for some


@lean
def evaluate(rows: LocalRows, coef: Floats, neg_grad: Floats) -> None:
    packed, eta, residual = rows.packed, rows.eta, rows.residual
    n, m = rows.y.size, coef.size - 1
    strip = n if packed.indices.size else max(_STRIP_ENTRIES // (m + 8), 512)
    support, count = rows.columns[m:], 0
    for j in range(m):
        neg_grad[j] = 0.0
        support[count] = j
        count += coef[j] != 0
    total = 0.0
    for top in range(0, n, strip):
        stop = min(top + strip, n)
        span, at = range(np.uint64(top), np.uint64(stop)), slice(top, stop)
        for i in span:
            eta[i] = 0.0
        add_all(packed, support[:count], coef, top, stop, eta)
        intercept = coef[m]
        for i in span:
            eta[i] = eta[i] * rows.inverse_root[i] + intercept + rows.offset[i]
        row_loops.call(
            rows.loop, rows.y[at], eta[at], rows.parameter, residual[at], rows.curvature[at]
        )
        for i in span:
            residual[i] *= rows.root[i]
            total += rows.root[i] * residual[i]
        dot_all(packed, rows.columns[:m], top, stop, residual, neg_grad)
    neg_grad[m] = total


@lean
def n_far(rows: LocalRows, step: Floats, eta_scale: float) -> int:
    """How many rows this step moves far."""
    moves = rows.spare
    for i in range(moves.size):
        moves[i] = step[-1] * rows.root[i]
    for j in range(step.size - 1):
        add(rows.packed, j, step[j], 0, moves.size, moves)
    count = 0
    for i in range(moves.size):
        count += abs(moves[i]) > FAR * eta_scale * rows.root[i]
    return count


@kernel
def fit_model(rows: LocalRows, settings: Settings, coef: Floats, model: Model) -> None:
    """Give the model the curvature at ``coef``, which must be the last to have been evaluated."""
    curvature, center, m = rows.curvature, model.center, coef.size - 1
    least = LEAST_CURVATURE * settings.null_variance
    total = highest = 0.0
    for i in range(curvature.size):
        highest = max(highest, curvature[i])
        curvature[i] = max(curvature[i], least)
        rows.spare[i] = rows.root[i] * curvature[i]
        total += rows.root[i] * rows.spare[i]
    for j in range(m):
        center[j] = 0.0
    if settings.has_intercept:
        dot_all(rows.packed, rows.columns[:m], 0, curvature.size, rows.spare, center)
    for j in range(m):
        center[j] /= total
    center[m], center[m + 1] = total, max(highest, least)
    if not model.packed.is_gram:
        _reweight_columns(rows, settings, coef, model)
        return
    for j in range(m):
        for k in range(model.gram.shape[1]):
            model.gram[j, k] = 0.0
    if rows.packed.indices.size:
        _add_sparse_hessian(rows.packed, curvature, center, model.gram)
    else:
        _add_dense_hessian(rows, center, model.gram)
    mirror(model.gram)


@kernel
def _add_dense_hessian(rows: LocalRows, center: Floats, out: Floats) -> None:
    data, root, n = rows.packed.data, rows.root, rows.root.size
    tile, scale = np.zeros((min(n, _TILE_ROWS), out.shape[1])), rows.spare
    for top in range(0, n, len(tile)):
        depth = min(len(tile), n - top)
        for i in range(depth):
            scale[i] = np.sqrt(rows.curvature[top + i])
        for j in range(len(out)):
            first, mean = np.uint64(rows.packed.indptr[j] + top), center[j]
            for i in range(np.uint64(depth)):
                tile[i, j] = (data[first + i] - mean * root[np.uint64(top) + i]) * scale[i]
        add_gram(tile, depth, out)


@kernel
def _add_sparse_hessian(packed: Packed, weight: Floats, center: Floats, out: Floats) -> None:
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
        for k in range(j + 1):
            out[j, k] -= center[-2] * center[j] * center[k]


@lean
def _reweight_columns(rows: LocalRows, settings: Settings, coef: Floats, model: Model) -> None:
    """The weighted columns and the working response of IRLS."""
    packed, root, scale, state = rows.packed, rows.root, rows.spare, model.state
    n, m = root.size, coef.size - 1
    for i in range(n):
        scale[i] = np.sqrt(rows.curvature[i])
        state[i] = rows.residual[i] / scale[i]
    for j in range(m):
        first, square = np.uint64(packed.indptr[j]), 0.0
        for at in range(first, np.uint64(packed.indptr[j + 1])):
            row = packed.indices[at] if packed.indices.size else at - first
            model.data[at] = packed.data[at] * scale[row]
            square += model.data[at] ** 2
        model.packed.mean[j] = model.center[j] * np.sqrt(model.center[m])
        model.diagonal[j] = max(square - model.packed.mean[j] ** 2, 1e-12 * square)
        if coef[j] != 0:
            add(model.packed, j, coef[j], 0, n, state)
    if settings.has_intercept:
        mean = 0.0
        for i in range(n):
            mean += state[i] * scale[i] * root[i]
        for i in range(n):
            state[i] -= mean / model.center[m] * scale[i] * root[i]


@kernel
def residuals(rows: LocalRows, intercepts: Floats, eta: Floats, out: Floats, sums: Floats) -> None:
    """Turn each row of ``eta``, a sum of packed columns, into the linear predictor.

    ``out`` gets the negative gradients times the root, and ``sums`` their mean and Pearson's
    statistic.
    """
    curvature = np.empty(rows.y.size)
    for k in range(len(eta)):
        fit, residual, intercept = eta[k], out[k], intercepts[k]
        for i in range(fit.size):
            fit[i] = fit[i] * rows.inverse_root[i] + intercept + rows.offset[i]
        row_loops.call(rows.loop, rows.y, fit, rows.parameter, residual, curvature)
        bias = pearson = 0.0
        for i in range(fit.size):
            residual[i] *= rows.root[i]
            bias += rows.root[i] * residual[i]
            pearson += residual[i] ** 2 / curvature[i]
        sums[k, 0], sums[k, 1] = bias, pearson
