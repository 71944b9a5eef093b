"""The elastic net as a method: at given strengths, or under a bound."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.optimize import brentq

from parsimon.designs import Design, Problem
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ridge import (
    LARGEST_SYSTEM,
    RIDGE_RATIO,
    RidgeSystem,
    ridge_system,
)
from parsimon.solvers.methods import Method
from parsimon.solvers.null_fit import alpha_max, null_fit
from parsimon.solvers.options import Grid, SolverOptions
from parsimon.solvers.penalized.elastic_net import net_path


@dataclass(frozen=True)
class Penalized(Method):
    """The elastic net from ridge to lasso."""

    penalty: Penalty
    options: SolverOptions
    grid: Grid

    def grid_like(self, like: CoefPath | None) -> Grid:
        """Its own grid or, for a fold, all alphas of that path."""
        return self.grid if like is None else Grid(like.alphas)

    def on_grid(self, alphas: Floats) -> Self:
        return replace(self, grid=self.grid._replace(alphas=alphas))

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        grid, matrix = self.grid_like(like), problem.matrix
        if self.penalty.l1 > 0:
            return net_path(problem, self.penalty, grid, self.options)
        if not problem.is_plain_least_squares:
            trace = problem.null_variance * ((matrix.norm**2).sum() or 1.0)
            grid = grid._replace(alphas=grid.below(100 * trace, RIDGE_RATIO))
            return net_path(problem, self.penalty, grid, self.options)
        is_direct = self.penalty.limits is None and self.options.solver != "cd"
        # A decomposition is wasted on one alpha if sparse sweeps cost next to nothing.
        is_single = grid.alphas is not None and grid.alphas.size == 1
        if is_single and min(matrix.n_rows, matrix.n_columns) ** 2 > 400_000 * matrix.column_cost:
            is_direct = False
        system = self._system(problem, grid.alphas) if is_direct or grid.alphas is None else None
        alphas = _ridge_alphas(system, grid)
        if is_direct and system and grid.max_size is None:
            return system.path(alphas, self.options.tol)
        return net_path(problem, self.penalty, grid._replace(alphas=alphas), self.options)

    def leave_one_out(self, design: Design) -> tuple[CoefPath, Floats, Floats] | None:
        if self.penalty.l1 > 0 or self.penalty.limits or not design.problem.is_plain_least_squares:
            return None
        system = self._system(design.problem, self.grid.alphas)
        alphas = _ridge_alphas(system, self.grid)
        if system is None:
            raise ValueError(
                "X is too large, or its columns too unequal in scale, for exact leave-one-out; "
                'use criterion="cv".'
            )
        score, se = system.leave_one_out(design, alphas)
        return system.path(alphas, self.options.tol), score, se

    def _system(self, problem: Problem, alphas: Floats | None) -> RidgeSystem | None:
        return ridge_system(problem, self.penalty.factor, np.inf if alphas is None else alphas[-1])


def _ridge_alphas(system: RidgeSystem | None, grid: Grid) -> Floats:
    if grid.alphas is not None:
        return grid.alphas
    if system is None:
        raise ValueError(
            f"Ridge's automatic grid needs at most {LARGEST_SYSTEM:,} rows or at most as many "
            'columns; give alpha, or alphas with criterion="cv".'
        )
    return system.alphas(grid)


@dataclass(frozen=True)
class Bounded(Method):
    """The best fit whose `Penalty.value` is at most ``bound``, as a path of one point."""

    penalty: Penalty
    options: SolverOptions
    bound: float

    @classmethod
    def of(cls, mix: Penalty, options: SolverOptions, bound: float) -> Bounded:
        """For a bound on ``l1 * |b| + l2 * b**2``, which lacks the half of a penalty's square."""
        total = mix.l1 + 2 * mix.l2
        return cls(mix._replace(l1=mix.l1 / total, l2=2 * mix.l2 / total), options, bound / total)

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        penalty = self.penalty
        is_ridge = penalty.l1 == 0 and penalty.limits is None
        system = ridge_system(problem, penalty.factor, 0.0) if is_ridge else None

        def fit(alpha: float) -> CoefPath:
            if system:
                return system.path(np.array([alpha]), self.options.tol)
            return net_path(problem, penalty, Grid(np.array([alpha])), self.options)

        def excess(alpha: float) -> float:
            path = fit(alpha)
            coef = path.values[0] / problem.matrix.inverse_scale[path.columns]
            return penalty.value(path.columns, coef) - self.bound

        high = self._feasible_alpha(problem)
        if high == 0 or self.bound == 0:
            return fit(high)
        # The size grows as alpha falls. Going down by decades avoids needlessly dense fits.
        for _ in range(12):
            if excess(high / 10) > 0:
                return fit(brentq(excess, high / 10, high, xtol=high * 1e-15, rtol=1e-13))
            high /= 10
        # If least squares has many solutions, the one found at zero need not be the smallest.
        if excess(0.0) <= 0:
            return fit(0.0)
        return fit(high if not system else brentq(excess, 0.0, high, xtol=1e-300, disp=False))

    def _feasible_alpha(self, problem: Problem) -> float:
        penalty = self.penalty
        if penalty.l1 > 0:
            return alpha_max(problem, penalty)
        if self.bound == 0:
            raise ValueError("bound must be positive for ridge, which no alpha shrinks to zero.")
        # A ridge coefficient vector is no longer than the correlations over alpha.
        corr, factor = (
            null_fit(problem, penalty).corr[penalty.factor > 0],
            penalty.factor[penalty.factor > 0],
        )
        return 2 * float(np.sqrt(corr @ (corr / factor) / self.bound))
