"""Guessing the working set: a sequential strong rule that follows each correlation's trend."""

import numpy as np

from parsimon.penalties.groups import whole
from parsimon.penalties.limits import Limits, pressure
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.subsolver import Subsolver

_NONE = np.empty(0, np.int64)


class Screen:
    """It keeps the correlations at the last two alphas, and what the last check found."""

    def __init__(self, subsolver: Subsolver) -> None:
        self._subsolver = subsolver
        self._trail = [(subsolver.alpha_max, subsolver.start.corr)] * 2
        self._violators = self._kept = _NONE

    def observe(self, alphas: Floats, trend: Floats, violators: Ints, kept: Ints | None) -> None:
        """Even at spoiled points, correlations beat an older forecast."""
        for alpha, row in zip(alphas[-2:], trend, strict=True):
            self._trail = [self._trail[1], (alpha, row.copy())]
        self._violators = violators
        self._kept = _NONE if kept is None else kept

    def guess(self, alphas: Floats) -> Ints:
        """The support, and the columns that will pass their threshold by the last of the alphas."""
        (earlier, before), (latest, corr) = self._trail
        subsolver, alpha = self._subsolver, alphas[-1]
        penalty, screening = subsolver.penalty, subsolver.screening
        ahead = (latest - alpha) / (earlier - latest) if earlier > latest > alpha else 0.0
        chosen, near, urgency = _forecast(
            before,
            corr,
            screening.foresight * ahead,
            penalty.factor,
            penalty.limits,
            screening.margin * alpha * penalty.l1,
            screening.hover * max(latest, alpha) * penalty.l1,
            subsolver.coef,
        )
        room = subsolver.room(int(np.count_nonzero(chosen)))
        for group in (near, self._violators):
            if group.size > room:
                group = group[np.argpartition(urgency[group], -room)[-room:]]
            chosen[group] = True
        chosen[self._kept] = True
        if not near.size:  # With nothing in sight the strongest stands in, so that no set is empty.
            chosen[urgency.argmax()] = True
        if schedule := penalty.schedule:
            chosen[schedule.columns[schedule.at(alphas).any(axis=0)]] = True
        return whole(penalty.groups, chosen).nonzero()[0]


@kernel
def _forecast(
    before: Floats,
    latest: Floats,
    ahead: float,
    penalty_factor: Floats,
    limits: Limits | None,
    far_threshold: float,
    near_threshold: float,
    coef: Floats,
) -> tuple[Bools, Ints, Floats]:
    """The support; the other columns that pass a threshold; and how urgent each of them is.

    A correlation meets the near threshold as it is, and the far one after ``ahead`` times its last
    change. The present is surer than that forecast, so it weighs more.
    """
    p = coef.size
    is_used, is_near = np.empty(p, np.bool_), np.empty(p, np.bool_)
    urgency = np.empty(p)
    weight_of_now = 3 * far_threshold / near_threshold if near_threshold else 0.0
    count = 0
    for j in range(p):
        scale = (coef[j] == 0) / max(penalty_factor[j], 1e-100)
        now = pressure(limits, j, latest[j]) * scale
        then = pressure(limits, j, latest[j] + ahead * (latest[j] - before[j])) * scale
        is_used[j] = coef[j] != 0
        is_near[j] = (then > far_threshold) | (now > near_threshold)
        urgency[j] = then + weight_of_now * now
        count += is_near[j]
    near = np.empty(count + 1, np.int64)
    count = 0
    for j in range(p):
        near[count] = j
        count += is_near[j]
    return is_used, near[:count], urgency
