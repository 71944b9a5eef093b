"""Coordinate descent with Anderson extrapolation."""

import numpy as np

from parsimon.designs import Packed
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers import cholesky, shapes
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.coordinates import subtract, sweep_once
from parsimon.solvers.groups import Sweep
from parsimon.solvers.penalty import BARRED
from parsimon.solvers.shapes import Shape

EXACT_SUPPORT = 2_000
"""Up to this many active columns, a small gap is not enough: the support is solved exactly."""

_EXACT = 1e-11  # The largest gradient that counts as zero, as a cosine with y.
_EXACT_GROUP = 1e-9  # Groups have no exact solver to fall back on, so each digit costs sweeps.
_MEMORY = 5  # sweeps in one extrapolation


@kernel
def sweep_terms(
    diagonal: Floats,
    factor: Floats,
    l1: float,
    l2: float,
    y_norm: float,
    tol: float,
    width: Ints,
    coef: Floats,
) -> Floats:
    """For each column its L1 and L2 penalties, inverse curvature and inverse allowed step."""
    terms, support = np.empty((coef.size, 4)), 0
    for j in range(coef.size):
        coef[j] *= factor[j] < BARRED
        support += coef[j] != 0
    for j in range(coef.size):
        square, ridge = diagonal[j] or 1.0, l2 * factor[j]
        unit = np.sqrt(square) * y_norm
        # The gap is at most twice the L1 penalty, itself at most null_mse / 4, times the worst
        # relative violation.
        allowed = tol * (l1 * factor[j] / 2 or unit / 100)
        if support <= EXACT_SUPPORT:
            # Between copies of a column only the ridge term has curvature.
            exact = _EXACT if width[j] == 1 else _EXACT_GROUP
            allowed = min(allowed, exact * min(1e4 * ridge / square or 1.0, 1.0) * unit)
        terms[j, 0], terms[j, 1], terms[j, 2] = l1 * factor[j], ridge, 1 / (square + ridge)
        terms[j, 3] = (square + ridge) / max(allowed, ROUNDING / 10 * unit)
    return terms


@kernel
def extend(alphas: Floats, path: Floats, point: int, width: Ints, coef: Floats) -> None:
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
def descend(
    packed: Packed,
    sweep: Sweep,
    terms: Floats,
    positive: bool,
    shape: Shape,
    max_iter: int,
    coef: Floats,
) -> int:
    """Minimize in place; return the sweeps made."""
    (order, width), length, trial = sweep, packed.state.size, np.zeros(coef.size)
    states, coefs = np.zeros((_MEMORY + 1, length + 1)), np.empty((_MEMORY + 1, coef.size))
    state, moving = np.zeros(length + 1), np.empty(coef.size, np.int64)
    for i in range(length):
        state[i] = packed.state[i]
    for j in range(coef.size):
        if coef[j] != 0:
            subtract(packed, j, coef[j], state)

    is_plain = shape.kind == shapes.LASSO and width.max() == 1
    sweeps = 0
    while True:
        # With None for both, the compiler leaves shapes and groups out of the lasso's hot loop.
        if is_plain:
            worst, count = sweep_once(
                packed, terms, positive, None, None, state, coef, order, trial, moving
            )
        else:
            worst, count = sweep_once(
                packed, terms, positive, shape, width, state, coef, order, trial, moving
            )
        if worst <= 1:
            return sweeps
        if sweeps == max_iter:
            return sweeps + 1
        goal, stored, live, nowhere = max(0.5, worst / 100), 0, moving[:count], moving[:0]
        while worst > goal and sweeps < max_iter:
            sweeps += 1
            if is_plain:
                worst, _ = sweep_once(
                    packed, terms, positive, None, None, state, coef, live, trial, nowhere
                )
            else:
                worst, _ = sweep_once(
                    packed, terms, positive, shape, width, state, coef, live, trial, nowhere
                )
            for k in range(count):
                coefs[stored, k] = coef[live[k]]
            for i in range(state.size):
                states[stored, i] = state[i]
            stored += 1
            if stored > _MEMORY:
                _extrapolate(packed, terms, width, shape, live, coefs, states, coef, state)
                stored = 0


@kernel
def _extrapolate(
    packed: Packed,
    terms: Floats,
    width: Ints,
    shape: Shape,
    moving: Ints,
    coefs: Floats,
    states: Floats,
    coef: Floats,
    state: Floats,
) -> None:
    """Move to the mix of recent sweeps whose changes cancel best, if that lowers the objective."""
    products, ridge, order = np.zeros((_MEMORY, _MEMORY)), np.zeros(_MEMORY), np.arange(_MEMORY)
    for a in range(_MEMORY):
        for b in range(a + 1):
            total = 0.0
            for k in range(moving.size):
                total += (coefs[a + 1, k] - coefs[a, k]) * (coefs[b + 1, k] - coefs[b, k])
            products[a, b] = products[b, a] = total
        ridge[a] = 2 * cholesky.DEPENDENT * products[a, a]
    factor, mix = np.zeros((_MEMORY, _MEMORY)), np.ones(_MEMORY)
    rank = cholesky.append(
        products, ridge, factor, order, cholesky.EMPTY, ridge.size, cholesky.DEPENDENT
    )
    if rank < _MEMORY:
        return
    cholesky.solve(factor, order, rank, mix)
    total = mix.sum()

    # Row 0 takes the move from the last sweep, whose small size keeps the test below accurate.
    move, shift = coefs[0], states[0]
    for target, history in ((move[: moving.size], coefs), (shift, states)):
        for i in range(target.size):
            value = 0.0
            for a in range(1, _MEMORY):
                value += mix[a - 1] * (history[a, i] - history[_MEMORY, i])
            target[i] = value / total

    change, size = 0.0, 0.0
    for k in range(moving.size):
        j, old = moving[k], coef[moving[k]]
        size, outward = abs(old) if width[j] else size, 0.0
        if width[j] > 1:
            size, growth = 0.0, 0.0
            for i in range(k, k + width[j]):
                size += coef[moving[i]] ** 2
                growth += move[i] * (2 * coef[moving[i]] + move[i])
            outward = growth / (np.sqrt(size) + np.sqrt(abs(size + growth))) if size else 0.0
            size = np.sqrt(size)
        if size == 0 or (width[j] == 1 and (old + move[k]) * old < 0):
            subtract(packed, j, -old - move[k], shift)  # It would leave zero or cross it.
            move[k] = -old
        change += move[k] * terms[j, 1] * (old + move[k] / 2)
        outward = move[k] * np.sign(old) if width[j] == 1 else outward
        if shape.kind == shapes.LASSO:
            change += terms[j, 0] * outward
        else:
            change += shapes.rise(shape, terms[j, 0], size, outward)
    if packed.is_gram:
        for k in range(moving.size):
            change -= move[k] * (state[moving[k]] + shift[moving[k]] / 2)
    else:
        for i in range(state.size - 1):
            change += shift[i] * (state[i] + shift[i] / 2)
        change -= shift[-1] * (state[-1] + shift[-1] / 2)
    if change < 0:
        for k in range(moving.size):
            coef[moving[k]] += move[k]
        for i in range(state.size):
            state[i] += shift[i]
