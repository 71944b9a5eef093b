"""SCAD, MCP and the bridge: coordinate descent inside the working-set loop.

These objectives have many local minima, and which one is found depends on the route. So every fit
comes down from the empty model in the same small steps.
"""

from dataclasses import dataclass

import numpy as np

from parsimon.designs import Block, GlmProblem, Problem, Scan
from parsimon.matrices.base import index_of
from parsimon.penalties import nonconvex
from parsimon.penalties.penalty import EXCLUDED, Penalty, SolverOptions
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.glm.walk import GlmPathSolver
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import BLOCK_POINTS, FEW_COLUMNS, BlockSolution, PathSolver
from parsimon.solvers.penalized.elastic_net import automatic_grid
from parsimon.solvers.penalized.group_lasso import settle_groups
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.quadratic.descent import Descent, Gathered, is_sweep_cheap
from parsimon.solvers.quadratic.gram_set import GramSet
from parsimon.solvers.quadratic.nonconvex_cg import nonconvex_cg

_PATIENCE = 12  # sweeps between exact steps
_LONGEST_GLIDE = 2_000
_MOST_RIVALLED = 50  # active columns; a second start costs many times the first


@dataclass(frozen=True)
class Nonconvex(Penalized):
    """A point is a coordinatewise minimum: no one coefficient can lower the objective."""

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        # The walk counts in levels, which are linear in the correlation that a column needs.
        penalty, is_glm = self.penalty.on(problem), isinstance(problem, GlmProblem)
        thresholds, power = penalty.shape.entry(penalty.factor, problem.norm**2)
        screen = penalty._replace(
            factor=penalty.factor if is_glm else thresholds, shape=nonconvex.Shape()
        )
        start = NullFit(problem, screen)
        route = automatic_grid(problem, start.alpha)
        alphas = self.alphas if like is None else like.alphas
        is_automatic = alphas is None
        alphas = route ** (1 / power) if alphas is None else alphas
        levels, asked = _with_waypoints(alphas**power, route)
        if isinstance(problem, GlmProblem):
            tangents = GlmPathSolver(problem, penalty, self.options, start, may_stop=is_automatic)
            return tangents.path(tangents.solve(levels), asked)
        # Blocks look as far ahead as on a whole path, so one alpha gives that path's fit.
        beyond = route[route < levels[-1] * (1 - 1e-9)][:BLOCK_POINTS]
        solver = _NonconvexPathSolver(problem, screen, start, penalty, self.options, power)
        columns, _, coef, mse, _, n_iter = solver.solve(np.append(levels, beyond), levels.size)
        used = coef[asked].any(axis=0)
        return CoefPath.of(
            problem,
            columns[used],
            coef[asked][:, used],
            mse=mse[asked],
            alphas=alphas,
            n_iter=np.minimum(n_iter[asked], self.options.max_iter),
            converged=bool(n_iter[asked].max() <= self.options.max_iter),
        )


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


class _NonconvexPathSolver(PathSolver):
    # Correlations jump with the fit, so trends say little.
    _margin, _hover, _foresight = 0.4, 0.4, 0.0

    def __init__(
        self,
        problem: Problem,
        screen: Penalty,
        start: NullFit,
        penalty: Penalty,
        options: SolverOptions,
        power: float,
    ) -> None:
        super().__init__(problem, screen, start)
        self._true, self._options, self._power = penalty, options, power
        self._stride = BLOCK_POINTS

    def _solve(self, columns: Ints, block: Floats) -> BlockSolution:
        problem, support = self._problem, np.count_nonzero(self._coef[columns])
        is_large = is_sweep_cheap(problem, int(support))
        working_set = Gathered(problem, columns) if is_large else self._factored(columns)
        descent = Descent(problem, self._true, working_set, self._options.tol)
        path, n_iter = (
            np.empty((block.size, working_set.index.size)),
            np.empty(block.size, np.int64),
        )
        coef, factor = self._coef[working_set.index], self._true.factor[working_set.index]
        rivals = None
        if (
            self._true.shape.kind == nonconvex.BRIDGE
            and support <= _MOST_RIVALLED
            and problem.groups is None
            and isinstance(working_set, GramSet)
        ):
            # Its coefficients only enter by jumps, which a start from the lasso can make together.
            rivals, _ = working_set.solve(self._coef, block, self._options.max_iter)
        for point, alpha in enumerate(block ** (1 / self._power)):
            n_iter[point] = self._settle(descent, coef, alpha, factor)
            if rivals is not None:
                assert isinstance(working_set, GramSet)
                steps = self._settle(descent, rivals[point], alpha, factor)
                fits = np.array([coef, rivals[point]])
                cost = (
                    working_set.loss(fits)
                    + alpha * np.abs(fits) ** self._true.shape.parameter @ factor
                )
                if cost[1] < cost[0] - 1e-12 * problem.null_deviance:
                    coef, n_iter[point] = fits[1], steps
            path[point] = coef
        return BlockSolution(working_set, block, path, n_iter)

    def _settle(self, descent: Descent, coef: Floats, alpha: float, factor: Floats) -> int:
        """Descend in place; return the steps and sweeps made."""
        working_set, most, shape = descent.working_set, self._options.max_iter, self._true.shape
        point = coef[None], np.array([alpha]), factor
        if self._problem.groups is not None:
            return settle_groups(self._problem, self._true, descent, *point, most)
        if not isinstance(working_set, GramSet):
            return descent.minimize(*point, most)
        data = working_set.gram, self._problem.Xty[working_set.index], self._problem.y_norm
        done, strengths = 0, alpha * factor
        while done < most:
            limit = min(most - done, _LONGEST_GLIDE)
            working_set.size, steps = nonconvex_cg(
                *data,
                shape,
                strengths,
                limit,
                coef,
                working_set.chol,
                working_set.order,
                working_set.size,
            )
            sweeps = descent.minimize(*point, _PATIENCE)
            done += steps + sweeps
            if sweeps <= _PATIENCE:
                return min(done, most + 1)
            # Dependent columns stall both. The lasso that touches this penalty from above does not.
            working_set.minimize(
                coef,
                np.ones(1),
                np.minimum(nonconvex.slopes(shape, strengths, coef), EXCLUDED),
                most,
            )
        return most + 1

    def _should_take_all(self) -> bool:
        """A guess can change the route, so whether to guess must not depend on how X is stored."""
        return self._problem.n_columns <= FEW_COLUMNS

    def _scan(self, blocks: list[Block], coef: Floats, alphas: Floats) -> tuple[Scan, Floats]:
        """For the same reason, no correlation may be rough."""
        corr, mse = self._problem.correlate(blocks, coef)
        return Scan.whole(index_of(blocks), corr), mse

    def _room(self, support: int) -> int:
        return 2 * super()._room(support)

    def _next_block(self, alphas: Floats) -> tuple[Floats, bool]:
        return super()._next_block(alphas[: self._stride])

    def _move(self, solution: BlockSolution, good: int) -> None:
        """A jump to another valley spoils any guess, so blocks are short while there are jumps."""
        super()._move(solution, good)
        self._stride = good + 1 if good < solution.alphas.size else min(2 * good, BLOCK_POINTS)
