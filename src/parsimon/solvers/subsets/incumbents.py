"""The best models that a search has met."""

from bisect import insort
from typing import Any, NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats
from parsimon.solvers.subsets.stepwise import BETTER, Rule


class Model(NamedTuple):
    mse: float
    terms: tuple[int, ...]


class Incumbents:
    """The ``n_best`` models of each size up to ``top``, best first."""

    def __init__(self, n_columns: int, top: int, n_best: int, floor: float) -> None:
        self.top, self._n_best, self._floor = top, n_best, floor
        self.models: dict[int, list[Model]] = {}
        self.best, self._last = np.full((2, n_columns + 1), np.inf)

    def admits(self, mse: Any, size: Any) -> Any:
        """Whether models with these errors and sizes would get a place."""
        return (mse < self._last[size]) & (size <= self.top)

    def worst_below(self, size: int) -> float:
        """A model that is worse than this loses to a full list of smaller ones."""
        return float(self._last[:size].min(initial=np.inf))

    def offer(self, mse: float, size: int, terms: list[int]) -> bool:
        """Note a model, given its increasing units; say if it is the new best of its size."""
        if not self.admits(mse, size):
            return False
        models = self.models.setdefault(size, [])
        model = Model(max(mse, self._floor), tuple(terms))
        if any(other.terms == model.terms for other in models):
            return False
        is_best = bool(model.mse < self.best[size] * BETTER)
        insort(models, model)
        del models[self._n_best :]
        self.best[size] = models[0].mse
        if len(models) == self._n_best:
            self._last[size] = models[-1].mse
        return is_best

    def to_enter(self) -> Floats:
        """By size, the error that earns a place. A model must also beat the places below it."""
        return self._ceiling(np.minimum.accumulate(self._last))

    def to_win(self, rule: Rule | None) -> Floats:
        """By size, the error that beats every model so far, under the rule if there is one."""
        if rule is None:
            return self._ceiling(np.full(self.best.size, self.best[: self.top + 1].min()))
        size = self.winner(rule)
        score = rule.slope[size] * self.best[size] + rule.offset[size]
        return self._ceiling((min(score, 1e300) - rule.offset) / rule.slope)

    def winner(self, rule: Rule) -> int:
        """The size of the best model so far."""
        return int((rule.slope * self.best + rule.offset)[: self.top + 1].argmin())

    def _ceiling(self, mse: Floats) -> Floats:
        mse = mse * BETTER
        mse[self.top + 1 :] = -np.inf
        mse[mse <= self._floor] = -np.inf  # Nothing beats an exact fit.
        return np.maximum.accumulate(mse[::-1])[::-1].copy()
