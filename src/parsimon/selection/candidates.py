"""The kinds of model that `select` weighs, each as a path from few columns to many."""

import time
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv

from parsimon.analysis.comparison import FULL
from parsimon.designs import Problem
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ols import error_floor
from parsimon.solvers.null_fit import alpha_max
from parsimon.solvers.options import Grid, SolverOptions
from parsimon.solvers.penalized.elastic_net import net_path
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.penalized.reweighted import refitted, second_stage
from parsimon.solvers.subsets.stepwise import by_size
from parsimon.solvers.subsets.subset import Fit, Subset, path_through
from parsimon.solvers.subsets.terms import Terms

SUBSET, RELAXED, LASSO, RIDGE = "subset", "relaxed-lasso", "lasso", "ridge"

_FALSE_RATE = 0.03  # the chance that the strict subset has any column that is noise
_PATIENCE = 8  # sizes to try beyond the best one
_N_ALPHAS = 30
_PHI = 0.25  # the share of alpha in the relaxed lasso's second stage
_LARGEST_RIDGE, _WIDEST_GLM_RIDGE, _WIDEST_FULL = 3_000, 500, 2_000
_OPTIONS = SolverOptions()


class Pick(NamedTuple):
    kind: str
    point: int


STRICT = -1  # the point of the subset path that its own test picks
EMPTY, TESTED = Pick(SUBSET, 0), Pick(SUBSET, STRICT)


class Fits(NamedTuple):
    """By kind: a path, and the time that it took. A subset path's point 0 has no choice in it."""

    paths: dict[str, CoefPath]
    strict: int  # the point of the subset path whose every column passes a test against noise
    seconds: dict[str, float]

    def locate(self, pick: Pick) -> tuple[CoefPath, int]:
        path = self.paths[pick.kind]
        return path, self.strict if pick.point == STRICT else min(pick.point, len(path) - 1)


@dataclass(frozen=True)
class Candidates:
    """Grids are relative to each problem's own scale, so no fit learns from rows outside it."""

    label: Ints  # each term's column
    is_kept: Bools  # by column
    n_rows: int
    evidence: float  # independent rows for each unit of weight

    @property
    def terms(self) -> Terms:
        count = self.is_kept.size
        no_parents = np.full((count, 2), count)
        return Terms(self.label, no_parents, self.is_kept)

    def used(self, path: CoefPath, point: int) -> Ints:
        """The table's columns that a point of a path has terms of."""
        return np.unique(self.label[path.columns[path.values[point] != 0]])

    def kinds(self, problem: Problem) -> list[str]:
        """Those that this problem can afford."""
        kinds, p = [SUBSET, RELAXED, LASSO], problem.matrix.n_columns
        is_slow = not problem.family.is_quadratic and p > _WIDEST_GLM_RIDGE
        if min(p, self.n_rows) <= _LARGEST_RIDGE and not is_slow:
            kinds.append(RIDGE)
        if p <= min(0.7 * self.n_rows - 2, _WIDEST_FULL):  # Inner folds have fewer rows.
            kinds.append(FULL)
        return kinds

    def fit(self, problem: Problem, kinds: list[str], stop: int | None = None) -> Fits:
        """With ``stop``, the lasso goes no further than that point of its grid."""
        penalty = Penalty(1.0, 0.0, np.where(self.is_kept[self.label], 0.0, 1.0))
        paths: dict[str, CoefPath] = {}
        seconds: dict[str, float] = {}
        strict = 0
        for kind in (SUBSET, LASSO, RELAXED, RIDGE, FULL):
            if kind not in kinds:
                continue
            start = time.perf_counter()
            if kind == SUBSET:
                path, strict = self._subsets(problem, penalty)
            elif kind == LASSO:
                path = self._lasso(problem, penalty, stop)
            elif kind == RELAXED:
                path = second_stage(problem, paths[LASSO], penalty, _OPTIONS, _PHI)
                start -= seconds[LASSO]
            elif kind == RIDGE:
                path = self._ridge(problem, penalty)
            else:
                path = _unpenalized(problem)
            path.discard_df()
            paths[kind], seconds[kind] = path, time.perf_counter() - start
        return Fits(paths, strict, seconds)

    def _lasso(self, problem: Problem, penalty: Penalty, stop: int | None) -> CoefPath:
        depth = 1e-2 if 2 * problem.matrix.n_columns > self.n_rows else 1e-3
        grid = np.geomspace(1, depth, _N_ALPHAS)[: None if stop is None else stop + 1]
        return net_path(
            problem, penalty, Grid((alpha_max(problem, penalty) or 1.0) * grid), _OPTIONS
        )

    def _ridge(self, problem: Problem, penalty: Penalty) -> CoefPath:
        # No eigenvalue is above the number of columns, so the first fit is all but empty.
        grid = np.geomspace(30 * problem.matrix.n_columns, 1 / self.n_rows, _N_ALPHAS // 2)
        ridge = penalty._replace(l1=0.0, l2=1.0)
        return Penalized(ridge, _OPTIONS, Grid(problem.null_variance * grid)).path(problem)

    def _subsets(self, problem: Problem, penalty: Penalty) -> tuple[CoefPath, int]:
        """Floating forward search. Other families search by least squares, and then refit."""
        linear = problem.linear_part
        n = self.evidence * problem.matrix.n_obs
        subset = Subset(linear, self.terms)
        best: dict[int, tuple[Fit, float]] = {}
        floor = error_floor(linear)
        lowest, peak = np.inf, 0  # the best score so far, and its number of columns
        for _ in by_size(subset, True, True, subset.size + problem.matrix.n_rows // 3):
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
            return path, int((n * _misfit(problem, path.mse) + hurdles).argmin())
        alphas = slight_alpha(problem) * (1 - 1e-6 * np.arange(len(path)))
        searched = path.columns
        path = refitted(problem, alphas, searched, path.values != 0, penalty, _OPTIONS, 1.0)
        path = _on_columns(path, searched, problem)
        scores = n * _misfit(problem, path.mse) + hurdles
        strict = int(scores.argmin())
        self._prune(problem, penalty, path, strict, scores[strict])
        return path, strict

    def _prune(
        self, problem: Problem, penalty: Penalty, path: CoefPath, point: int, score: float
    ) -> None:
        """Drop a point's weakest column for as long as that fails the test under the true loss.

        Least squares can rank first a column that adds nothing once the link is right.
        """
        n, alphas = self.evidence * problem.matrix.n_obs, np.array([slight_alpha(problem)])
        label, widths = self.label[path.columns], np.bincount(self.label)
        while (chosen := np.setdiff1d(self.used(path, point), self.is_kept.nonzero()[0])).size > 1:
            strength = np.bincount(label, (path.values[point] * path.sd) ** 2)
            weakest = chosen[strength[chosen].argmin()]
            is_in = (path.values[[point]] != 0) & (label != weakest)
            fewer = refitted(problem, alphas, path.columns, is_in, penalty, _OPTIONS, 1.0)
            hurdle = _hurdle(widths[chosen[chosen != weakest]], int((~self.is_kept).sum()), n)
            if (lower := n * _misfit(problem, fewer.mse)[0] + hurdle) >= score:
                return
            path.values[point] = _on_columns(fewer, path.columns, problem).values[0]
            path.intercept[point], path.mse[point], score = fewer.intercept[0], fewer.mse[0], lower


def _misfit(problem: Problem, deviance: Floats) -> Floats:
    """Mean deviances on the scale of `_hurdle`, for one row."""
    if problem.family.has_dispersion:
        return np.log(np.maximum(deviance, error_floor(problem)))
    if problem.family.is_classification:
        return deviance
    # Counts that vary more than their family says are judged against their own spread.
    return np.where(deviance > 1, 1 + np.log(np.maximum(deviance, 1)), deviance)


def _on_columns(path: CoefPath, columns: Ints, problem: Problem) -> CoefPath:
    """With room for all of these columns, though a slight penalty left some at zero."""
    values = np.zeros((len(path), columns.size))
    values[:, columns.searchsorted(path.columns)] = path.values
    return replace(path, columns=columns, values=values, sd=problem.matrix.sd[columns])


def _unpenalized(problem: Problem) -> CoefPath:
    factor = np.ones(problem.matrix.n_columns)
    if not problem.family.has_dispersion:
        penalty, alpha = Penalty(1.0, 0.0, factor), slight_alpha(problem)
    else:
        penalty, alpha = Penalty(0.0, 1.0, factor), 0.0
    return Penalized(penalty, _OPTIONS, Grid(np.array([alpha]))).path(problem)


def slight_alpha(problem: Problem) -> float:
    """An alpha too small to matter, except that it keeps separated classes finite."""
    scale = problem.null_variance if problem.family.has_dispersion else 1.0
    return 0.5 * scale / problem.matrix.n_obs


def _hurdle(widths: Ints, count: int, n: float) -> float:
    """What columns of these widths must take off ``n * log(mse)`` to be more than noise.

    Each must beat the best of those that are left (Holm 1979), by an F test. The narrowest go
    first, so that the order of the table's columns does not matter.
    """
    widths = np.sort(widths)
    rivals = np.maximum(count - np.arange(widths.size), 1)
    spare = n - 1 - widths.cumsum()  # degrees of freedom
    if (spare < 1).any():
        return np.inf
    return float(-n * np.log(betaincinv(spare / 2, widths / 2, _FALSE_RATE / rivals)).sum())
