"""The lasso and elastic-net path."""

from functools import partial

import numpy as np

from parsimon.designs import Problem
from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.freedom import net_df
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import CoefPath
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.solvers.working_set import Stretch, Walk

N_ALPHAS = 100


def net_path(problem: Problem, penalty: Penalty, alphas: Floats | None, effort: Effort) -> CoefPath:
    """The fit at each of the decreasing ``alphas``.

    The automatic grid falls from the first entry by 1e-2 if columns outnumber rows, else by 1e-4.
    """
    start = NullFit(problem, penalty)
    if alphas is None:
        decades = 2 if problem.n_obs < problem.n_columns else 4
        alphas = (start.alpha or 1.0) * 10 ** (np.arange(N_ALPHAS) * (-decades / (N_ALPHAS - 1)))
    walk = Walk(problem, penalty, effort, start)
    stretches: list[Stretch] = []
    done = 0
    with progress.task(alphas.size) as advance:
        while done < alphas.size:
            if stretch := walk.advance(alphas[done:]):
                stretches.append(stretch)
                done += stretch.mse.size
                advance(stretch.mse.size)

    columns, coef, mse, gap, n_iter = _join(stretches, problem.n_columns)
    active = coef != 0
    # A factor only holds independent columns, so counting them gives the rank.
    if columns.size == 0 or (penalty.l2 == 0 and not walk.has_descended):
        df = partial(np.add.reduce, active, axis=1, dtype=float)
    else:
        ridges = alphas * penalty.l2, penalty.factor[columns]
        df = partial(net_df, problem.take(columns), active, *ridges)
    converged = bool(gap.max() <= effort.tol and n_iter.max() <= effort.max_iter)
    n_iter = np.minimum(n_iter, effort.max_iter)
    slopes, intercept = problem.to_user_units(columns, coef)
    return CoefPath(
        problem.n_columns, columns, slopes, intercept, alphas, mse, gap, n_iter, converged, df
    )


def _join(stretches: list[Stretch], n_columns: int) -> Stretch:
    """All points, on the columns that any of them uses."""
    used = np.zeros(n_columns, bool)
    for part in stretches:
        used[part.index[part.coef.any(axis=0)]] = True
    columns: Ints = used.nonzero()[0]
    if len(stretches) == 1 and np.array_equal(columns, stretches[0].index):
        return stretches[0]
    coef = np.zeros((sum(part.mse.size for part in stretches), columns.size))
    start = 0
    for part in stretches:
        keep, stop = used[part.index], start + part.mse.size
        coef[start:stop, columns.searchsorted(part.index[keep])] = part.coef[:, keep]
        start = stop
    _, _, mse, gap, n_iter = zip(*stretches, strict=True)
    return Stretch(columns, coef, np.concatenate(mse), np.concatenate(gap), np.concatenate(n_iter))
