"""The search for the best subsets: good guesses first, and then the proof."""

import time
from collections.abc import Callable
from math import comb, log

import numpy as np
from scipy.special import betainc

from parsimon.runtime.arrays import DEPENDENT, Bools, Floats
from parsimon.solvers.subsets.bounds import descend
from parsimon.solvers.subsets.incumbents import Incumbents
from parsimon.solvers.subsets.stepwise import Rule, by_size
from parsimon.solvers.subsets.subset import RESOLVED, Subset, fine_factor

SECOND = 1e9
"""The work that takes about a second. Counting work, not time, keeps results reproducible."""

EASY = 64  # columns; with more, proving every size is too much to hope for
MOST_BOUNDED = 2_000  # free columns, for their inverse to be formed
_SOUND_PIVOT = 1e-7  # Below this the inverse has too few digits to bound with.
_ROUNDING = 1e-15  # in an entry of G
_PYTHON_STEP = 40_000  # work


class OutOfBudgetError(Exception):
    pass


class Search:
    """Fills a `Incumbents`. Each stage gets an amount of work, and all stop at ``deadline``."""

    def __init__(self, subset: Subset, top: int, n_best: int, rank: int, deadline: float) -> None:
        self.subset, self._rank, self._deadline = subset, rank, deadline
        problem = subset.problem
        self.incumbents = Incumbents(
            problem.matrix.n_columns, max(top, subset.size), n_best, subset.floor
        )
        self.is_wide = subset.layout.members.size >= self._rank
        self.base = subset.size
        self._work = 0.0
        self._step = _PYTHON_STEP + problem.matrix.n_columns * (30 + problem.matrix.column_cost / 8)

    def seed(self, rule: Rule | None) -> None:
        """Floating forward selection; under a rule, until well past the most promising size."""
        subset, incumbents = self.subset, self.incumbents
        stride = int(subset.widths.max())
        horizon = 0 if self.is_wide else EASY
        for _ in by_size(subset, grows=True, turns_back=True, limit=incumbents.top):
            self._offer()
            if rule and subset.size > horizon:
                promising = self._convincing() if self.is_wide else incumbents.winner(rule)
                horizon = 2 * promising + 20 + stride
            if rule and (subset.size > horizon or rule.offset[subset.size] == np.inf):
                break
        if rule and self.is_wide:
            # Among so many subsets some large one fits noise well enough to fool any criterion.
            incumbents.top = min(incumbents.top, self._convincing() + stride)

    def _convincing(self) -> int:
        """The last size whose best model gains more than some choice of noise columns would."""
        best = self.incumbents.best
        n = self.subset.problem.matrix.n_obs
        p = self.subset.widths.size
        last = self.base
        stride = self.subset.widths.max()
        for size in sorted(self.incumbents.models)[1:]:
            added = size - last
            share = min(best[size] / best[last], 1.0)
            chance = betainc(max(n - size - 1, 1) / 2, added / 2, share)
            n_terms = -(-added // stride)
            rivals = log(chance + 1e-300) + log(comb(p, n_terms))
            if share < 1 and rivals < log(0.2 if n_terms == 1 else 1e-3):
                last = size
        return last

    def swap(self, work: float) -> None:
        """Improve each size's best model by exchanging units, the likeliest winners first."""
        subset, incumbents = self.subset, self.incumbents
        pending = {size for size in incumbents.models if size <= incumbents.top}
        self._work = work
        try:
            while pending:
                pending.remove(size := min(pending))
                subset.become(incumbents.models[size][0].terms)
                pending |= self._offer_moves(*subset.moves())
                for term in np.flatnonzero(subset.moves(adds=False)[0] < np.inf).tolist():
                    self._spend(2 * _PYTHON_STEP + subset.corr.size * (size + 8))
                    subset.toggle(term)
                    pending |= self._offer_moves(*subset.moves(drops=False))
                    subset.toggle(term)
        except OutOfBudgetError:
            return

    def reach(self, work: float, easy: int) -> int:
        """The largest size worth trying to prove, if bounds handle ``easy`` columns."""
        excess = self.subset.layout.members.size - min(easy + self.base, self._rank - 1)
        depth = 1
        while self.base + depth < self.incumbents.top and (
            excess <= 0 or comb(excess + depth, depth) * self._step <= work
        ):
            depth += 1
        return min(self.base + depth, self.incumbents.top)

    def prove(self, ceiling: Callable[[], Floats], top: int, work: float) -> bool:
        """Offer every model of at most ``top`` columns under the ceiling, if the work allows."""
        self._update, self._top, self._work = ceiling, top, work
        self._ceiling = np.empty(self.incumbents.best.size + 2)
        self._lower()
        self.subset.become([])
        try:
            self._branch(~self.subset.is_in[:-1] & (self.subset.widths > 0))
        except OutOfBudgetError:
            return False
        return True

    def _lower(self) -> None:
        self._ceiling[:-2] = self._update()
        self._ceiling[self._top + 1 :] = -np.inf

    def _spend(self, work: float) -> None:
        self._work -= work
        if self._work < 0 or time.monotonic() > self._deadline:
            raise OutOfBudgetError

    def _offer(self) -> None:
        subset = self.subset
        self.incumbents.offer(subset.mse, subset.size, subset.is_in[:-1].nonzero()[0].tolist())

    def _offer_moves(self, mse: Floats, size: np.ndarray) -> set[int]:
        """Offer the models one move away; return the sizes that got a new best."""
        incumbents = self.incumbents
        improved = set()
        terms = np.flatnonzero(incumbents.admits(mse, size))
        if terms.size:
            members = set(self.subset.is_in[:-1].nonzero()[0].tolist())
            for term in terms[mse[terms].argsort(kind="stable")].tolist():
                k = int(size[term])
                if not incumbents.admits(mse[term], k):  # An earlier offer has raised the bar.
                    continue
                if incumbents.offer(mse[term], k, sorted(members ^ {term})):
                    improved.add(k)
        return improved

    def _branch(self, free: Bools) -> None:
        """Search the models that add free units to the subset.

        Bounds need independent columns, so until the rest are, try one unit in and then out.
        """
        subset = self.subset
        parents = self.subset.terms.parents
        mse, size = subset.moves(drops=False)
        if self._offer_moves(np.where(free, mse, np.inf), size):
            self._lower()
        if self._ceiling[subset.size + 2] == -np.inf:
            return
        is_waiting = ~(subset.is_in[parents[:, 0]] & subset.is_in[parents[:, 1]])
        has_products = bool(is_waiting.any())
        free &= (mse < np.inf) | is_waiting
        queue = iter(np.where(free, mse, np.inf).argsort(kind="stable").tolist())
        while True:
            if has_products:
                free &= (subset.is_in | np.append(free, False))[parents].all(axis=1)
            width = int(subset.widths @ free)
            if width == 0:
                return
            self._spend(self._step)
            if width > MOST_BOUNDED or subset.size + width >= self._rank:
                term = next(term for term in queue if free[term])
            elif (term := self._bound(free)) < 0:
                return
            term = next((int(u) for u in parents[term] if not subset.is_in[u]), term)
            free[term] = False
            if self._ceiling[size[term] + 1] > -np.inf:
                subset.toggle(term)
                self._branch(free.copy())
                subset.toggle(term)

    def _bound(self, free: Bools) -> int:
        """Finish the search of these units and return -1, or return one that depends on others."""
        subset = self.subset
        label = self.subset.terms.label
        problem = self.subset.problem
        members = subset.layout.members
        columns = np.sort(members[free[label[members]]])
        self._spend(
            4 * _PYTHON_STEP + columns.size**2 * (columns.size + problem.matrix.column_cost) / 30
        )
        chol = fine_factor(subset.residual_gram(columns), problem.matrix.norm[columns])
        coef = chol.solve(subset.corr[columns])
        mse = subset.mse - float(coef @ subset.corr[columns])
        pivot = chol.least_pivot * RESOLVED / DEPENDENT
        # A small pivot magnifies the rounding in G, so the bound must clear the ceiling by that.
        doubt = _ROUNDING / pivot * (subset.mse - mse) if pivot < _SOUND_PIVOT else 0.0
        if mse - doubt >= self._ceiling[subset.size + 1]:
            return -1
        if chol.rest.size or pivot < _SOUND_PIVOT:
            return int(label[columns[np.append(chol.kept, chol.rest)[-1]]])

        terms = free.nonzero()[0]
        inside = subset.is_in[:-1].nonzero()[0].tolist()
        local = np.full(free.size + 1, terms.size)
        local[terms] = np.arange(terms.size)
        for work, finds in descend(
            chol.solve(np.eye(columns.size)),
            coef,
            mse,
            local[label[columns]],
            np.sort(local[subset.terms.parents[terms]]),
            self._ceiling[subset.size :],
        ):
            for error, size, kept in finds:
                self.incumbents.offer(
                    error, subset.size + size, sorted(inside + terms[kept].tolist())
                )
            if finds:
                self._lower()
            self._spend(work + len(finds) * _PYTHON_STEP / 8)
        return -1
