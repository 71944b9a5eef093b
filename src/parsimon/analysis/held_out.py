"""How well a whole procedure predicts rows that it has not seen."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import KFold

from parsimon.runtime import progress
from parsimon.runtime.arrays import Floats, Matrix


class HeldOut(NamedTuple):
    """The root mean squared error with its standard error, and that of predicting the mean."""

    rmse: float
    se: float
    baseline_rmse: float
    folds: int


def held_out_error(estimator: Any, X: Matrix, y: Floats, seed: int, n_folds: int = 10) -> HeldOut:
    """Cross-validate the estimator, its tuning included.

    The score that tuning minimizes is too low, since the winner was picked for it.
    """
    n_folds = min(n_folds, y.size)
    errors, baseline = np.empty(y.size), np.empty(y.size)
    with progress.task(n_folds) as advance, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha is at an end")
        for _, test in KFold(n_folds, shuffle=True, random_state=seed).split(y):
            weights = np.ones(y.size)
            weights[test] = 0.0
            model = clone(estimator).fit(X, y, sample_weight=weights)
            errors[test] = (y[test] - model.predict(X[test])) ** 2
            baseline[test] = (y[test] - np.average(y, weights=weights)) ** 2
            advance(1)
    rmse = float(errors.mean()) ** 0.5
    se = float(errors.std(ddof=1)) / y.size**0.5 / (2 * rmse) if rmse else 0.0
    return HeldOut(rmse, se, float(baseline.mean()) ** 0.5, n_folds)
