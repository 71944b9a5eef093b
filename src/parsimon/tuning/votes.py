"""Methods that let lasso fits on resamples vote, and refit the winners without a penalty."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from parsimon.designs import Design, Fold, MemoryDesign, Problem
from parsimon.penalties.groups import whole
from parsimon.runtime import threads
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ols import refine_point
from parsimon.solvers.methods import Method
from parsimon.solvers.null_fit import alpha_max
from parsimon.solvers.options import Grid, usual_ratio
from parsimon.solvers.penalized.elastic_net import net_path
from parsimon.solvers.penalized.entries import first_to_enter, has_knots
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.penalized.reweighted import refitted
from parsimon.tuning.resamples import Resamples, fit_work, repeat

_N_ALPHAS = 34  # Each costs a fit on every resample.


def reaches(votes: np.ndarray, threshold: float) -> Bools:
    """Whether votes meet a threshold, which rounding may have raised a little."""
    return votes >= threshold * (1 - 1e-12)


class Support(NamedTuple):
    """Which of ``columns`` one fit uses at each point, packed into bits along the points."""

    columns: Ints
    bits: np.ndarray
    converged: bool = True

    @classmethod
    def of(cls, columns: Ints, is_used: Bools, label: Ints | None, converged: bool) -> Self:
        if label is not None:  # A column that its group makes redundant is picked with it.
            in_group = np.zeros((len(is_used), label.max() + 1), bool)
            np.logical_or.at(in_group.T, label[columns], is_used.T)
            columns = np.flatnonzero(in_group.sum(axis=0)[label])
            is_used = in_group[:, label[columns]]
        return cls(columns, np.packbits(is_used, axis=0), converged)

    def at(self, point: int) -> Ints:
        return self.columns[np.unpackbits(self.bits[point // 8, :, None], axis=1)[:, point % 8] > 0]


class Votes(NamedTuple):
    supports: list[Support]  # one for each resample


@dataclass(frozen=True, kw_only=True)
class Voting(Method):
    """The ``details`` of its path are the `Votes`."""

    design: MemoryDesign
    lasso: Penalized
    resamples: Resamples
    n_fits: int
    threshold: float

    def _elect(self, problem: Problem, supports: list[Support], alphas: Floats) -> CoefPath:
        is_named = np.zeros(problem.matrix.n_columns, bool)
        for support in supports:
            is_named[support.columns] = True
        columns = is_named.nonzero()[0]
        place = is_named.cumsum() - 1
        votes = np.zeros((columns.size, alphas.size), np.int32)
        for support in supports:
            votes[place[support.columns]] += np.unpackbits(
                support.bits.T, axis=1, count=alphas.size
            )
        is_kept = reaches(votes.T, self.threshold * len(supports))
        ever = is_kept.any(axis=0)
        penalty, options = self.lasso.penalty, self.lasso.options
        path = refitted(problem, alphas, columns[ever], is_kept[:, ever], penalty, options)
        path.converged &= all(support.converged for support in supports)
        path.details = Votes(supports)
        path.dual_gap = None
        return path

    def finish(self, design: Design, path: CoefPath, point: int) -> None:
        if design.problem.is_plain_least_squares:
            refine_point(design, path, point)


@dataclass(frozen=True, kw_only=True)
class Bootstrapped(Voting):
    """Bolasso. A fold keeps each sample's training rows, so that it differs by those alone."""

    is_training: Bools | None = None

    def in_fold(self, fold: Fold) -> Self:
        return replace(
            self, is_training=np.bincount(fold.train(), minlength=self.design.y.size) > 0
        )

    def complexity(self, path: CoefPath) -> Floats:
        """A smaller alpha can keep fewer columns: the false one stops being picked every time."""
        return path.df

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        design = self.design
        penalty = self.lasso.penalty
        options = self.lasso.options
        grid = self.lasso.grid_like(like)
        alphas = grid.below(alpha_max(problem, penalty), usual_ratio(problem.matrix), _N_ALPHAS)

        def vote(k: int) -> Support:
            rows = self.resamples.named(self.resamples.bootstrap(k))
            rows = rows if self.is_training is None else rows[self.is_training[rows]]
            if rows.size == 0:
                return Support.of(rows, np.zeros((alphas.size, 0), bool), None, True)
            fit = net_path(design.on(rows), penalty, Grid(alphas), options)
            return Support.of(fit.columns, fit.values != 0, design.groups, fit.converged)

        supports: list[Support] = []
        repeat(vote, self.n_fits, max(fit_work(design), design.X.size), supports.append)
        return self._elect(problem, supports, alphas)


@dataclass(frozen=True, kw_only=True)
class Halved(Voting):
    """Stability selection: each half-sample votes for its first ``q`` entries."""

    q: int

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        design = self.design
        penalty = self.lasso.penalty
        options = self.lasso.options
        is_free = penalty.factor == 0
        label = design.groups
        leader = (
            np.arange(is_free.size) if label is None else np.unique(label, return_index=True)[1]
        )

        def vote(k: int) -> Support:
            half = design.on(self.resamples.named(self.resamples.half(k)))
            entered, converged = first_to_enter(half, penalty, options, self.q)
            is_picked = is_free.copy()
            is_picked[leader[entered]] = True
            columns = whole(label, is_picked).nonzero()[0]
            return Support.of(columns, np.ones((1, columns.size), bool), None, converged)

        supports: list[Support] = []
        job = threads.in_turns(vote) if has_knots(problem, penalty) else vote
        repeat(job, self.n_fits, max(fit_work(design), design.X.size), supports.append)
        path = self._elect(problem, supports, np.ones(1))
        path.parameter = "size"
        path.grid = path.df.astype(np.int64)
        path.alphas = None
        return path
