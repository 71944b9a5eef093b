"""One sweep of coordinate descent, for every shape of penalty and for groups.

A state ends with the sum of offsets times coefficients, which centres the residual. A row of
``terms`` is a column's L1 and L2 penalties, inverse curvature and inverse allowed step.
"""

import numpy as np

from parsimon.designs import Packed
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers import shapes
from parsimon.solvers.shapes import Shape


@kernel
def sweep_once(
    packed: Packed,
    terms: Floats,
    positive: bool,
    shape: Shape | None,
    width: Ints | None,
    state: Floats,
    coef: Floats,
    columns: Ints,
    trial: Floats,
    live: Ints,
) -> tuple[float, int]:
    """Move each column to its best value in turn; return the worst step over the allowed one.

    Given room in ``live`` it only looks, and lists and counts the columns that are or would be
    other than zero.
    """
    worst, count, is_live, only_looks = 0.0, 0, False, live.size > 0
    for k in range(columns.size):
        j, is_single = columns[k], True
        if width is not None:
            is_single = width[j] == 1
            if width[j] > 1:
                members = columns[k : k + width[j]]
                is_live = _best_group(packed, terms, shape, state, coef, members, trial)  # type: ignore[arg-type]
                if not only_looks:
                    worst = max(worst, _subtract_fours(packed, terms, members, trial, coef, state))
        if is_single:
            free, threshold = _unshrunk(packed, terms, state, coef, j), terms[j, 0] * terms[j, 2]
            new = free - min(free if positive else max(free, -threshold), threshold)
            if shape is not None:  # noqa: SIM102
                if shape.kind != shapes.LASSO:
                    size = shapes.minimizer(
                        shape, terms[j, 0], abs(free), 1 / terms[j, 2], coef[j] == 0
                    )
                    new = size if free > 0 else -size
            is_live = new != 0 or coef[j] != 0
        else:
            new = trial[j]
        worst = max(worst, abs(new - coef[j]) * terms[j, 3])
        if only_looks:
            live[count] = j
            count += is_live
        elif new != coef[j]:
            subtract(packed, j, new - coef[j], state)
            coef[j] = new
    return worst, count


@inlined
def _best_group(
    packed: Packed,
    terms: Floats,
    shape: Shape,
    state: Floats,
    coef: Floats,
    members: Ints,
    out: Floats,
) -> bool:
    """The best values for columns that share their terms; say if they are or become nonzero."""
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
def _subtract_fours(
    packed: Packed, terms: Floats, members: Ints, new: Floats, coef: Floats, state: Floats
) -> float:
    """Move dense columns four at a time, which keeps memory busy; return the worst step."""
    data, indptr, worst = packed.data, packed.indptr, 0.0
    for k in range(0, 0 if packed.indices.size else members.size - 3, 4):
        a, b, c, d = members[k], members[k + 1], members[k + 2], members[k + 3]
        wa, wb, wc, wd = new[a] - coef[a], new[b] - coef[b], new[c] - coef[c], new[d] - coef[d]
        pa, pb, pc, pd = (
            np.uint64(indptr[a]),
            np.uint64(indptr[b]),
            np.uint64(indptr[c]),
            np.uint64(indptr[d]),
        )
        for i in range(np.uint64(state.size - 1)):
            state[i] -= (
                wa * data[pa + i] + wb * data[pb + i] + wc * data[pc + i] + wd * data[pd + i]
            )
        for j in members[k : k + 4]:
            state[-1] += (new[j] - coef[j]) * packed.offset[j]
            worst, coef[j] = max(worst, abs(new[j] - coef[j]) * terms[j, 3]), new[j]
    return worst


@inlined
def subtract(packed: Packed, j: int, step: float, state: Floats) -> None:
    first, last = np.uint64(packed.indptr[j]), np.uint64(packed.indptr[j + 1])
    if packed.indices.size:
        for at in range(first, last):
            state[packed.indices[at]] -= step * packed.data[at]
    else:
        for at in range(first, first + np.uint64(state.size - 1)):
            state[at - first] -= step * packed.data[at]
    state[-1] += step * packed.offset[j]
