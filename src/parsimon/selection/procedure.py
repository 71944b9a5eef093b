"""The choice of one model, and the honest error of making that choice.

A training set is a set of folds. Choosing within one needs fits on its own subsets, and those
recur from one outer fold to the next, so ten folds nested in ten cost 56 fits and not 121.
"""

from typing import NamedTuple

import numpy as np

from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Ints
from parsimon.selection.candidates import (
    EMPTY,
    FULL,
    LASSO,
    RELAXED,
    SUBSET,
    TESTED,
    Candidates,
    Fits,
    Pick,
)
from parsimon.selection.likelihood import maximize_likelihood
from parsimon.selection.sample import Sample
from parsimon.solvers.coef_path import CoefPath
from parsimon.tuning.cross_validation import Scores, Trial, cross_validate
from parsimon.tuning.resamples import repeat

FoldSet = frozenset[int]

# A rival must save so many times what a useless column gains on its own rows. Larger subsets have
# failed their test on these very rows, and need more.
_ODDS = {SUBSET: 30, RELAXED: 14, LASSO: 14}
_PRICE = 0.25  # and so many times more for each column that it adds
_MATERIAL = 0.005  # the share of the error that is worth more columns


class Trained(NamedTuple):
    """The fits on one training set, and for some other folds their errors by kind."""

    fits: Fits
    errors: dict[int, dict[str, Floats]]

    def error(self, fold: int, pick: Pick) -> float:
        return float(self.errors[fold][pick.kind][self.fits.locate(pick)[1]])


class Procedure:
    """Call `train` first. ``outer`` has the training sets that measure the error of choosing."""

    def __init__(self, sample: Sample, candidates: Candidates) -> None:
        self.sample, self.candidates = sample, candidates
        self.everything = frozenset(sample.fold.tolist())
        self.problem = sample.blocks.problem_of(self.counts(self.everything))
        self.kinds = candidates.kinds(self.problem)
        self.work = 20 * self.problem.matrix.n_columns * self.problem.matrix.column_cost
        # In time, an outer training set needs folds enough to be split again.
        self.outer = self.splits(self.everything, first=len(self.everything) * 2 // 5)
        self.trained: dict[FoldSet, Trained] = {}
        self._weights: dict[int, float] = {}
        self._separating: dict[FoldSet, Ints] = {}

    def counts(self, folds: FoldSet) -> Ints:
        return np.isin(self.sample.fold, list(folds)).astype(np.int64)

    def splits(self, folds: FoldSet, first: int | None = None) -> list[tuple[FoldSet, int]]:
        """Training sets within these folds, each with the fold that tests it.

        In time, a fold is tested on all before it, from the fold ``first`` on.
        """
        if not self.sample.is_ordered:
            return [(folds - {k}, k) for k in sorted(folds)]
        first = max(len(self.everything) // 5, 1) if first is None else first
        return [(frozenset(range(k)), k) for k in range(first, len(folds))]

    def train(self) -> None:
        """Fit every training set once, and test it on each fold that any choice asks for."""
        tests: dict[FoldSet, set[int]] = {self.everything: set()}
        for folds in (self.everything, *(train for train, _ in self.outer)):
            for train, test in self.splits(folds):
                tests.setdefault(train, set()).add(test)
        jobs = list(tests.items())

        def run(k: int) -> tuple[FoldSet, Trained]:
            train, tested_on = jobs[k]
            if train == self.everything:
                blocks, problem = self.sample.blocks, self.problem
            else:
                blocks = self.sample.taught_by(self.counts(train))
                problem = blocks.problem_of(self.counts(train))
            fits = self.candidates.fit(problem, self.kinds)
            if not problem.family.is_quadratic:
                self._separating[train] = maximize_likelihood(
                    problem, self.candidates, *fits.locate(TESTED)
                )
            errors = {}
            for test in tested_on:
                self._weights[test], loss = blocks.test(self.counts(frozenset([test])))
                errors[test] = {
                    kind: loss(path.columns, path.values, path.intercept)
                    for kind, path in fits.paths.items()
                }
            return train, Trained(fits, errors)

        repeat(run, len(jobs), self.work, lambda done: self.trained.update([done]))

    def weights(self, splits: list[tuple[FoldSet, int]]) -> Floats:
        return np.array([self._weights[test] for _, test in splits])

    def curve(self, folds: FoldSet, *kinds: str) -> Scores:
        """The held-out errors within these folds, for each point of each kind of path."""
        splits, paths = self.splits(folds), self.trained[folds].fits.paths

        def trial(k: int) -> Trial:
            train, test = splits[k]
            errors = self.trained[train].errors[test]
            # A fold's path may be shorter, and then its last point stands for the rest.
            rows = [errors[kind].take(range(len(paths[kind])), mode="clip") for kind in kinds]
            return Trial(self._weights[test], np.concatenate(rows))

        with progress.reporting_to(None):
            return cross_validate(trial, len(splits))

    def best_of(self, folds: FoldSet, kind: str) -> Pick:
        if kind == SUBSET:
            return TESTED
        if kind == FULL:
            return Pick(FULL, 0)
        return Pick(kind, int(self.curve(folds, kind).mean.argmin()))

    def choose(self, folds: FoldSet) -> Pick:
        """The tested subset, unless held-out rows show that something else predicts better."""
        splits = self.splits(folds)
        if not splits:
            return TESTED
        baseline, baseline_loss = self._baseline(folds)
        if len(splits) < 2:  # One fold has no standard error.
            return baseline
        own = self.trained[folds].fits
        picks = [Pick(kind, point) for kind in _ODDS for point in range(len(own.paths[kind]))]
        scores = self.curve(folds, *_ODDS)
        sizes = np.concatenate([(own.paths[kind].values != 0).sum(axis=1) for kind in _ODDS])
        mean, gain = scores.mean, scores.gain_over(baseline_loss)

        # What one useless column takes off the error of the rows that it is fitted to
        dispersion = 1.0 if self.problem.family.is_classification else mean.min()
        chance = dispersion / (self.sample.evidence * scores.weights.sum())
        _, baseline_point = own.locate(baseline)
        surplus = gain.mean - _PRICE * chance * (sizes - sizes[baseline_point])
        luck = chance * np.array([_ODDS[pick.kind] for pick in picks])
        rounding = 1e-10 * mean[0]
        is_better = surplus > np.max([luck, gain.se, _MATERIAL * mean], axis=0) + rounding
        if not is_better.any():
            return baseline
        return picks[np.where(is_better, surplus - luck, -np.inf).argmax()]

    def _baseline(self, folds: FoldSet) -> tuple[Pick, Floats]:
        """What a rival must beat, with its errors: the tested subset, if it beats the empty one."""
        splits = self.splits(folds)
        weights, by_size, _ = self.curve(folds, SUBSET)
        # Folds have fewer rows, so their own tests may miss a column that the whole passes.
        retested = np.array([self.trained[train].error(test, TESTED) for train, test in splits])
        same_size = by_size[:, self.trained[folds].fits.strict]
        tested = min(retested, same_size, key=lambda errors: weights @ errors)
        empty = by_size[:, EMPTY.point]
        return (TESTED, tested) if weights @ tested < weights @ empty else (EMPTY, empty)

    def final(self, pick: Pick) -> tuple[CoefPath, int]:
        """The model on all rows. A subset has its maximum-likelihood coefficients."""
        path, point = self.trained[self.everything].fits.locate(pick)
        if pick.kind == SUBSET and pick != TESTED and not self.problem.family.is_quadratic:
            found = maximize_likelihood(self.problem, self.candidates, path, point)
            self._separating[self.everything] = found
        return path, point

    def warnings(self, terms: list[str]) -> list[str]:
        """What went wrong in the fit of the `final` model, if anything."""
        pick = self.choose(self.everything)
        path, point = self.trained[self.everything].fits.locate(pick)
        separating = self._separating.get(self.everything, ())
        if pick.kind == SUBSET and len(separating):
            names = ", ".join(terms[j] for j in separating[:5]) + ", ..." * (len(separating) > 5)
            return [
                f"Some rows are predicted perfectly by {names} (separation), as when a level has "
                "no events. Maximum likelihood would be infinite there, so a slight lasso penalty "
                "holds those terms: their signs are right, but their sizes are arbitrary."
            ]
        if path.unbounded is not None and path.unbounded[point]:
            return [
                "The columns that you keep separate some rows, so their coefficients are arbitrary."
            ]
        return [] if path.converged else ["The fit did not converge, so coefficients may be off."]

    def frequency(self, pick: Pick, count: int, seed: int) -> tuple[Floats, Floats]:
        """How often the same pick keeps each column and each term, on bootstrap samples.

        A subset takes a column's terms together, and the lasso takes them one at a time.
        """
        n_blocks = self.sample.fold.size
        label = self.candidates.label
        by_column, by_term = np.zeros(self.candidates.is_kept.size), np.zeros(label.size)
        if pick.kind == RELAXED:  # It keeps the lasso's columns.
            pick = pick._replace(kind=LASSO)

        def vote(k: int) -> Ints:
            drawn = np.random.default_rng([seed, k]).integers(n_blocks, size=n_blocks)
            problem = self.sample.blocks.problem_of(np.bincount(drawn, minlength=n_blocks))
            fits = self.candidates.fit(problem, [pick.kind], stop=pick.point)
            path, point = fits.locate(pick)
            return path.columns[path.values[point] != 0]

        def tally(terms: Ints) -> None:
            by_term[terms] += 1
            by_column[np.unique(label[terms])] += 1

        repeat(vote, count, self.work, tally)
        return by_column / count, (by_column[label] if pick.kind == SUBSET else by_term) / count
