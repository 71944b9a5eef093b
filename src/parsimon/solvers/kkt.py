"""The KKT check over all columns, and the duality gap that certifies a point.

The primal is ``loss(eta) + sum(l1 * |b| + l2 * b**2 / 2)`` within the limits, where l1 and l2 have
alpha and the penalty factors in them. The ridge term counts as further rows of least squares, which
leaves a lasso with the correlations ``c = Z'Wr - l2 * b``. Its dual is feasible at s times that
residual, for the largest s of at most 1 with ``s * |c| <= l1`` in every column. The gap is then::

    D(s) + (1 - s)**2 * sum(l2 * b**2) / 2 + sum(l1 * |b| - s * c * b)

where D is the family's. A limit takes up whatever part of c presses against it.
"""

from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.groups import lengths
from parsimon.penalties.limits import Limits, can_fall, can_rise
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import ROUNDING, Bools, Floats, Ints
from parsimon.runtime.jit import inlined, kernel
from parsimon.solvers.options import OUT_OF_STEPS
from parsimon.solvers.subsolver import BlockSolution, Residuals

_STRIP = 256  # columns; most strips have no violator, and are only counted
_ROUGH = 1e-4  # a gap from which a cosine is too large to stand in for a free column's share


class KKTResult(NamedTuple):
    gap: Floats  # of each point, over the objective of the null model
    n_complete: int  # the leading points that need no column beyond the working set
    violators: Ints  # the columns that the others need


def check_kkt(
    problem: Problem, penalty: Penalty, solution: BlockSolution, residuals: Residuals
) -> KKTResult:
    """It overwrites the scan's correlations."""
    (columns, places, corr, _), deviance, pearson, bias = residuals
    index, alphas = solution.working_set.index, solution.alphas
    scales = problem.null_deviance or 1.0, problem.y_norm or 1.0, problem.null_variance
    gap, is_violator = np.empty(alphas.size), np.zeros(corr.shape[1], bool)
    n_complete = alphas.size
    for span, factor in penalty.stages(alphas):
        sizes, l2 = solution.coef[span], penalty.l2
        losses, skew = (deviance[span], pearson[span]), None
        if penalty.groups is not None:
            ridge = alphas[span, None] * l2 * factor[index] * sizes
            corr[span, places] -= ridge
            losses = losses[0] + np.vecdot(ridge, sizes), losses[1] + np.vecdot(ridge, sizes)
            l2 = 0.0
            label = penalty.groups[columns]
            sizes, skew = _as_lengths(label, places, factor[index] > 0, sizes, corr[span])
        complete = _gaps(
            corr[span],
            *losses,
            *scales,
            problem.matrix.norm[columns],
            factor[columns],
            penalty.limits_of(columns),
            alphas[span],
            penalty.l1,
            l2,
            places,
            sizes,
            gap[span],
            is_violator,
        )
        if skew is not None:
            gap[span] += 2 * skew / scales[0]
        if span.start + complete < span.stop:
            n_complete = min(n_complete, span.start + complete)
    if bias is not None:  # The intercept is one more column without a penalty.
        gap = np.maximum(gap, np.abs(bias) / (problem.y_norm or problem.null_variance))
    if np.count_nonzero(solution.status):  # SOLVED is zero.
        _bound_by_objective(problem, penalty, solution, residuals, gap)
    found = is_violator.nonzero()[0]
    return KKTResult(gap, n_complete, found if isinstance(columns, slice) else columns[found])


def _bound_by_objective(
    problem: Problem, penalty: Penalty, solution: BlockSolution, residuals: Residuals, gap: Floats
) -> None:
    """Raise the gaps of rough points whose intercept or columns without an L1 term may be unsolved.

    Only s = 0 is then sure to be feasible, and there the gap is the whole objective.
    """
    is_rough = (solution.status == OUT_OF_STEPS) & (gap > _ROUGH)
    for span, factor in penalty.stages(solution.alphas):
        staged = penalty._replace(factor=factor)
        for k in span.start + is_rough[span].nonzero()[0]:
            alpha = solution.alphas[k]
            if residuals.bias is not None or alpha * penalty.l1 * factor.min() == 0:
                cost = alpha * staged.value(solution.working_set.index, solution.coef[k])
                objective = (residuals.deviance[k] + 2 * cost) / (problem.null_deviance or 1.0)
                gap[k] = max(gap[k], objective)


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
    deviance: Floats,
    pearson: Floats,
    null_deviance: float,
    y_norm: float,
    null_variance: float,
    norm: Floats,
    penalty_factor: Floats,
    limits: Limits | None,
    alphas: Floats,
    l1_share: float,
    l2_share: float,
    index: Ints,
    coef: Floats,
    gap: Floats,
    is_violator: Bools,
) -> int:
    """Fill in the gaps and the violators, and return the number of complete points.

    No s makes a column without an L1 penalty feasible. Such a column is held to its normal
    equation instead: the cosine between it and the residual, on the scale of y.
    """
    n_complete = alphas.size
    is_inside = np.zeros(norm.size, np.bool_)
    for j in index:
        is_inside[j] = True
    for point in range(alphas.size):
        l1, l2 = alphas[point] * l1_share, alphas[point] * l2_share
        ridge = penalty = aligned = 0.0
        noise = y_norm
        for i in range(index.size):
            j, b = index[i], coef[point, i]
            threshold = l1 * penalty_factor[j]
            if b != 0:
                corr[point, j] -= l2 * penalty_factor[j] * b
                ridge += l2 * penalty_factor[j] * b * b
                noise += null_variance * abs(b) * norm[j]
            corr[point, j] = _beyond_limits(limits, j, b, corr[point, j], threshold)
            if b != 0 and threshold > 0:
                penalty += threshold * abs(b)
                aligned += corr[point, j] * b
        if limits is not None:
            for j in range(norm.size):
                if not is_inside[j]:
                    corr[point, j] = _beyond_limits(limits, j, 0.0, corr[point, j], 0.0)
        slack = ROUNDING * noise
        worst = cosine = 0.0
        for start in range(0, norm.size, _STRIP):
            span = range(np.uint64(start), np.uint64(min(start + _STRIP, norm.size)))
            count = 0
            for j in span:  # Only counting lets this loop, the hot one, be vectorized.
                count += abs(corr[point, j]) > l1 * penalty_factor[j] + slack * norm[j]
            if count == 0:
                continue
            for j in span:
                excess = abs(corr[point, j]) - l1 * penalty_factor[j] - slack * norm[j]
                if excess > 0 and norm[j] > 0:
                    if l1 * penalty_factor[j] > 0:
                        worst = max(worst, excess / (l1 * penalty_factor[j]))
                    else:
                        cosine = max(cosine, excess / (norm[j] * y_norm))
                    if not is_inside[j]:
                        is_violator[j] = True
                        n_complete = min(n_complete, point)
        s, rest = 1 / (1 + worst), worst / (1 + worst)
        absolute = penalty - s * aligned
        if rest > 0:
            absolute += rest * (min(deviance[point], rest * pearson[point]) + rest * ridge) / 2
        gap[point] = max(absolute / (null_deviance / 2), cosine)
    return n_complete


@inlined
def _beyond_limits(limits: Limits | None, j: int, b: float, corr: float, threshold: float) -> float:
    """The correlation, less what presses against a limit that the coefficient b is on."""
    if not can_rise(limits, j, b):
        corr = min(corr, threshold)
    if not can_fall(limits, j, b):
        corr = max(corr, -threshold)
    return corr
