"""Out-of-bag predictions with and without some columns, for the three kinds of learner."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing

from parsimon.designs import MemoryDesign
from parsimon.estimators.base import PathModel
from parsimon.matrices import Scaling
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.subsets.subset import fine_factor

Learner = Callable[[Ints, Ints, Ints, Sequence[Ints]], Iterator[Floats]]
"""From the rows of a sample, the rows to predict, the columns that are gone, and candidates:
predictions without the columns that are gone, and then without each candidate as well.
"""

_INNER_FOLDS = 5


def least_squares(design: MemoryDesign) -> Learner:
    """One inverse gives the fit without each candidate."""

    def predict(sample: Ints, test: Ints, gone: Ints, drops: Sequence[Ints]) -> Iterator[Floats]:
        problem = design.on(sample)
        live = np.setdiff1d(problem.matrix.norm.nonzero()[0], gone, assume_unique=True)
        place = np.full(problem.matrix.n_columns, -1)
        place[live] = np.arange(live.size)
        gram, Xty = problem.matrix.gram(live), problem.Xty[live]
        chol = fine_factor(gram, problem.matrix.norm[live])
        inverse = chol.solve(np.eye(live.size))
        coef = np.tile(chol.solve(Xty), (len(drops) + 1, 1))
        for row, drop in zip(coef[1:], drops, strict=True):
            at = place[drop][place[drop] >= 0]
            if chol.rest.size:  # A column that was redundant may take over.
                rest = np.delete(np.arange(live.size), at)
                others = fine_factor(gram[np.ix_(rest, rest)], problem.matrix.norm[live[rest]])
                row[rest] = others.solve(Xty[rest])
            elif at.size == 1:
                row -= row[at[0]] / inverse[at[0], at[0]] * inverse[at[0]]
            else:
                row -= np.linalg.solve(inverse[np.ix_(at, at)], row[at]) @ inverse[at]
            row[at] = 0.0
        _, slopes, intercepts = problem.to_user_units(live, coef)
        return iter((design.X[test][:, live] @ slopes.T + intercepts).T)

    return predict


def path_estimator(design: MemoryDesign, estimator: PathModel) -> Learner:
    """A sample is weights, and its fits share their sums. X is never copied."""
    scaling = Scaling(estimator.standardize, estimator.fit_intercept)

    def predict(sample: Ints, test: Ints, gone: Ints, drops: Sequence[Ints]) -> Iterator[Floats]:
        drawn, rows = design.drawn(sample), design.X[test]

        def fit(dropped: Ints) -> PathModel:
            model = copy(estimator)
            model._fit(drawn.twin(scaling._replace(dropped=tuple(dropped.tolist()))))
            return model

        full = fit(gone)
        mean = design.family.mean(full._linear(rows))
        yield mean
        for drop in drops:
            if full._depends_on_unused() or full.coef_[drop].any():
                yield design.family.mean(fit(np.union1d(gone, drop))._linear(rows))
            else:
                yield mean

    return predict


def any_estimator(design: MemoryDesign, X: Any, estimator: Any) -> Learner:
    """It gets the user's own X, with a row for each time that one was drawn."""
    y, weights = design.y, design.weights
    given, splitters = estimator.get_params(), []
    for name in given:
        step, _, parameter = name.rpartition("__")
        owner = given.get(step)
        if parameter == "cv" and not (isinstance(owner, PathModel) and owner._has_own_rule()):
            splitters.append(name)

    def predict(sample: Ints, test: Ints, gone: Ints, drops: Sequence[Ints]) -> Iterator[Floats]:
        template = clone(estimator)
        for name in splitters:
            template.set_params(**{name: _splits(design, sample, given[name])})
        train, new = _safe_indexing(X, sample), _safe_indexing(X, test)
        options = {} if weights is None else {"sample_weight": weights[sample]}
        for drop in (gone, *drops):
            kept = np.setdiff1d(np.arange(design.n_features), np.union1d(gone, drop))
            if kept.size == 0:
                mean = np.average(y[sample], weights=options.get("sample_weight"))
                yield np.full(test.size, mean)
                continue
            model = clone(template).fit(_safe_indexing(train, kept, axis=1), y[sample], **options)
            yield predicted_mean(model, _safe_indexing(new, kept, axis=1))

    return predict


def predicted_mean(model: Any, X: Any) -> Floats:
    """What any scikit-learn model expects of y; of two classes, the chance of the second."""
    return model.predict_proba(X)[:, 1] if is_classifier(model) else np.ravel(model.predict(X))


def _splits(design: MemoryDesign, sample: Ints, cv: Any) -> list[tuple[Ints, Ints]]:
    """Folds for the learner's own tuning, which must not test a row on a copy of itself."""
    labels = sample if design.row_groups is None else design.row_groups[sample]
    clusters, cluster = np.unique(labels, return_inverse=True)
    count = min(cv if isinstance(cv, int) else getattr(cv, "n_splits", _INNER_FOLDS), clusters.size)
    fold = (np.random.default_rng(0).permutation(clusters.size) % count)[cluster]
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]
