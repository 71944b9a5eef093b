"""The one loop over folds, for the tuner, `compare`, `select` and ``parsimon fit``."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from parsimon.runtime.arrays import Floats
from parsimon.tuning.resamples import repeat


class Trial(NamedTuple):
    """Some models on one fold: the weight of its test rows, and each model's error on them."""

    weight: float
    errors: Floats
    notes: Any = None  # whatever else the caller keeps of the fold


class Scores(NamedTuple):
    """The trials of all folds. ``errors`` has a row for each."""

    weights: Floats
    errors: Floats
    notes: tuple[Any, ...]

    @property
    def mean(self) -> Floats:
        return self.weights @ self.errors / self.weights.sum()

    @property
    def se(self) -> Floats:
        """The standard error of the `mean`, over folds."""
        variance = self.weights @ (self.errors - self.mean) ** 2 / self.weights.sum()
        return np.sqrt(variance / max(self.weights.size - 1, 1))

    def gain_over(self, baseline_loss: Floats) -> Scores:
        """How far each model is below these errors, fold by fold."""
        return self._replace(errors=(baseline_loss - self.errors.T).T)


def cross_validate(trial: Callable[[int], Trial], n_folds: int, work: float = 0) -> Scores:
    """Folds run side by side if each is enough ``work``, as `threads.count` measures it."""
    trials: list[Trial] = []
    repeat(trial, n_folds, work, trials.append)
    weights, errors, notes = zip(*trials, strict=True)
    return Scores(np.array(weights), np.array(errors), notes)
