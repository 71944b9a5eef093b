"""How well one whole procedure predicts rows that it has not seen."""

from typing import Any

import numpy as np
from sklearn.base import clone

from parsimon.analysis.comparison import trials
from parsimon.designs.held_out import misranked
from parsimon.designs.streamed import MOST_COLUMNS, StreamedDesign, is_tall
from parsimon.estimators import parameters
from parsimon.estimators.base import DEFAULT_FOLDS
from parsimon.estimators.chunked import streamed_design
from parsimon.families.base import Family
from parsimon.tables import Encoded
from parsimon.tuning import Folds
from parsimon.tuning.cross_validation import Scores, Trial, cross_validate

_STREAMED_TESTS = 3  # folds, where each fit reads the rows again


def held_out_error(estimator: Any, data: Encoded, seed: int) -> dict[str, float]:
    """Cross-validate the estimator, its tuning included, beside predicting the mean.

    The score that tuning minimizes is too low, since the winner was picked for it.
    """
    design = parameters.design(data.X, data.y, family=estimator._family()).in_memory()
    y, family = design.y, design.family
    if family.is_classification and (rare := int(min(y.sum(), y.size - y.sum()))) < 3:
        raise ValueError(f"One class has only {rare} rows, and measuring an error needs 3.")
    folds = Folds.make(design, DEFAULT_FOLDS, seed)
    scores = trials([estimator, None], design, data.gaps, folds)
    found = _described(family, scores)
    if family.is_classification:
        tested = [(y[folds[k][1]], fits[0].eta) for k, fits in enumerate(scores.notes)]
        aucs = [1 - misranked(own, eta[:, None], np.ones(own.size))[0] for own, eta in tested]
        is_right = np.concatenate([(eta > 0) == own for own, eta in tested])
        found |= {"auc": float(np.mean(aucs)), "accuracy": float(is_right.mean())}
    return found


def streamed_design_of(data: Encoded) -> StreamedDesign:
    n, p = data.X.shape
    if not is_tall(n, p):
        raise ValueError(
            f"A streamed table needs twice as many rows as terms, and at most {MOST_COLUMNS:,} "
            f"terms; this one has {n:,} and {p:,}. Read it whole, with --no-stream."
        )
    return streamed_design(data.X, {"y": data.y}, data.family)


def streamed_error(estimator: Any, design: StreamedDesign, seed: int) -> dict[str, float]:
    """`held_out_error` from blocks: each fit is tuned on the folds that it is not tested on."""
    count = len(Folds.make(design, DEFAULT_FOLDS, seed))

    def trial(k: int) -> Trial:
        is_test = (np.arange(count) == k).astype(np.int64)
        model, part = clone(estimator), design.part(1 - is_test)
        model._fit(part)
        weight, loss = design.test(is_test, model.path_.family)
        slopes = np.array([model.coef_, np.zeros(design.n_features)])
        intercepts = np.array([model.intercept_, part.problem.intercept])
        return Trial(weight, loss(np.arange(design.n_features), slopes, intercepts))

    n_tests = count if design.family.is_quadratic else min(count, _STREAMED_TESTS)
    return _described(design.family, cross_validate(trial, n_tests))


def _described(family: Family, scores: Scores) -> dict[str, float]:
    """From the scores of a model and then of the mean."""
    return described(family, scores.mean[0], scores.se[0], scores.mean[1], scores.weights.size)


def described(
    family: Family, error: float, se: float, baseline: float, n_folds: int
) -> dict[str, float]:
    """Mean deviances as an answer holds them; a squared error becomes its root."""
    if family.is_quadratic:
        se = se / (2 * error**0.5) if error else 0.0
        found = {"rmse": error**0.5, "se": se, "baseline_rmse": baseline**0.5}
    else:
        found = {"deviance": error, "se": se, "baseline_deviance": baseline}
    return {name: float(value) for name, value in found.items()} | {"folds": n_folds}
