"""Bootstrap samples and half-samples, and the one loop over them or over folds."""

import threading
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from parsimon.designs import Design, MemoryDesign
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Ints


def repeat[Result](
    function: Callable[[int], Result], count: int, work: float, absorb: Callable[[Result], Any]
) -> None:
    """Run ``function`` of 0, 1, ... on threads, and ``absorb`` the results in that order.

    So sums come out the same on any number of threads, and no result is held for long.
    """
    waiting: dict[int, Result] = {}
    lock, turn = threading.Lock(), 0

    def run(k: int) -> None:
        nonlocal turn
        result = function(k)
        with lock:
            waiting[k] = result
            while turn in waiting:
                absorb(waiting.pop(turn))
                turn += 1
        advance(1)

    with progress.task(count) as advance:
        threads.run(run, range(count), work)


def fit_work(design: Design) -> float:
    """Python's own share of a fit holds the GIL, so only large ones gain from threads."""
    return 20 * design.problem.matrix.n_columns * design.problem.matrix.column_cost


class Resamples:
    """Draws of clusters, which are rows or groups of rows. ``by_class``, classes keep their sizes.

    Draw k is made from the seed whenever it is needed, so none is stored.
    """

    def __init__(self, design: MemoryDesign, random_state: Any, by_class: bool = True) -> None:
        self._seed = int(check_random_state(random_state).randint(2**31))
        self.rows, self.cluster = design.rows, design.clusters
        self.n_clusters = int(self.cluster.max()) + 1
        if self.n_clusters < 2:
            what = "sample" if design.row_groups is None else "group"
            raise ValueError(f"Nothing can be resampled from 1 {what}.")
        self._stratum = np.zeros(self.n_clusters, bool)
        if by_class and design.family.is_classification:
            self._stratum = np.bincount(self.cluster, design.y[self.rows] - 0.5) > 0
        self._strata = np.flatnonzero(~self._stratum), np.flatnonzero(self._stratum)

    def generator(self, k: int) -> np.random.Generator:
        return np.random.default_rng([self._seed, k])

    def bootstrap(self, k: int) -> Ints:
        """How often each cluster is drawn."""
        rng = self.generator(k)
        drawn = [
            clusters[rng.integers(clusters.size or 1, size=clusters.size)]
            for clusters in self._strata
        ]
        return np.bincount(np.concatenate(drawn), minlength=self.n_clusters)

    def half(self, k: int) -> Ints:
        """Ones for the clusters of a half; draws 2j and 2j + 1 have none in common."""
        order = self.generator(k // 2).permutation(self.n_clusters)
        order = order[self._stratum[order].argsort(kind="stable")]
        return np.bincount(order[k % 2 :: 2][: self.n_clusters // 2], minlength=self.n_clusters)

    def named(self, counts: Ints) -> Ints:
        """The rows of a draw, each as often as its cluster was drawn."""
        return self.rows.repeat(counts[self.cluster])
