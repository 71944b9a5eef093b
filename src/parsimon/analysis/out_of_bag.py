"""The change in out-of-bag error without some columns, and its standard error over rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from parsimon.analysis.learners import Learner
from parsimon.designs import MemoryDesign
from parsimon.runtime.arrays import Floats, Ints
from parsimon.tuning.resamples import Resamples, repeat

_FEWEST_CLUSTERS = 10
_SAMPLES_AT_ONCE = 32


class Bags:
    """Bootstrap samples of units, which are rows or groups of rows."""

    def __init__(self, design: MemoryDesign, count: int, random_state: Any) -> None:
        self._design, self._count = design, count
        # The standard error counts on a plain bootstrap, so classes do not keep their sizes.
        self._draws = draws = Resamples(design, random_state, by_class=False)
        if draws.n_clusters < _FEWEST_CLUSTERS:
            what = "rows" if design.row_groups is None else "groups"
            raise ValueError(
                f"The drop test needs {_FEWEST_CLUSTERS} {what}, not {draws.n_clusters}."
            )
        times_out = np.zeros(draws.n_clusters)
        for k in range(count):
            times_out += draws.bootstrap(k) == 0
        self._is_seen = times_out > 0
        self._share = self._is_seen / np.maximum(times_out, 1)  # of one sample in a unit's error
        weights = np.ones(design.n_rows) if design.weights is None else design.weights[draws.rows]
        self._weights = weights * draws.n_clusters / weights.sum()
        self._with_all: list[Floats] = []

    def test(self, learner: Learner, gone: Ints, drops: Sequence[Ints]) -> pd.DataFrame:
        """A row for each of ``drops``: what losing it and those that are ``gone`` costs.

        Nothing is gone in the first test, and later ones are measured from its full model.
        """
        is_seen, share = self._is_seen, self._share
        by_cluster = np.zeros((share.size, len(drops) + 1))  # with all columns, then without each
        by_sample, rmse = [], []

        def absorb(result: tuple[Ints, Floats, float]) -> None:
            clusters, errors, weight = result
            by_cluster[clusters] += errors * share[clusters, None]
            by_sample.append(share[clusters] @ errors)
            rmse.append(np.sqrt(errors.sum(axis=0) / weight))

        work = 10 * self._design.y.size * self._design.n_features
        repeat(lambda k: self._errors(k, learner, gone, drops), self._count, work, absorb)
        mse = by_cluster.sum(axis=0) / self._weights[is_seen[self._draws.cluster]].sum()
        by_draw, resampled = np.array(by_sample), np.array(rmse).T.copy()
        # Fitting the full model again would round otherwise, or draw other random numbers.
        firsts = by_cluster[:, 0], by_draw[:, 0], resampled[0], mse[:1]
        self._with_all = self._with_all or [first.copy() for first in firsts]
        for first, with_all in zip(firsts, self._with_all, strict=True):
            first[:] = with_all
        change = _less_first(by_cluster)
        mean = change[is_seen].mean(axis=0)
        variance = self._variance(change, mean, _less_first(by_draw))
        floor = change[is_seen].var(axis=0, ddof=1) / is_seen.sum()
        return pd.DataFrame(
            {
                "change": mean,
                "se": np.sqrt(np.maximum(variance, floor)),
                "rmse_with": mse[0] ** 0.5,
                "rmse_without": mse[1:] ** 0.5,
                "resampled_with": [resampled[0]] * len(drops),
                "resampled_without": list(resampled[1:]),
            }
        )

    def _errors(
        self, k: int, learner: Learner, gone: Ints, drops: Sequence[Ints]
    ) -> tuple[Ints, Floats, float]:
        """The units that sample k leaves out, squared errors for each, and their weight."""
        draws = self._draws
        counts = draws.bootstrap(k)
        out = np.flatnonzero(counts[draws.cluster] == 0)
        if out.size == 0:
            return out, np.empty((0, len(drops) + 1)), np.nan
        out = out[draws.cluster[out].argsort(kind="stable")]
        sample, test, weights = draws.named(counts), draws.rows[out], self._weights[out]
        fits = list(learner(sample, test, gone, drops))
        errors = (np.array(fits) - self._design.y[test]) ** 2 * weights
        clusters, first = np.unique(draws.cluster[out], return_index=True)
        if clusters.size < out.size:
            errors = np.add.reduceat(errors, first, axis=1)
        return clusters, errors.T, weights.sum()

    def _variance(self, change: Floats, mean: Floats, by_sample: Floats) -> Floats:
        """A unit moves the mean by its own error, and by its part in the fits that test others."""
        influence = (change - mean) * self._is_seen[:, None]
        chance = np.zeros(mean.size)  # what finitely many samples add
        for start in range(0, self._count, _SAMPLES_AT_ONCE):
            samples = range(start, min(start + _SAMPLES_AT_ONCE, self._count))
            extra = np.array([self._draws.bootstrap(k) for k in samples]) - 1.0
            effect = by_sample[samples] - ((extra < 0) * self._share) @ change
            influence += extra.T @ effect
            chance += np.vecdot(extra, extra) @ effect**2
        return np.asarray((influence**2).sum(axis=0) - chance) / self._is_seen.sum() ** 2


def _less_first(losses: Floats) -> Floats:
    return losses[:, 1:] - losses[:, :1]
