"""The one list of estimators, and how to put the same question to each of them.

A class joins by being public. What applies to it follows from its tags and its parameters.
"""

import numpy as np
from oracles import draw
from sklearn.base import clone, is_classifier
from sklearn.utils import get_tags

import parsimon as ps

_FEWER_DRAWS = {"n_resamples": 4, "n_draws": 2000, "burn_in": 200}


def takes(model, *names):
    """Whether it has any of these parameters."""
    return any(name in model.get_params() for name in names)


def altered(model, **settings):
    """An unfitted copy, with those of the settings that it has."""
    return clone(model).set_params(**{k: v for k, v in settings.items() if takes(model, k)})


MODELS = [
    altered(public(), **_FEWER_DRAWS)
    for public in (getattr(ps, name) for name in ps.__all__)
    if hasattr(public, "fit")
]


def name_of(model):
    return type(model).__name__


def family_of(model):
    if is_classifier(model):
        return "binomial"
    return "poisson" if get_tags(model).target_tags.positive_only else "gaussian"


def draws_at_random(model):
    return takes(model, *_FEWER_DRAWS)


def target_for(model, y):
    """Classes or counts that rise with y, if the model needs them."""
    if family_of(model) == "gaussian":
        return y
    if family_of(model) == "binomial":  # The noise keeps the classes from being separable.
        noise = np.random.default_rng(0).logistic(size=y.size)
        return (2 * (y - y.mean()) / y.std() > noise).astype(float)
    return np.round(np.exp(1 + 0.7 * (y - y.mean()) / y.std()))


def data_for(model, n=60, p=6, **options):
    if isinstance(model, ps.ADL) and p > n:  # It is the lags that are to outnumber the rows.
        p = n // model.max_lag
    X, y = draw(n, p, **options)
    return X, target_for(model, y)


def fit(model, X, y, weights=None, **arguments):
    if weights is not None:
        arguments["sample_weight"] = weights
    return clone(model).fit(X, y, **arguments)


def output(model, X, y):
    """What a fitted model makes of these rows, as numbers that every coefficient moves."""
    if isinstance(model, ps.ADL):
        return model.predict(X, y)[model.max_lag :]
    return model.linear_predictor(X) if hasattr(model, "predict") else model.transform(X)


def answer(model, X, y, weights=None):
    return output(fit(model, X, y, weights), X, y)
