"""The elastic net as a method: at given strengths, or under a bound."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from parsimon.designs import Design, Problem
from parsimon.designs.glm import is_plain_least_squares
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Floats
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ridge import LARGEST_SYSTEM, RidgeSystem, ridge_system
from parsimon.solvers.methods import Method
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.penalized.elastic_net import N_ALPHAS, net_path


@dataclass(frozen=True)
class Penalized(Method):
    """The elastic net from ridge to lasso, at decreasing ``alphas`` or on its own grid."""

    penalty: Penalty
    options: SolverOptions
    alphas: Floats | None

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        alphas = self.alphas if like is None else like.alphas
        if self.penalty.l1 > 0:
            return net_path(problem, self.penalty, alphas, self.options)
        if not is_plain_least_squares(problem):
            if alphas is None:
                alphas = (
                    problem.null_variance
                    * ((problem.norm**2).sum() or 1.0)
                    * np.logspace(2, -6, N_ALPHAS)
                )
            return net_path(problem, self.penalty, alphas, self.options)
        is_direct = not self.penalty.positive and self.options.solver != "cd"
        # A decomposition is wasted on one alpha if sparse sweeps cost next to nothing.
        size = min(problem.n_rows, problem.n_columns)
        if alphas is not None and alphas.size == 1 and size**2 > 400_000 * problem.column_cost:
            is_direct = False
        system = self._system(problem, alphas) if is_direct or alphas is None else None
        if alphas is None:
            alphas = _grid(system)
        if is_direct and system:
            return system.path(alphas, self.options.tol)
        return net_path(problem, self.penalty, alphas, self.options)

    def leave_one_out(self, design: Design) -> tuple[CoefPath, Floats, Floats] | None:
        if (
            self.penalty.l1 > 0
            or self.penalty.positive
            or not is_plain_least_squares(design.problem)
        ):
            return None
        system = self._system(design.problem, self.alphas)
        alphas = _grid(system) if self.alphas is None else self.alphas
        if system is None:
            raise ValueError(
                "X is too large, or its columns too unequal in scale, for exact leave-one-out; "
                'use criterion="cv".'
            )
        score, se = system.leave_one_out(design, alphas)
        return system.path(alphas, self.options.tol), score, se

    def _system(self, problem: Problem, alphas: Floats | None) -> RidgeSystem | None:
        return ridge_system(problem, self.penalty.factor, np.inf if alphas is None else alphas[-1])


def _grid(system: RidgeSystem | None) -> Floats:
    if system is None:
        raise ValueError(
            f"Ridge's automatic grid needs at most {LARGEST_SYSTEM:,} rows or at most as many "
            'columns; give alpha, or alphas with criterion="cv".'
        )
    return system.grid()


@dataclass(frozen=True)
class Bounded(Method):
    """The best fit whose `Penalty.size` is at most ``bound``, as a path of one point."""

    penalty: Penalty
    options: SolverOptions
    bound: float

    @classmethod
    def of(cls, mix: Penalty, options: SolverOptions, bound: float) -> Bounded:
        """For a bound on ``l1 * |b| + l2 * b**2``, which lacks the half of a penalty's square."""
        total = mix.l1 + 2 * mix.l2
        return cls(mix._replace(l1=mix.l1 / total, l2=2 * mix.l2 / total), options, bound / total)

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        penalty, start = self.penalty, NullFit(problem, self.penalty)
        is_ridge = penalty.l1 == 0 and not penalty.positive
        system = ridge_system(problem, penalty.factor, 0.0) if is_ridge else None

        def fit(alpha: float) -> CoefPath:
            if system:
                return system.path(np.array([alpha]), self.options.tol)
            return net_path(problem, penalty, np.array([alpha]), self.options)

        def excess(alpha: float) -> float:
            path = fit(alpha)
            coef = path.values[0] / problem.inverse_scale[path.columns]
            return penalty.size(path.columns, coef) - self.bound

        high = self._feasible_alpha(start)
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

    def _feasible_alpha(self, start: NullFit) -> float:
        penalty = self.penalty
        if penalty.l1 > 0:
            return start.alpha
        if self.bound == 0:
            raise ValueError("bound must be positive for ridge, which no alpha shrinks to zero.")
        # A ridge coefficient vector is no longer than the correlations over alpha.
        corr, factor = start.corr[penalty.factor > 0], penalty.factor[penalty.factor > 0]
        return 2 * float(np.sqrt(corr @ (corr / factor) / self.bound))
