"""Best subset regression: what to search for, and how long."""

import time
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from parsimon.designs import Problem
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.subsets.search import EASY, MOST_BOUNDED, SECOND, Search
from parsimon.solvers.subsets.stepwise import SubsetMethod
from parsimon.solvers.subsets.subset import path_through

DEFAULT_SECONDS = 20.0


class Ranked(NamedTuple):
    """A model, with its rank among those of its size and whether that is proved."""

    size: int
    rank: int
    terms: tuple[int, ...]
    mse: float
    is_proved: bool


class Findings(NamedTuple):
    models: list[Ranked]
    is_optimal: bool  # whether no model beats the winner under the rule or the size
    gave_up: bool  # whether that is for lack of work, where more might have proved it


@dataclass(frozen=True, kw_only=True)
class Exhaustive(SubsetMethod):
    """The best model of each size. A path's ``details`` hold the runners-up and the proofs.

    The search does ``seconds`` worth of work or, if there is a ``deadline`` on the monotonic
    clock, takes that long. It works as hard on the runners-up only if it ``wants_table``.
    """

    n_best: int
    wants_table: bool
    seconds: float
    deadline: float | None

    def for_folds(self, n_folds: int) -> Self:
        return replace(self, n_best=1, seconds=self.seconds / n_folds)

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        subset = self._start(problem)
        deadline = min(self.deadline, time.monotonic() + self.seconds) if self.deadline else np.inf
        top = min(self._limit(like), subset.layout.members.size)
        search = Search(subset, top, self.n_best, self._rank(problem), deadline)
        search.seed(self.rule)
        proved, is_optimal, gave_up = self._run(search)

        incumbents = search.incumbents
        fits = []
        models = []
        record = np.inf
        for size in sorted(size for size in incumbents.models if size <= incumbents.top):
            for rank, (mse, terms) in enumerate(incumbents.models[size], 1):
                if mse <= incumbents.worst_below(size):
                    models.append(Ranked(size, rank, terms, mse, size <= proved))
            if incumbents.best[size] < record:
                record = incumbents.best[size]
                subset.become(incumbents.models[size][0].terms)
                fits.append(subset.fit())
        path = path_through(problem, fits)
        path.details = Findings(models, is_optimal, gave_up)
        return path

    def _run(self, search: Search) -> tuple[int, bool, bool]:
        """The size up to which the table is proved, and the two flags of `Findings`."""
        incumbents = search.incumbents
        work = self.seconds * SECOND
        allowed = np.inf if self.deadline else work
        brief = min(SECOND, work / 10)
        if search.is_wide and not self.deadline:
            work /= 4  # Only enumeration proves anything, and it is slow.
            brief /= 4
        has_goal = self.is_fixed or self.rule is not None

        def table(planned: float, allowed: float) -> int:
            reach = search.reach(planned, EASY)
            return reach if search.prove(incumbents.to_enter, reach, allowed) else -1

        proved = min(search.base + 1, incumbents.top)  # One scan settles this size, at no cost.
        search.prove(incumbents.to_enter, proved, np.inf)
        proved = max(proved, table(brief, brief))
        if proved == incumbents.top:
            return proved, True, False
        search.swap(min(SECOND, self.seconds * SECOND / 10))
        is_hopeful = search.reach(work, MOST_BOUNDED) == incumbents.top
        goal = partial(incumbents.to_win, self.rule)
        is_optimal = has_goal and is_hopeful and search.prove(goal, incumbents.top, allowed)
        if self.wants_table or not has_goal:
            proved = max(proved, table(work, allowed))
        is_optimal = is_optimal or proved == incumbents.top
        return proved, is_optimal, not (is_optimal or search.is_wide or self.deadline)
