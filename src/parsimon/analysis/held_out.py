"""How well one whole procedure predicts rows that it has not seen."""

from typing import Any

import numpy as np
from sklearn.base import clone

from parsimon.analysis.comparison import trials
from parsimon.designs import FAMILIES, Family, Scaling
from parsimon.designs.streamed import MOST_COLUMNS, StreamedDesign, is_tall
from parsimon.estimators import parameters
from parsimon.estimators.base import DEFAULT_FOLDS
from parsimon.estimators.chunked import streamed_design
from parsimon.runtime.families import misranked
from parsimon.tables import Encoded
from parsimon.tuning import Folds
from parsimon.tuning.tuner import mean_and_se

_STREAMED_TESTS = 3  # folds, where each fit reads the rows again


def held_out_error(estimator: Any, data: Encoded, seed: int) -> dict[str, float]:
    """Cross-validate the estimator, its tuning included, beside predicting the mean.

    The score that tuning minimizes is too low, since the winner was picked for it.
    """
    design = parameters.design(data.X, data.y, None, True, True, data.family)
    y, family = design.y, design.family
    if family is Family.BINOMIAL and (rare := int(min(y.sum(), y.size - y.sum()))) < 3:
        raise ValueError(f"One class has only {rare} rows, and measuring an error needs 3.")
    folds = Folds.make(design, DEFAULT_FOLDS, seed)
    eta, level = np.empty((2, y.size))  # held-out linear predictors: the fit's, and the mean's
    aucs = []
    for test, (fit, mean) in trials([estimator, None], design, data.gaps, folds):
        eta[test], level[test] = fit.eta, mean.eta
        if family is Family.BINOMIAL:
            aucs.append(1 - misranked(y[test], eta[test, None], np.ones(test.size))[0])
    errors, baseline = family.deviance(y, eta), family.deviance(y, level).mean()
    found = described(family, errors.mean(), errors.std(ddof=1) / y.size**0.5, baseline, len(folds))
    if aucs:
        found |= {"auc": float(np.mean(aucs)), "accuracy": float(np.mean((eta > 0) == y))}
    return found


def streamed_design_of(data: Encoded) -> StreamedDesign:
    n, p = data.X.shape
    if not is_tall(n, p):
        raise ValueError(
            f"A streamed table needs twice as many rows as terms, and at most {MOST_COLUMNS:,} "
            f"terms; this one has {n:,} and {p:,}. Read it whole, with --no-stream."
        )
    return streamed_design(data.X, {"y": data.y}, Scaling(), None, FAMILIES[data.family])


def streamed_error(estimator: Any, design: StreamedDesign, seed: int) -> dict[str, float]:
    """`held_out_error` from blocks: each fit is tuned on the folds that it is not tested on."""
    count = len(Folds.make(design, DEFAULT_FOLDS, seed))
    errors, weights = [], []
    for k in range(count if design.family is Family.GAUSSIAN else min(count, _STREAMED_TESTS)):
        is_test = (np.arange(count) == k).astype(np.int64)
        model, part = clone(estimator), design.part(1 - is_test)
        model._fit(part)
        weight, loss = design.test(is_test)
        slopes = np.array([model.coef_, np.zeros(design.n_features)])
        levels = np.array([model.intercept_, part.problem.y_center])
        errors.append(loss(np.arange(design.n_features), slopes, levels))
        weights.append(weight)
    (error, baseline), (se, _) = mean_and_se(np.array(errors), np.array(weights))
    return described(design.family, error, se, baseline, len(errors))


def described(
    family: Family, error: float, se: float, baseline: float, n_folds: int
) -> dict[str, float]:
    """Mean deviances as an answer holds them; a squared error becomes its root."""
    if family is Family.GAUSSIAN:
        se = se / (2 * error**0.5) if error else 0.0
        found = {"rmse": error**0.5, "se": se, "baseline_rmse": baseline**0.5}
    else:
        found = {"deviance": error, "se": se, "baseline_deviance": baseline}
    return {name: float(value) for name, value in found.items()} | {"folds": n_folds}
