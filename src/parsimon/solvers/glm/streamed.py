"""Binomial and Poisson fits when each look at the rows is a pass over them.

All alphas take their Newton steps together. A few get a Hessian, and the others use one between
those of their neighbours, so a whole path costs about a dozen passes.
"""

from collections.abc import Sequence

import numpy as np

from parsimon.designs import GlmProblem, MomentProblem, Scaling, Scan, Thresholds
from parsimon.designs.streamed_glm import StreamedGlm
from parsimon.matrices.moments import Moments
from parsimon.penalties import nonconvex
from parsimon.penalties.penalty import EXCLUDED, Penalty, SolverOptions
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import not_in_memory
from parsimon.solvers.glm.held import GlmSet, Point
from parsimon.solvers.quadratic.descent import Gathered
from parsimon.solvers.quadratic.gram_set import GramSet

_ANCHORS, _MOST_PASSES = 8, 80


class StreamedSet(Gathered):
    """The counterpart of `GlmSet`."""

    _problem: StreamedGlm

    def __init__(
        self, problem: StreamedGlm, penalty: Penalty, options: SolverOptions, columns: Ints
    ) -> None:
        if penalty.shape.kind != nonconvex.LASSO:
            raise not_in_memory("A concave penalty, with classes or counts,")
        super().__init__(problem, columns)
        self._penalty, self._options = penalty, options

    def solve(
        self,
        start: Floats,
        level: float,
        alphas: Floats,
        settled: float = 1e-10,
        past: Sequence[Point] = (),
    ) -> tuple[Floats, Ints]:
        problem, penalty, index, count = self._problem, self._penalty, self.index, alphas.size
        factors, within = np.empty((count, index.size)), np.append(index, -1)
        for span, factor in penalty.stages(alphas):
            factors[span] = factor[index]
        models, steps = np.tile(np.append(start, level), (count, 1)), np.zeros((count, within.size))
        models[:, index] *= factors < EXCLUDED
        self._sums, self._descent = np.empty((2, count)), np.empty(models.shape)
        lowest, n_iter, busy = np.full(count, np.inf), np.zeros(count, np.int64), np.arange(count)
        for _ in range(min(_MOST_PASSES, self._options.max_iter + 1)):
            anchors = np.linspace(0, busy.size - 1, min(_ANCHORS, busy.size)).round().astype(int)
            sums, is_busy = problem.sums(models[busy], anchors, index), np.ones(busy.size, bool)
            places = np.interp(np.arange(busy.size), anchors, np.arange(anchors.size))
            n_iter[busy] += 1
            for k, (point, place) in enumerate(zip(busy, places, strict=True)):
                own, model = penalty._replace(factor=factors[point]), models[point, within]
                value = sums.deviance[k] / 2 + alphas[point] * own.size(
                    np.arange(index.size), model[:-1]
                )
                if not value <= lowest[point] + 1e-13 * problem.null_deviance:  # It overshot.
                    steps[point] /= 2
                    models[point, within] -= steps[point]
                    continue
                lowest[point], self._descent[point] = value, sums.descent[k]
                self._sums[:, point] = sums.deviance[k], sums.pearson[k]
                low, high = sums.hessians[int(place)], sums.hessians[int(np.ceil(place))]
                hessian, before = low + place % 1 * (high - low), np.abs(steps[point]).max()
                steps[point] = self._newton(
                    hessian, sums.descent[k, within], model, own, alphas[point]
                )
                size = np.abs(steps[point] * np.append(problem.norm[index], 1)).max()
                # Near the optimum a step that has stopped shrinking is rounding.
                is_busy[k] = size > settled and not before / 2 < np.abs(steps[point]).max() < 1e-8
                models[point, within] += steps[point] * is_busy[k]
            if not (busy := busy[is_busy]).size:
                break
        models[np.ix_(busy, within)] -= steps[busy]
        n_iter[busy] = self._options.max_iter + 1
        self.levels, self.is_unbounded = models[:, -1], np.zeros(count, bool)
        return models[:, index], n_iter

    def _newton(
        self, hessian: Floats, descent: Floats, model: Floats, penalty: Penalty, alpha: float
    ) -> Floats:
        """The step to the optimum of the quadratic model, with the intercept solved out."""
        has_level, p = self._problem.scaling.fit_intercept, model.size - 1
        lean = hessian[-1, :-1] / hessian[-1, -1] * has_level
        cross = np.empty(hessian.shape)
        cross[:p, :p] = gram = hessian[:p, :p] - np.outer(lean, hessian[-1, :-1])
        cross[p, :p] = cross[:p, p] = descent[:p] - lean * descent[p] + gram @ model[:p]
        cross[p, p], origin = self._problem.y_norm**2, np.zeros(p + 1)
        moments = Moments(self._problem.n_rows, 1.0, origin, origin, cross)
        solver = GramSet(MomentProblem(moments, Scaling(standardize=False)), penalty)
        solver.include(np.arange(p))
        step = (
            solver.solve(model[:p], np.array([alpha]), SolverOptions().max_iter)[0][0] - model[:p]
        )
        return np.append(step, has_level * descent[p] / hessian[p, p] - lean @ step)

    def measure(
        self, coef: Floats, bounds: Thresholds | None
    ) -> tuple[Scan, Floats, Floats, Floats]:
        scan = Scan.whole(self.index, self._descent[:, :-1].copy())
        return scan, self._sums[0], self._descent[:, -1], self._sums[1]


def glm_set(
    problem: GlmProblem, penalty: Penalty, options: SolverOptions, columns: Ints
) -> GlmSet | StreamedSet:
    if isinstance(problem, StreamedGlm):
        return StreamedSet(problem, penalty, options, columns)
    return GlmSet(problem, penalty, options, columns)
