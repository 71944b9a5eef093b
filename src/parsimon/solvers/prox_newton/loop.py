"""The proximal Newton loop.

A block of points moves together. In each round, every point that is still busy gets the gradient
at its trial coefficients. It then either shortens that trial, or accepts it and takes the next
from a penalized least-squares model, in which a nonconvex penalty is replaced by its tangent.

The loop knows nothing of the loss but gradients and Hessians. If the rows are local it computes
those itself, and a block is one point. Otherwise it returns after each round for its caller to
fill them in, so that one pass over the rows serves the whole block.
"""

from typing import cast

import numpy as np

from parsimon.penalties import shapes
from parsimon.penalties.limits import Limits, clip
from parsimon.penalties.penalty import EXCLUDED
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.runtime.jit import inlined, kernel, lean
from parsimon.solvers.options import OUT_OF_STEPS, SOLVED, UNBOUNDED
from parsimon.solvers.prox_newton import local, steps
from parsimon.solvers.prox_newton.local import LocalRows
from parsimon.solvers.prox_newton.state import BUSY, Factorization, Iterates, Model, Settings
from parsimon.solvers.quadratic.active_set import active_set_path
from parsimon.solvers.quadratic.coordinates import Coordinates
from parsimon.solvers.quadratic.group_newton import newton_step
from parsimon.solvers.quadratic.sweeps import descend, strictness

_TROUBLE = 12  # Newton steps for one alpha
_SWEEPS = cast(int, np.int64(24))  # before the curvature is renewed


@kernel
def prox_newton(
    rows: LocalRows,
    settings: Settings,
    model: Model,
    iterates: Iterates,
    limits: Limits | None,
    factorization: Factorization | None,
    order: Ints | None,
    width: Ints | None,
    n_rounds: int,
) -> bool:
    """Make up to ``n_rounds``, and say whether all points are done.

    Either the ``factorization`` is given, or the ``order`` of sweeps and for groups their
    ``width``, so that only one solver of the model is compiled in.
    """
    progress, m = iterates.progress[0], settings.norm.size
    is_local = rows.y.size > 0
    weight, strengths = np.empty(m), np.empty(2)
    l1s, l2s = strengths[:1], strengths[1:]
    ends, counts = np.empty((1, m)), np.empty((2, 1), np.int64)
    for _ in range(n_rounds):
        first, stop = progress.first, progress.stop
        if is_local and progress.n_busy:
            local.evaluate(rows, iterates.trial[0], iterates.trial_neg_grad[0])
            if iterates.points[first].is_suspect:
                iterates.points[first].n_far = local.n_far(
                    rows, iterates.step[0], settings.eta_scale
                )
        for k in range(first, stop):
            if iterates.points[k].status == BUSY:
                steps.line_search(settings, model, iterates, k)
        slowness = 0
        for k in range(first, stop):
            point, coef = iterates.points[k], iterates.coef[k]
            if point.status != BUSY or point.length > 0:
                continue
            neg_grad, trial = iterates.neg_grad[k - first], iterates.trial[k - first]
            slowness = max(slowness, (point.rounds > 2) + (point.rounds > 1 and point.rate > 0.3))
            if is_local:
                progress.waste += slowness
                is_stale = progress.waste >= settings.hessian_price or point.rounds == _TROUBLE
                is_renewed = is_stale or not model.packed.is_gram
                if is_renewed:
                    local.fit_model(rows, settings, coef, model)
                    progress.waste = 0.0
            else:
                place = steps.place_among(model.anchors, k)
                if place < 0:  # It waits for a Hessian that can be trusted.
                    continue
                is_renewed = place != progress.loaded
                if is_renewed:
                    steps.blend(model, place)
                    progress.loaded = place
            if model.packed.is_gram:
                if is_renewed:
                    progress.chol_size = 0
                # When a few rows hold all the weight, columns look dependent but are not.
                _pose(model, coef, neg_grad, is_renewed and point.rounds >= _TROUBLE)

            l1s[0], l2s[0] = iterates.alphas[k] * settings.l1, iterates.alphas[k] * settings.l2
            factors = iterates.penalty_factors
            _tangent(settings, l1s[0], factors[min(k, len(factors) - 1)], coef, weight)
            y_norm = np.sqrt(model.center[m]) * settings.eta_scale
            point.n_iter += 1
            point.rounds += 1
            is_solved = True
            if factorization is not None:
                progress.chol_size = active_set_path(
                    model.gram, model.state, y_norm, weight, l1s, l2s, limits, 100 + 4 * m,
                    trial[:m], factorization.chol, factorization.ridge, factorization.order,
                    progress.chol_size, factorization.scratch, ends, counts[0], counts[1],
                )  # fmt: skip
                is_solved = counts[1, 0] == SOLVED
            if order is not None:
                _bound_groups(settings, model)
                is_exact = _support(coef[:m]) <= settings.exact_support
                strict = strictness(
                    model.diagonal, weight, l1s, l2s, y_norm, settings.tol, settings.sweep.width,
                    is_exact,
                )  # fmt: skip
                coordinates = Coordinates(weight, model.diagonal, strict)
                sweeps, is_solved = descend(
                    model.packed, model.state, coordinates, limits, None, order, width, strengths,
                    _SWEEPS, trial[:m],
                )  # fmt: skip
                point.n_iter += sweeps
                # Sweeps that keep falling short have cost more than a factor would.
                is_slow = not is_solved and point.n_iter > m / 8
                if is_slow and model.packed.is_gram and limits is None:
                    newton_step(
                        model.gram, model.state, settings.sweep, l1s[0] * weight, l2s[0] * weight,
                        trial[:m],
                    )  # fmt: skip
            steps.propose(settings, model, iterates, k, l1s[0], l2s[0], weight, is_solved)
        if not is_local:
            progress.waste += slowness
        if not _keep_busy(settings, iterates, limits):
            return True
    return False


@lean
def _keep_busy(settings: Settings, iterates: Iterates, limits: Limits | None) -> bool:
    """Count the busy points and, if there are none, start the next block; say if there is one."""
    progress, points = iterates.progress[0], iterates.points
    progress.n_busy = 0
    for k in range(progress.first, progress.stop):
        if points[k].status == BUSY and points[k].n_iter >= settings.max_iter:
            points[k].status = OUT_OF_STEPS
        progress.n_busy += points[k].status == BUSY
    if progress.n_busy == 0:
        progress.first = progress.stop
        progress.stop = min(progress.first + len(iterates.trial), points.size)
        progress.n_busy = progress.stop - progress.first
        for k in range(progress.first, progress.stop):
            _predict(settings, iterates, limits, k)
    return progress.n_busy > 0


@inlined
def _predict(settings: Settings, iterates: Iterates, limits: Limits | None, k: int) -> None:
    """Start point k on the polynomial through those before it, if their alphas are evenly spaced.

    A single column stops at zero.
    """
    alphas, path, factors = iterates.alphas, iterates.coef, iterates.penalty_factors
    point, previous, m = iterates.points[k], iterates.points[k - 1], settings.norm.size
    factor = factors[min(k, len(factors) - 1)]
    is_smooth = settings.shape.kind == shapes.LASSO and previous.status != UNBOUNDED
    if len(factors) > 1:
        for j in range(m):
            is_smooth &= factor[j] == factors[k - 1, j]
    point.n_before = previous.n_before + 1 if is_smooth else 0
    if point.n_before >= 2:
        ratio = alphas[k - 1] / alphas[k - 2]
        if not (0.5 < ratio < 1 and abs(alphas[k] / alphas[k - 1] / ratio - 1) <= 0.02):
            point.n_before = 1
    for j in range(m + 1):
        last = value = path[k - 1, j]
        if point.n_before >= 2 and last != 0:
            change = last - path[k - 2, j]
            if point.n_before >= 3 and path[k - 3, j] != 0:
                turn = change - path[k - 2, j] + path[k - 3, j]
                change += turn if abs(turn) < abs(change) else 0.0
            value += change
        if j < m:
            crosses = settings.sweep.width[j] == 1 and value * last < 0
            value = 0.0 if crosses or factor[j] >= EXCLUDED else clip(limits, j, value)
        if previous.status == UNBOUNDED:  # No step could find its way off that plateau.
            value = 0.0
            iterates.progress[0].waste = np.inf
        path[k, j] = iterates.trial[k - iterates.progress[0].first, j] = value
    point.status = BUSY


@lean
def _pose(model: Model, coef: Floats, neg_grad: Floats, adds_jitter: bool) -> None:
    """Make the model's state the ``X'y`` at which its gradient at ``coef`` is that of the loss."""
    gram, Xty, m = model.gram, model.state, coef.size - 1
    for j in range(m):
        if adds_jitter:
            gram[j, j] *= 1 + 10 * DEPENDENT
        model.diagonal[j] = gram[j, j]
        Xty[j] = neg_grad[j] - model.center[j] * neg_grad[m]
    for k in range(m):
        if coef[k] != 0:
            for j in range(m):
                Xty[j] += coef[k] * gram[k, j]


@lean
def _tangent(settings: Settings, l1: float, factor: Floats, coef: Floats, weight: Floats) -> None:
    """Fill in the factors of the lasso that touches the penalty at ``coef``."""
    order, width = settings.sweep
    for j in range(weight.size):
        weight[j] = factor[j]
    if settings.shape.kind == shapes.LASSO or l1 == 0:
        return
    square = 0.0
    for k in range(order.size):
        j = order[k]
        if width[j]:
            square = 0.0
            for member in order[k : k + width[j]]:
                square += coef[member] ** 2
        weight[j] = shapes.slope(settings.shape, l1 * factor[j], np.sqrt(square)) / l1


@lean
def _bound_groups(settings: Settings, model: Model) -> None:
    """A group moves as one, so its columns share a bound on its curvature.

    They are orthonormal, so the highest curvature of any row is such a bound. So is their trace.
    """
    order, width = settings.sweep
    for k in range(order.size):
        members = order[k : k + width[order[k]]]
        if members.size > 1:
            trace = 0.0
            for j in members:
                trace += model.diagonal[j]
            for j in members:
                model.diagonal[j] = min(trace, model.center[-1])


@inlined
def _support(coef: Floats) -> int:
    count = 0
    for value in coef:
        count += value != 0
    return count
