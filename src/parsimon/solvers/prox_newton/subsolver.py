"""The subsolver of every family but least squares: it sets up the Newton loop, and feeds it."""

from functools import cached_property

import numpy as np

from parsimon.designs import Problem
from parsimon.designs.problem import Tiles
from parsimon.matrices import Packed
from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Floats, Ints, aligned, read_only
from parsimon.runtime.products import WIDTH
from parsimon.solvers.options import OUT_OF_STEPS, SOLVED, UNBOUNDED, SolverOptions
from parsimon.solvers.prox_newton.loop import prox_newton
from parsimon.solvers.prox_newton.losses import LocalLoss, TiledLoss, dense_rows
from parsimon.solvers.prox_newton.state import (
    BUSY,
    POINT,
    PROGRESS,
    Factorization,
    Iterates,
    Model,
    Settings,
)
from parsimon.solvers.quadratic import descent
from parsimon.solvers.quadratic.active_set import SCRATCH_ROWS
from parsimon.solvers.quadratic.choice import Algorithm, can_factor, choose
from parsimon.solvers.subsolver import (
    BLOCK_POINTS,
    BlockSolution,
    Residuals,
    Screening,
    Start,
    Subsolver,
)

_QUICK, _CAREFUL = 1e-9, 1e-12  # errors to leave in the coefficients
_SHORT_BLOCK = 4
_FEW_ENTRIES = 50_000  # of X, for all of it to be cheaper than any guess
_TALL_ENTRIES, _TALL_ROWS = 2_000_000, 8  # of X, and for each column: where passes on threads pay
_PREDICTORS = 2_000_000  # linear predictors of rows that are held at once
_CHUNK_POINTS, _CHUNK_ANCHORS = 100, 8  # Reading chunks costs more than anything done with them.
_BURST_ENTRIES = 300_000_000  # read in one call of the loop, after which Ctrl-C is seen
_MOST_STEPS = 500  # Newton steps for one alpha, if each solves its model exactly
_N_PAST = 3  # points from which the next is predicted


class ProxNewton(Subsolver):
    screening = Screening(margin=0.93)

    def __init__(
        self, problem: Problem, penalty: Penalty, options: SolverOptions, start: Start
    ) -> None:
        super().__init__(problem, penalty, options, start)
        n, p = self.matrix.n_rows, self.matrix.n_columns
        self._is_chunked = isinstance(problem.rows, Tiles)
        is_tall = n * p >= _TALL_ENTRIES and n >= _TALL_ROWS * p and dense_rows(problem) is not None
        self._is_tiled = self._is_chunked or (is_tall and self.is_convex and can_factor(p))
        self._settled = _QUICK
        self._sweeps_crawl = False
        self._loss: LocalLoss | TiledLoss | None = None
        self._model: _Quadratic | None = None
        # The last points: their alphas, and their coefficients on all columns and the intercept
        self._past = np.full(1, np.nan), np.append(start.coef, start.intercept)[None]
        self._models = np.empty((0, 0))

    @cached_property
    def takes_all(self) -> bool:
        p = self.matrix.n_columns
        is_small = p <= 32 and p * self.matrix.n_rows <= _FEW_ENTRIES
        return is_small or self._is_chunked or super().takes_all

    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        n, p = self.matrix.n_rows, self.matrix.n_columns
        if self._loss is None or not _holds(self._loss.index, columns):
            # Gathering tall columns costs more than carrying a few spare ones.
            self._use(np.arange(p) if 2 * columns.size > p and n > 4 * p else columns)
        most = _CHUNK_POINTS if self._is_chunked else max(BLOCK_POINTS, _PREDICTORS // n)
        return self._solve(alphas[:most])

    def fit_alone(self, columns: Ints) -> Start:
        """The fit on only these columns, at an alpha of zero."""
        self._settled = _CAREFUL
        loss = self._use(columns)
        solution = self._solve(np.zeros(1))
        self.coef[columns] = solution.coef[0]
        intercept = self._models[0, -1] + solution.coef[0] @ loss.means
        return Start(self.coef, intercept, loss.measure(self._models, None).scan.corr[0])

    def measure(self, solution: BlockSolution) -> Residuals:
        assert self._loss
        # With many minima a rough correlation could change the guess, and so the route.
        thresholds = self.penalty.thresholds(solution.alphas) if self.is_convex else None
        residuals = self._loss.measure(self._models, thresholds)
        if not self.problem.family.has_pearson_bound:
            residuals.pearson.fill(np.inf)
        return residuals if self.matrix.scaling.fit_intercept else residuals._replace(bias=None)

    def n_accurate(self, solution: BlockSolution, gap: Floats) -> int:
        is_short = (gap > self.options.tol) & (solution.status[: gap.size] == SOLVED)
        if self._settled == _QUICK and self.is_convex and is_short.any():
            self._settled = _CAREFUL
            return int(is_short.argmax())
        return gap.size

    def move(self, solution: BlockSolution, n_good: int) -> None:
        assert self._loss
        index, count, p = self._loss.index, solution.alphas.size, self.matrix.n_columns
        last = min(n_good, count - 1)
        kept = slice(max(count - _N_PAST, 0) if n_good == count else last, last + 1)
        alphas, models = solution.alphas[kept], np.zeros((kept.stop - kept.start, p + 1))
        models[:, index] = solution.coef[kept]
        models[:, p] = self._models[kept, -1] + solution.coef[kept] @ self._loss.means
        if (solution.status[kept] == UNBOUNDED).any():
            alphas, models = alphas[-1:], models[-1:] * (solution.status[last] != UNBOUNDED)
        elif n_good == count < _N_PAST:
            alphas = np.append(self._past[0], alphas)[-_N_PAST:]
            models = np.vstack([self._past[1], models])[-_N_PAST:]
        self._past = alphas, models
        if n_good < count:  # Its Hessian is from further down the path.
            self._model = None
        self.coef = models[-1, :p]
        # Where a step costs about as much as a check, a wrong guess should spoil few points.
        is_costly = BLOCK_POINTS * np.count_nonzero(self.coef) > p > index.size
        self.n_points = _SHORT_BLOCK if is_costly and not self._is_tiled else BLOCK_POINTS

    def _use(self, columns: Ints) -> LocalLoss | TiledLoss:
        self._loss = self._model = None  # Free their memory first.
        self._loss = (TiledLoss if self._is_tiled else LocalLoss)(self.problem, columns)
        return self._loss

    def _solve(self, alphas: Floats) -> BlockSolution:
        loss = self._loss
        assert loss
        model = self._quadratic(loss)
        iterates = self._iterates(loss, alphas, model.progress)
        settings = self._settings(loss.index, model)
        limits = self.penalty.limits_of(loss.index)
        given = loss.rows, settings, model.arrays, iterates, limits, *model.solver
        if isinstance(loss, TiledLoss):
            while not prox_newton(*given, 1):
                self._take_pass(loss, settings, model.arrays, iterates)
            model.arrays.anchors[:] = np.where(model.arrays.anchors < 0, -1, 0)
        else:
            # A round reads the columns twice, and its sweeps or its Hessian many times more.
            n_rounds = 1 + _BURST_ENTRIES // (
                24 * (loss.packed.data.size + model.arrays.data.size + 1)
            )
            while not prox_newton(*given, n_rounds):
                pass
        self._models, points = iterates.coef[-alphas.size :], iterates.points[-alphas.size :]
        is_cut_short = (
            settings.max_iter < self.options.max_iter and OUT_OF_STEPS in points["status"]
        )
        if is_cut_short and model.algorithm is not Algorithm.ACTIVE_SET:
            self._sweeps_crawl = True
            return self._solve(alphas)
        coef = self._models[:, :-1].copy()
        intercept = self.problem.intercept + self._models[:, -1] + coef @ loss.means
        return BlockSolution(loss, alphas, coef, points["n_iter"], points["status"], intercept)

    def _iterates(
        self, loss: LocalLoss | TiledLoss, alphas: Floats, progress: np.ndarray
    ) -> Iterates:
        """The past points, and then room for these."""
        (earlier, past), m = self._past, loss.index.size
        first, count = earlier.size, earlier.size + alphas.size
        coef = np.empty((count, m + 1))
        coef[:first, :m] = past[:, loss.index]
        coef[:first, m] = past[:, -1] - coef[:first, :m] @ loss.means
        points = np.zeros(count, POINT)
        progress["first"] = progress["stop"] = first
        if self.penalty.schedule is None:
            points["n_before"][:first] = range(first)
            factors = self.penalty.factor[None, loss.index]
        else:
            factors = np.full((count, m), np.nan)  # Other factors make another path.
            for span, factor in self.penalty.stages(alphas):
                factors[first:][span] = factor[loss.index]
        width = 1
        if self._is_tiled and self.is_convex:  # A nonconvex path must come down a step at a time.
            width = alphas.size if self._is_chunked else min(alphas.size, BLOCK_POINTS)
        neg_grad, step, trial, trial_neg_grad = np.zeros((4, width, m + 1))
        alphas = np.append(earlier, alphas)
        return Iterates(
            alphas, factors, coef, points, neg_grad, step, trial, trial_neg_grad, progress
        )

    def _quadratic(self, loss: LocalLoss | TiledLoss) -> _Quadratic:
        """The last model if it still suits, so that its Hessian is kept."""
        m = loss.index.size
        support = int(np.count_nonzero(self.coef)) if self.penalty.l1 else m
        algorithm = choose(self.problem, m, support, self.options.solver)
        if self._sweeps_crawl and can_factor(m):
            algorithm = Algorithm.ACTIVE_SET
        if self._model is None or self._model.algorithm is not algorithm:
            n_anchors = _CHUNK_ANCHORS if self._is_chunked else int(self._is_tiled)
            self._model = _Quadratic(self.problem, loss, algorithm, n_anchors)
        return self._model

    def _most_steps(self, m: int, algorithm: Algorithm) -> int:
        """For one alpha. Sweeps give way to a factor once they have cost as much as several."""
        if algorithm is Algorithm.ACTIVE_SET:
            return min(self.options.max_iter, _MOST_STEPS)
        if self.matrix.groups is None and self.is_convex and can_factor(m):
            return min(
                self.options.max_iter, _MOST_STEPS + int(m * m / self.matrix.column_cost / 4)
            )
        return self.options.max_iter

    def _settings(self, index: Ints, model: _Quadratic) -> Settings:
        problem, penalty = self.problem, self.penalty
        eta_scale = min(problem.y_norm / problem.null_variance or 1.0, problem.family.eta_scale)
        return Settings(
            l1=penalty.l1,
            l2=penalty.l2,
            shape=penalty.shape,
            sweep=model.sweep,
            norm=self.matrix.norm[index],
            has_intercept=self.matrix.scaling.fit_intercept,
            y_norm=max(problem.y_norm, problem.null_variance * eta_scale),
            null_variance=problem.null_variance,
            eta_scale=eta_scale,
            tol=self.options.tol / 4,
            settled=self._settled,
            max_iter=self._most_steps(index.size, model.algorithm),
            exact_support=descent.EXACT_SUPPORT,
            hessian_price=0.0
            if self._is_chunked
            else 2 + index.size / (150 if self._is_tiled else 40),
        )

    def _take_pass(
        self, loss: TiledLoss, settings: Settings, model: Model, iterates: Iterates
    ) -> None:
        """Fill in what the next round needs of the rows."""
        progress = iterates.progress[0]
        first = progress["first"]
        points = iterates.points[first : progress["stop"]]
        busy = np.flatnonzero(points["status"] == BUSY)
        suspects = busy[points["is_suspect"][busy] > 0]
        count = min(model.anchors.size, busy.size) * (progress["waste"] >= settings.hessian_price)
        spread = np.linspace(0, 1, count) if count > 1 else np.full(count, 0.5)
        anchors = (spread * (busy.size - 1)).round().astype(np.int64)
        found = loss.derivatives(
            iterates.trial[busy], anchors, iterates.step[suspects], settings.eta_scale
        )
        iterates.trial_neg_grad[busy] = found.neg_grad
        points["n_far"][suspects] = found.n_far
        if count:
            model.anchors[:count], model.anchors[count:] = first + busy[anchors], -1
            model.hessians[:count], model.centers[:count] = found.hessians, found.centers
            progress["waste"], progress["loaded"] = 0.0, -1.0


class _Quadratic:
    """Storage for the least-squares model, in the form and for the solver that suit it."""

    def __init__(
        self, problem: Problem, loss: LocalLoss | TiledLoss, algorithm: Algorithm, n_anchors: int
    ) -> None:
        matrix, m = problem.matrix, loss.index.size
        label = None if matrix.groups is None else matrix.groups[loss.index]
        self.algorithm = algorithm
        self.sweep = Sweep.of(matrix.norm[loss.index].nonzero()[0], m, label)
        self.progress = np.zeros(1, PROGRESS)
        self.progress["waste"] = np.inf  # There is no Hessian yet.
        if algorithm is Algorithm.COLUMN_SWEEPS and isinstance(loss, LocalLoss):
            data, gram = np.empty(loss.packed.data.size), np.empty((0, 0))
            packed = loss.packed._replace(data=read_only(data), mean=np.zeros(m))
        else:
            gram = aligned(m, -(-m // WIDTH) * WIDTH)
            data, packed = gram.ravel(), Packed.dense(gram, is_gram=True)
        vectors = np.zeros(m + 2), np.empty(packed.length), np.empty(m)
        anchors = np.full(n_anchors, -1), np.empty((n_anchors, m, m)), np.empty((n_anchors, m + 2))
        self.arrays = Model(packed, data, gram, *vectors, *anchors)
        self.solver: tuple[Factorization | None, Ints | None, Ints | None]
        if algorithm is Algorithm.ACTIVE_SET:
            chol, order = aligned(m, (m + 7) // 16 * 16 + 8), np.empty(m, np.int64)
            factorization = Factorization(chol, np.zeros(m), order, np.zeros((SCRATCH_ROWS, m)))
            self.solver = factorization, None, None
        else:
            self.solver = None, self.sweep.order, None if label is None else self.sweep.width


def _holds(index: Ints, columns: Ints) -> bool:
    """Whether the first of two increasing lists has all of the second."""
    return bool((index.take(index.searchsorted(columns), mode="clip") == columns).all())
