"""The lasso and elastic-net path."""

from collections.abc import Callable
from functools import partial

import numpy as np

from parsimon.designs import Problem
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.lanes import LANES
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.null_fit import null_fit
from parsimon.solvers.options import SOLVED, Grid, SolverOptions, usual_ratio
from parsimon.solvers.path import PathSolver
from parsimon.solvers.penalized.df import net_df
from parsimon.solvers.penalized.group_lasso import GroupSweeps
from parsimon.solvers.prox_newton.subsolver import ProxNewton
from parsimon.solvers.quadratic.choice import Algorithm, can_factor, choose, is_sweep_cheap
from parsimon.solvers.quadratic.descent import POINTS_AT_ONCE, Descent, Gathered
from parsimon.solvers.subsolver import BLOCK_POINTS, BlockSolution, Subsolver

_PATIENCE = {"auto": 40, "cd": 1_000}  # The fewest sweeps before an exact solve takes over.


def net_path(problem: Problem, penalty: Penalty, grid: Grid, options: SolverOptions) -> CoefPath:
    """The fit at each alpha. An automatic grid starts where the first column enters."""
    subsolver = subsolver_for(problem, penalty, options)
    alphas = grid.alphas
    if alphas is None:
        alphas = grid.below(subsolver.alpha_max, usual_ratio(problem.matrix))
    solver = PathSolver(subsolver, grid)
    points = solver.solve(alphas)
    path = solver.coef_path(points)
    if penalty.limits is not None:
        penalty.limits.snap(path.columns, path.values)
    # A factor only holds independent columns, so counting them gives the rank.
    is_dependent = isinstance(subsolver, _Net) and subsolver.has_descended
    if points.columns.size and (penalty.l2 or penalty.limits or is_dependent):
        path._df = _df(subsolver, points.columns, points.coef[: len(path)], alphas[: len(path)])
    return path


def _df(subsolver: Subsolver, columns: Ints, coef: Floats, alphas: Floats) -> Callable[[], Floats]:
    """A coefficient that rests on a limit is not free."""
    problem, penalty = subsolver.problem, subsolver.penalty
    is_free = coef != 0
    if penalty.limits is not None:
        is_free &= ~penalty.limits.snap(columns, coef)
    if problem.matrix.groups is not None and not problem.family.is_quadratic:
        return partial(np.add.reduce, is_free, axis=1, dtype=float)
    ridges = alphas * penalty.l2 / problem.null_variance, penalty.factor[columns]
    return partial(net_df, problem.matrix.take(columns), is_free, *ridges)


def subsolver_for(problem: Problem, penalty: Penalty, options: SolverOptions) -> Subsolver:
    """The one that suits a convex penalty on this problem."""
    start = null_fit(problem, penalty)
    if not problem.family.is_quadratic:
        return ProxNewton(problem, penalty, options, start)
    return (_Net if problem.matrix.groups is None else GroupSweeps)(
        problem, penalty, options, start
    )


class _Net(Subsolver):
    """It solves each block on a Cholesky factor or by descent, whichever is cheaper."""

    has_descended = False
    _descends_from = 0  # the support below which descent has proved slow

    def room(self, support: int) -> int:
        return super().room(support) * (8 if is_sweep_cheap(self.matrix, support) else 1)

    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        matrix, max_iter = self.matrix, self.options.max_iter
        support = int(np.count_nonzero(self.coef[columns])) if self.penalty.l1 else columns.size
        algorithm = choose(self.problem, columns.size, support, self.options.solver, alphas.size)
        may_factor = can_factor(columns.size)
        if algorithm is Algorithm.ACTIVE_SET or (may_factor and support < self._descends_from):
            # Where a point costs about as much as a check, a wrong guess should spoil few.
            is_costly = 10 * support**2 > matrix.n_columns * matrix.column_cost
            self.n_points = BLOCK_POINTS * 2 // 3 if is_costly else BLOCK_POINTS
            gram_set = self.gram_set(columns)
            return BlockSolution(gram_set, alphas, *gram_set.solve(self.coef, alphas, max_iter))

        self.has_descended = True
        self.n_points = POINTS_AT_ONCE
        # Collinearity slows descent. Give up on it once a factor would have been cheaper.
        steps = 1 + min(alphas.size, LANES)
        patience = _PATIENCE[self.options.solver] + int(steps * support / (matrix.column_cost + 1))
        limit = min(patience, max_iter) if may_factor else max_iter
        descent = Descent(self.problem, self.penalty, Gathered(matrix, columns), self.options.tol)
        points = descent.solve(self.warm_start(columns), alphas, limit)
        if limit < max_iter and (is_short := points.status != SOLVED).any():
            self._descends_from = 2 * support + 1
            points = points.at(slice(is_short.argmax()))
        alphas = alphas[: points.status.size]
        is_cheap = not may_factor or is_sweep_cheap(matrix, support, steps - 1)
        if is_cheap or alphas.size == 0 or (points.status != SOLVED).any():
            return BlockSolution(descent.working_set, alphas, *points)

        # Descent was asked for where the factor is cheap, so finish each point on it.
        gram_set, start, finished = self.gram_set(columns), np.zeros_like(self.coef), []
        for k, row in enumerate(points.coef):
            start[columns] = row
            finished.append(gram_set.solve(start, alphas[k : k + 1], max_iter).coef)
        return BlockSolution(gram_set, alphas, np.vstack(finished), points.n_iter, points.status)
