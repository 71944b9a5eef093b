"""A working set under a binomial or Poisson loss."""

import numpy as np

from parsimon.designs import Family, GlmProblem, Packed
from parsimon.runtime.arrays import Bools, Floats, Ints, aligned, read_only
from parsimon.runtime.products import WIDTH
from parsimon.solvers.descent import Gathered, is_sweep_cheap
from parsimon.solvers.glm.loss import Rows
from parsimon.solvers.glm.newton import Exact, Terms, newton_path
from parsimon.solvers.groups import Sweep
from parsimon.solvers.penalty import Effort, Penalty

_LARGEST_HESSIAN = 6_000


class GlmSet(Gathered):
    """After `solve`, ``levels`` and ``is_unbounded`` describe its points too."""

    levels: Floats
    is_unbounded: Bools

    def __init__(
        self, problem: GlmProblem, penalty: Penalty, effort: Effort, columns: Ints
    ) -> None:
        super().__init__(problem, columns)
        self._problem, self._penalty, self._effort, self._packed = (
            problem,
            penalty,
            effort,
            self.pack(),
        )
        is_binomial = problem.family is Family.BINOMIAL
        self._unit = 1.0 if is_binomial else problem.unit
        y, offset = problem.y / self._unit, problem.offset - np.log(self._unit)
        self._rows = Rows(is_binomial, y, offset, problem.root, problem.scaling.fit_intercept)
        label = None if problem.groups is None else problem.groups[columns]
        self._sweep = Sweep.of(problem.norm[columns].nonzero()[0], columns.size, label)

    def solve(
        self, start: Floats, level: float, alphas: Floats, settled: float = 1e-12
    ) -> tuple[Floats, Ints]:
        """Coefficients on `index` at each alpha, and the steps taken; ``start`` has all columns."""
        penalty, effort, packed = self._penalty, self._effort, self._packed
        coef = np.append(start[self.index], level - start[self.index] @ packed.offset)
        model = self._model(int(np.count_nonzero(coef)) if penalty.l1 else coef.size)
        path, n_iter = np.empty((alphas.size, coef.size)), np.empty(alphas.size, np.int64)
        self.is_unbounded = np.zeros(alphas.size, bool)
        for span, factor in penalty.stages(alphas):
            strengths = penalty.l1, penalty.l2, penalty.positive, penalty.shape
            terms = Terms(
                factor[self.index],
                *strengths,
                self._sweep,
                self._unit,
                effort.tol / 4,
                settled,
                effort.max_iter,
            )
            outputs = path[span], n_iter[span], self.is_unbounded[span]
            newton_path(
                packed,
                self._rows,
                terms,
                alphas[span] / self._unit,
                *model,
                self._problem.y_center,
                coef,
                *outputs,
            )
        self.levels = path[:, -1] + path[:, :-1] @ packed.offset
        return path[:, :-1].copy(), n_iter

    def _model(self, support: int) -> tuple[Packed, Floats, Floats, Exact | None, Sweep | None]:
        """Storage for the least-squares problem, in the form and for the solver that suit it."""
        problem, packed, m = self._problem, self._packed, self.index.size
        sweeps = problem.groups is not None or self._effort.solver == "cd"
        if (
            m > _LARGEST_HESSIAN
            or is_sweep_cheap(problem, support)
            or (sweeps and m > problem.column_cost)
        ):
            data, state = np.empty(packed.data.size), np.empty(packed.state.size)
            model = packed._replace(data=read_only(data), offset=np.zeros(m), state=state)
            return model, data, np.empty((0, 0)), None, self._sweep
        gram = aligned(m, -(-m // WIDTH) * WIDTH)
        model = Packed.dense(gram, np.empty(m), is_gram=True)
        if sweeps:
            return model, gram.ravel(), gram, None, self._sweep
        exact = Exact(aligned(m, (m + 7) // 16 * 16 + 8), np.zeros(m), np.empty(m, np.int64))
        return model, gram.ravel(), gram, exact, None

    def measure(self, coef: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """At the last points: the correlations of all columns, the mean deviance, the mean
        residual, and Pearson's statistic.
        """
        problem, family = self._problem, self._problem.family
        root, share = problem.root[:, None], problem.root**2
        eta = self.blocks[0].times(coef).T / root
        eta += self.levels
        eta += problem.offset[:, None]
        deviance = share @ family.deviance(problem.y[:, None], eta)
        mean = family.mean(eta)
        residual = (problem.y[:, None] - mean) * root
        variance = mean if family is Family.POISSON else mean * (1 - mean)
        pearson = np.einsum(
            "ij,ij->j", residual, residual / np.maximum(variance, 1e-100, out=variance)
        )
        corr = problem.linear.transpose_times(residual.T)
        return corr, np.maximum(deviance, 0.0), problem.root @ residual, pearson
