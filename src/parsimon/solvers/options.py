"""How hard a solver works, and which alphas it visits."""

from typing import NamedTuple

import numpy as np

from parsimon.matrices import Matrix
from parsimon.runtime.arrays import Floats

N_ALPHAS = 100

SOLVED, OUT_OF_STEPS, UNBOUNDED = range(3)
"""The status of a point. At an unbounded one, some coefficient has no finite best value."""


class SolverOptions(NamedTuple):
    tol: float = 1e-7
    max_iter: int = 100_000
    solver: str = "auto"


class Grid(NamedTuple):
    """The given decreasing ``alphas``, or else ``size`` of them that fall by ``min_ratio``.

    A path ends before its first point with more than ``max_size`` columns.
    """

    alphas: Floats | None = None
    size: int | None = None
    min_ratio: float | None = None
    max_size: int | None = None

    def below(self, top: float, min_ratio: float, size: int = N_ALPHAS) -> Floats:
        """Its alphas. An automatic grid is log-spaced from ``top``, with these defaults."""
        if self.alphas is not None:
            return self.alphas
        size = self.size or size
        step = np.log10(self.min_ratio or min_ratio) / max(size - 1, 1)
        return (top or 1.0) * 10 ** (np.arange(size) * step)


def usual_ratio(matrix: Matrix) -> float:
    """How far an automatic grid falls: less if columns outnumber rows."""
    return 1e-2 if matrix.n_obs < matrix.n_columns - len(matrix.scaling.dropped) else 1e-4
