"""The proof that a point is optimal over all columns: its duality gap."""

import numpy as np

from parsimon.designs import Problem, Scan
from parsimon.penalties.groups import lengths
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel

ROUNDING = 1e-12
"""The error of a computed correlation, relative to the terms that are summed to make it."""


def certify(
    problem: Problem,
    penalty: Penalty,
    alphas: Floats,
    index: Ints,
    coef: Floats,
    scan: Scan,
    mse: Floats,
) -> tuple[Floats, int, Ints]:
    """Each point's gap over the null objective, the number of leading points that need no column
    beyond ``index``, and the columns that the others need. It overwrites the scan.
    """
    columns, places, corr, _ = scan
    gap, missed = np.empty(alphas.size), np.zeros(corr.shape[1], bool)
    n_complete = alphas.size
    for span, factor in penalty.stages(alphas):
        l1, l2, sizes, loss, skew = penalty.l1, penalty.l2, coef[span], mse[span], None
        if penalty.groups is not None:
            ridge = alphas[span, None] * l2 * factor[index] * sizes
            corr[span, places] -= ridge
            l2, loss = 0.0, loss + np.vecdot(ridge, sizes)
            sizes, skew = _as_lengths(
                penalty.groups[columns], places, factor[index] > 0, sizes, corr[span]
            )
        complete = _gaps(
            corr[span],
            loss,
            problem.null_deviance or 1.0,
            problem.y_norm or 1.0,
            problem.null_variance,
            problem.norm[columns],
            factor[columns],
            alphas[span],
            l1,
            l2,
            penalty.positive,
            places,
            sizes,
            gap[span],
            missed,
        )
        if skew is not None:
            gap[span] += 2 * skew / (problem.null_deviance or 1.0)
        if span.start + complete < span.stop:
            n_complete = min(n_complete, span.start + complete)
    found = missed.nonzero()[0]
    return gap, n_complete, found if isinstance(columns, slice) else columns[found]


def _as_lengths(
    label: Ints, index: Ints, is_penalized: Bools, coef: Floats, corr: Floats
) -> tuple[Floats, Floats]:
    """Pose groups as single columns: correlations become lengths, and sizes add up to lengths.

    Also returns how far the two fall short of pointing the same way, which adds to the gap.
    """
    aligned = coef * corr[:, index]
    corr[:] = lengths(label, corr)
    sizes = coef**2 / np.maximum(lengths(label[index], coef), 1e-300)
    return sizes, np.maximum((sizes * corr[:, index] - aligned) @ is_penalized, 0.0)


@kernel
def _gaps(
    corr: Floats,
    mse: Floats,
    null_deviance: float,
    y_norm: float,
    unit: float,
    norm: Floats,
    penalty_factor: Floats,
    alphas: Floats,
    l1_share: float,
    l2_share: float,
    positive: bool,
    index: Ints,
    coef: Floats,
    gap: Floats,
    missed: Bools,
) -> int:
    """The elastic net is a lasso on stacked rows, whose dual point is the shrunken residual.

    No shrinking makes a column without an L1 penalty feasible. Such a column is held to its
    normal equation instead: the cosine between it and the residual, on the scale of y.
    """
    flip = 0.0 if positive else -1.0
    n_complete, is_inside = alphas.size, np.zeros(norm.size, np.bool_)
    for j in index:
        is_inside[j] = True
    for point in range(alphas.size):
        l1, l2 = alphas[point] * l1_share, alphas[point] * l2_share
        loss, penalty, aligned, noise, cosine = mse[point], 0.0, 0.0, y_norm, 0.0
        for i in range(index.size):
            j, b = index[i], coef[point, i]
            if b != 0:
                corr[point, j] -= l2 * penalty_factor[j] * b
                loss += l2 * penalty_factor[j] * b * b
                noise += unit * abs(b) * norm[j]
                if l1 * penalty_factor[j] > 0:
                    penalty += l1 * penalty_factor[j] * abs(b)
                    aligned += corr[point, j] * b
                else:
                    corr[point, j] = abs(corr[point, j])
        slack, worst = ROUNDING * noise, 0.0
        for start in range(0, norm.size, 256):
            span = range(np.uint64(start), np.uint64(min(start + 256, norm.size)))
            violators = 0
            for j in span:  # Only counting lets this loop, the hot one, be vectorized.
                c = corr[point, j]
                violators += max(c, flip * c) > l1 * penalty_factor[j] + slack * norm[j]
            if violators == 0:
                continue
            for j in span:
                c = corr[point, j]
                excess = max(c, flip * c) - l1 * penalty_factor[j] - slack * norm[j]
                if excess > 0 and norm[j] > 0:
                    if l1 * penalty_factor[j] > 0:
                        worst = max(worst, excess / (l1 * penalty_factor[j]))
                    else:
                        cosine = max(cosine, excess / (norm[j] * y_norm))
                    if not is_inside[j]:
                        missed[j], n_complete = True, min(n_complete, point)
        shrink = 1 / (1 + worst)
        absolute = (1 - shrink) ** 2 * loss / 2 + penalty - shrink * aligned
        gap[point] = max(absolute / (null_deviance / 2), cosine)
    return n_complete
