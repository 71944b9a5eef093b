"""A Newton step for the group lasso: all active groups move together, where sweeps would crawl."""

import numpy as np

from parsimon.penalties.groups import Sweep
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.quadratic import cholesky


@kernel
def newton_step(
    gram: Floats, Xty: Floats, sweep: Sweep, strength: Floats, ridge: Floats, coef: Floats
) -> None:
    """Lower the objective in place, if the step or some part of it does."""
    on, first, length = _active(sweep, coef)
    size = on.size
    system, chol, vectors = np.empty((size, size)), np.empty((size, size)), np.zeros((6, size))
    unit, neg_grad, solved = vectors[0], vectors[1], vectors[2]
    step, move, jitter = vectors[3], vectors[4], vectors[5]
    for a in range(size):
        unit[a] = coef[on[a]] / length[a]
    for a in range(size):
        j, curvature = on[a], strength[on[a]] / length[a]
        neg_grad[a] = Xty[j] - ridge[j] * coef[j]
        for b in range(size):
            neg_grad[a] -= gram[j, on[b]] * coef[on[b]]
            system[a, b] = gram[j, on[b]]
            if first[a] == first[b]:  # A length bends only across its own direction.
                system[a, b] += curvature * ((a == b) - unit[a] * unit[b]) + (a == b) * ridge[j]
        jitter[a] = 2 * cholesky.DEPENDENT * system[a, a]
    order = np.arange(size)
    rank = cholesky.append(system, jitter, chol, order, cholesky.EMPTY, size, cholesky.DEPENDENT)
    for i in range(rank):
        solved[i] = neg_grad[order[i]] - strength[on[order[i]]] * unit[order[i]]
    cholesky.solve(chol, order, rank, solved)
    for i in range(rank):
        step[order[i]] = solved[i]

    # Try the whole step, then as far as the first group that goes through zero, then halves.
    outward, reach = np.zeros(size), 1.0
    for a in range(size):
        outward[first[a]] += unit[a] * step[a]
    for a in range(size):
        if outward[a] < 0 and strength[on[a]] > 0:
            reach = min(reach, -length[a] / outward[a])
    for attempt in range(24):
        share = reach / 2.0 ** (attempt - 1) if attempt else 1.0
        growth = np.zeros(size)
        change = 0.0
        for a in range(size):
            ends = (
                strength[on[a]] > 0 and length[a] + share * outward[first[a]] <= 1e-12 * length[a]
            )
            move[a] = -coef[on[a]] if ends else share * step[a]
            growth[first[a]] += move[a] * (2 * coef[on[a]] + move[a])
        for a in range(size):
            j, square = on[a], ridge[on[a]] * move[a]
            for b in range(size):
                square += gram[j, on[b]] * move[b]
            change += move[a] * (square / 2 - neg_grad[a])
            change += (
                strength[j] * growth[a] / (length[a] + np.sqrt(abs(length[a] ** 2 + growth[a])))
            )
        if change < 0:
            for a in range(size):
                coef[on[a]] += move[a]
            return


@kernel
def _active(sweep: Sweep, coef: Floats) -> tuple[Ints, Ints, Floats]:
    """The columns of nonzero groups; and for each, where its group starts and that one's length."""
    order, width = sweep
    on, first, length, size = np.empty_like(order), np.empty_like(order), np.empty(order.size), 0
    for k in range(order.size):
        members, square, start = order[k : k + width[order[k]]], 0.0, size
        for j in members:
            square += coef[j] ** 2
        for j in members[: members.size * (square > 0)]:
            on[size], first[size], length[size] = j, start, np.sqrt(square)
            size += 1
    return on[:size], first[:size], length[:size]
