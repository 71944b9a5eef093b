"""The kinds of model that `select` weighs, each as a path from few columns to many."""

import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from parsimon.designs import Family, GlmProblem, Problem
from parsimon.designs.glm import linear_part
from parsimon.runtime.arrays import Bools, Ints
from parsimon.solvers.elastic_net import net_path
from parsimon.solvers.least_squares import error_floor
from parsimon.solvers.null_fit import NullFit
from parsimon.solvers.path import CoefPath
from parsimon.solvers.penalized import Penalized
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.solvers.reweighted import refitted, second_stage
from parsimon.solvers.subsets.stepwise import by_size
from parsimon.solvers.subsets.subset import Fit, Subset, path_through
from parsimon.solvers.subsets.units import Units

SUBSET, RELAXED, LASSO, RIDGE, FULL = "subset", "relaxed-lasso", "lasso", "ridge", "all-columns"

FALSE_RATE = 0.03  # the chance that the strict subset has any column that is noise
_PATIENCE = 8  # sizes to try beyond the best one
_N_ALPHAS = 30
_LARGEST_RIDGE, _LARGEST_FULL = 3_000, 2_000
_EFFORT = Effort()


class Fits(NamedTuple):
    """By kind: a path, and the time that it took. A subset path's point 0 has no choice in it."""

    paths: dict[str, CoefPath]
    strict: int  # the point of the subset path whose every column passes a test against noise
    seconds: dict[str, float]


@dataclass(frozen=True)
class Candidates:
    """Grids are relative to each problem's own scale, so no fit learns from rows outside it."""

    label: Ints  # each term's column
    is_kept: Bools  # by column
    n_rows: int
    evidence: float  # independent rows for each unit of weight

    @property
    def units(self) -> Units:
        return Units(self.label, np.full((self.is_kept.size, 2), self.is_kept.size), self.is_kept)

    def kinds(self, problem: Problem) -> list[str]:
        p, is_glm = problem.n_columns, isinstance(problem, GlmProblem)
        has_ridge = min(p, self.n_rows) <= _LARGEST_RIDGE and not (is_glm and p > 500)
        has_full = p <= min(0.7 * self.n_rows - 2, _LARGEST_FULL)
        return [SUBSET, RELAXED, LASSO, *[RIDGE] * has_ridge, *[FULL] * has_full]

    def fit(self, problem: Problem, kinds: list[str], stop: int | None = None) -> Fits:
        """With ``stop``, the lasso goes no further than that point of its grid."""
        penalty, fits = (
            Penalty(1.0, 0.0, np.where(self.is_kept[self.label], 0.0, 1.0)),
            Fits({}, 0, {}),
        )
        start, p = time.perf_counter(), problem.n_columns

        def add(kind: str, path: CoefPath) -> None:
            nonlocal start
            path._df = np.empty(0)  # Unused here, and it would keep the problem's columns alive.
            fits.paths[kind], fits.seconds[kind] = path, time.perf_counter() - start
            start = time.perf_counter()

        if SUBSET in kinds:
            path, strict = self._subsets(problem, penalty)
            add(SUBSET, path)
            fits = fits._replace(strict=strict)
        if LASSO in kinds:
            depth = 1e-2 if 2 * p > self.n_rows else 1e-3
            grid = np.geomspace(1, depth, _N_ALPHAS)[: None if stop is None else stop + 1]
            alphas = (NullFit(problem, penalty).alpha or 1.0) * grid
            add(LASSO, net_path(problem, penalty, alphas, _EFFORT))
        if RELAXED in kinds:
            add(RELAXED, second_stage(problem, fits.paths[LASSO], penalty, _EFFORT, 0.25))
            fits.seconds[RELAXED] += fits.seconds[LASSO]
        if RIDGE in kinds:
            alphas = problem.unit * np.geomspace(30 * p, 1 / self.n_rows, _N_ALPHAS // 2)
            add(RIDGE, Penalized(penalty._replace(l1=0.0, l2=1.0), _EFFORT, alphas).path(problem))
        if FULL in kinds:
            alphas = np.array([_slight(problem)])
            is_glm = isinstance(problem, GlmProblem)
            mix = Penalty(float(is_glm), float(not is_glm), np.ones(p))
            add(FULL, Penalized(mix, _EFFORT, alphas * is_glm).path(problem))
        return fits

    def _subsets(self, problem: Problem, penalty: Penalty) -> tuple[CoefPath, int]:
        """Floating forward search. Other families search by least squares, and then refit."""
        linear, n = linear_part(problem), self.evidence * problem.n_obs
        subset = Subset(linear, self.units)
        best: dict[int, tuple[Fit, float]] = {}
        lowest, peak, floor = np.inf, 0, error_floor(linear)
        for _ in by_size(subset, True, True, subset.size + problem.n_rows // 3):
            chosen = subset.widths[subset.is_in[:-1] & ~self.is_kept]
            best[subset.size] = subset.fit(), _hurdle(chosen, int((~self.is_kept).sum()), n)
            score = n * np.log(max(subset.mse, floor)) + best[subset.size][1]
            if score < lowest:
                lowest, peak = score, chosen.size
            if chosen.size >= peak + _PATIENCE:
                break
        fits, hurdles = zip(*(best[size] for size in sorted(best)), strict=True)
        path = path_through(linear, fits)
        if linear is problem:
            return path, int((n * np.log(np.maximum(path.mse, floor)) + hurdles).argmin())
        alphas = _slight(problem) * (1 - 1e-6 * np.arange(len(path)))
        path = refitted(problem, alphas, path.columns, path.values != 0, penalty, _EFFORT, 1.0)
        deviance = path.mse
        if isinstance(problem, GlmProblem) and problem.family is Family.POISSON:
            # Counts that vary more than Poisson's are judged against their own spread.
            deviance = np.where(deviance > 1, 1 + np.log(np.maximum(deviance, 1)), deviance)
        return path, int((n * deviance + hurdles).argmin())


def _slight(problem: Problem) -> float:
    """An alpha too small to matter, except that it keeps separated classes finite."""
    return 0.5 / problem.n_obs


def _hurdle(widths: Ints, count: int, n: float) -> float:
    """What columns of these widths must take off ``n * log(mse)`` to be more than noise.

    Each must beat the best of those that are left (Holm 1979), by an F test.
    """
    rivals, spare = np.maximum(count - np.arange(widths.size), 1), n - 1 - widths.cumsum()
    if (spare < 1).any():
        return np.inf
    return float(-n * np.log(betaincinv(spare / 2, widths / 2, FALSE_RATE / rivals)).sum())
