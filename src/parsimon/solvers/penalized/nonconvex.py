"""SCAD, MCP and the bridge: coordinate descent inside the working-set loop.

These objectives have many local minima, and which one is found depends on the route. So every fit
comes down from the empty model in the same small steps.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import Scan
from parsimon.penalties import shapes
from parsimon.penalties.penalty import EXCLUDED, Penalty
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.null_fit import null_fit
from parsimon.solvers.options import OUT_OF_STEPS, SOLVED, Grid, SolverOptions, usual_ratio
from parsimon.solvers.path import PathSolver
from parsimon.solvers.penalized.group_lasso import settle_groups
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.prox_newton.subsolver import ProxNewton
from parsimon.solvers.quadratic.choice import is_sweep_cheap
from parsimon.solvers.quadratic.descent import Descent, Gathered
from parsimon.solvers.quadratic.gram_set import GramSet, Points
from parsimon.solvers.quadratic.nonconvex_cg import nonconvex_cg
from parsimon.solvers.subsolver import (
    BLOCK_POINTS,
    FEW_COLUMNS,
    BlockSolution,
    Residuals,
    Screening,
    Subsolver,
)

_PATIENCE = 12  # sweeps between exact steps
_MOST_CG_STEPS = 2_000
_MOST_RIVALLED = 50  # active columns; a second start costs many times the first


@dataclass(frozen=True)
class Nonconvex(Penalized):
    """A point is a coordinatewise minimum: no one coefficient can lower the objective."""

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        # The solver counts in levels, which are linear in the correlation that a column needs.
        grid = self.grid_like(like)
        subsolver, power = self._subsolver(problem)
        ratio = usual_ratio(problem.matrix)
        route = Grid().below(subsolver.alpha_max, ratio)
        alphas = grid.below(route[0] ** (1 / power), ratio ** (1 / power))
        levels, asked = _with_waypoints(alphas**power, route)
        # Blocks look as far ahead as on a whole path, so one alpha gives that path's fit.
        beyond = route[route < levels[-1] * (1 - 1e-9)][
            : BLOCK_POINTS * problem.family.is_quadratic
        ]
        solver = PathSolver(subsolver, grid)
        points = solver.solve(np.append(levels, beyond), levels.size)
        return solver.coef_path(points.at(asked[asked < points.alphas.size]), alphas)

    def _subsolver(self, problem: Problem) -> tuple[Subsolver, float]:
        """It, and the power of alpha that is its level."""
        if problem.family.is_quadratic:
            subsolver = _NonconvexSweeps(problem, self.penalty.on(problem.matrix), self.options)
            return subsolver, subsolver.power
        return ProxNewton(problem, self.penalty, self.options, null_fit(problem, self.penalty)), 1.0


def _with_waypoints(levels: Floats, route: Floats) -> tuple[Floats, Ints]:
    """The levels with those of the route that fill their wide gaps, and where the former are."""
    above = np.append(np.inf, levels)
    place = np.searchsorted(-levels, -route * (1 - 1e-9))
    inside = place < levels.size
    place, route, pace = place[inside], route[inside], route[0] / route[1]
    is_wide = above[place] > 1.5 * (pace - 1) * levels[place] + levels[place]
    both = np.concatenate([levels, route[is_wide & (route < above[place] * (1 - 1e-9))]])
    order = np.argsort(-both, kind="stable")
    return both[order], np.flatnonzero(order < levels.size)


class _NonconvexSweeps(Subsolver):
    """Its ``penalty`` is the lasso with the same thresholds, by which columns are screened."""

    # Correlations jump with the fit, so trends say little.
    screening = Screening(margin=0.4, hover=0.4, foresight=0.0)

    def __init__(self, problem: Problem, penalty: Penalty, options: SolverOptions) -> None:
        thresholds, self.power = penalty.shape.entry(penalty.factor, problem.matrix.norm**2)
        lasso = penalty._replace(factor=thresholds, shape=shapes.Shape())
        super().__init__(problem, lasso, options, null_fit(problem, lasso))
        self.is_convex = False
        self._nonconvex = penalty

    @cached_property
    def takes_all(self) -> bool:
        """A guess can change the route, so whether to guess must not depend on how X is stored."""
        return self.matrix.n_columns <= FEW_COLUMNS

    def room(self, support: int) -> int:
        return 2 * super().room(support)

    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        problem, penalty = self.problem, self._nonconvex
        support = int(np.count_nonzero(self.coef[columns]))
        is_large = is_sweep_cheap(self.matrix, support)
        working_set = Gathered(self.matrix, columns) if is_large else self.gram_set(columns)
        descent = Descent(problem, penalty, working_set, self.options.tol)
        points = Points.empty(alphas.size, working_set.index.size)
        coef, factor = self.coef[working_set.index], penalty.factor[working_set.index]
        is_bridge = penalty.shape.kind == shapes.BRIDGE and self.matrix.groups is None
        rivals = None
        if is_bridge and support <= _MOST_RIVALLED and isinstance(working_set, GramSet):
            # Its coefficients only enter by jumps, which a start from the lasso can make together.
            rivals = working_set.solve(self.coef, alphas, self.options.max_iter).coef
        for k, alpha in enumerate(alphas ** (1 / self.power)):
            steps, is_solved = self._settle(descent, coef, alpha, factor)
            if rivals is not None:
                assert isinstance(working_set, GramSet)
                outcome = self._settle(descent, rivals[k], alpha, factor)
                fits = np.array([coef, rivals[k]])
                cost = (
                    working_set.loss(fits)
                    + alpha * np.abs(fits) ** penalty.shape.parameter @ factor
                )
                if cost[1] < cost[0] - 1e-12 * problem.null_deviance:
                    coef = fits[1]
                    steps, is_solved = outcome
            points.coef[k] = coef
            points.n_iter[k] = steps
            points.status[k] = SOLVED if is_solved else OUT_OF_STEPS
        return BlockSolution(working_set, alphas, *points)

    def measure(self, solution: BlockSolution) -> Residuals:
        """No correlation may be rough, since that too could change the route."""
        corr, mse = self.problem.correlate(solution.working_set.blocks, solution.coef)
        return Residuals(Scan.whole(solution.working_set.index, corr), mse, mse)

    def move(self, solution: BlockSolution, n_good: int) -> None:
        """A jump to another valley spoils any guess, so blocks are short while there are jumps."""
        super().move(solution, n_good)
        is_spoiled = n_good < solution.alphas.size
        self.n_points = n_good + 1 if is_spoiled else min(2 * n_good, BLOCK_POINTS)

    def _settle(
        self, descent: Descent, coef: Floats, alpha: float, penalty_factor: Floats
    ) -> tuple[int, bool]:
        """Descend in place; return the steps and sweeps made, and whether they sufficed."""
        gram_set, most, shape = descent.working_set, self.options.max_iter, self._nonconvex.shape
        point = coef[None], np.array([alpha]), penalty_factor
        if self.matrix.groups is not None:
            return settle_groups(self.problem, self._nonconvex, descent, *point, most)
        if not isinstance(gram_set, GramSet):
            return descent.minimize(*point, most)
        data = gram_set.gram, self.problem.Xty[gram_set.index], self.problem.y_norm
        strengths = alpha * penalty_factor
        done = 0
        while done < most:
            limit = min(most - done, _MOST_CG_STEPS)
            factorization = gram_set.chol, gram_set.order, gram_set.size
            gram_set.size, steps = nonconvex_cg(
                *data, shape, strengths, limit, coef, *factorization
            )
            sweeps, is_solved = descent.minimize(*point, _PATIENCE)
            done += steps + sweeps
            if is_solved:
                return done, done <= most
            # Dependent columns stall both. The lasso that touches this penalty from above does not.
            tangent = np.minimum(shapes.slopes(shape, strengths, coef), EXCLUDED)
            gram_set.minimize(coef, np.ones(1), tangent, most, Points.empty(1, coef.size))
        return done, False
