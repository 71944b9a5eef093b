"""Coordinate descent with Anderson extrapolation, for every shape of penalty and for groups."""

import numpy as np

from parsimon.designs import Packed
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers import cholesky, shapes
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.groups import Sweep
from parsimon.solvers.penalty import BARRED
from parsimon.solvers.shapes import Shape

EXACT_SUPPORT = 2_000
"""Up to this many active columns, a small gap is not enough: the support is solved exactly."""

_EXACT = 1e-11  # The largest gradient that counts as zero, as a cosine with y.
_MEMORY = 5  # sweeps in one extrapolation


@kernel
def sweep_terms(
    diagonal: Floats, factor: Floats, l1: float, l2: float, y_norm: float, tol: float, coef: Floats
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
            allowed = min(allowed, _EXACT * min(1e4 * ridge / square or 1.0, 1.0) * unit)
        terms[j, 0], terms[j, 1], terms[j, 2] = l1 * factor[j], ridge, 1 / (square + ridge)
        terms[j, 3] = (square + ridge) / max(allowed, ROUNDING / 10 * unit)
    return terms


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
    """Minimize in place; return the sweeps made.

    A state ends with the sum of offsets times coefficients, which centres the residual.
    """
    (order, width), length, trial = sweep, packed.state.size, np.zeros(coef.size)
    states, coefs = np.zeros((_MEMORY + 1, length + 1)), np.empty((_MEMORY + 1, coef.size))
    state, moving = np.zeros(length + 1), np.empty(coef.size, np.int64)
    for i in range(length):
        state[i] = packed.state[i]
    for j in range(coef.size):
        if coef[j] != 0:
            _subtract(packed, j, coef[j], state)

    sweeps = 0
    while True:
        count, worst, is_live = 0, 0.0, False
        for k in range(order.size):
            j = order[k]
            if width[j] == 1:
                trial[j] = _best(packed, terms, positive, shape, state, coef, j)
                is_live = trial[j] != 0 or coef[j] != 0
            elif width[j]:
                is_live = _best_group(
                    packed, terms, shape, state, coef, order[k : k + width[j]], trial
                )
            if is_live:
                moving[count] = j
                count += 1
                worst = max(worst, abs(trial[j] - coef[j]) * terms[j, 3])
        if worst <= 1:
            return sweeps
        if sweeps == max_iter:
            return sweeps + 1
        goal, stored = max(0.5, worst / 100), 0
        while worst > goal and sweeps < max_iter:
            sweeps += 1
            worst = 0.0
            for k in range(count):
                j = moving[k]
                if width[j] > 1:
                    _best_group(packed, terms, shape, state, coef, moving[k : k + width[j]], trial)
                new = (
                    _best(packed, terms, positive, shape, state, coef, j)
                    if width[j] == 1
                    else trial[j]
                )
                if new != coef[j]:
                    _subtract(packed, j, new - coef[j], state)
                    worst = max(worst, abs(new - coef[j]) * terms[j, 3])
                coefs[stored, k] = coef[j] = new
            for i in range(state.size):
                states[stored, i] = state[i]
            stored += 1
            if stored > _MEMORY:
                _extrapolate(
                    packed, terms, width, shape, moving[:count], coefs, states, coef, state
                )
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
            _subtract(packed, j, -old - move[k], shift)  # It would leave zero or cross it.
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


@inlined
def _best(
    packed: Packed, terms: Floats, positive: bool, shape: Shape, state: Floats, coef: Floats, j: int
) -> float:
    """The coefficient j that is best while the others stay."""
    free, threshold = _unshrunk(packed, terms, state, coef, j), terms[j, 0] * terms[j, 2]
    if shape.kind != shapes.LASSO:
        size = shapes.minimizer(shape, terms[j, 0], abs(free), 1 / terms[j, 2], coef[j] == 0)
        return size if free > 0 else -size
    return free - min(free if positive else max(free, -threshold), threshold)


@kernel
def _best_group(
    packed: Packed,
    terms: Floats,
    shape: Shape,
    state: Floats,
    coef: Floats,
    members: Ints,
    out: Floats,
) -> bool:
    """`_best` for columns that share their terms; say if they are or become other than zero."""
    length, is_zero, first = 0.0, True, members[0]
    for j in members:
        out[j] = _unshrunk(packed, terms, state, coef, j)
        length += out[j] ** 2
        is_zero &= coef[j] == 0
    length = np.sqrt(length)
    size = shapes.minimizer(shape, terms[first, 0], length, 1 / terms[first, 2], is_zero)
    size *= size > 1e-13 * length
    for j in members:
        out[j] = out[j] * (size / length) if size else 0.0
    return size > 0 or not is_zero


@inlined
def _unshrunk(packed: Packed, terms: Floats, state: Floats, coef: Floats, j: int) -> float:
    first, last = np.uint64(packed.indptr[j]), np.uint64(packed.indptr[j + 1])
    corr = 0.0
    if packed.is_gram:
        corr = state[j]
    elif packed.indices.size:
        for at in range(first, last):
            corr += packed.data[at] * state[packed.indices[at]]
    else:
        for at in range(first, last):
            corr += packed.data[at] * state[at - first]
    corr += packed.offset[j] * state[-1] - terms[j, 1] * coef[j]
    return coef[j] + corr * terms[j, 2]


@inlined
def _subtract(packed: Packed, j: int, step: float, state: Floats) -> None:
    first, last = np.uint64(packed.indptr[j]), np.uint64(packed.indptr[j + 1])
    if packed.indices.size:
        for at in range(first, last):
            state[packed.indices[at]] -= step * packed.data[at]
    else:
        for at in range(first, first + np.uint64(state.size - 1)):
            state[at - first] -= step * packed.data[at]
    state[-1] += step * packed.offset[j]
