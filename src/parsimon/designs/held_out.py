"""The error of linear models on some rows of a design."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.families import misranked

if TYPE_CHECKING:
    from parsimon.designs.design import Design


@dataclass(frozen=True)
class HeldOut:
    """Models come as the columns that they use, a row of slopes for each, and intercepts."""

    design: Design
    rows: Ints
    weights: Floats

    @property
    def weight(self) -> float:
        return float(self.weights.sum())

    def predictions(
        self, index: Ints, slopes: Floats, intercepts: Floats
    ) -> Iterator[tuple[slice, Floats]]:
        X, offset, rows = self.design.X, self.design.offset, self.rows
        X = X if isinstance(X, np.ndarray) else X[:, index]
        for span in threads.spans(rows.size, 1 + rows.size * sum(slopes.shape) // 10**6):
            tile = X[rows[span]] if X.shape[1] == index.size else X[np.ix_(rows[span], index)]
            eta = tile @ slopes.T + intercepts
            yield span, eta if offset is None else eta + offset[rows[span], None]

    def deviance(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        y, family = self.design.y[self.rows, None], self.design.family
        errors = (
            self.weights[span] @ family.deviance(y[span], eta)
            for span, eta in self.predictions(index, slopes, intercepts)
        )
        return np.asarray(sum(errors) / self.weight)

    def misranking(self, index: Ints, slopes: Floats, intercepts: Floats) -> Floats:
        scores = np.vstack([eta for _, eta in self.predictions(index, slopes, intercepts)])
        return misranked(self.design.y[self.rows], scores, self.weights)
