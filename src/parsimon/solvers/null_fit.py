"""Where every path starts: the fit on the unpenalized columns alone."""

from functools import cached_property

import numpy as np

from parsimon.designs import Problem
from parsimon.solvers.active_set import ActiveSet
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.penalty import Effort, Penalty


class NullFit:
    """Its coefficients ``coef``, and the correlations ``corr`` of all columns with its residual."""

    def __init__(self, problem: Problem, penalty: Penalty) -> None:
        self._problem, self._penalty = problem, penalty
        self.coef, self.corr = np.zeros(problem.n_columns), problem.target
        if np.count_nonzero(penalty.factor) == problem.n_columns:
            return
        solver = ActiveSet(problem, penalty)
        solver.include(np.flatnonzero(penalty.factor == 0))
        coef, _ = solver.solve(self.coef, np.zeros(1), Effort().max_iter)
        self.coef[solver.index] = coef[0]
        self.corr = problem.correlate(solver.blocks, coef)[0][0]

    @cached_property
    def alpha(self) -> float:
        """The alpha at which the first penalized column enters; zero if there is no such point."""
        problem, penalty = self._problem, self._penalty
        pressure = self.corr if penalty.positive else np.abs(self.corr)
        real = (penalty.factor > 0) & (pressure > ROUNDING * problem.null_mse**0.5 * problem.norm)
        if penalty.l1 == 0 or not real.any():
            return 0.0
        return float((pressure[real] / penalty.factor[real]).max()) / penalty.l1
