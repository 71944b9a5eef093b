"""The one tuner: it scores the paths of any methods on the same folds, and picks a point."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import isfinite
from typing import NamedTuple

import numpy as np

from parsimon.designs import Design, Fold
from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Method
from parsimon.tuning.criteria import NAMES, Criterion
from parsimon.tuning.cross_validation import Trial, cross_validate
from parsimon.tuning.folds import Folds
from parsimon.tuning.resamples import fit_work

CRITERIA = ("cv", "cv1se", "loo", "auc", *NAMES)


@dataclass(frozen=True, eq=False)
class Tuning:
    """How each point of a path scored. A tuned estimator has one as ``tuning_``.

    Attributes
    ----------
    criterion : str
        The criterion that was used, such as "cv" or "bic".
    parameter : str
        What varies along the path, such as "alpha".
    grid : ndarray of shape (n_points,)
        Its value at each point.
    score : ndarray of shape (n_points,)
        Lower is better. With folds it is the weighted mean squared error or deviance on
        held-out rows, or one less the AUC. The adjusted R² is negated.
    se : ndarray of shape (n_points,)
        The standard error of the score over folds; zero for a criterion without folds. For a
        robust family it is that of the gain over the first point.
    best : int
        The point with the lowest score.
    one_se : int
        The simplest point within one standard error of that.
    chosen : int
        The point that the estimator took: ``one_se`` under "cv1se", else ``best``.

    See Also
    --------
    parsimon.compare : An honest error; the best score is too low, as the winner was picked for it.
    parsimon.plot.tuning : Draws the scores.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> tuning = ps.BestSubset(criterion="bic").fit(X, y).tuning_
    >>> tuning.parameter, int(tuning.grid[tuning.best])
    ('size', 5)
    """

    criterion: str
    parameter: str
    grid: Floats | Ints
    score: Floats
    se: Floats
    _complexity: Floats | Ints

    @property
    def best(self) -> int:
        """The point with the lowest score; the simplest of those that differ only by rounding."""
        return self._simplest(_near(self.score, self.criterion))

    @property
    def one_se(self) -> int:
        """The simplest point within one standard error of the best."""
        return self._simplest(self.score[self.best] + self.se[self.best])

    def _simplest(self, limit: float) -> int:
        close = np.flatnonzero(self.score <= limit)
        return int(close[np.lexsort([self.score[close], self._complexity[close]])[0]])

    @property
    def chosen(self) -> int:
        return self.one_se if self.criterion == "cv1se" else self.best


def _near(scores: Floats, criterion: str) -> float:
    """What counts as lowest. Folds can give two points one fit, and rounding must not choose."""
    lowest = float(scores.min())
    if criterion in NAMES:
        return lowest
    first = float(scores[0])
    return lowest * (1 + 1e-11) + (1e-13 * first if isfinite(first) else 0.0)


class Choice(NamedTuple):
    """The winning method, its path on all rows, and its scores."""

    method: Method
    path: CoefPath
    tuning: Tuning
    converged: bool


def tune(
    methods: Sequence[Method], design: Design, criterion: str, make_folds: Callable[[], Folds]
) -> Choice:
    """Choose a method and a point on its path together."""
    if design.n_rows < 2:
        raise ValueError("Nothing can be tuned on 1 sample; give the parameter instead.")

    if criterion == "auc" and not design.family.is_classification:
        raise ValueError('criterion="auc" ranks two classes, so it needs family="binomial".')

    @cache
    def folds() -> tuple[int, Callable[[int], Fold]]:
        splits = make_folds()
        return len(splits), design.folds(splits, by_auc=criterion == "auc")

    while True:
        choice = _choose(methods, design, criterion, folds)
        longer = choice.method.longer(choice.path, choice.tuning.best)
        if longer is None:
            return choice
        methods = [longer]


def _choose(
    methods: Sequence[Method],
    design: Design,
    criterion: str,
    folds: Callable[[], tuple[int, Callable[[int], Fold]]],
) -> Choice:
    if criterion in NAMES:
        judge = Criterion(criterion, design)
        paths = [method.path(design.problem) for method in methods]
        scores = [judge.score(path.mse, path.df) for path in paths]
        errors, converged = [np.zeros(len(path)) for path in paths], True
    elif criterion == "loo" and len(methods) == 1 and (exact := methods[0].leave_one_out(design)):
        paths, scores, errors, converged = [exact[0]], [exact[1]], [exact[2]], True
    else:
        paths, scores, errors, converged = _cross_validate(methods, design, *folds())
    if any(path.unbounded is not None and not path.unbounded.all() for path in paths):
        # A fit without a finite optimum is no candidate, while there is any other.
        scores = [
            np.where(np.asarray(path.unbounded), np.inf, s)
            for path, s in zip(paths, scores, strict=True)
        ]
    lowest = np.array([score.min() for score in scores])
    winner = int((lowest <= _near(np.concatenate(scores), criterion)).argmax())
    if not np.isfinite(scores[winner].min()):
        raise ValueError(
            f'criterion="{criterion}" cannot score any point of the path, as each leaves too few '
            'degrees of freedom; allow a simpler model or use criterion="cv".'
        )
    method, path, score, se = methods[winner], paths[winner], scores[winner], errors[winner]
    tuning = Tuning(criterion, path.parameter, path.grid, score, se, method.complexity(path))
    return Choice(method, path, tuning, converged and all(p.converged for p in paths))


def _cross_validate(
    methods: Sequence[Method], design: Design, n_folds: int, build: Callable[[int], Fold]
) -> tuple[list[CoefPath], list[Floats], list[Floats], bool]:
    def trial(k: int) -> Trial:
        fold, losses, converged = build(k), [], True
        for method, like in zip(methods, paths, strict=True):
            fit = method.for_folds(n_folds).in_fold(fold).path(fold.problem, like)
            losses.append(method.loss(fold, fit)[_match(fit, like)])
            converged &= fit.converged
        return Trial(fold.weight, np.concatenate(losses), converged)

    with progress.part(1 / (n_folds + 1)):
        paths = [method.path(design.problem) for method in methods]
    with progress.part(n_folds / (n_folds + 1)):
        scores = cross_validate(trial, n_folds, fit_work(design))
    if not scores.weights.any():
        raise ValueError('criterion="auc" needs a fold whose held-out rows have both classes.')
    ends = np.cumsum([len(path) for path in paths])[:-1]
    # An outlier adds the same to each point's error in its fold, so pairing takes it out.
    se = scores.gain_over(scores.errors[:, 0]).se if design.family.is_robust else scores.se
    return paths, np.split(scores.mean, ends), np.split(se, ends), all(scores.notes)


def _match(fit: CoefPath, like: CoefPath) -> Ints | slice:
    """For each point of ``like``, the last of a fold's that takes no more steps or columns."""
    if fit.parameter == "alpha":
        return slice(None)
    order = fit.grid.argsort(kind="stable")
    return order[np.maximum(fit.grid[order].searchsorted(like.grid, "right") - 1, 0)]
