"""The search for the best subsets: good guesses first, and then the proof."""

import time
from collections.abc import Callable
from math import comb, log

import numpy as np
from scipy.special import betainc

from parsimon.runtime.arrays import DEPENDENT, Bools, Floats
from parsimon.solvers.subsets.bounds import descend
from parsimon.solvers.subsets.incumbents import Ledger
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
    """Fills a `Ledger`. Each stage gets an amount of work, and all stop at ``deadline``."""

    def __init__(self, subset: Subset, top: int, n_best: int, rank: int, deadline: float) -> None:
        self.subset, self._rank, self._deadline = subset, rank, deadline
        problem = subset.problem
        self.ledger = Ledger(problem.n_columns, max(top, subset.size), n_best, subset.floor)
        self.is_wide = subset.layout.members.size >= self._rank
        self.base = subset.size
        self._work = 0.0
        self._step = _PYTHON_STEP + problem.n_columns * (30 + problem.column_cost / 8)

    def seed(self, rule: Rule | None) -> None:
        """Floating forward selection; under a rule, until well past the most promising size."""
        subset, ledger = self.subset, self.ledger
        stride = int(subset.widths.max())
        horizon = 0 if self.is_wide else EASY
        for _ in by_size(subset, grows=True, turns_back=True, limit=ledger.top):
            self._offer()
            if rule and subset.size > horizon:
                promising = self._convincing() if self.is_wide else ledger.winner(rule)
                horizon = 2 * promising + 20 + stride
            if rule and (subset.size > horizon or rule.offset[subset.size] == np.inf):
                break
        if rule and self.is_wide:
            # Among so many subsets some large one fits noise well enough to fool any criterion.
            ledger.top = min(ledger.top, self._convincing() + stride)

    def _convincing(self) -> int:
        """The last size whose best model gains more than some choice of noise columns would."""
        best = self.ledger.best
        n = self.subset.problem.n_obs
        p = self.subset.widths.size
        last = self.base
        stride = self.subset.widths.max()
        for size in sorted(self.ledger.models)[1:]:
            added = size - last
            share = min(best[size] / best[last], 1.0)
            chance = betainc(max(n - size - 1, 1) / 2, added / 2, share)
            n_units = -(-added // stride)
            rivals = log(chance + 1e-300) + log(comb(p, n_units))
            if share < 1 and rivals < log(0.2 if n_units == 1 else 1e-3):
                last = size
        return last

    def swap(self, work: float) -> None:
        """Improve each size's best model by exchanging units, the likeliest winners first."""
        subset, ledger = self.subset, self.ledger
        pending = {size for size in ledger.models if size <= ledger.top}
        self._work = work
        try:
            while pending:
                pending.remove(size := min(pending))
                subset.become(ledger.models[size][0].units)
                pending |= self._offer_moves(*subset.moves())
                for unit in np.flatnonzero(subset.moves(adds=False)[0] < np.inf).tolist():
                    self._spend(2 * _PYTHON_STEP + subset.corr.size * (size + 8))
                    subset.toggle(unit)
                    pending |= self._offer_moves(*subset.moves(drops=False))
                    subset.toggle(unit)
        except OutOfBudgetError:
            return

    def reach(self, work: float, easy: int) -> int:
        """The largest size worth trying to prove, if bounds handle ``easy`` columns."""
        excess = self.subset.layout.members.size - min(easy + self.base, self._rank - 1)
        depth = 1
        while self.base + depth < self.ledger.top and (
            excess <= 0 or comb(excess + depth, depth) * self._step <= work
        ):
            depth += 1
        return min(self.base + depth, self.ledger.top)

    def prove(self, ceiling: Callable[[], Floats], top: int, work: float) -> bool:
        """Offer every model of at most ``top`` columns under the ceiling, if the work allows."""
        self._update, self._top, self._work = ceiling, top, work
        self._ceiling = np.empty(self.ledger.best.size + 2)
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
        self.ledger.offer(subset.mse, subset.size, subset.is_in[:-1].nonzero()[0].tolist())

    def _offer_moves(self, mse: Floats, size: np.ndarray) -> set[int]:
        """Offer the models one move away; return the sizes that got a new best."""
        ledger = self.ledger
        improved = set()
        units = np.flatnonzero(ledger.admits(mse, size))
        if units.size:
            members = set(self.subset.is_in[:-1].nonzero()[0].tolist())
            for unit in units[mse[units].argsort(kind="stable")].tolist():
                k = int(size[unit])
                if not ledger.admits(mse[unit], k):  # An earlier offer has raised the bar.
                    continue
                if ledger.offer(mse[unit], k, sorted(members ^ {unit})):
                    improved.add(k)
        return improved

    def _branch(self, free: Bools) -> None:
        """Search the models that add free units to the subset.

        Bounds need independent columns, so until the rest are, try one unit in and then out.
        """
        subset = self.subset
        parents = self.subset.units.parents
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
                unit = next(unit for unit in queue if free[unit])
            elif (unit := self._bound(free)) < 0:
                return
            unit = next((int(u) for u in parents[unit] if not subset.is_in[u]), unit)
            free[unit] = False
            if self._ceiling[size[unit] + 1] > -np.inf:
                subset.toggle(unit)
                self._branch(free.copy())
                subset.toggle(unit)

    def _bound(self, free: Bools) -> int:
        """Finish the search of these units and return -1, or return one that depends on others."""
        subset = self.subset
        label = self.subset.units.label
        problem = self.subset.problem
        members = subset.layout.members
        columns = np.sort(members[free[label[members]]])
        self._spend(4 * _PYTHON_STEP + columns.size**2 * (columns.size + problem.column_cost) / 30)
        factor = fine_factor(subset.residual_gram(columns), problem.norm[columns])
        coef = factor.solve(subset.corr[columns])
        mse = subset.mse - float(coef @ subset.corr[columns])
        pivot = factor.least_pivot * RESOLVED / DEPENDENT
        # A small pivot magnifies the rounding in G, so the bound must clear the ceiling by that.
        doubt = _ROUNDING / pivot * (subset.mse - mse) if pivot < _SOUND_PIVOT else 0.0
        if mse - doubt >= self._ceiling[subset.size + 1]:
            return -1
        if factor.rest.size or pivot < _SOUND_PIVOT:
            return int(label[columns[np.append(factor.kept, factor.rest)[-1]]])

        units = free.nonzero()[0]
        inside = subset.is_in[:-1].nonzero()[0].tolist()
        local = np.full(free.size + 1, units.size)
        local[units] = np.arange(units.size)
        for work, finds in descend(
            factor.solve(np.eye(columns.size)),
            coef,
            mse,
            local[label[columns]],
            np.sort(local[subset.units.parents[units]]),
            self._ceiling[subset.size :],
        ):
            for error, size, kept in finds:
                self.ledger.offer(error, subset.size + size, sorted(inside + units[kept].tolist()))
            if finds:
                self._lower()
            self._spend(work + len(finds) * _PYTHON_STEP / 8)
        return -1
