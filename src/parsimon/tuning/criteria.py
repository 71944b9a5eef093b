"""Criteria that score a model from its own fit. Lower is better."""

import numpy as np
from scipy.special import gammaln

from parsimon.designs import Design, Problem
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares.ols import PivotedCholesky, error_floor
from parsimon.solvers.least_squares.ridge import LARGEST_SYSTEM

NAMES = ("aic", "bic", "ebic", "cp", "gcv", "adjr2")


def check_frequencies(problem: Problem, who: str, remedy: str) -> None:
    """Refuse weights that cannot be counts of rows, for a rule that depends on their number."""
    if problem.matrix.n_obs < problem.matrix.n_rows * (1 - 1e-9):
        raise ValueError(
            f"{who} counts each sample_weight as that many rows, but they average below 1; "
            f"rescale them or {remedy}."
        )


class Criterion:
    """Each rises with ``slope * mse + offset``, where both depend on the degrees of freedom.

    The mse is a mean deviance. If the family's dispersion is unknown, it is profiled out.
    That form lets a search turn a score to beat into an error to beat at each size.
    """

    def __init__(self, name: str, design: Design) -> None:
        self.name = name
        self._design = design
        self._problem = design.problem
        self._n = self._problem.matrix.n_obs
        self._p = np.count_nonzero(self._problem.matrix.norm)
        check_frequencies(self._problem, f'criterion="{name}"', 'use criterion="cv"')
        self._floor = error_floor(self._problem)
        # A pilot's dispersion stands, because outliers would swamp one from the deviance.
        self._has_dispersion = design.family.has_dispersion and not design.family.needs_pilot
        if name == "cp" and not design.family.is_quadratic:
            raise ValueError(
                'criterion="cp" is for least squares; "aic" is its match for this family.'
            )

    def score(self, mse: Floats, df: Floats) -> Floats:
        """The criterion of each fit; infinite where too few rows are left to judge it."""
        slope, offset = self.terms(df)
        value = slope * np.maximum(mse, self._floor) + offset
        if self.name in ("aic", "bic", "ebic"):
            return self._n * np.log(value) if self._has_dispersion else value
        if self.name == "cp":
            return value - self._n
        return value - 1 if self.name == "adjr2" else value

    def terms(self, df: Floats) -> tuple[Floats, Floats]:
        name = self.name
        problem = self._problem
        n = self._n
        p = self._p
        intercept = problem.matrix.scaling.fit_intercept
        k = np.minimum(df + intercept, n)
        allowed = k < n
        offset = np.zeros(k.shape)
        spare = np.where(allowed, n - k, 1.0)
        if name == "gcv":
            slope = (n / spare) ** 2
        elif name == "adjr2":
            slope = max(n - intercept, 1) / spare / max(problem.null_deviance, self._floor)
        elif name == "cp":
            slope = np.full(k.shape, n / max(self._noise_variance(), self._floor))
            offset = 2 * k
        else:
            penalty = k * (2 if name == "aic" else np.log(n))
            if name == "ebic":
                used = np.minimum(k - intercept, p)
                choices = gammaln(p + 1) - gammaln(used + 1) - gammaln(p - used + 1)
                penalty += (2 if p > n else 1) * choices
            if self._has_dispersion:
                slope = np.exp(penalty / n)
            else:
                slope = np.full(k.shape, n / problem.family.pilot_dispersion())
                offset = penalty
        if name != "gcv" and p >= self._design.n_distinct - 1:
            allowed &= df <= self._design.n_distinct / 2  # These all reward interpolating.
        return slope, np.where(allowed, offset, np.inf)

    def _noise_variance(self) -> float:
        """The unbiased estimate from least squares on all columns."""
        problem = self._problem
        intercept = self._problem.matrix.scaling.fit_intercept
        if not self._p <= min(self._design.n_distinct - intercept - 1, LARGEST_SYSTEM):
            raise ValueError(
                f'criterion="cp" estimates the noise from least squares on all columns, which '
                f'{self._design.n_rows} rows and {self._p} columns do not allow; use "ebic" '
                'or "cv".'
            )
        columns = problem.matrix.norm.nonzero()[0]
        chol = PivotedCholesky.of(problem.matrix.gram(columns))
        Xty = problem.Xty[columns]
        mse = problem.null_deviance - float(chol.solve(Xty) @ Xty)
        return self._n * mse / (self._n - chol.kept.size - intercept)
