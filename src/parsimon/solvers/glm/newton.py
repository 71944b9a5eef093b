"""Proximal Newton steps on a working set.

Each step solves a penalized least-squares problem, by the engine's exact solver or by its
coordinate descent. A concave penalty is replaced by its tangent. A Hessian is kept from alpha to
alpha, until the extra steps that it causes have cost as much as a new one.
"""

from typing import NamedTuple, cast

import numpy as np

from parsimon.designs import Packed
from parsimon.penalties import nonconvex
from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import EXCLUDED
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.glm.loss import Rows, evaluate, hessian, reweigh, reweighted_columns
from parsimon.solvers.quadratic import cholesky, coordinates
from parsimon.solvers.quadratic.active_set import SCRATCH_ROWS, active_set_path
from parsimon.solvers.quadratic.group_newton import newton_step
from parsimon.solvers.quadratic.sweeps import descend, strictness

_TROUBLE = 12  # Newton steps for one alpha
_SWEEPS = cast(int, np.int64(24))  # before the weights are renewed


class Terms(NamedTuple):
    """The penalty on the working set, and how hard to work at it."""

    weight: Floats
    norm: Floats
    l1: float
    l2: float
    positive: bool
    shape: nonconvex.Shape
    sweep: Sweep
    unit: float  # of the loss, by which the alphas were divided
    tol: float
    settled: float  # the error to leave in a coefficient, per standard deviation of its column
    max_iter: int


class Exact(NamedTuple):
    """The storage of the exact solver."""

    factor: Floats
    ridge: Floats
    order: Ints


@kernel
def newton_path(
    packed: Packed,
    rows: Rows,
    terms: Terms,
    alphas: Floats,
    first: int,
    model: Packed,
    data: Floats,
    gram: Floats,
    exact: Exact | None,
    order: Ints | None,
    width: Ints | None,
    null_level: float,
    coef: Floats,
    path: Floats,
    n_iter: Ints,
    is_unbounded: np.ndarray,
) -> None:
    """Solve at each alpha from the ``first`` on, starting at ``coef``, which ends with the level.

    ``model`` is the least-squares problem; it views ``data``, which if it is a Gram matrix is
    ``gram``. Either ``exact`` is given, or the ``order`` of sweeps and for groups their ``width``,
    so only that solver is compiled in.
    """
    n, m = rows.y.size, coef.size - 1
    now, then, variance = np.zeros((3, n)), np.zeros((3, n)), np.ones(n)
    vectors, scratch = np.zeros((6, m + 1)), np.zeros((SCRATCH_ROWS, m))
    pull, center, trial, step = vectors[0], vectors[1], vectors[2], vectors[3]
    weight, diagonal, target = vectors[4, :m], vectors[5, :m], model.state
    strengths, ends, counts = np.empty(2), np.empty((1, m)), np.empty(1, np.int64)
    l1s, l2s = strengths[:1], strengths[1:]
    size, waste, price = cholesky.EMPTY, np.inf, 2 + m / 40

    for point in range(first, alphas.size):
        l1s[0], l2s[0] = alphas[point] * terms.l1, alphas[point] * terms.l2
        is_smooth = terms.shape.kind == nonconvex.LASSO and not is_unbounded[point - 1]
        if point >= 2 and is_smooth and not is_unbounded[point - 2]:
            _extend(alphas, path, point, terms.sweep.width, coef)
        for j in range(m):
            coef[j] *= terms.weight[j] < EXCLUDED
        evaluate(packed, rows, coef, variance, then, now, pull)
        steps, last, plateaus, rounds = 0, 0.0, 0, 0
        while plateaus < 2 and steps <= terms.max_iter:
            if rounds == _TROUBLE and now[1].max() > 1e9:  # The start was far off; begin afresh.
                for j in range(m):
                    coef[j], coef[m] = 0.0, null_level
                evaluate(packed, rows, coef, variance, then, now, pull)
            if waste >= price or rounds == _TROUBLE or not model.is_gram:
                reweigh(packed, rows, now[1], variance, center)
                if model.is_gram:
                    hessian(packed, rows.root, variance, center, gram)
                    # When a few rows hold all the weight, columns look dependent but are not.
                    for j in range(m if rounds >= _TROUBLE else 0):
                        gram[j, j] *= 1 + 10 * cholesky.DEPENDENT
                else:
                    reweighted_columns(
                        packed, rows, coef, now[2], variance, center, data, model, diagonal
                    )
                size, waste = cholesky.EMPTY, 0.0
            for j in range(m + 1):
                trial[j] = coef[j]
            for j in range(m if model.is_gram else 0):
                target[j], diagonal[j] = pull[j] - center[j] * pull[m], gram[j, j]
            for k in range(m if model.is_gram else 0):
                for j in range(m if coef[k] else 0):
                    target[j] += coef[k] * gram[k, j]
            is_free = _tangent(terms, l1s[0], l2s[0], coef, weight)

            steps, rounds, is_solved = steps + 1, rounds + 1, True
            if exact is not None:
                size = active_set_path(
                    gram, target, np.sqrt(center[m]), weight, l1s, l2s, terms.positive,
                    terms.max_iter, trial[:m], exact.factor, exact.ridge, exact.order, size,
                    scratch, ends, counts,
                )  # fmt: skip
            if order is not None:
                _bound_groups(terms.sweep, variance.max(), diagonal)
                limits = strictness(
                    diagonal, weight, l1s, l2s, np.sqrt(center[m]), terms.tol, terms.sweep.width,
                    _support(coef[:m]),
                )  # fmt: skip
                columns = coordinates.Coordinates(weight, diagonal, limits, terms.positive)
                sweeps = descend(model, columns, None, order, width, strengths, _SWEEPS, trial[:m])
                steps, is_solved = steps + sweeps, sweeps <= _SWEEPS
                # Sweeps that keep falling short have cost more than a factor would.
                if model.is_gram and not is_solved and not terms.positive and steps > m / 8:
                    newton_step(
                        gram, target, terms.sweep, l1s[0] * weight, l2s[0] * weight, trial[:m]
                    )

            step[m] = pull[m] / center[m] if rows.has_intercept else 0.0
            largest = abs(step[m])
            for j in range(m):
                step[j] = trial[j] - coef[j]
                step[m] -= center[j] * step[j]
                if step[j] != 0:  # A ridge term makes coefficients small, and so their errors.
                    curvature = diagonal[j] + l2s[0] * weight[j] * (weight[j] < EXCLUDED)
                    largest = max(
                        largest, abs(step[j]) * curvature / np.sqrt(diagonal[j] * center[m])
                    )
            trial[m] = coef[m] + step[m]
            rate, last = min(largest / last, 1.0) if last else 1.0, largest
            if is_solved and largest * max(rate, 0.01) <= terms.settled:
                for j in range(m + 1):
                    coef[j] = trial[j]
                break

            # Shorten the step until the loss bends no more than the model allowed for.
            now, then, length = then, now, 1.0
            expected, found, far = evaluate(packed, rows, trial, variance, then, now, pull)
            while found > 1.5 * length * expected > 1e-18 and length > 1e-20:
                length, waste, last = (
                    length * min(max(length * expected / found, 0.1), 0.6),
                    np.inf,
                    0.0,
                )
                for j in range(m + 1):
                    trial[j] = coef[j] + length * step[j]
                found = evaluate(packed, rows, trial, variance, then, now, pull)[1]
            for j in range(m + 1):
                coef[j] = trial[j]
            waste += (rounds > 2) + (rate > 0.3 and rounds > 1)
            # Predictions that move far, or on and on, for no gain are heading for infinity.
            creeps = rounds > 5 * _TROUBLE and rate > 0.98 and variance.min() < 1e-10
            if is_free and (far > 0 or creeps) and expected < 1e-10:
                plateaus += _is_unpenalized(step, terms.norm, weight, l1s[0] + l2s[0])
            if is_solved and expected < (1e-17 if rate == 1 and rounds > 8 else 1e-21):  # Rounding
                break
        for j in range(m + 1):
            path[point, j] = coef[j]
        n_iter[point], is_unbounded[point] = steps, plateaus == 2
        for j in range(m if plateaus == 2 else 0):  # No step could find its way off the plateau.
            coef[j], coef[m], waste = 0.0, null_level, np.inf


@kernel
def _extend(alphas: Floats, path: Floats, point: int, width: Ints, coef: Floats) -> None:
    """Move ``coef`` along the curve through the last two or three points, if evenly spaced.

    A single column stops at zero. Any entry past the columns is an intercept.
    """
    ratio = alphas[point - 1] / alphas[point - 2]
    if not 0.5 < ratio < 1 or abs(alphas[point] / alphas[point - 1] / ratio - 1) > 0.02:
        return
    for j in range(coef.size):
        change = coef[j] - path[point - 2, j]
        if point >= 3 and path[point - 3, j] != 0:
            turn = change - path[point - 2, j] + path[point - 3, j]
            change += turn if abs(turn) < abs(change) else 0.0
        crosses = j < width.size and width[j] == 1 and (coef[j] + change) * coef[j] < 0
        coef[j] = 0.0 if crosses or coef[j] == 0 else coef[j] + change


@kernel
def _support(coef: Floats) -> int:
    count = 0
    for value in coef:
        count += value != 0
    return count


@kernel
def _tangent(terms: Terms, l1: float, l2: float, coef: Floats, weight: Floats) -> bool:
    """The lasso weights that touch the penalty here; say if some coefficient is unpenalized."""
    order, width = terms.sweep
    is_free, size, alpha = False, 0.0, l1 * terms.unit
    for j in range(weight.size):
        weight[j] = terms.weight[j]
    for k in range(order.size):
        j = order[k]
        if terms.shape.kind != nonconvex.LASSO and l1 > 0:
            if width[j]:
                size = 0.0
                for member in order[k : k + width[j]]:
                    size += coef[member] ** 2
            weight[j] = nonconvex.slope(terms.shape, alpha * weight[j], np.sqrt(size)) / alpha
        is_free |= (l1 + l2) * weight[j] == 0
    return is_free


@kernel
def _is_unpenalized(step: Floats, norm: Floats, weight: Floats, alpha: float) -> bool:
    """Whether a step is all but free of penalty. No other can go on for ever."""
    free, held = abs(step[-1]), 0.0
    for j in range(weight.size):
        if alpha * weight[j] == 0:
            free = max(free, abs(step[j]) * norm[j])
        else:
            held = max(held, abs(step[j]) * norm[j])
    return held < free / 100


@kernel
def _bound_groups(sweep: Sweep, highest: float, diagonal: Floats) -> None:
    """A group moves as one, so its columns share a bound on its curvature."""
    order, width = sweep
    for k in range(order.size):
        if width[order[k]] > 1:
            trace = 0.0
            for member in order[k : k + width[order[k]]]:
                trace += diagonal[member]
            for member in order[k : k + width[order[k]]]:
                diagonal[member] = min(trace, highest)
