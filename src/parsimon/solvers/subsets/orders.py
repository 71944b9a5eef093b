"""The best orders: how many leading columns to take from each of several runs of columns."""

from collections.abc import Callable, Sequence
from math import prod

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints

_MOST_ENTRIES = 4_000_000  # of the models that are carried from one run to the next

Score = Callable[[Floats, Floats], Floats]
"""A criterion, from mean squared errors and numbers of columns."""


def best_orders(problem: Problem, lengths: Sequence[int], score: Score) -> tuple[Ints, bool]:
    """The orders with the lowest score, and whether that is proved. The runs lie side by side."""
    run_of = np.arange(len(lengths)).repeat(lengths)
    # A run of constants would only fill the search with copies of other models.
    is_live = np.bincount(run_of, problem.matrix.norm, len(lengths)) > 0
    columns = np.flatnonzero(is_live[run_of])
    lengths = np.compress(is_live, lengths).tolist()
    all_orders = np.zeros(is_live.size, np.int64)
    if not lengths:
        return all_orders, True
    p = columns.size
    unit = problem.y_norm or 1.0
    cross = np.empty((p + 1, p + 1))
    cross[:p, :p] = problem.matrix.gram(columns)
    cross[p, p] = problem.null_deviance / unit**2
    cross[p, :p] = cross[:p, p] = problem.Xty[columns] / unit

    def scaled(mse: Floats, size: Floats) -> Floats:
        return score(np.maximum(mse, 0.0) * unit**2, size)

    orders, lowest, is_proved = _search(cross, lengths, scaled, np.inf, 40_000)
    # A narrow search has found a score that lets a wide one prune, unless the columns can fit
    # any y: then no bound holds, and a wide one helps only if it has room for every model.
    can_finish = (
        p < problem.matrix.n_rows or prod(length + 1 for length in lengths) <= _MOST_ENTRIES
    )
    if not is_proved and can_finish:
        others, other, is_proved = _search(cross, lengths, scaled, lowest, _MOST_ENTRIES)
        orders = others if other < lowest else orders
    all_orders[is_live] = orders
    return all_orders, is_proved


def _search(
    cross: Floats, lengths: Sequence[int], score: Score, to_beat: float, room: int
) -> tuple[Ints, float, bool]:
    """Breadth first. A model is the cross products of what it leaves of the later runs and y."""
    models = cross[None]
    orders = np.empty((1, 0), np.int64)
    is_proved = True
    for run, length in enumerate(lengths):
        grown = []
        for taken in range(length + 1):
            grown.append(models[:, length - taken :, length - taken :].copy())
            if taken < length:
                pivot = np.where(models[:, :1, :1] > DEPENDENT, models[:, :1, :1], np.inf)
                models = models[:, 1:, 1:] - models[:, 1:, :1] / pivot * models[:, :1, 1:]
        taken_each = np.arange(length + 1).repeat(len(orders))
        models = np.concatenate(grown)
        orders = np.column_stack([np.tile(orders, (length + 1, 1)), taken_each])
        size = orders.sum(axis=1).astype(float)
        left = models.shape[1]
        if run == len(lengths) - 1:
            break
        # No model below this one can fit better than with all later columns, free of charge.
        bound = score(_least_error(models), size)
        kept = np.flatnonzero(bound <= to_beat)
        most = max(room // left**2, 4)
        if kept.size > most:
            promise = bound[kept] + score(models[kept, -1, -1], size[kept])
            kept = kept[promise.argsort(kind="stable")[:most]]
            is_proved = False
        if kept.size == 0:
            return orders[0], np.inf, is_proved
        models = models[kept]
        orders = orders[kept]
    scores = score(models[:, -1, -1], size)
    return orders[scores.argmin()], float(scores.min()), is_proved


def _least_error(models: Floats) -> Floats:
    try:
        return np.linalg.cholesky(models + 1e-9 * np.eye(models.shape[1]))[:, -1, -1] ** 2 - 1e-8
    except np.linalg.LinAlgError:  # With more lags than rows only rounding is left.
        return np.zeros(len(models))
