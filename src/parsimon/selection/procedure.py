"""The choice of one model, and the honest error of making that choice.

A training set is a set of folds. Choosing within one needs fits on its own subsets, and those
recur from one outer fold to the next, so ten folds nested in ten cost 56 fits and not 121.
"""

from typing import NamedTuple

import numpy as np

from parsimon.designs import Family
from parsimon.runtime.arrays import Floats, Ints
from parsimon.selection.candidates import FULL, LASSO, RELAXED, SUBSET, Candidates, Fits
from parsimon.selection.sample import Sample
from parsimon.solvers.path import CoefPath
from parsimon.tuning.resamples import repeat
from parsimon.tuning.tuner import mean_and_se

FoldSet = frozenset[int]

STRICT = -1  # the point of the subset path that its own test picks
# A rival must save so many times what a useless column gains on its own rows: once, and again for
# each column that it adds. Larger subsets have failed their test on these very rows, and need more.
_ODDS, _PRICE = {SUBSET: 30, RELAXED: 14, LASSO: 14}, 0.25
_MATERIAL = 0.005  # the share of the error that is worth more columns


class Pick(NamedTuple):
    kind: str
    point: int


EMPTY, _HOLDER = Pick(SUBSET, 0), Pick(SUBSET, STRICT)


class Trained(NamedTuple):
    """The fits on one training set, and for some other folds their errors by kind."""

    fits: Fits
    errors: dict[int, dict[str, Floats]]

    def locate(self, pick: Pick) -> tuple[CoefPath, int]:
        path = self.fits.paths[pick.kind]
        return path, self.fits.strict if pick.point == STRICT else min(pick.point, len(path) - 1)

    def error(self, fold: int, pick: Pick) -> float:
        return float(self.errors[fold][pick.kind][self.locate(pick)[1]])


class Procedure:
    def __init__(self, sample: Sample, candidates: Candidates) -> None:
        self.sample, self.candidates = sample, candidates
        self.everything = frozenset(sample.fold.tolist())
        self.problem = sample.blocks.problem_of(self.counts(self.everything))
        self.kinds = candidates.kinds(self.problem)
        self.is_binomial = getattr(self.problem, "family", None) is Family.BINOMIAL
        self.work = 20 * self.problem.n_columns * self.problem.column_cost
        self.outer = self.splits(self.everything, len(self.everything) * 2 // 5)
        self.trained: dict[FoldSet, Trained] = {}
        self._weights: dict[int, float] = {}

    def counts(self, folds: FoldSet) -> Ints:
        return np.isin(self.sample.fold, list(folds)).astype(np.int64)

    def splits(self, folds: FoldSet, first: int | None = None) -> list[tuple[FoldSet, int]]:
        """Training sets within these folds, each with the fold that tests it."""
        if not self.sample.is_ordered:
            return [(folds - {k}, k) for k in sorted(folds)]
        first = max(len(self.everything) // 5, 1) if first is None else first
        return [(frozenset(range(k)), k) for k in range(first, len(folds))]

    def train(self) -> None:
        tests: dict[FoldSet, set[int]] = {self.everything: set()}
        for folds in (self.everything, *(train for train, _ in self.outer)):
            for train, test in self.splits(folds):
                tests.setdefault(train, set()).add(test)
        jobs = list(tests.items())

        def run(k: int) -> tuple[FoldSet, Trained]:
            train, counts = jobs[k][0], self.counts(jobs[k][0])
            blocks = self.sample.taught_by(counts) if k else self.sample.blocks
            fits = self.candidates.fit(blocks.problem_of(counts) if k else self.problem, self.kinds)
            errors = {}
            for test in jobs[k][1]:
                self._weights[test], loss = blocks.test(self.counts(frozenset([test])))
                errors[test] = {
                    kind: loss(path.columns, path.values, path.intercept)
                    for kind, path in fits.paths.items()
                }
            return train, Trained(fits, errors)

        repeat(run, len(jobs), self.work, lambda done: self.trained.update([done]))

    def weights(self, splits: list[tuple[FoldSet, int]]) -> Floats:
        return np.array([self._weights[test] for _, test in splits])

    def curve(self, folds: FoldSet, kind: str) -> Floats:
        """The held-out errors within these folds: a row for each fold, a column for each point."""
        points = np.arange(len(self.trained[folds].fits.paths[kind]))
        rows = (self.trained[train].errors[test][kind] for train, test in self.splits(folds))
        return np.array([row[np.minimum(points, row.size - 1)] for row in rows])

    def best_of(self, folds: FoldSet, kind: str) -> Pick:
        if kind in (SUBSET, FULL):
            return Pick(kind, STRICT if kind == SUBSET else 0)
        return Pick(
            kind, int((self.weights(self.splits(folds)) @ self.curve(folds, kind)).argmin())
        )

    def choose(self, folds: FoldSet) -> Pick:
        """The strict subset, unless held-out rows show that something else predicts better."""
        splits, own = self.splits(folds), self.trained[folds].fits
        if not splits:
            return Pick(SUBSET, STRICT)
        weights, kinds = self.weights(splits), (SUBSET, RELAXED, LASSO)
        picks = [Pick(kind, point) for kind in kinds for point in range(len(own.paths[kind]))]
        errors = np.hstack([self.curve(folds, kind) for kind in kinds])
        sizes = np.concatenate([(own.paths[kind].values != 0).sum(axis=1) for kind in kinds])
        mean = mean_and_se(errors, weights)[0]
        # Folds have fewer rows, so their own tests may miss a column that the whole passes.
        tested = np.array([self.trained[train].error(test, _HOLDER) for train, test in splits])
        held = min(tested, errors[:, own.strict], key=lambda row: weights @ row)
        holder, held = (
            (_HOLDER, held) if weights @ held < weights @ errors[:, 0] else (EMPTY, errors[:, 0])
        )

        gain, se = mean_and_se(held[:, None] - errors, weights)
        # What one useless column takes off the error of the rows that it is fitted to
        chance = (1.0 if self.is_binomial else mean.min()) / (self.sample.evidence * weights.sum())
        added = sizes - sizes[own.strict * (holder != EMPTY)]
        surplus = gain - _PRICE * chance * added
        odds = np.array([_ODDS[pick.kind] for pick in picks])
        least = np.maximum(np.maximum(odds * chance, se), _MATERIAL * mean) + 1e-10 * mean[0]
        if len(splits) < 2 or not (surplus > least).any():
            return holder
        return picks[np.where(surplus > least, surplus - odds * chance, -np.inf).argmax()]

    def warnings(self) -> list[str]:
        """What went wrong in the fit of the chosen model, if anything."""
        path, point = self.trained[self.everything].locate(self.choose(self.everything))
        if path.unbounded is not None and path.unbounded[point]:
            return [
                "The columns that you keep separate some rows, so their coefficients are arbitrary."
            ]
        return [] if path.converged else ["The fit did not converge, so coefficients may be off."]

    def frequency(self, pick: Pick, count: int, seed: int) -> Floats:
        """How often each column is kept by the same pick, on bootstrap samples of the blocks."""
        label, n_blocks = self.candidates.label, self.sample.fold.size
        votes, kind = np.zeros(label.max() + 1), LASSO if pick.kind == RELAXED else pick.kind

        def vote(k: int) -> Ints:
            drawn = np.random.default_rng([seed, k]).integers(n_blocks, size=n_blocks)
            problem = self.sample.blocks.problem_of(np.bincount(drawn, minlength=n_blocks))
            fits = self.candidates.fit(problem, [kind], stop=pick.point)
            path, point = Trained(fits, {}).locate(pick._replace(kind=kind))
            return np.unique(label[path.columns[path.values[point] != 0]])

        repeat(vote, count, self.work, lambda kept: np.add.at(votes, kept, 1))
        return votes / count
