"""The one tuner: it scores the paths of any methods on the same folds, and picks a point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from parsimon.designs import Design
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats
from parsimon.solvers.methods import Method
from parsimon.solvers.path import CoefPath
from parsimon.tuning import criteria
from parsimon.tuning.folds import Folds

CRITERIA = ("cv", "cv1se", "loo", *criteria.NAMES)


@dataclass(frozen=True, eq=False)
class Tuning:
    """How each point of a path scored.

    Attributes
    ----------
    criterion : str
    grid : ndarray
        The tuned parameter at each point, from the simplest model on.
    score : ndarray
        Lower is better. With folds it is the weighted mean squared error on held-out rows.
    se : ndarray
        The standard error of the score over folds; zero for a criterion without folds.
    """

    criterion: str
    grid: Floats
    score: Floats
    se: Floats

    @property
    def best(self) -> int:
        """The point with the lowest score."""
        return int(self.score.argmin())

    @property
    def one_se(self) -> int:
        """The simplest point within one standard error of the best."""
        return int((self.score <= self.score[self.best] + self.se[self.best]).argmax())

    @property
    def chosen(self) -> int:
        return self.one_se if self.criterion == "cv1se" else self.best


class Choice(NamedTuple):
    """The winning method's place among the candidates, its path on all rows, and its scores."""

    method: int
    path: CoefPath
    tuning: Tuning
    converged: bool


def tune(
    methods: Sequence[Method], design: Design, criterion: str, make_folds: Callable[[], Folds]
) -> Choice:
    """Choose a method and a point on its path together."""
    if design.rows.size < 2:
        raise ValueError("Nothing can be tuned on 1 sample; give alpha instead.")
    if criterion in criteria.NAMES:
        paths = [method.path(design.problem) for method in methods]
        scores = [criteria.score(criterion, path, design.problem) for path in paths]
        errors, converged = [np.zeros(len(path)) for path in paths], True
    elif criterion == "loo" and len(methods) == 1 and (exact := methods[0].leave_one_out(design)):
        paths, scores, errors, converged = [exact[0]], [exact[1]], [exact[2]], True
    else:
        paths, scores, errors, converged = _cross_validate(methods, design, make_folds())
    winner = int(np.argmin([score.min() for score in scores]))
    if not np.isfinite(scores[winner].min()):
        raise ValueError(
            f'criterion="{criterion}" cannot score any point of the path, as each leaves too few '
            'degrees of freedom; add larger alphas or use criterion="cv".'
        )
    path = paths[winner]
    tuning = Tuning(criterion, path.alphas, scores[winner], errors[winner])
    return Choice(winner, path, tuning, converged and all(path.converged for path in paths))


def _cross_validate(
    methods: Sequence[Method], design: Design, folds: Folds
) -> tuple[list[CoefPath], list[Floats], list[Floats], bool]:
    with progress.task(len(folds) + 1) as advance:
        build = design.folds(folds)
        paths = [method.path(design.problem) for method in methods]
        advance(1)

        def test(k: int) -> tuple[float, list[Floats], bool]:
            fold = build(k)
            fits = [
                method.path(fold.problem, like) for method, like in zip(methods, paths, strict=True)
            ]
            losses = [fold.mse(fit.columns, fit.values, fit.intercept) for fit in fits]
            advance(1)
            return fold.weight, losses, all(fit.converged for fit in fits)

        # Python's own share of a fold holds the GIL, so only large folds gain from threads.
        work = 10 * design.problem.n_columns * design.problem.column_cost
        weights, losses, converged = zip(*threads.run(test, range(len(folds)), work), strict=True)

    share = np.array(weights) / sum(weights)
    scores, errors = [], []
    for loss in map(np.array, zip(*losses, strict=True)):
        scores.append(share @ loss)
        errors.append(np.sqrt(share @ (loss - scores[-1]) ** 2 / max(len(folds) - 1, 1)))
    return paths, scores, errors, all(converged)
