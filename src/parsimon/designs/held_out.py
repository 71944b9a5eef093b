"""The error of linear models on some rows."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from parsimon.families.base import Family
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.predictor import linear_predictor

_TILE_ENTRIES = 1_000_000


class HeldOut(NamedTuple):
    """Some ``rows`` of X with their outcomes. Its methods take models as a `Loss` does."""

    X: Any
    rows: Ints
    y: Floats
    weights: Floats
    offset: Floats | None
    family: Family

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def predictions(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        """The linear predictors, with a column for each model."""
        return np.vstack([eta for _, eta in self._tiles(index, slopes, intercepts)])

    def deviance(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        errors = (
            self.weights[span] @ self.family.deviance(self.y[span, None], eta)
            for span, eta in self._tiles(index, slopes, intercepts)
        )
        return np.asarray(sum(errors) / self.weight)

    def misranking(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        return misranked(self.y, self.predictions(index, slopes, intercepts), self.weights)

    def _tiles(
        self, index: Ints, slopes: Floats, intercepts: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        X, rows = self.X, self.rows
        offset = np.zeros(rows.size) if self.offset is None else self.offset
        if sparse.issparse(X):
            X = X[:, index]
        elif not isinstance(X, np.ndarray):  # Its columns are on Dask's workers.
            yield slice(None), X.times(rows, index, slopes) + intercepts + offset[:, None]
            return
        every = np.arange(index.size)
        for span in threads.spans(rows.size, 1 + rows.size * sum(slopes.shape) // _TILE_ENTRIES):
            tile = X[rows[span]] if X.shape[1] == index.size else X[np.ix_(rows[span], index)]
            own = None if self.offset is None else offset[span]
            yield span, linear_predictor(tile, every, slopes, intercepts, own)


def misranked(y: Floats, scores: Floats, weights: Floats) -> Floats:
    """One less the AUC of each column of ``scores``: the share of pairs in the wrong order."""
    positive, negative, shares = weights * y, weights * (1 - y), []
    for column in scores.T:
        _, rank = np.unique(column, return_inverse=True)
        positives, negatives = np.bincount(rank, positive), np.bincount(rank, negative)
        shares.append(negatives @ (positives.cumsum() - positives / 2))
    return np.array(shares) / (positive.sum() * negative.sum() or 1.0)
