"""How well a whole procedure predicts rows that it has not seen."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone

from parsimon.designs import Family
from parsimon.designs.families import misranked
from parsimon.estimators import parameters
from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Matrix
from parsimon.tuning import Folds


def held_out_error(estimator: Any, X: Matrix, y: Floats, seed: int) -> dict[str, float]:
    """Cross-validate the estimator, its tuning included, beside predicting the mean.

    The score that tuning minimizes is too low, since the winner was picked for it.
    """
    design = parameters.design(X, y, None, True, True, getattr(estimator, "family", "gaussian"))
    family = design.family
    if family is Family.BINOMIAL and (rare := int(min(y.sum(), y.size - y.sum()))) < 3:
        raise ValueError(f"One class has only {rare} rows, and measuring an error needs 3.")
    folds = Folds.make(design, 10, seed)
    eta, mean, aucs = np.empty(y.size), np.empty(y.size), []
    with progress.task(len(folds)) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha is at an end")
        for train, test in map(folds.__getitem__, range(len(folds))):
            weights = np.bincount(train, minlength=y.size)
            model = clone(estimator).fit(X, y, sample_weight=weights)
            eta[test], mean[test] = model.linear_predictor(X[test]), y[train].mean()
            if family is Family.BINOMIAL:
                aucs.append(1 - misranked(y[test], eta[test, None], np.ones(test.size))[0])
            advance(1)
    errors, baseline = family.deviance(y, eta), family.deviance(y, family.link(mean)).mean()
    error, se = errors.mean(), errors.std(ddof=1) / y.size**0.5
    if family is Family.GAUSSIAN:
        se = se / (2 * error**0.5) if error else 0.0
        found = {"rmse": error**0.5, "se": se, "baseline_rmse": baseline**0.5}
    else:
        found = {"deviance": error, "se": se, "baseline_deviance": baseline}
    if aucs:
        found |= {"auc": np.mean(aucs), "accuracy": np.mean((eta > 0) == y)}
    return {name: float(value) for name, value in found.items()} | {"folds": len(folds)}
