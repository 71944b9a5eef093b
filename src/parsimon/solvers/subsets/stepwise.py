"""Stepwise regression: one unit in or out at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parsimon.designs import Design, Problem
from parsimon.runtime.arrays import Floats
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Stepped
from parsimon.solvers.subsets.near_copies import refine
from parsimon.solvers.subsets.subset import Fit, Subset, path_through
from parsimon.solvers.subsets.terms import Terms

BETTER = 1 - 1e-12
"""A fit must beat another by this factor, so that rounding cannot make a search cycle."""


class Rule(NamedTuple):
    """A criterion, as the positive score ``slope[size] * mse + offset[size]``."""

    slope: Floats
    offset: Floats


@dataclass(frozen=True, kw_only=True)
class SubsetMethod(Stepped):
    """Least squares on the units that ``rule`` prefers or, without one, on those of each size.

    If ``is_fixed``, only the best model with at most ``limit`` columns is wanted.
    """

    terms: Terms
    rule: Rule | None
    is_fixed: bool
    n_distinct: int  # rows

    def finish(self, design: Design, path: CoefPath, point: int) -> None:
        refine(design, path, point)

    def _rank(self, problem: Problem) -> int:
        """So many columns fit any y exactly."""
        return min(problem.matrix.n_rows, self.n_distinct) - problem.matrix.scaling.fit_intercept

    def _start(self, problem: Problem) -> Subset:
        subset = Subset(problem, self.terms)
        if self.is_fixed and subset.size > self.limit:
            raise ValueError(f"size is {self.limit}, but keep holds {subset.size} columns.")
        return subset


@dataclass(frozen=True, kw_only=True)
class Stepping(SubsetMethod):
    """It starts full or empty, and if ``turns_back`` also undoes earlier moves."""

    from_full: bool
    turns_back: bool

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        subset = self._start(problem)
        if self.from_full:
            _fill(subset, self._rank(problem), "a fold of X" if like else "X")
        if self.rule:
            adds = self.turns_back or not self.from_full
            drops = self.turns_back or self.from_full
            return path_through(problem, list(_by_rule(subset, self.rule, adds, drops)))
        limit = self._limit(like)
        if self.from_full:  # It shrinks to the size that is asked for, or else through every size.
            limit = self.limit if self.is_fixed else 0
        best: dict[int, Fit] = {}
        for _ in by_size(subset, not self.from_full, self.turns_back, limit):
            best[subset.size] = subset.fit()
        sizes = sorted(best, reverse=self.from_full)
        if self.is_fixed:
            last = min((size for size in sizes if size <= limit), key=lambda size: best[size].mse)
            sizes = sizes[: sizes.index(last) + 1]
        return path_through(problem, [best[size] for size in sizes])


def _fill(subset: Subset, rank: int, what: str) -> None:
    n_columns = subset.layout.members.size
    intercept = subset.problem.matrix.scaling.fit_intercept
    if n_columns >= rank:
        raise ValueError(
            f"Starting from all {n_columns:,} columns needs at least {n_columns + intercept + 1:,} "
            f"rows, but {what} has {rank + intercept:,} that differ: that model would fit any y "
            'exactly. Use direction="forward".'
        )
    subset.become(subset.widths.nonzero()[0])
    # A unit that only repeats others stays out, unless a product needs it.
    is_used = np.append(
        np.isin(np.arange(subset.widths.size), subset.terms.label[subset.columns]), True
    )
    is_used[subset.terms.parents[is_used[:-1]]] = True
    subset.become(is_used[:-1].nonzero()[0])


def _by_rule(subset: Subset, rule: Rule, adds: bool, drops: bool) -> Iterator[Fit]:
    """Take the best move for as long as one lowers the score."""
    slope, offset = rule
    score = slope[subset.size] * subset.mse + offset[subset.size]
    yield subset.fit()
    while True:
        mse, size = subset.moves(adds, drops)
        scores = slope[size] * mse + offset[size]
        term = int(scores.argmin())
        if not scores[term] < score * BETTER:
            return
        subset.toggle(term)
        before = score
        score = slope[subset.size] * subset.mse + offset[subset.size]
        if not score < before:
            return
        yield subset.fit()


def by_size(subset: Subset, grows: bool, turns_back: bool, limit: int) -> Iterator[None]:
    """Grow or shrink to ``limit`` columns, pausing at each best model so far of its size.

    Moves are ranked by their change in error for each column. A move back is taken only if it
    beats every earlier model of its size, as in floating search (Pudil et al. 1994).
    """
    best = np.full(subset.problem.matrix.n_columns + 1, np.inf)
    while True:
        if subset.mse < best[subset.size]:
            best[subset.size] = subset.mse * BETTER
            yield
            if turns_back:
                mse, size = subset.moves(adds=not grows, drops=grows)
                mse[(mse >= best[size]) | (best[size] == np.inf)] = np.inf
                if _take_best(subset, mse, size):
                    continue
        if grows and (subset.mse <= subset.floor or subset.size >= limit):
            return
        if not grows and subset.size <= limit:
            return
        mse, size = subset.moves(adds=grows, drops=not grows)
        if grows:
            mse[size > limit] = np.inf
        if not _take_best(subset, mse, size):
            return


def _take_best(subset: Subset, mse: Floats, size: np.ndarray) -> bool:
    term = int(((mse - subset.mse) / np.maximum(abs(size - subset.size), 1)).argmin())
    if mse[term] < np.inf:
        subset.toggle(term)
    return bool(mse[term] < np.inf)
