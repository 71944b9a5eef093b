"""The base of every estimator whose complexity is a penalty strength."""

from collections.abc import Callable, Sequence
from dataclasses import field, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.base import PathEstimator, estimator
from parsimon.runtime.arrays import Floats
from parsimon.solvers.methods import Method
from parsimon.solvers.options import Grid, SolverOptions
from parsimon.tuning import Choice, Folds, tune

_DEEPER = 100  # Each new grid ends this many times lower.


@estimator
class AlphaEstimator(PathEstimator):
    """An automatic grid that ends too soon is replaced by a deeper one, if that scores better."""

    alpha: float | None = field(default=None, kw_only=False)
    alphas: ArrayLike | int | None = None
    alpha_min_ratio: float | None = None

    def _is_fixed(self) -> bool:
        return self.alpha is not None

    def _grid(self, max_size: int | None = None) -> Grid:
        """The one alpha if it is given, else the grid to tune over."""
        grid = parameters.grid(self.alphas, self.alpha_min_ratio, max_size)
        if self.alpha is None:
            return grid
        return grid._replace(alphas=np.array([parameters.number(self.alpha, "alpha")]))

    def _is_automatic(self) -> bool:
        """Whether the ends of the grid are left to the estimator."""
        return np.ndim(self.alphas) == 0 and self.alpha_min_ratio is None  # type: ignore[arg-type]

    def _on_grid(self, winner: Any, alphas: Floats) -> Sequence[Method]:
        """The candidates to tune over other alphas, given the best so far."""
        return [replace(winner, grid=winner.grid._replace(alphas=alphas))]

    def _lower_end(self, choice: Choice, design: Design) -> float | None:
        """Where a deeper grid should end, if one is worth trying."""
        return choice.path.grid[-1] / _DEEPER if _ends_too_soon(choice, design) else None

    def _tune(
        self, methods: Sequence[Method], design: Design, criterion: str, folds: Callable[[], Folds]
    ) -> Choice:
        choice = tune(methods, design, criterion, folds)
        is_automatic = self._is_automatic() and len(choice.path) > 1
        while is_automatic and (end := self._lower_end(choice, design)):
            alphas = np.geomspace(choice.path.grid[0], end, len(choice.path))
            deeper = tune(self._on_grid(choice.method, alphas), design, criterion, folds)
            if not (deeper.converged and _is_clearly_better(deeper, choice)):
                break
            choice = deeper
        return choice


def _ends_too_soon(choice: Choice, design: Design) -> bool:
    """Whether smaller alphas may fit what is left, as when one column dwarfs other true ones."""
    path = choice.path
    tuning = choice.tuning
    problem = design.problem
    # Classes that are nearly separated improve at every smaller alpha, without end.
    if path.stop_reason or design.family.is_classification:
        return False
    is_exact = path.mse[-1] <= SolverOptions().tol * path.mse[0]
    lowest = tuning.score[tuning.best]
    is_past_best = tuning.score[-1] > lowest + tuning.se[tuning.best] / 10 + 1e-9 * abs(lowest)
    if is_exact or is_past_best:
        return False
    room = min(problem.matrix.n_obs, int(np.count_nonzero(problem.matrix.norm)))
    if 2 * np.count_nonzero(path.values[-1]) < room:
        return True
    is_tall = (
        2 * problem.matrix.n_columns < problem.matrix.n_obs
    )  # Otherwise the error falls by interpolating.
    is_falling = path.mse[-1] < 0.9 * path.mse[len(path) * 9 // 10 - 1]
    return bool(is_tall and is_falling and tuning.best == len(path) - 1)


def _is_clearly_better(deeper: Choice, choice: Choice) -> bool:
    new = deeper.tuning
    old = choice.tuning
    is_lower = new.grid[new.best] < old.grid[-1]
    return bool(is_lower and new.score[new.best] + new.se[new.best] < old.score[old.best])
