"""How well one whole procedure predicts rows that it has not seen."""

from typing import Any

import numpy as np

from parsimon.analysis.comparison import trials
from parsimon.designs import Family
from parsimon.estimators import parameters
from parsimon.runtime.families import misranked
from parsimon.tables import Encoded
from parsimon.tuning import Folds


def held_out_error(estimator: Any, data: Encoded, seed: int) -> dict[str, float]:
    """Cross-validate the estimator, its tuning included, beside predicting the mean.

    The score that tuning minimizes is too low, since the winner was picked for it.
    """
    design, y = parameters.design(data.X, data.y, None, True, True, data.family), data.y
    family = design.family
    if family is Family.BINOMIAL and (rare := int(min(y.sum(), y.size - y.sum()))) < 3:
        raise ValueError(f"One class has only {rare} rows, and measuring an error needs 3.")
    folds, (eta, level), aucs = Folds.make(design, 10, seed), np.empty((2, y.size)), []
    for test, (fit, mean) in trials([estimator, None], design, data.gaps, folds):
        eta[test], level[test] = fit.eta, mean.eta
        if family is Family.BINOMIAL:
            aucs.append(1 - misranked(y[test], eta[test, None], np.ones(test.size))[0])
    errors, baseline = family.deviance(y, eta), family.deviance(y, level).mean()
    found = described(family, errors.mean(), errors.std(ddof=1) / y.size**0.5, baseline, len(folds))
    if aucs:
        found |= {"auc": float(np.mean(aucs)), "accuracy": float(np.mean((eta > 0) == y))}
    return found


def described(family: Family, error: Any, se: Any, baseline: Any, n_folds: int) -> dict[str, float]:
    """Mean deviances as an answer holds them; a squared error becomes its root."""
    if family is Family.GAUSSIAN:
        se = se / (2 * error**0.5) if error else 0.0
        found = {"rmse": error**0.5, "se": se, "baseline_rmse": baseline**0.5}
    else:
        found = {"deviance": error, "se": se, "baseline_deviance": baseline}
    return {name: float(value) for name, value in found.items()} | {"folds": n_folds}
