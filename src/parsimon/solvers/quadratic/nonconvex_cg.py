"""A shortcut for nonconvex penalties, where sweeps would crawl along flat valleys.

Columns enter by their exact prox. The active ones then move together by conjugate gradients,
preconditioned by the factor of their Gram matrix, so only the penalty's curvature is left to
iterate on. Every move lowers the objective, and coordinate descent has the last word.
"""

import numpy as np

from parsimon.penalties import shapes
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.quadratic import cholesky
from parsimon.solvers.quadratic.active_set import correlations

_FLAT = 1e-13  # a gradient that counts as zero, as a cosine with y
_LOOK_AFTER = 6  # steps; there is no use in converging while columns still enter


@kernel
def nonconvex_cg(
    gram: Floats,
    Xty: Floats,
    y_norm: float,
    shape: shapes.Shape,
    strength: Floats,
    max_iter: int,
    coef: Floats,
    chol: Floats,
    order: Ints,
    size: int,
) -> tuple[int, int]:
    """Improve ``coef`` in place; return the size of the factor and the steps taken."""
    scratch = np.zeros((12, coef.size))
    corr, is_active, no_ridge, kept = scratch[0], scratch[1], scratch[2], scratch[3]
    fresh, neg_grad, solved, direction = scratch[4], scratch[5], scratch[6], scratch[7]
    Hd, rotations = scratch[8], scratch[9:]
    steps, is_flat = 0, False
    while steps < max_iter:
        correlations(gram, Xty, coef, is_active, fresh)
        for j in range(coef.size):
            corr[j] = corr[j] if is_active[j] else fresh[j]
        entered, support = 0, 0
        for j in range(coef.size):
            if coef[j] == 0 and gram[j, j] > 0:
                free = corr[j] / gram[j, j]
                new = np.sign(free) * shapes.prox(shape, strength[j], abs(free), gram[j, j], True)
                coef[j], entered = new, entered + (new != 0)
                if new != 0:
                    for k in range(coef.size):
                        corr[k] -= new * gram[j, k]
            kept[j], support = coef[j], support + (coef[j] != 0)
        if is_flat and not entered:
            break
        size = cholesky.adopt(
            gram, no_ridge, 0.0, kept, chol, no_ridge, order, size, is_active, rotations
        )
        if size < support:  # Some are dependent, which only sweeps can bear.
            break

        gain, is_flat = 0.0, False
        for _ in range(_LOOK_AFTER if entered else 8 * _LOOK_AFTER):
            steps += 1
            before, overlap, steepest = gain, 0.0, 0.0
            for i in range(size):
                j = order[i]
                neg_grad[i] = corr[j] - np.sign(coef[j]) * shapes.slope(
                    shape, strength[j], abs(coef[j])
                )
                overlap += neg_grad[i] * solved[i]
                solved[i], steepest = neg_grad[i], max(steepest, neg_grad[i] ** 2 / gram[j, j])
            is_flat = steepest <= (_FLAT * y_norm) ** 2
            if is_flat:
                break
            cholesky.solve(chol, order, size, solved)
            gain, uphill = 0.0, 0.0
            for i in range(size):
                gain += neg_grad[i] * solved[i]
                uphill -= neg_grad[i] * direction[i]
            momentum = max(gain - overlap, 0.0) / before if before else 0.0  # Polak and Ribière
            if momentum * uphill > gain / 2:
                momentum = 0.0
            for i in range(size):
                direction[i] = solved[i] + momentum * direction[i]
                Hd[i] = neg_grad[i] + momentum * Hd[i]  # G times the direction

            length = _search(shape, strength, coef, corr, order, size, direction, Hd)
            for i in range(size - 1, -1, -1):
                j = order[i]
                new = coef[j] + length * direction[i]
                coef[j], corr[j] = new * (new / coef[j] > 1e-12), corr[j] - length * Hd[i]
                if coef[j] == 0:
                    cholesky.remove(chol, order, size, i, rotations)
                    size, is_active[j], gain = size - 1, 0.0, 0.0
    return size, steps


@kernel
def _search(
    shape: shapes.Shape,
    strength: Floats,
    coef: Floats,
    corr: Floats,
    order: Ints,
    size: int,
    direction: Floats,
    Hd: Floats,
) -> float:
    """A step to about the first minimum along the direction, or to the first change of sign."""
    reach, linear, square = np.inf, 0.0, 1e-300
    for i in range(size):
        j = order[i]
        linear += corr[j] * direction[i]
        square += Hd[i] * direction[i]
        if coef[j] * direction[i] < 0:
            reach = min(reach, -coef[j] / direction[i])
    length = trial = lowest = last_slope = 0.0
    for attempt in range(6):
        change, slope = trial * (trial * square / 2 - linear), trial * square - linear
        for i in range(size):
            j = order[i]
            t, outward = abs(coef[j]), np.sign(coef[j]) * direction[i]
            change += shapes.rise(shape, strength[j], t, trial * outward) if trial else 0.0
            slope += shapes.slope(shape, strength[j], abs(t + trial * outward)) * outward
        # The first step ignores the penalty's curvature, so it cannot overshoot.
        if attempt > 1 and change >= lowest:
            break
        curvature = (
            max((slope - last_slope) / (trial - length), square / 8**attempt) if attempt else square
        )
        length, lowest, last_slope = trial, change, slope
        trial = min(max(length - slope / curvature, 0.0), reach)
        if abs(trial - length) <= 1e-2 * length or trial == length:
            break
    return length
