"""Lassos whose penalty factors come from a first fit: adaptive, relaxed and VISA.

The first fit is made on the same problem as the second, so a fold learns it from its own rows.
"""

from dataclasses import dataclass, field
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.groups import lengths
from parsimon.penalties.penalty import EXCLUDED, FactorSchedule, Penalty
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Method
from parsimon.solvers.null_fit import alpha_max
from parsimon.solvers.options import Grid, SolverOptions, usual_ratio
from parsimon.solvers.penalized.elastic_net import net_path
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.penalized.pilot import pilot


class PenaltyFactors(NamedTuple):
    """Those that an adaptive lasso came to."""

    values: Floats


@dataclass(frozen=True)
class Adaptive(Method):
    """Factors are times ``|pilot|**-gamma``; the pilot is named, or given in the units of X."""

    lasso: Penalized
    gamma: float
    pilot: str | Floats

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        penalty, options, grid = self.lasso.penalty, self.lasso.options, self.lasso.grid
        size = np.abs(pilot(problem, self.pilot))
        if problem.matrix.groups is not None:
            size = lengths(problem.matrix.groups, size[None])[0]
        is_zero = size * problem.matrix.norm <= 1e-12 * problem.y_norm / problem.null_variance
        factor = np.where(is_zero, EXCLUDED, np.where(is_zero, 1.0, size) ** -self.gamma)
        penalty = penalty._replace(factor=np.minimum(factor * penalty.factor, EXCLUDED))
        if grid.alphas is None:
            # A fold's factors differ in scale, so its grid is relative to its own first entry.
            stretch = 0.75 * (1 + self.gamma)  # The factors spread the entries further apart.
            shares = grid.below(1.0, usual_ratio(problem.matrix) ** stretch)
            shares = shares if like is None else like.grid / like.grid[0]
            grid = grid._replace(alphas=shares * (alpha_max(problem, penalty) or 1.0))
        elif like is not None:
            grid = Grid(like.alphas)
        grid = grid if like is None else grid._replace(max_size=None)
        path = _within(problem, np.flatnonzero(penalty.factor < EXCLUDED), penalty, grid, options)
        path.details = PenaltyFactors(penalty.factor)
        return path


@dataclass(frozen=True)
class FirstStage:
    """A lasso whose path is kept for as long as its problem, for every phi to share."""

    lasso: Penalized
    _paths: WeakKeyDictionary[Problem, CoefPath] = field(default_factory=WeakKeyDictionary)

    def path(self, problem: Problem, like: CoefPath | None) -> CoefPath:
        known = self._paths.get(problem)
        # max_size can end the path of each phi at another alpha.
        if known is None or (like is not None and len(known) != len(like)):
            self._paths[problem] = self.lasso.path(problem, like)
        return self._paths[problem]


@dataclass(frozen=True)
class Relaxed(Method):
    """At each alpha the lasso's columns have their penalty times ``phi``.

    The others keep theirs if ``admits_others``, as in VISA, and are otherwise excluded.
    """

    first: FirstStage
    phi: float
    admits_others: bool

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        first = self.first.path(problem, like)
        lasso = self.first.lasso
        if self.phi == 1:
            return first
        max_size = lasso.grid_like(like).max_size
        return second_stage(
            problem, first, lasso.penalty, lasso.options, self.phi, self.admits_others, max_size
        )


def second_stage(
    problem: Problem,
    first: CoefPath,
    penalty: Penalty,
    options: SolverOptions,
    phi: float,
    admits_others: bool = False,
    max_size: int | None = None,
) -> CoefPath:
    """The lasso that favours, at each point, the columns that ``first`` uses there."""
    assert first.alphas is not None
    columns, sizes = first.columns, first.values
    if problem.matrix.groups is not None and columns.size:
        sizes = lengths(problem.matrix.groups[columns], sizes)
    if admits_others:
        penalty = penalty.on(problem.matrix)
        schedule = FactorSchedule(first.alphas, columns, sizes != 0, phi * penalty.factor[columns])
        grid = Grid(first.alphas, max_size=max_size)
        path = net_path(problem, penalty._replace(schedule=schedule), grid, options)
    else:
        path = refitted(problem, first.alphas, columns, sizes != 0, penalty, options, phi)
    path.converged &= first.converged
    path.stop_reason = path.stop_reason or first.stop_reason
    return path


def refitted(
    problem: Problem,
    alphas: Floats,
    columns: Ints,
    is_used: Bools,
    penalty: Penalty,
    options: SolverOptions,
    phi: float = 0.0,
) -> CoefPath:
    """At ``phi`` times each alpha, the fit on only those ``columns`` that its row marks."""
    penalty = penalty.on(problem.matrix)
    schedule = FactorSchedule(
        alphas, np.arange(columns.size), is_used, phi * penalty.factor[columns]
    )
    penalty = penalty._replace(factor=np.where(penalty.factor, EXCLUDED, 0.0), schedule=schedule)
    return _within(problem, columns, penalty, Grid(alphas), options)


def _within(
    problem: Problem, columns: Ints, penalty: Penalty, grid: Grid, options: SolverOptions
) -> CoefPath:
    """The path when all but these columns are excluded."""
    if columns.size in (0, problem.matrix.n_columns):
        return net_path(problem, penalty, grid, options)
    path = net_path(problem.restricted(columns), penalty.within(columns), grid, options)
    path.n_features = problem.matrix.n_columns
    path.columns = columns[path.columns]
    return path
