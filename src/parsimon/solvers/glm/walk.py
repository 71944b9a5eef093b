"""Binomial and Poisson paths, in the working-set loop."""

import numpy as np

from parsimon.designs import Family, GlmProblem
from parsimon.designs.streamed_glm import StreamedGlm
from parsimon.penalties import nonconvex
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.glm.held import GlmSet, Point
from parsimon.solvers.glm.streamed import StreamedSet, glm_set
from parsimon.solvers.kkt import certify
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import BlockSolution, KKTResult, PathSegment, PathSolver

_EXPLAINED = 0.999  # of the deviance, where an automatic grid ends
_QUICK, _CAREFUL = 1e-9, 1e-12  # errors to leave in the coefficients
_SHORT_BLOCK = 4
_FEW_ENTRIES = 50_000  # of X, for all of it to be cheaper than any guess


class GlmPathSolver(PathSolver):
    """With ``may_stop`` it ends once classes are all but perfectly fitted."""

    _problem: GlmProblem
    _margin = 0.93

    def __init__(
        self,
        problem: GlmProblem,
        penalty: Penalty,
        options: SolverOptions,
        start: NullFit,
        may_stop: bool,
    ) -> None:
        super().__init__(problem, penalty, start)
        self._options, self._level = options, start.level
        self._held: GlmSet | StreamedSet | None = None
        self._settled = _QUICK
        self._past: list[Point] = []
        self._may_stop = may_stop and problem.family is Family.BINOMIAL
        # Each alpha's level, and whether it is unbounded
        self._notes: dict[float, tuple[float, bool]] = {}

    def _should_take_all(self) -> bool:
        problem = self._problem
        is_small = problem.n_columns <= 32 and problem.n_columns * problem.n_rows <= _FEW_ENTRIES
        return is_small or isinstance(problem, StreamedGlm) or super()._should_take_all()

    def _next_block(self, alphas: Floats) -> tuple[Floats, bool]:
        """Where a step costs about as much as a check, a wrong guess should spoil few points."""
        is_costly = 12 * np.count_nonzero(self._coef) > self._problem.n_columns
        is_whole = self._held and self._held.index.size == self._problem.n_columns
        return super()._next_block(alphas[:_SHORT_BLOCK] if is_costly and not is_whole else alphas)

    def _solve(self, columns: Ints, block: Floats) -> BlockSolution:
        held, p = self._held, self._problem.n_columns
        if held is None or not _holds(held.index, columns):
            # Gathering tall columns costs more than carrying a few spare ones.
            columns = (
                np.arange(p) if 2 * columns.size > p and self._problem.n_rows > 4 * p else columns
            )
            held = self._held = glm_set(self._problem, self._penalty, self._options, columns)
        block = block[
            : 100 if isinstance(held, StreamedSet) else max(12, 2_000_000 // self._problem.n_rows)
        ]
        coef, n_iter = held.solve(self._coef, self._level, block, self._settled, self._past)
        notes = zip(held.levels.tolist(), held.is_unbounded.tolist(), strict=True)
        self._notes.update(zip(block.tolist(), notes, strict=True))
        return BlockSolution(held, block, coef, n_iter)

    def _check(self, attempt: BlockSolution) -> KKTResult:
        assert self._held
        problem, (_, alphas, coef, _) = self._problem, attempt
        # With many minima a rough correlation could change the guess, and so the route.
        is_convex = self._penalty.shape.kind == nonconvex.LASSO
        bounds = self._penalty.bounds(alphas) if is_convex else None
        scan, deviance, bias, pearson = self._held.measure(coef, bounds)
        # Pearson's statistic bounds what shrinking the residual costs the dual.
        gap, n_complete, missed = certify(
            problem, self._penalty, alphas, self._held.index, coef, scan, 2 * pearson
        )
        if problem.scaling.fit_intercept:
            gap = np.maximum(gap, np.abs(bias) / max(problem.y_norm, problem.null_variance))
        is_short = (gap > self._options.tol) & ~self._held.is_unbounded
        if self._settled == _QUICK and is_convex and is_short[:n_complete].any():
            self._settled, n_complete = _CAREFUL, int(is_short.argmax())
        return KKTResult(scan.trend, deviance, gap, n_complete, missed)

    def _move(self, attempt: BlockSolution, good: int) -> None:
        super()._move(attempt, good)
        self._level, is_unbounded = self._notes[attempt.alphas[min(good, attempt.alphas.size - 1)]]
        if is_unbounded:
            self._coef[:], self._level = 0.0, self._problem.y_center
        if is_unbounded or good < attempt.alphas.size:
            self._past = []
            return
        for alpha, row in zip(attempt.alphas[-3:], attempt.coef[-3:], strict=True):
            coef = np.zeros(self._coef.size)
            coef[attempt.working_set.index] = row
            self._past = [*self._past[-2:], (alpha, self._notes[alpha][0], coef)]

    def _is_over(self, stretch: PathSegment) -> bool:
        return bool(self._is_saturated(stretch.mse)[-1])

    def _is_saturated(self, deviance: Floats) -> Bools:
        return (deviance < (1 - _EXPLAINED) * self._problem.null_deviance) & self._may_stop

    def path(self, points: PathSegment, asked: Ints) -> CoefPath:
        """The ``asked`` points, as far as they go."""
        problem, options, reason = self._problem, self._options, None
        asked = asked[asked < points.alphas.size]
        if self._is_saturated(points.mse[asked[:-1]]).any():
            asked = asked[: self._is_saturated(points.mse[asked]).argmax() + 1]
        if self._is_saturated(points.mse[asked[-1:]])[0]:
            reason = (
                f"It explains over {_EXPLAINED:.1%} of the deviance, so smaller alphas would only "
                "make the coefficients larger."
            )
        alphas, coef, mse = points.alphas[asked], points.coef[asked], points.mse[asked]
        gap, n_iter = points.gap[asked], points.n_iter[asked]
        level, is_unbounded = np.array([self._notes[alpha] for alpha in alphas]).T
        is_convex, used = self._penalty.shape.kind == nonconvex.LASSO, coef.any(axis=0)
        is_right = (n_iter <= options.max_iter) & ((gap <= options.tol) | (not is_convex))
        path = CoefPath.of(
            problem,
            points.index[used],
            coef[:, used],
            mse=mse,
            alphas=alphas,
            dual_gap=gap if is_convex else None,
            n_iter=np.minimum(n_iter, options.max_iter),
            converged=bool((is_right | (is_unbounded > 0)).all()),
            unbounded=is_unbounded > 0,
            stop_reason=reason,
        )
        path.intercept += level - problem.y_center
        return path


def _holds(index: Ints, columns: Ints) -> bool:
    """Whether the first of two increasing lists has all of the second."""
    return bool((index.take(index.searchsorted(columns), mode="clip") == columns).all())
