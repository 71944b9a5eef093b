"""One sweep of coordinate descent, for every shape of penalty and for groups.

Coefficients, strengths and states are plain numbers or lanes. A state ends with the sum of means
times coefficients, which centres the residual. A ``shape`` of None is the lasso's, and a ``width``
of None means single columns: the compiler then leaves the other cases out.
"""

from math import sqrt
from typing import Any, NamedTuple

import numpy as np

from parsimon.matrices import Packed
from parsimon.matrices.packed import add, add_all, dot, dot_all
from parsimon.penalties import shapes
from parsimon.penalties.limits import Limits, clip
from parsimon.penalties.shapes import Shape, soft_threshold
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, lean
from parsimon.runtime.lanes import largest, where


class Coordinates(NamedTuple):
    """For each column its penalty factor, curvature, and one over its largest allowed gradient."""

    penalty_factor: Floats
    diagonal: Floats
    strictness: Floats


@lean
def sweep_once(
    packed: Packed,
    coordinates: Coordinates,
    limits: Limits | None,
    shape: Shape | None,
    width: Ints | None,
    l1: float,
    l2: float,
    state: Floats,
    coef: Floats,
    columns: Ints,
    fall: Floats,
    live: Ints,
) -> tuple[float, int]:
    """Move each column to its best value in turn; return the worst step over the allowed one.

    Given room in ``live`` it only looks, and lists and counts the columns that are or would be
    other than zero. ``fall`` is scratch for the steps of a group.
    """
    worst, count, only_looks, n = 0.0, 0, live.size > 0, state.size - 1
    for k in range(columns.size):
        j: Any = np.uint64(columns[k])  # Unsigned, it needs no test for a negative index.
        n_members = 1 if width is None else width[j]
        if n_members == 0:
            continue
        ridge = l2 * coordinates.penalty_factor[j]
        curvature, strength = coordinates.diagonal[j] + ridge, l1 * coordinates.penalty_factor[j]
        if width is not None and n_members > 1:
            members = columns[k : k + n_members]
            is_live = _group_step(
                packed, shape, strength, ridge, curvature, state, coef, members, fall
            )
            for member in members:
                worst = max(worst, abs(fall[member]) * curvature * coordinates.strictness[member])
                if only_looks:
                    live[count] = member
                    count += is_live
            if is_live and not only_looks:
                follow_fall(packed, members, fall, state)
                for member in members:
                    coef[member] -= fall[member]
            continue
        old, corr = coef[j], state[j] if packed.is_gram else dot(packed, j, 0, n, state)
        inverse = 1 / curvature
        free = old + (corr + packed.mean[j] * state[n] - ridge * old) * inverse
        if shape is None:
            threshold = strength * inverse
            new = clip(limits, j, soft_threshold(free, threshold))
        else:
            size = shapes.prox(shape, strength, abs(free), curvature, old == 0)
            new = size if free > 0 else -size
        worst = max(worst, abs(new - old) * curvature * coordinates.strictness[j])
        if only_looks:
            live[count] = j
            count += bool(abs(new) + abs(old))
        elif new != old:
            add(packed, j, old - new, 0, n, state)
            state[n] += (new - old) * packed.mean[j]
            coef[j] = new
    return largest(worst), count


@inlined
def _group_step(
    packed: Packed,
    shape: Shape | None,
    strength: float,
    ridge: float,
    curvature: float,
    state: Floats,
    coef: Floats,
    members: Ints,
    fall: Floats,
) -> bool:
    """Find how far each member falls to its best value; say if they are or become nonzero."""
    n, square, old_size, inverse = state.size - 1, 0.0, 0.0, 1 / curvature
    for j in members:
        fall[j] = packed.mean[j] * state[n] - ridge * coef[j]
        if packed.is_gram:
            fall[j] += state[j]
    if not packed.is_gram:
        dot_all(packed, members, 0, n, state, fall)
    for j in members:
        fall[j] = coef[j] + fall[j] * inverse
        square += fall[j] * fall[j]
        old_size += abs(coef[j])
    length = sqrt(square)
    if shape is None:
        size = length - strength * inverse
    else:
        size = shapes.prox(shape, strength, length, curvature, old_size == 0)
    share = where(size > 1e-13 * length, size / length, 0.0)
    for j in members:
        fall[j] = coef[j] - share * fall[j]
    return bool(share + old_size)


@lean
def follow_fall(packed: Packed, columns: Ints, fall: Floats, state: Floats) -> None:
    """Update a state for coefficients that fall by so much."""
    add_all(packed, columns, fall, 0, state.size - 1, state)
    for j in columns:
        state[-1] -= fall[j] * packed.mean[j]
