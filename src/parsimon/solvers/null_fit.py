"""Where every path starts: the fit on the unpenalized columns alone."""

from functools import cached_property

import numpy as np

from parsimon.designs import GlmProblem, Problem
from parsimon.penalties.groups import lengths
from parsimon.penalties.nonconvex import Shape
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime.arrays import Ints
from parsimon.solvers.glm.streamed import glm_set
from parsimon.solvers.kkt import ROUNDING
from parsimon.solvers.quadratic.gram_set import GramSet


class NullFit:
    """Its coefficients ``coef``, and the correlations ``corr`` of all columns with its residual."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._penalty = problem, penalty.on(problem)
        self.coef, self.corr, self.level = (
            np.zeros(problem.n_columns),
            problem.Xty,
            problem.y_center,
        )
        if np.count_nonzero(penalty.factor) < problem.n_columns:
            self._fit(np.flatnonzero(penalty.factor == 0))
        if problem.groups is not None:
            self.corr = lengths(problem.groups, self.corr[None])[0]

    def _fit(self, free: Ints) -> None:
        problem, options = self._problem, SolverOptions()
        penalty = self._penalty._replace(shape=Shape(), schedule=None)
        if isinstance(problem, GlmProblem):
            held = glm_set(problem, penalty, options, free)
            coef, _ = held.solve(self.coef, self.level, np.zeros(1))
            self.corr, self.level = held.measure(coef, None)[0].corr[0], held.levels[0]
        else:
            solver = GramSet(problem, penalty)
            solver.include(free)
            coef, _ = solver.solve(self.coef, np.zeros(1), options.max_iter)
            self.corr = problem.correlate(solver.blocks, coef)[0][0]
        self.coef[free] = coef[0]

    @cached_property
    def alpha(self) -> float:
        """The alpha at which the first penalized column enters; zero if there is no such point."""
        problem, penalty = self._problem, self._penalty
        pressure = self.corr if penalty.positive else np.abs(self.corr)
        real = (
            (penalty.factor > 0)
            & (problem.norm > 0)
            & (pressure > ROUNDING * problem.y_norm * problem.norm)
        )
        if penalty.l1 == 0 or not real.any():
            return 0.0
        return float((pressure[real] / penalty.factor[real]).max()) / penalty.l1
