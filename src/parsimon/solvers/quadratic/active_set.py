"""The exact elastic net on a working set: Newton steps for fixed signs, on a Cholesky factor.

Collinearity does not slow it, which is why it is the default wherever the factor is affordable.
"""

import numpy as np

from parsimon.penalties.limits import Limits, can_fall, can_rise, clip, pressure
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers.options import OUT_OF_STEPS, SOLVED
from parsimon.solvers.quadratic import cholesky

SCRATCH_ROWS = 16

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
    limits: Limits | None,
    max_iter: int,
    coef: Floats,
    chol: Floats,
    ridge: Floats,
    order: Ints,
    size: int,
    scratch: Floats,
    path: Floats,
    n_iter: Ints,
    status: Ints,
) -> int:
    """Solve at each penalty in turn, from ``coef``; return the size of the factor.

    The objective is ``b'Gb / 2 - Xty'b + sum(penalty_factor * (l1 * |b| + l2 * b**2 / 2))``, and
    every step lowers it. A column is active unless it rests on zero or on a limit, and its
    ``neg_grad`` is that with its sign held fixed. A point is solved once no other column violates
    its KKT condition by more than rounding.

    ``ridge`` is the diagonal that the factor was built with: as alpha falls it goes stale, and
    steps then converge linearly until refactoring is the cheaper way.
    """
    sign, neg_grad, step, overshoot = scratch[0], scratch[1], scratch[2], scratch[3]
    excess, norm, is_active, left_over = scratch[4], scratch[5], scratch[6], scratch[7]
    corr, earlier, safe_until, is_known = scratch[8], scratch[9], scratch[10], scratch[11]
    stop, free, rotations = scratch[12], scratch[13], scratch[14:]
    for j in range(coef.size):
        norm[j] = np.sqrt(gram[j, j])
    l1, l2 = l1s[0], l2s[0]
    for i in range(size):
        if ridge[order[i]] < l2 * penalty_factor[order[i]]:  # Steps on it would overshoot.
            size = cholesky.EMPTY
    in_sync = False
    stale_steps = 0

    for point in range(l1s.size):
        l1_fall, l2_fall = l1 - l1s[point], l2 - l2s[point]
        l1, l2 = l1s[point], l2s[point]
        for i in range(size):
            j = order[i]
            neg_grad[j] += penalty_factor[j] * (l1_fall * sign[j] + l2_fall * coef[j])
        if l2_fall != 0 and size < _CHEAP_TO_FACTOR:
            size, in_sync = cholesky.EMPTY, False
        if point >= 2 and in_sync and size >= _WORTH_FORESEEING and l1s[point - 2] > l1s[point - 1]:
            # Admit the columns that will pass their threshold, which saves a round of steps.
            ahead = min(l1_fall / (l1s[point - 2] - l1s[point - 1]), 1.0)
            count = 0
            for j in range(coef.size):
                then = corr[j] + ahead * (corr[j] - earlier[j])
                threshold = l1 * penalty_factor[j]
                if not is_active[j] and coef[j] == 0 and pressure(limits, j, then) > threshold > 0:
                    sign[j] = np.sign(then)
                    neg_grad[j] = _correlation(gram, Xty, coef, j) - threshold * sign[j]
                    ridge[j] = l2 * penalty_factor[j]
                    order[size + count] = j
                    count += 1
            size = cholesky.append(gram, ridge, chol, order, size, count, _WELL_APART)
        for j in range(coef.size):
            earlier[j] = corr[j]
            safe_until[j] = 0.0
        has_violators = has_lowered = True
        moved = 0.0  # at least the distance that the fit has gone
        steps = 0
        status[point] = OUT_OF_STEPS
        while steps < max_iter:
            steps += 1
            if not in_sync:
                for j in range(coef.size):
                    is_free = can_rise(limits, j, coef[j]) and can_fall(limits, j, coef[j])
                    free[j] = coef[j] if is_free else 0.0
                    coef[j] -= free[j]
                size = cholesky.adopt(
                    gram, penalty_factor, l2, free, chol, ridge, order, size, is_active, rotations
                )
                for j in range(coef.size):
                    coef[j] += free[j]
                    safe_until[j] = 0.0
                for i in range(size):
                    j = order[i]
                    sign[j] = 1.0 if coef[j] > 0 else -1.0
                    neg_grad[j] = _correlation(gram, Xty, coef, j)
                    neg_grad[j] -= penalty_factor[j] * (l1 * sign[j] + l2 * coef[j])
                in_sync = True

            for i in range(size):
                step[i] = neg_grad[order[i]]
            cholesky.solve(chol, order, size, step)

            # A stale factor overstates the curvature, so the best step is a little longer.
            gain = surplus = 0.0
            for i in range(size):
                j = order[i]
                current = l2 * penalty_factor[j]
                left_over[i] = 0.0 if ridge[j] == current else ridge[j] - current
                gain += neg_grad[j] * step[i]
                surplus += left_over[i] * step[i] ** 2
            stretch = gain / max(gain - surplus, gain / 100) if surplus > 0 and gain > 0 else 1.0
            gain *= stretch

            # Find where the step first changes a sign or meets a limit, and how far it overshoots.
            reach = 1.0
            crossings = 0
            for i in range(size):
                j = order[i]
                step[i] *= stretch
                left_over[i] = (1 - stretch) * neg_grad[j] + left_over[i] * step[i]
                end = coef[j] + step[i]
                turns = sign[j] * end < 0 and l1 * penalty_factor[j] > 0
                stop[i] = 0.0 if turns else clip(limits, j, end)
                overshoot[i] = end - stop[i]
                if overshoot[i] != 0:
                    reach = min(reach, (stop[i] - coef[j]) / step[i])
                    crossings += 1

            # Stop at that point, or take the whole step and cut every overshoot back, whichever
            # ends lower. The second drops many columns for the price of one solve.
            cost = 0.0
            if crossings > 1:
                cost = _cost_of_cut(gram, penalty_factor, l2, order, size, overshoot)
            cut = crossings > 1 and cost < (1 - reach) ** 2 * gain
            length = 1.0 if cut else reach
            moved += length * np.sqrt(abs(gain * stretch)) + cut * np.sqrt(abs(cost))
            largest = staleness = 0.0
            for i in range(size):
                j = order[i]
                leaves = overshoot[i] != 0 and (cut or (stop[i] - coef[j]) / step[i] <= reach)
                coef[j] = stop[i] if leaves else clip(limits, j, coef[j] + length * step[i])
                is_active[j] = 0.0 if leaves else 1.0
                safe_until[j] = 0.0
                corr[j] = l1 * penalty_factor[j] * sign[j]
                neg_grad[j] = (1 - length) * neg_grad[j] + length * left_over[i]
                if left_over[i] != 0:
                    error = abs(left_over[i]) / min(l2 * (penalty_factor[j] or 1.0), gram[j, j])
                    staleness = max(staleness, error * norm[j])
                largest = max(largest, abs(coef[j]) * norm[j])
            has_lowered = has_lowered or length * gain > 0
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
                size, in_sync = cholesky.EMPTY, False
                stale_steps = 0
            if not in_sync or not (settled or has_violators):
                continue

            noise = y_norm
            for j in range(coef.size):
                noise += abs(coef[j]) * norm[j]
                # No correlation changes by more than the fit has moved, times its column's norm.
                is_known[j] = is_active[j] or 1.1 * moved < safe_until[j]
            correlations(gram, Xty, coef, is_known, excess)
            violators = 0
            for j in range(coef.size):
                if not is_known[j] and norm[j] > 0:
                    corr[j] = excess[j]
                    sign[j], neg_grad[j], violation = _kkt_violation(
                        limits, j, coef[j], corr[j], l1 * penalty_factor[j], l2 * penalty_factor[j]
                    )
                    excess[j] = violation / norm[j]
                    safe_until[j] = 1.1 * moved - excess[j]
                    if excess[j] > _ROUNDING * noise:
                        ridge[j] = l2 * penalty_factor[j]
                        order[size + violators] = j
                        violators += 1
            has_violators = violators > 0
            if settled and not (has_violators and has_lowered):
                status[point] = SOLVED
                break
            if not has_violators:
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
            has_lowered = False
        for j in range(coef.size):
            path[point, j] = coef[j]
        n_iter[point] = steps
    return size


@inlined
def _kkt_violation(
    limits: Limits | None, j: int, b: float, corr: float, l1: float, l2: float
) -> tuple[float, float, float]:
    """For a column at rest: the sign that it would move with, its negative gradient under that
    sign, and how far that points in a direction which is open.
    """
    direction = 1.0 if corr > 0 else -1.0
    if limits is None:
        return direction, corr - l1 * direction, abs(corr) - l1
    rises, falls = can_rise(limits, j, b), can_fall(limits, j, b)
    if rises != falls:
        direction = 1.0 if rises else -1.0
    sign = direction if b == 0 else np.sign(b)
    neg_grad = corr - l1 * sign - l2 * b
    return sign, neg_grad, direction * neg_grad if rises or falls else -np.inf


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
        if value != 0:
            for j in range(coef.size):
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
