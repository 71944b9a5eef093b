"""Methods: functions from a problem to a path, which is all that the tuner needs to know."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Self

from parsimon.designs import Design, Fold, Problem
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath

MOST_STEPS = 10_000_000


class Method(ABC):
    @abstractmethod
    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        """Its path on this problem; for a fold, with points that match those of ``like``."""

    def leave_one_out(self, design: Design) -> tuple[CoefPath, Floats, Floats] | None:
        """The path with its leave-one-out errors and their standard errors, if in closed form."""
        return None

    def for_folds(self, n_folds: int) -> Self:
        """The method to run on each of so many folds."""
        return self

    def in_fold(self, fold: Fold) -> Self:
        """The method for this fold, if it needs to know the rows."""
        return self

    def loss(self, fold: Fold, fit: CoefPath) -> Floats:
        """The held-out error of each point."""
        return fold.loss(fit.columns, fit.values, fit.intercept)

    def complexity(self, path: CoefPath) -> Floats | Ints:
        """What the tuner keeps low among points that score alike."""
        return -path.grid if path.parameter == "alpha" else path.grid

    def longer(self, path: CoefPath, best: int) -> Self | None:
        """A method that goes further, if its path was cut short too near the ``best`` point."""
        return None

    def finish(self, design: Design, path: CoefPath, point: int) -> None:  # noqa: B027
        """Any work that only the chosen point deserves."""


@dataclass(frozen=True, kw_only=True)
class Stepped(Method):
    """A method that counts steps or columns up to ``limit``, which tuning may raise to ``most``."""

    limit: int
    most: int = 0

    def longer(self, path: CoefPath, best: int) -> Self | None:
        is_near_end = 0.8 * self.limit <= path.grid[best] <= path.grid.max() <= self.limit
        is_moving = path.mse[-1] < (1 - 1e-4) * path.mse[len(path) // 2]
        if is_near_end and is_moving and self.limit < self.most:
            return replace(self, limit=min(4 * self.limit, self.most))
        return None

    def _limit(self, like: CoefPath | None) -> int:
        return self.limit if like is None else int(like.grid.max())
