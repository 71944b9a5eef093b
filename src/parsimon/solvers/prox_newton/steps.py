"""Judging one point's Newton step: its length, and whether it is the last.

With d the step, g the negative gradient and P the penalty, the decrement is
``g'd - (P(b + d) - P(b))``. Over a share t of the step the objective falls by about t times that,
less half of ``(g(b) - g(b + t * d))'(t * d)``. So gradients alone can judge a trial.
"""

import numpy as np

from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import EXCLUDED
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.jit import inlined, lean
from parsimon.solvers.options import SOLVED, UNBOUNDED
from parsimon.solvers.prox_newton.state import Iterates, Model, Settings

_SLACK = 1.5  # times the decrement that the loss may bend by; at 2 nothing would be gained
_FAR_OFF = 100  # times the null model's residual; a start with such a gradient is worse than none
_REACH = 4  # eta scales. A trial moves no coefficient further, beyond doubling the largest.
# These are decrements, as shares of ``null_variance * eta_scale**2``.
_NO_GAIN = 1e-10
_STALLED = 1e-17
_ROUNDING = 1e-21


@lean
def line_search(settings: Settings, model: Model, iterates: Iterates, k: int) -> None:
    """Shorten the trial of point k, or else accept it and set its ``length`` to zero."""
    point, coef = iterates.points[k], iterates.coef[k]
    slot = k - iterates.progress[0].first
    step, trial = iterates.step[slot], iterates.trial[slot]
    neg_grad, trial_neg_grad = iterates.neg_grad[slot], iterates.trial_neg_grad[slot]
    if point.n_iter == 0 and _is_far_off(settings, trial_neg_grad):
        for j in range(coef.size):
            trial[j] = 0.0
        point.n_iter = 1
        point.length = 1.0
        _distrust_hessian(model, iterates, k)
        return
    allowed = point.length * point.decrement
    if allowed > _STALLED / 10 * settings.null_variance * settings.eta_scale**2:
        bend = 0.0
        for j in range(coef.size):
            bend += (neg_grad[j] - trial_neg_grad[j]) * point.length * step[j]
        if not bend <= _SLACK * allowed:
            point.length *= min(allowed / bend, 0.6) if bend < 10 * allowed else 0.1
            point.size = 0.0
            for j in range(coef.size):
                trial[j] = coef[j] + point.length * step[j]
            _distrust_hessian(model, iterates, k)
            return
    for j in range(coef.size):
        coef[j], neg_grad[j] = trial[j], trial_neg_grad[j]
    point.plateaus += point.is_suspect and point.n_far > 0
    point.length = 0.0
    point.is_suspect = 0
    if point.plateaus == 2:
        point.status = UNBOUNDED


@inlined
def _is_far_off(settings: Settings, neg_grad: Floats) -> bool:
    most = _FAR_OFF * settings.y_norm
    is_near = abs(neg_grad[-1]) <= most or not settings.has_intercept
    for j in range(settings.norm.size):
        is_near &= abs(neg_grad[j]) <= most * (settings.norm[j] or 1.0)
    return not is_near


@inlined
def _distrust_hessian(model: Model, iterates: Iterates, k: int) -> None:
    """After a bad trial of point k, whose Hessian an anchor may have."""
    iterates.progress[0].waste = np.inf
    for a in range(model.anchors.size):
        if model.anchors[a] == k:
            model.anchors[a] = -1


@lean
def propose(
    settings: Settings,
    model: Model,
    iterates: Iterates,
    k: int,
    l1: float,
    l2: float,
    weight: Floats,
    is_solved: bool,
) -> None:
    """Complete the trial that the model's solver has left, and end the point if that is close.

    Steps that shrink at some rate leave an error of about that rate times the last one.
    """
    point, coef, m = iterates.points[k], iterates.coef[k], weight.size
    slot = k - iterates.progress[0].first
    step, trial, neg_grad = iterates.step[slot], iterates.trial[slot], iterates.neg_grad[slot]
    step[m] = neg_grad[m] / model.center[m] if settings.has_intercept else 0.0
    size = abs(step[m])
    decrement = step[m] * neg_grad[m]
    unpenalized = penalized = largest = 0.0
    for j in range(m):
        step[j] = trial[j] - coef[j]
        largest = max(largest, abs(coef[j]) * settings.norm[j])
        if step[j] != 0:
            step[m] -= model.center[j] * step[j]
            decrement += step[j] * (neg_grad[j] - model.center[j] * neg_grad[m])
            # A ridge term makes coefficients small, and so their errors.
            curvature = model.diagonal[j] + l2 * weight[j] * (weight[j] < EXCLUDED)
            size = max(
                size, abs(step[j]) * curvature / np.sqrt(model.diagonal[j] * model.center[m])
            )
            if (l1 + l2) * weight[j] == 0:
                unpenalized = max(unpenalized, abs(step[j]) * settings.norm[j])
            else:
                penalized = max(penalized, abs(step[j]) * settings.norm[j])
    trial[m] = coef[m] + step[m]
    point.decrement = decrement - _penalty_change(settings.sweep, l1, l2, weight, coef, step)
    point.rate = min(size / point.size, 1.0) if point.size else 1.0
    point.size = size
    point.length = 1.0
    gain = point.decrement / (settings.null_variance * settings.eta_scale**2)
    # Only a step that is all but free of penalty can go on for ever.
    is_free = unpenalized > max(100 * penalized, 1e-5 * settings.eta_scale)
    point.is_suspect = is_free and gain < _NO_GAIN * max(unpenalized / settings.eta_scale, 1.0) ** 2
    is_close = size * max(point.rate, 0.01) <= settings.settled * settings.eta_scale
    is_rounding = gain < (_STALLED if point.rate == 1 and point.rounds > 8 else _ROUNDING)
    if is_solved and (is_close or is_rounding) and not (point.is_suspect and gain > _ROUNDING):
        point.status = SOLVED
        if is_close or max(unpenalized, penalized) < 1e-6 * settings.eta_scale:
            for j in range(m + 1):
                coef[j] = trial[j]
    reach = _REACH * settings.eta_scale + largest
    if max(unpenalized, penalized) > reach:
        point.length = reach / max(unpenalized, penalized)
        for j in range(m + 1):
            trial[j] = coef[j] + point.length * step[j]


@inlined
def _penalty_change(
    sweep: Sweep, l1: float, l2: float, weight: Floats, coef: Floats, step: Floats
) -> float:
    """``P(b + d) - P(b)``, computed from the step so that it is accurate for a tiny one."""
    order, width = sweep
    change = 0.0
    for k in range(order.size):
        square = growth = after = 0.0
        for j in order[k : k + width[order[k]]]:
            square += coef[j] ** 2
            after += (coef[j] + step[j]) ** 2
            growth += step[j] * (2 * coef[j] + step[j])
        if growth != 0:
            outward = growth / (np.sqrt(square) + np.sqrt(after))
            change += weight[order[k]] * (l1 * outward + l2 * growth / 2)
    return change


@inlined
def place_among(anchors: Ints, k: int) -> float:
    """Where point k is among the anchors, as a fractional position; -1 if none is in use.

    Between two that are not neighbours, it takes the earlier.
    """
    place = -1.0
    for a in range(anchors.size):
        if anchors[a] > k and place == a - 1 >= 0:
            return place + (k - anchors[a - 1]) / (anchors[a] - anchors[a - 1])
        if anchors[a] > k:
            return float(a) if place < 0 else place
        if anchors[a] >= 0:
            place = float(a)
    return place


@lean
def blend(model: Model, place: float) -> None:
    """Make the model's Hessian the one at this `place_among` the anchors."""
    low, share = int(place), place % 1
    high = low + (share > 0)
    m = model.diagonal.size
    for j in range(m + 2):
        model.center[j] = (1 - share) * model.centers[low, j] + share * model.centers[high, j]
    for j in range(m):
        for i in range(m):
            model.gram[j, i] = (1 - share) * model.hessians[low, j, i]
            model.gram[j, i] += share * model.hessians[high, j, i]
