"""A working set under a binomial or Poisson loss."""

from collections.abc import Sequence

import numpy as np
from scipy.special import xlogy

from parsimon.designs import Family, GlmProblem, Packed, Scan, Thresholds
from parsimon.penalties.groups import Sweep
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats, Ints, aligned, read_only
from parsimon.runtime.products import WIDTH, add_product, thin_product
from parsimon.solvers.glm.loss import Rows, residuals
from parsimon.solvers.glm.newton import Exact, Terms, newton_path
from parsimon.solvers.quadratic.descent import Gathered, is_sweep_cheap

type Point = tuple[float, float, Floats]
"""An alpha, its level, and its coefficients on all columns."""

_SMALL_HESSIAN, _LARGEST_HESSIAN = 500, 6_000  # columns


class GlmSet(Gathered):
    """After `solve`, ``levels`` and ``is_unbounded`` describe its points too."""

    _problem: GlmProblem
    levels: Floats
    is_unbounded: Bools

    def __init__(
        self, problem: GlmProblem, penalty: Penalty, options: SolverOptions, columns: Ints
    ) -> None:
        super().__init__(problem, columns)
        self._penalty, self._options = penalty, options
        is_binomial = problem.family is Family.BINOMIAL
        self._unit = 1.0 if is_binomial else problem.null_variance
        y, offset = problem.y / self._unit, problem.offset - np.log(self._unit)
        self._rows = Rows(is_binomial, y, offset, problem.root, problem.scaling.fit_intercept)
        label = None if problem.groups is None else problem.groups[columns]
        self._sweep = Sweep.of(problem.norm[columns].nonzero()[0], columns.size, label)

    def solve(
        self,
        start: Floats,
        level: float,
        alphas: Floats,
        settled: float = 1e-12,
        past: Sequence[Point] = (),
    ) -> tuple[Floats, Ints]:
        """Coefficients on `index` at each alpha, and the steps taken; ``start`` has all columns.

        The ``past`` points lead up to it, and show where the path is heading.
        """
        penalty, options, packed, first = self._penalty, self._options, self.packed, len(past)
        path = np.empty((first + alphas.size + 1, self.index.size + 1))
        for place, (_, own_level, whole) in zip(
            [*range(first), -1], [*past, (0, level, start)], strict=True
        ):
            path[place, :-1], path[place, -1] = (
                whole[self.index],
                own_level - whole[self.index] @ packed.offset,
            )
        coef, path = path[-1], path[:-1]
        model = self._model(int(np.count_nonzero(coef)) if penalty.l1 else coef.size)
        grid = np.append([point[0] for point in past], alphas) / self._unit
        n_iter, is_unbounded = np.empty(grid.size, np.int64), np.zeros(grid.size, bool)
        for span, factor in penalty.stages(alphas):
            terms = Terms(
                factor[self.index],
                self._problem.norm[self.index],
                penalty.l1,
                penalty.l2,
                penalty.positive,
                penalty.shape,
                self._sweep,
                self._unit,
                options.tol / 4,
                settled,
                options.max_iter,
            )
            lead = 0 if penalty.schedule else first  # Other factors make another path.
            part = slice(first + span.start - lead, first + span.stop)
            outputs = path[part], n_iter[part], is_unbounded[part]
            newton_path(
                packed,
                self._rows,
                terms,
                grid[part],
                lead,
                *model,
                self._problem.y_center,
                coef,
                *outputs,
            )
        path, self.is_unbounded = path[first:], is_unbounded[first:]
        self.levels = path[:, -1] + path[:, :-1] @ packed.offset
        return path[:, :-1].copy(), n_iter[first:]

    def _model(
        self, support: int
    ) -> tuple[Packed, Floats, Floats, Exact | None, Ints | None, Ints | None]:
        """Storage for the least-squares problem, in the form and for the solver that suit it."""
        problem, packed, m = self._problem, self.packed, self.index.size
        order, width = self._sweep.order, None if problem.groups is None else self._sweep.width
        sweeps = problem.groups is not None or self._options.solver == "cd"
        if (
            m > _LARGEST_HESSIAN
            or is_sweep_cheap(problem, support)
            or (sweeps and m > max(problem.column_cost, _SMALL_HESSIAN))
        ):
            data, state = np.empty(packed.data.size), np.empty(packed.state.size)
            model = packed._replace(data=read_only(data), offset=np.zeros(m), state=state)
            return model, data, np.empty((0, 0)), None, order, width
        gram = aligned(m, -(-m // WIDTH) * WIDTH)
        model = Packed.dense(gram, np.empty(m), is_gram=True)
        if sweeps:
            return model, gram.ravel(), gram, None, order, width
        exact = Exact(aligned(m, (m + 7) // 16 * 16 + 8), np.zeros(m), np.empty(m, np.int64))
        return model, gram.ravel(), gram, exact, None, None

    def measure(
        self, coef: Floats, bounds: Thresholds | None
    ) -> tuple[Scan, Floats, Floats, Floats]:
        """At the last points: the correlations, the mean deviance, the mean residual, and
        Pearson's statistic. Without bounds no column is left out.
        """
        problem, packed, rows = self._problem, self.packed, self._rows
        fits, columns = np.zeros((len(coef), problem.n_rows)), packed.columns()
        misses, sums = np.empty(fits.shape), np.empty((3, len(coef)))
        levels = self.levels - coef @ packed.offset

        def fit(span: slice) -> None:
            add_product(coef, columns[:, span], fits[:, span])

        def judge(span: slice) -> None:
            residuals(
                rows, levels[span], fits[span], misses[span], part := np.empty(sums[:, span].shape)
            )
            sums[:, span] = part
            if rows.is_binomial:
                sums[2, span] += np.einsum(
                    "ij,j->i", np.log1p(misses[span], out=misses[span]), rows.root**2
                )

        if packed.is_dense:
            threads.share(fit, problem.n_rows, columns.size, WIDTH)
        else:
            fits += coef @ columns
        threads.share(judge, len(fits), 4 * fits.size)
        bias, pearson, loss = self._unit * sums
        loss += (
            0.0
            if rows.is_binomial
            else self._unit * rows.root**2 @ (xlogy(rows.y, rows.y) - rows.y)
        )
        fits *= self._unit
        if packed.is_dense and self.index.size == problem.n_columns:
            scan = Scan.whole(self.index, fits @ columns.T)
        elif bounds is None:
            scan = Scan.whole(self.index, problem.linear.transpose_times(fits))
        else:
            scan = problem.linear.screen(
                fits, self.index, lambda vectors: thin_product(columns, vectors.T).T, bounds
            )
        return scan, np.maximum(2 * loss, 0.0), bias, pearson
