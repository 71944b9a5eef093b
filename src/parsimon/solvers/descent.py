"""The elastic net on a working set by coordinate descent with Anderson extrapolation.

It needs no Gram matrix, so it serves thousands of active columns, above all sparse ones.
"""

import numpy as np

from parsimon.designs import Block, Packed, Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers import cholesky
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.penalty import Penalty

EXACT_SUPPORT = 2_000
"""Up to this many active columns, a small gap is not enough: the support is solved exactly."""

_EXACT = 1e-11  # The largest gradient that counts as zero, as a cosine with y.
_MEMORY = 5  # sweeps in one extrapolation


class Descent:
    """A working set that is cheap to gather, so each block of alphas gets its own."""

    def __init__(self, problem: Problem, penalty: Penalty, columns: Ints, tol: float) -> None:
        self._problem, self._penalty, self._tol = problem, penalty, tol
        self.index = columns
        self.blocks: list[Block] = [problem.take(columns)]

    def solve(self, start: Floats, alphas: Floats, max_iter: int) -> tuple[Floats, Ints]:
        """Coefficients on `index` at each alpha, and the sweeps made; ``start`` has all columns.

        A point that runs out of sweeps counts ``max_iter + 1``, and is the last one returned.
        """
        index, penalty, packed = self.index, self._penalty, self.blocks[0].pack()
        diagonal, factor = self._problem.norm[index] ** 2, penalty.factor[index]
        # Sweeping columns in order of length makes the ends of the inner loops predictable.
        order = np.argsort(np.diff(packed.indptr), kind="stable")
        order = order[diagonal[order] > 0]
        diagonal[diagonal == 0] = 1.0
        unit = np.sqrt(diagonal * (self._problem.null_mse or 1.0))
        path, n_iter = np.empty((alphas.size, index.size)), np.zeros(alphas.size, np.int64)
        coef = start[index]
        for point, alpha in enumerate(alphas):
            if point >= 2 and (fall := alphas[point - 2] - alphas[point - 1]) > 0:
                ahead = min((alphas[point - 1] - alpha) / fall, 2.0)
                extended = coef + ahead * (coef - path[point - 2])
                coef = np.where(extended * coef > 0, extended, 0.0)
            l1, l2 = alpha * penalty.l1 * factor, alpha * penalty.l2 * factor
            # The gap is at most twice the L1 penalty, itself at most null_mse / 4, times the
            # worst relative violation.
            allowed = self._tol * np.where(l1 > 0, l1 / 2, unit / 100)
            if np.count_nonzero(coef) <= EXACT_SUPPORT:
                # Between copies of a column only the ridge term has curvature.
                sharpness = np.where(l2 > 0, np.minimum(1e4 * l2 / diagonal, 1.0), 1.0)
                allowed = np.minimum(allowed, _EXACT * sharpness * unit)
            allowed = np.maximum(allowed, ROUNDING / 10 * unit)
            curvature = diagonal + l2
            terms = np.column_stack([l1, l2, 1 / curvature, curvature / allowed])
            n_iter[point] = _descend(packed, order, terms, penalty.positive, max_iter, coef)
            path[point] = coef
            if n_iter[point] > max_iter:
                return path[: point + 1], n_iter[: point + 1]
        return path, n_iter


@kernel
def _descend(
    packed: Packed, order: Ints, terms: Floats, positive: bool, max_iter: int, coef: Floats
) -> int:
    """Minimize in place; return the sweeps made.

    A row of ``terms`` is a column's L1 and L2 penalties, inverse curvature and inverse allowed
    step. A state ends with the sum of offsets times coefficients, which centres the residual.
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
            violation = abs(_best(packed, terms, positive, state, coef, j) - coef[j]) * terms[j, 3]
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
                new = _best(packed, terms, positive, state, coef, j)
                if new != coef[j]:
                    _subtract(packed, j, new - coef[j], state)
                    worst = max(worst, abs(new - coef[j]) * terms[j, 3])
                coefs[stored, k] = coef[j] = new
            for i in range(state.size):
                states[stored, i] = state[i]
            stored += 1
            if stored > _MEMORY:
                _extrapolate(packed, terms, positive, moving[:count], coefs, states, coef, state)
                stored = 0


@kernel
def _extrapolate(
    packed: Packed,
    terms: Floats,
    positive: bool,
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
        change += move[k] * (terms[j, 0] * np.sign(old) + terms[j, 1] * (old + move[k] / 2))
        if packed.is_gram:
            change -= move[k] * (state[j] + shift[j] / 2)
    if not packed.is_gram:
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
    packed: Packed, terms: Floats, positive: bool, state: Floats, coef: Floats, j: int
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
    return free - min(free if positive else max(free, -threshold), threshold)


@inlined
def _subtract(packed: Packed, j: int, step: float, state: Floats) -> None:
    first, last = np.uint64(packed.indptr[j]), np.uint64(packed.indptr[j + 1])
    if packed.indices.size:
        for at in range(first, last):
            state[packed.indices[at]] -= step * packed.data[at]
    else:
        for at in range(first, last):
            state[at - first] -= step * packed.data[at]
    state[-1] += step * packed.offset[j]
