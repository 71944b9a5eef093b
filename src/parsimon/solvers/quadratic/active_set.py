"""The exact elastic net on a working set: Newton steps for fixed signs, on a Cholesky factor.

Collinearity does not slow it, which is why it is the default wherever the factor is affordable.
"""

import numpy as np

from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers.quadratic import cholesky

SCRATCH_ROWS = 14

_ROUNDING = 1e-13  # of a correlation, relative to the terms that are summed to make it
_CHEAP_TO_FACTOR = 48  # columns; fewer are never left on a stale factor
_WORTH_FORESEEING = 100  # columns; with fewer, hardly one enters at each alpha
_WELL_APART = 1e-6  # the squared pivot of a column that may be admitted on a forecast
_SETTLED = 1e-9  # the error left by steps on a stale factor, relative to the largest coefficient


@kernel
def active_set_path(
    gram: Floats,
    Xty: Floats,
    y_norm: float,
    penalty_factor: Floats,
    l1s: Floats,
    l2s: Floats,
    positive: bool,
    max_iter: int,
    coef: Floats,
    chol: Floats,
    ridge: Floats,
    order: Ints,
    size: int,
    scratch: Floats,
    path: Floats,
    n_iter: Ints,
) -> int:
    """Solve at each penalty in turn, from ``coef``; return the size of the factor.

    Every step lowers the objective. For an active column, ``neg_grad`` is minus the gradient with
    its sign held fixed. ``ridge`` is the diagonal that the factor was built with: as alpha falls
    it goes stale, and steps then converge linearly until refactoring is the cheaper way.
    """
    sign, neg_grad, step, overshoot, excess = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    norm, is_active, left_over, corr = scratch[5], scratch[6], scratch[7], scratch[8]
    earlier, safe_until, is_known, rotations = scratch[9], scratch[10], scratch[11], scratch[12:]
    for j in range(coef.size):
        norm[j] = np.sqrt(gram[j, j])
    l1, l2 = l1s[0], l2s[0]
    in_sync, stale_steps = False, 0

    for point in range(l1s.size):
        for i in range(size):
            j = order[i]
            neg_grad[j] += penalty_factor[j] * (
                (l1 - l1s[point]) * sign[j] + (l2 - l2s[point]) * coef[j]
            )
        if l2 != l2s[point] and size < _CHEAP_TO_FACTOR:
            size, in_sync = cholesky.EMPTY, False
        l1, l2 = l1s[point], l2s[point]
        if point >= 2 and in_sync and size >= _WORTH_FORESEEING and l1s[point - 2] > l1s[point - 1]:
            # Admit the columns that are heading past their bound, which saves a round of steps.
            ahead, count = min((l1s[point - 1] - l1) / (l1s[point - 2] - l1s[point - 1]), 1.0), 0
            for j in range(coef.size):
                then = corr[j] + ahead * (corr[j] - earlier[j])
                if (
                    not is_active[j]
                    and (then if positive else abs(then)) > l1 * penalty_factor[j] > 0
                ):
                    sign[j], ridge[j], order[size + count] = (
                        np.sign(then),
                        l2 * penalty_factor[j],
                        j,
                    )
                    neg_grad[j] = (
                        _correlation(gram, Xty, coef, j) - l1 * penalty_factor[j] * sign[j]
                    )
                    count += 1
            size = cholesky.append(gram, ridge, chol, order, size, count, _WELL_APART)
        for j in range(coef.size):
            earlier[j], safe_until[j] = corr[j], 0.0
        look, lowered, steps, moved = True, True, 0, 0.0
        while steps < max_iter:
            steps += 1
            if not in_sync:
                size = cholesky.adopt(
                    gram, penalty_factor, l2, coef, chol, ridge, order, size, is_active, rotations
                )
                for i in range(size):
                    j = order[i]
                    sign[j] = 1.0 if coef[j] > 0 else -1.0
                    neg_grad[j] = _correlation(gram, Xty, coef, j)
                    neg_grad[j] -= penalty_factor[j] * (l1 * sign[j] + l2 * coef[j])
                for j in range(coef.size):
                    safe_until[j] = 0.0
                in_sync = True

            for i in range(size):
                step[i] = neg_grad[order[i]]
            cholesky.solve(chol, order, size, step)

            # A stale factor overstates the curvature, so the best step is a little longer.
            gain, excess_curvature = 0.0, 0.0
            for i in range(size):
                j = order[i]
                left_over[i] = (
                    0.0 if ridge[j] == l2 * penalty_factor[j] else ridge[j] - l2 * penalty_factor[j]
                )
                gain += neg_grad[j] * step[i]
                excess_curvature += left_over[i] * step[i] ** 2
            stretch = (
                gain / max(gain - excess_curvature, gain / 100)
                if excess_curvature > 0 and gain > 0
                else 1.0
            )
            gain *= stretch

            # Find where the step first changes a sign, and how far past zero it would go.
            reach, crossings = 1.0, 0
            for i in range(size):
                j = order[i]
                step[i] *= stretch
                left_over[i] = (1 - stretch) * neg_grad[j] + left_over[i] * step[i]
                overshoot[i] = 0.0
                if sign[j] * (coef[j] + step[i]) < 0 and (positive or l1 * penalty_factor[j] > 0):
                    overshoot[i] = coef[j] + step[i]
                    reach = min(reach, -coef[j] / step[i])
                    crossings += 1

            # Stop at that point, or take the whole step and cut every overshoot back to zero,
            # whichever ends lower. The second drops many columns for the price of one solve.
            cost = (
                _cost_of_cut(gram, penalty_factor, l2, order, size, overshoot)
                if crossings > 1
                else 0.0
            )
            cut = crossings > 1 and cost < (1 - reach) ** 2 * gain
            length = 1.0 if cut else reach
            moved += length * np.sqrt(abs(gain * stretch)) + cut * np.sqrt(abs(cost))
            largest, staleness = 0.0, 0.0
            for i in range(size):
                j = order[i]
                leaves = overshoot[i] != 0 and (cut or -coef[j] / step[i] <= reach)
                coef[j] = 0.0 if leaves else coef[j] + length * step[i]
                is_active[j], safe_until[j] = 0.0 if leaves else 1.0, 0.0
                corr[j] = l1 * penalty_factor[j] * sign[j]
                neg_grad[j] = (1 - length) * neg_grad[j] + length * left_over[i]
                if left_over[i] != 0:
                    error = abs(left_over[i]) / (l2 * (penalty_factor[j] or 1.0))
                    staleness = max(staleness, error * norm[j])
                largest = max(largest, abs(coef[j]) * norm[j])
            lowered = lowered or length * gain > 0
            for i in range(size - 1, -1, -1):
                j = order[i]
                if not is_active[j]:
                    cholesky.remove(chol, order, size, i, rotations)
                    size -= 1
                    if cut:
                        for k in range(size):
                            neg_grad[order[k]] += gram[j, order[k]] * overshoot[i]

            if crossings:
                continue
            settled = staleness <= _SETTLED * largest
            stale_steps += not settled
            if not settled and stale_steps > size // 8:
                size, in_sync, stale_steps = cholesky.EMPTY, False, 0
            if not in_sync or not (settled or look):
                continue

            noise = y_norm
            for i in range(size):
                noise += abs(coef[order[i]]) * norm[order[i]]
            # No correlation changes by more than the fit has moved, times its column's norm.
            for j in range(coef.size):
                is_known[j] = is_active[j] or 1.1 * moved < safe_until[j]
            correlations(gram, Xty, coef, is_known, excess)
            violators = 0
            for j in range(coef.size):
                if not is_known[j] and norm[j] > 0:
                    corr[j] = excess[j]
                    sign[j] = 1.0 if positive or corr[j] > 0 else -1.0
                    neg_grad[j] = corr[j] - l1 * penalty_factor[j] * sign[j]
                    excess[j] = sign[j] * neg_grad[j] / norm[j]
                    safe_until[j] = 1.1 * moved - excess[j]
                    if excess[j] > _ROUNDING * noise:
                        order[size + violators], ridge[j] = j, l2 * penalty_factor[j]
                        violators += 1
            look = violators > 0
            if settled and not (look and lowered):
                break
            if not look:
                continue

            # Admit the worst violators first, and few at a time: most would leave again.
            count = min(violators, 4 + size // 4)
            _sort_front(order, size, size + violators, count, excess)
            # A dependent column may lower the L1 penalty by replacing another. If it has no such
            # penalty itself and its correlation could be rounding, it would only add noise.
            first = order[size]
            replaces = l1 * penalty_factor[first] > 0 or excess[first] > 1e-6 * y_norm
            least = -cholesky.DEPENDENT if replaces else 1e-12
            size = cholesky.append(gram, ridge, chol, order, size, count, least)
            lowered = False
        else:
            steps += 1
        for j in range(coef.size):
            path[point, j] = coef[j]
        n_iter[point] = steps
    return size


@inlined
def _cost_of_cut(
    gram: Floats, penalty_factor: Floats, l2: float, order: Ints, size: int, overshoot: Floats
) -> float:
    """Twice what the objective rises from the end of a step when its overshoots are undone."""
    cost = 0.0
    for i in range(size):
        if overshoot[i] != 0:
            cost += l2 * penalty_factor[order[i]] * overshoot[i] ** 2
            for k in range(size):
                if overshoot[k] != 0:
                    cost += overshoot[i] * gram[order[i], order[k]] * overshoot[k]
    return cost


@inlined
def correlations(gram: Floats, Xty: Floats, coef: Floats, is_known: Floats, out: Floats) -> None:
    """Those that are not known. Their own rows of G give them, or the support's: take the fewer."""
    surplus = 0
    for j in range(coef.size):
        surplus += (is_known[j] == 0) - (coef[j] != 0)
    if surplus <= 0:
        for j in range(coef.size):
            if not is_known[j]:
                out[j] = _correlation(gram, Xty, coef, j)
        return
    for j in range(coef.size):
        out[j] = Xty[j]
    for k in range(coef.size):
        value = coef[k]
        for j in range(coef.size if value else 0):
            out[j] -= value * gram[k, j]


@inlined
def _sort_front(order: Ints, start: int, stop: int, count: int, key: Floats) -> None:
    """Bring the ``count`` columns of ``order[start:stop]`` with the largest keys to its front."""
    for place in range(start, start + count):
        for k in range(place + 1, stop):
            if key[order[k]] > key[order[place]]:
                order[place], order[k] = order[k], order[place]


@kernel
def _correlation(gram: Floats, Xty: Floats, coef: Floats, j: int) -> float:
    total = Xty[j]
    for k in range(coef.size):
        total -= gram[j, k] * coef[k]
    return total
