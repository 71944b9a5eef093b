"""Any penalty on a working set, by coordinate descent with Anderson extrapolation.

It needs no Gram matrix, so it serves thousands of active columns, above all sparse ones.
"""

from typing import Protocol

import numpy as np

from parsimon.designs import Block, Packed, Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers import cholesky, shapes
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.penalty import BARRED, Penalty
from parsimon.solvers.shapes import Shape

EXACT_SUPPORT = 2_000
"""Up to this many active columns, a small gap is not enough: the support is solved exactly."""

_EXACT = 1e-11  # The largest gradient that counts as zero, as a cosine with y.
_SWEEP_COST = 5_000  # Measured: where descent and the factor break even.
_MEMORY = 5  # sweeps in one extrapolation


class Held(Protocol):
    """A working set: its columns, which are those of its blocks side by side."""

    index: Ints
    blocks: list[Block]

    def pack(self) -> Packed: ...


class Gathered:
    """A working set that is cheap to gather, so each block of alphas gets its own."""

    def __init__(self, problem: Problem, columns: Ints) -> None:
        self.index, self.blocks = columns, [problem.take(columns)]

    def pack(self) -> Packed:
        return self.blocks[0].pack()


def is_sweep_cheap(problem: Problem, support: int) -> bool:
    """A Newton step costs ``support**2``; a sweep ``support * column_cost``, many times."""
    return support**2 > _SWEEP_COST * problem.column_cost


class Descent:
    def __init__(self, problem: Problem, penalty: Penalty, held: Held, tol: float) -> None:
        self.held, self._penalty, self._tol, self._packed = held, penalty, tol, held.pack()
        self._diagonal, self._y_norm = problem.norm[held.index] ** 2, problem.null_mse**0.5 or 1.0
        # Sweeping columns in order of length makes the ends of the inner loops predictable. With
        # many minima, the order must not depend on how X is stored.
        is_convex = penalty.shape.kind == shapes.LASSO
        order = np.argsort(np.diff(self._packed.indptr) if is_convex else held.index, kind="stable")
        self._order = order[self._diagonal[order] > 0]

    def solve(self, start: Floats, alphas: Floats, max_iter: int) -> tuple[Floats, Ints]:
        """Coefficients at each alpha, and the sweeps made; ``start`` has all columns.

        A point that runs out of sweeps counts ``max_iter + 1``, and is the last one returned.
        """
        index = self.held.index
        path, n_iter = np.empty((alphas.size, index.size)), np.zeros(alphas.size, np.int64)
        coef = start[index]
        for span, factor in self._penalty.stages(alphas):
            for point in range(span.start, span.stop):
                if point >= 2 and (fall := alphas[point - 2] - alphas[point - 1]) > 0:
                    ahead = min((alphas[point - 1] - alphas[point]) / fall, 2.0)
                    extended = coef + ahead * (coef - path[point - 2])
                    coef = np.where(extended * coef > 0, extended, 0.0)
                n_iter[point] = self.minimize(coef, alphas[point], factor[index], max_iter)
                path[point] = coef
                if n_iter[point] > max_iter:
                    return path[: point + 1], n_iter[: point + 1]
        return path, n_iter

    def minimize(self, coef: Floats, alpha: float, factor: Floats, max_iter: int) -> int:
        """One point, in place; ``coef`` and ``factor`` are on the working set."""
        l1, l2, _, positive, shape, _ = self._penalty
        terms = sweep_terms(
            self._diagonal, factor, alpha * l1, alpha * l2, self._y_norm, self._tol, coef
        )
        return descend(self._packed, self._order, terms, positive, shape, max_iter, coef)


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
    order: Ints,
    terms: Floats,
    positive: bool,
    shape: Shape,
    max_iter: int,
    coef: Floats,
) -> int:
    """Minimize in place; return the sweeps made.

    A state ends with the sum of offsets times coefficients, which centres the residual.
    """
    length = packed.state.size
    states, coefs = np.zeros((_MEMORY + 1, length + 1)), np.empty((_MEMORY + 1, coef.size))
    state, moving = np.zeros(length + 1), np.empty(coef.size, np.int64)
    for i in range(length):
        state[i] = packed.state[i]
    for j in range(coef.size):
        if coef[j] != 0:
            _subtract(packed, j, coef[j], state)

    sweeps = 0
    while True:
        count, worst = 0, 0.0
        for j in order:
            violation = (
                abs(_best(packed, terms, positive, shape, state, coef, j) - coef[j]) * terms[j, 3]
            )
            if violation > 0 or coef[j] != 0:
                moving[count] = j
                count += 1
                worst = max(worst, violation)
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
                new = _best(packed, terms, positive, shape, state, coef, j)
                if new != coef[j]:
                    _subtract(packed, j, new - coef[j], state)
                    worst = max(worst, abs(new - coef[j]) * terms[j, 3])
                coefs[stored, k] = coef[j] = new
            for i in range(state.size):
                states[stored, i] = state[i]
            stored += 1
            if stored > _MEMORY:
                _extrapolate(
                    packed, terms, positive, shape, moving[:count], coefs, states, coef, state
                )
                stored = 0


@kernel
def _extrapolate(
    packed: Packed,
    terms: Floats,
    positive: bool,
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
    size = cholesky.append(
        products, ridge, factor, order, cholesky.EMPTY, ridge.size, cholesky.DEPENDENT
    )
    if size < _MEMORY:
        return
    cholesky.solve(factor, order, size, mix)
    total = mix.sum()

    # Row 0 takes the move from the last sweep, whose small size keeps the test below accurate.
    move, shift = coefs[0], states[0]
    for target, history in ((move[: moving.size], coefs), (shift, states)):
        for i in range(target.size):
            value = 0.0
            for a in range(1, _MEMORY):
                value += mix[a - 1] * (history[a, i] - history[_MEMORY, i])
            target[i] = value / total

    change = 0.0
    for k in range(moving.size):
        j, old = moving[k], coef[moving[k]]
        if (old + move[k]) * old <= 0 and old + move[k] != 0:  # It would leave zero or cross it.
            _subtract(packed, j, -old - move[k], shift)
            move[k] = -old
        change += move[k] * terms[j, 1] * (old + move[k] / 2)
        outward = move[k] * np.sign(old)
        if shape.kind == shapes.LASSO:
            change += terms[j, 0] * outward
        else:
            change += shapes.rise(shape, terms[j, 0], abs(old), outward)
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
    free, threshold = coef[j] + corr * terms[j, 2], terms[j, 0] * terms[j, 2]
    if shape.kind != shapes.LASSO:
        size = shapes.minimizer(shape, terms[j, 0], abs(free), 1 / terms[j, 2], coef[j] == 0)
        return size if free > 0 else -size
    return free - min(free if positive else max(free, -threshold), threshold)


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
