"""Estimating a family's own parameter, such as theta or delta, from a pilot fit."""

from collections.abc import Callable

import numpy as np

from parsimon.designs import Problem
from parsimon.designs.held_out import HeldOut
from parsimon.designs.problem import interior_mean
from parsimon.families.base import Family
from parsimon.penalties.penalty import Penalty
from parsimon.runtime import progress
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.options import Grid, SolverOptions
from parsimon.solvers.penalized.elastic_net import net_path
from parsimon.solvers.penalized.reweighted import second_stage

_N_ALPHAS = 16
_PHI = 0.05  # of alpha in the refit: little bias, and still a finite fit
_MOST_ROUNDS, _SETTLED = 5, 0.15  # A parameter that changes by a smaller share ends the rounds.


def estimate_family(rows: HeldOut, pose: Callable[[Family], Problem]) -> Family:
    """The parameter starts from y alone. Each round fits with it, and estimates it again."""
    family, share = rows.family, rows.weights / rows.weight
    mean = interior_mean(family, float(share @ rows.y), rows.weight, share.size)
    family = family.estimated(rows.y, family.link(np.full(share.size, mean)), share)
    for _ in range(_MOST_ROUNDS):
        with progress.task(1):  # A pilot reports no progress of its own.
            path, best = _pilot(pose(family))
        eta = rows.predictions(path.columns, path.values[[best]], path.intercept[[best]])[:, 0]
        before, family = family.parameter, family.estimated(rows.y, eta, share)
        if abs(np.log(family.parameter / before)) < _SETTLED:
            break
    return family


def _pilot(problem: Problem) -> tuple[CoefPath, int]:
    """A short relaxed-lasso path, and its best point by BIC, or on wide data by EBIC."""
    matrix, options = problem.matrix, SolverOptions()
    n, p = max(matrix.n_obs, matrix.n_rows), int(np.count_nonzero(matrix.norm)) or 1
    penalty = Penalty.lasso(matrix.n_columns)
    grid = Grid(size=_N_ALPHAS, min_ratio=1e-2 if p > n else 1e-3, max_size=int(n / 3))
    path = second_stage(problem, net_path(problem, penalty, grid, options), penalty, options, _PHI)
    price = np.log(n) + 2 * np.log(p) * (p > n)
    sizes = np.count_nonzero(path.values, axis=1)
    return path, int((n * path.mse / problem.family.pilot_dispersion() + price * sizes).argmin())
