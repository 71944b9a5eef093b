"""The lasso and elastic-net path."""

from functools import partial

import numpy as np

from parsimon.designs import GlmProblem, Problem
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.lanes import LANES
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.glm.walk import GlmPathSolver
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import BLOCK_POINTS, BlockSolution, PathSolver
from parsimon.solvers.penalized.df import net_df
from parsimon.solvers.penalized.group_lasso import GroupPathSolver
from parsimon.solvers.quadratic.descent import POINTS_AT_ONCE, Descent, Gathered, is_sweep_cheap

N_ALPHAS = 100

_PATIENCE = {"auto": 40, "cd": 1_000}  # The fewest sweeps before an exact solve takes over.
_LARGEST_FACTOR = 8_000


def automatic_grid(problem: Problem, top: float) -> Floats:
    """It falls from ``top`` by 1e-2 if columns outnumber rows, else by 1e-4."""
    decades = 2 if problem.n_obs < problem.n_columns else 4
    return (top or 1.0) * 10 ** (np.arange(N_ALPHAS) * (-decades / (N_ALPHAS - 1)))


def net_path(
    problem: Problem, penalty: Penalty, alphas: Floats | None, options: SolverOptions
) -> CoefPath:
    """The fit at each of the decreasing ``alphas``, or on a grid from the first entry."""
    start, is_automatic = NullFit(problem, penalty), alphas is None
    if alphas is None:
        alphas = automatic_grid(problem, start.alpha)
    solver = solver_for(problem, penalty, options, start, may_stop=is_automatic)
    columns, _, coef, mse, gap, n_iter = points = solver.solve(alphas)
    if isinstance(solver, GlmPathSolver):
        path = solver.path(points, np.arange(alphas.size))
        if penalty.l2 and problem.groups is None and path.columns.size:
            ridges = path.grid * penalty.l2 / problem.null_variance, penalty.factor[path.columns]
            path._df = partial(net_df, problem.take(path.columns), path.values != 0, *ridges)
        return path
    df = None  # A factor only holds independent columns, so counting them gives the rank.
    if columns.size and (penalty.l2 or getattr(solver, "has_descended", False)):
        ridges = alphas * penalty.l2, penalty.on(problem).factor[columns]
        df = partial(net_df, problem.take(columns), coef != 0, *ridges)
    return CoefPath.of(
        problem,
        columns,
        coef,
        df,
        mse=mse,
        alphas=alphas,
        dual_gap=gap,
        n_iter=np.minimum(n_iter, options.max_iter),
        converged=bool(gap.max() <= options.tol and n_iter.max() <= options.max_iter),
    )


def solver_for(
    problem: Problem,
    penalty: Penalty,
    options: SolverOptions,
    start: NullFit,
    may_stop: bool = False,
) -> PathSolver:
    penalty = penalty.on(problem)
    if isinstance(problem, GlmProblem):
        return GlmPathSolver(problem, penalty, options, start, may_stop)
    return (_NetPathSolver if problem.groups is None else GroupPathSolver)(
        problem, penalty, options, start
    )


class _NetPathSolver(PathSolver):
    """It solves each block by Newton steps or by descent, whichever is cheaper."""

    def __init__(
        self, problem: Problem, penalty: Penalty, options: SolverOptions, start: NullFit
    ) -> None:
        super().__init__(problem, penalty, start)
        self._options, self.has_descended, self._descend_from = options, False, 0

    def _room(self, support: int) -> int:
        return super()._room(support) * (8 if is_sweep_cheap(self._problem, support) else 1)

    def _solve(self, columns: Ints, block: Floats) -> BlockSolution:
        options = self._options
        support = int(np.count_nonzero(self._coef[columns])) if self._penalty.l1 else columns.size
        can_factor, is_cheap = (
            columns.size <= _LARGEST_FACTOR,
            is_sweep_cheap(self._problem, support, block.size),
        )
        may_descend = (is_cheap or options.solver == "cd") and support >= self._descend_from
        if can_factor and not may_descend:
            # Where a point costs about as much as a check, a wrong guess should spoil few.
            is_costly = 10 * support**2 > self._problem.n_columns * self._problem.column_cost
            self._points = BLOCK_POINTS * 2 // 3 if is_costly else BLOCK_POINTS
            exact = self._factored(columns)
            return BlockSolution(exact, block, *exact.solve(self._coef, block, options.max_iter))

        self.has_descended = True
        # Collinearity slows descent. Give up on it once a factor would have been cheaper.
        steps = 1 + min(block.size, LANES)
        patience = _PATIENCE[options.solver] + int(
            steps * support / (self._problem.column_cost + 1)
        )
        limit = min(patience, options.max_iter) if can_factor else options.max_iter
        descent = Descent(
            self._problem, self._penalty, Gathered(self._problem, columns), options.tol
        )
        coef, n_iter = descent.solve(self._warm_start(columns), block, limit)
        self._points = POINTS_AT_ONCE
        if limit < n_iter.max() <= options.max_iter:
            self._descend_from, done = 2 * support + 1, int((n_iter > limit).argmax())
            coef, n_iter = coef[:done], n_iter[:done]
        if is_cheap or not can_factor or n_iter.size == 0 or n_iter.max() > limit:
            return BlockSolution(descent.working_set, block[: n_iter.size], coef, n_iter)

        # Descent was asked for where the factor is cheap, so finish each point on it.
        exact, start, finished = self._factored(columns), np.zeros_like(self._coef), []
        for point, row in enumerate(coef):
            start[columns] = row
            finished.append(exact.solve(start, block[point : point + 1], options.max_iter)[0])
        return BlockSolution(exact, block[: n_iter.size], np.vstack(finished), n_iter)
