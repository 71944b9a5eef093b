"""Coordinate descent with Anderson extrapolation, at one alpha or at one in each lane."""

from math import sqrt

import numpy as np

from parsimon.matrices import Packed
from parsimon.penalties import shapes
from parsimon.penalties.limits import Limits, clip
from parsimon.penalties.shapes import Shape
from parsimon.runtime import lanes
from parsimon.runtime.arrays import DEPENDENT, ROUNDING, Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.runtime.lanes import where
from parsimon.solvers.quadratic.coordinates import Coordinates, follow_fall, sweep_once

_EXACT = 1e-11  # The largest gradient that counts as zero, as a cosine with y.
_EXACT_GROUP = 1e-9  # Groups have no exact solver to fall back on, so each digit costs sweeps.
_MEMORY = 5  # sweeps in one extrapolation


@kernel
def strictness(
    diagonal: Floats,
    penalty_factor: Floats,
    l1s: Floats,
    l2s: Floats,
    y_norm: float,
    tol: float,
    width: Ints,
    is_exact: bool,
) -> Floats:
    """For each column, one over the largest gradient that all of these strengths allow."""
    out = np.zeros(penalty_factor.size)
    for j in range(penalty_factor.size):
        square = diagonal[j] or 1.0
        unit, allowed = sqrt(square) * y_norm, np.inf
        for k in range(l1s.size):
            # The gap is at most twice the L1 penalty, at most null_deviance / 4, times the worst
            # relative violation.
            allowed = min(allowed, tol * (l1s[k] * penalty_factor[j] / 2 or unit / 100))
            if is_exact:
                # Between copies of a column only the ridge term has curvature.
                exact = _EXACT if width[j] == 1 else _EXACT_GROUP
                ridge = 1e4 * l2s[k] * penalty_factor[j] / square
                allowed = min(allowed, exact * min(ridge or 1.0, 1.0) * unit)
        out[j] = 1 / max(allowed, ROUNDING / 10 * unit)
    return out


@kernel
def descend(
    packed: Packed,
    start: Floats,
    coordinates: Coordinates,
    limits: Limits | None,
    shape: Shape | None,
    order: Ints,
    width: Ints | None,
    strengths: Floats,
    max_iter: int,
    values: Floats,
) -> tuple[int, bool]:
    """Minimize in place; return the sweeps made, and whether no step is above its `strictness`.

    ``start`` is the state at zero. ``values`` and the L1 and L2 ``strengths`` come from
    `lanes.across`.
    """
    coef, pair = lanes.part(values, 0), lanes.part(strengths, 0)
    l1, l2 = pair[0], pair[1]
    state, shift = lanes.zeros(coef, start.size + 1), lanes.zeros(coef, start.size + 1)
    fall, history = lanes.zeros(coef, coef.size), lanes.zeros(coef, (_MEMORY + 1) * coef.size)
    moving, count = np.empty(coef.size + 1, np.int64), 0
    for i in range(start.size):
        state[i] = start[i]
    for j in order:
        fall[j], moving[count] = -coef[j], j
        count += bool(coef[j])
    follow_fall(packed, moving[:count], fall, state)
    sweeps = 0
    while True:
        worst, count = sweep_once(
            packed, coordinates, limits, shape, width, l1, l2, state, coef, order, fall, moving
        )
        if worst <= 1 or sweeps == max_iter:
            return sweeps, worst <= 1
        goal, stored, live, nowhere = max(0.5, worst / 100), 0, moving[:count], moving[:0]
        while worst > goal and sweeps < max_iter:
            sweeps += 1
            worst, _ = sweep_once(
                packed, coordinates, limits, shape, width, l1, l2, state, coef, live, fall, nowhere
            )
            for k in range(count):
                history[stored * count + k] = coef[live[k]]
            stored += 1
            if stored > _MEMORY:
                _extrapolate(history, live, fall)
                change = _restrain(coordinates, limits, shape, width, l1, l2, live, coef, fall)
                _take_if_lower(packed, change, live, fall, shift, coef, state)
                stored = 0


@kernel
def _extrapolate(history: Floats, live: Ints, fall: Floats) -> None:
    """The fall from the last sweep to the mix of recent ones whose changes cancel best."""
    count, side = live.size, _MEMORY + 1
    for at in range(_MEMORY * count):
        history[at] = history[at + count] - history[at]
    # The products of the changes, with a column of ones beside them
    system = lanes.zeros(fall, _MEMORY * side)
    for a in range(_MEMORY):
        for b in range(a, _MEMORY):
            total = 0.0
            for k in range(np.uint64(count)):
                total += history[np.uint64(a * count) + k] * history[np.uint64(b * count) + k]
            system[a * side + b] = system[b * side + a] = total
        system[a * side + a] *= 1 + DEPENDENT
        system[a * side + _MEMORY] = 1.0
    # Gauss-Jordan. A lane that has settled gets NaN, which lowers nothing.
    for a in range(_MEMORY):
        for b in range(_MEMORY):
            ratio = system[b * side + a] / system[a * side + a] if b != a else 0.0
            for c in range(side):
                system[b * side + c] -= ratio * system[a * side + c]
    # A change is undone by the weight of all the sweeps before it.
    total = 0.0
    for a in range(_MEMORY):
        weight = system[a * side + _MEMORY] / system[a * side + a]
        system[a * side + _MEMORY] = total
        total += weight
    inverse = 1 / total
    for k in range(count):
        value = 0.0
        for a in range(1, _MEMORY):
            value += system[a * side + _MEMORY] * history[a * count + k]
        fall[live[k]] = value * inverse


@inlined
def _restrain(
    coordinates: Coordinates,
    limits: Limits | None,
    shape: Shape | None,
    width: Ints | None,
    l1: float,
    l2: float,
    live: Ints,
    coef: Floats,
    fall: Floats,
) -> float:
    """Let nothing leave zero, and no column cross it or a limit; return the penalty's change."""
    change = 0.0
    for k in range(live.size):
        j = live[k]
        n_members = 1 if width is None else width[j]
        if n_members == 1:
            size = abs(coef[j])
            fall[j] = where(coef[j] * (coef[j] - fall[j]) > 0, fall[j], coef[j])
            if limits is not None:
                fall[j] = coef[j] - clip(limits, j, coef[j] - fall[j])
            growth = fall[j] * (fall[j] - 2 * coef[j])
            outward = where(coef[j] > 0, -fall[j], fall[j])
        else:
            square, growth = 0.0, 0.0
            for member in live[k : k + n_members]:
                square += coef[member] * coef[member]
            for member in live[k : k + n_members]:
                fall[member] = where(square, fall[member], 0.0)
                growth += fall[member] * (fall[member] - 2 * coef[member])
            size = sqrt(square)
            outward = where(square, growth / (size + sqrt(abs(square + growth))), 0.0)
        change += l2 * coordinates.penalty_factor[j] * growth / 2
        if shape is None:
            change += l1 * coordinates.penalty_factor[j] * outward
        else:
            change += shapes.rise(shape, l1 * coordinates.penalty_factor[j], size, outward)
    return change


@inlined
def _take_if_lower(
    packed: Packed,
    change: float,
    live: Ints,
    fall: Floats,
    shift: Floats,
    coef: Floats,
    state: Floats,
) -> None:
    """Add the loss's change to the penalty's. Both come from the small move, and so are exact."""
    for i in range(shift.size):
        shift[i] = 0.0
    follow_fall(packed, live, fall, shift)
    if packed.is_gram:
        for j in live:
            change += fall[j] * (state[j] + shift[j] / 2)
    else:
        for i in range(state.size - 1):
            change += shift[i] * (state[i] + shift[i] / 2)
        change -= shift[-1] * (state[-1] + shift[-1] / 2)
    is_lower = -change > 0
    for j in live:
        coef[j] -= where(is_lower, fall[j], 0.0)
    for i in range(state.size):
        state[i] += where(is_lower, shift[i], 0.0)
