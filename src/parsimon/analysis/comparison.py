"""Methods side by side, on the same folds, with all that they learn learned inside each."""

import time
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from parsimon.analysis.learners import predicted_mean
from parsimon.designs import Design, Family, Scaling
from parsimon.estimators import columns, parameters
from parsimon.estimators.base import PathModel
from parsimon.estimators.linear import Ridge
from parsimon.estimators.registry import METHODS
from parsimon.runtime import containers, inputs, progress, threads
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import Bools, Floats, Ints, Matrix
from parsimon.tables import encode, frame_of
from parsimon.tables.gaps import Gaps, imputed_from
from parsimon.tuning import Folds
from parsimon.tuning.tuner import mean_and_se

EMPTY, FULL = "empty", "all-columns"
_USUAL = ("lasso", "relaxed-lasso", "elastic-net", "ridge", "mcp", "stepwise")
# The range in which a predicted mean has a finite link
_MEANS = {
    Family.GAUSSIAN: (-np.inf, np.inf),
    Family.BINOMIAL: (1e-15, 1 - 1e-15),
    Family.POISSON: (1e-15, np.inf),
}


class Trial(NamedTuple):
    """One model on one fold."""

    eta: Floats  # the linear predictor of the held-out rows
    support: Bools | None
    seconds: float


def compare(
    X: Any,
    y: ArrayLike,
    methods: Any = None,
    *,
    family: str | None = None,
    cv: Any = 10,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Cross-validate whole methods: imputing, scaling and tuning are redone in every fold.

    Parameters
    ----------
    X : array, sparse matrix or frame
        It may have missing values and, in a frame, text.
    methods : sequence or mapping, optional
        Names as on the command line, or any scikit-learn estimators; a mapping names them.
    family : {"gaussian", "binomial", "poisson"}, optional
        By default binomial if y has two values, else Gaussian.

    Returns
    -------
    DataFrame
        A row for each method, then ``"all-columns"`` for the unpenalized fit if the rows allow it,
        and ``"empty"`` for the mean. ``error`` is the held-out mean squared error or deviance,
        with its ``se`` over folds. ``size`` is the mean number of columns kept, ``stability`` the
        mean share of them that two folds agree on, and ``seconds`` the time of one fit.
    """
    inputs.refuse_lazy(X)
    check_order(X=X, y=y, sample_weight=sample_weight, groups=groups, cv=cv)
    X = containers.readable(containers.masked_as_nan(X))
    y = containers.readable(y, "y")
    labels = getattr(X, "columns", None)
    data = None
    if hasattr(X, "columns") or (isinstance(X, np.ndarray) and X.ndim == 2 and pd.isna(X).any()):
        table = frame_of(X)
        data = encode(table, None)
        X = data.X
    family = family or ("binomial" if pd.unique(np.ravel(y)).size == 2 else "gaussian")
    design = parameters.design(X, y, sample_weight, True, True, family, groups=groups)
    gaps = data.gaps if data else {}
    label = data.label if data else np.arange(design.n_features)
    column_of = data.owner[label] if data else label
    folds = Folds.make(design, cv, random_state)
    models = _models(methods, family, label)
    if data and labels is not None:
        design.names = np.array(data.terms, object)
        sources = table.columns.get_indexer(pd.Index(data.sources))
        models = {name: columns.matched(model, labels, sources) for name, model in models.items()}
    if design.n_features + 2 <= min(np.unique(folds[k][0]).size for k in range(len(folds))):
        # The trace of a penalty keeps separated classes finite.
        models[FULL] = Ridge(0.0 if family == "gaussian" else 1e-8, family=family)
    models[EMPTY] = None

    weights, errors, supports, seconds = [], [], [], []
    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        for test, found in trials(list(models.values()), design, gaps, folds):
            share = np.ones(test.size) if design.weights is None else design.weights[test]
            weights.append(share.sum())
            errors.append([share @ design.family.deviance(design.y[test], t.eta) for t in found])
            supports.append([t.support for t in found])
            seconds.append([t.seconds for t in found])
    means = np.array(errors) / np.array(weights)[:, None]
    kept = [
        None if column[0] is None else [np.unique(column_of[mask]) for mask in column]
        for column in zip(*supports, strict=True)
    ]
    return tabulate(list(models), means, np.array(weights), kept, np.mean(seconds, axis=0))


def tabulate(
    names: list[str], errors: Floats, weights: Floats, kept: Sequence[Any], seconds: ArrayLike
) -> pd.DataFrame:
    """``errors`` has a row for each fold; ``kept`` has for each method its columns in each."""
    error, se = mean_and_se(errors, weights)
    sizes = [np.nan if sets is None else np.mean([len(s) for s in sets]) for sets in kept]
    stability = [np.nan if sets is None else _agreement(sets) for sets in kept]
    table = {"error": error, "se": se, "size": sizes, "stability": stability, "seconds": seconds}
    return pd.DataFrame(table, index=pd.Index(names, name="method"))


def _agreement(sets: Sequence[Ints]) -> float:
    """Jaccard's index, averaged over pairs of folds."""
    used = np.unique(np.concatenate(sets))
    is_in = np.array([np.isin(used, kept) for kept in sets], float)
    both, sizes = is_in @ is_in.T, is_in.sum(axis=1)
    either = sizes + sizes[:, None] - both
    shares = np.where(either, both / np.maximum(either, 1), 1.0)[np.triu_indices(len(sets), 1)]
    return float(shares.mean()) if shares.size else np.nan


def _models(methods: Any, family: str, label: Ints) -> dict[str, Any]:
    if methods is None:
        methods = [name for name in _USUAL if family == "gaussian" or name != "stepwise"]
    if isinstance(methods, str) or hasattr(methods, "fit"):
        methods = [methods]
    pairs = methods.items() if isinstance(methods, Mapping) else ((m, m) for m in methods)
    models: dict[str, Any] = {}
    for name, method in pairs:
        if not hasattr(method, "fit"):
            entry = METHODS[parameters.choice(method, "Each of methods", METHODS)]
            method = entry.make()
            wanted = {"family": family, "feature_groups": label if entry.selects else None}
            method.set_params(**{k: v for k, v in wanted.items() if k in method.get_params()})
        own = method._family() if isinstance(method, PathModel) else None
        if own not in (None, family) or (is_classifier(method) != (family == "binomial")):
            raise ValueError(f"{name} does not fit the {family} family; see the parameter family.")
        if (title := name if isinstance(name, str) else repr(name)) in (*models, EMPTY, FULL):
            raise ValueError(f"Two methods are called {title}; name them in a mapping.")
        models[title] = method
    return models


def trials(
    models: Sequence[Any], design: Design, gaps: Gaps, folds: Folds
) -> Iterator[tuple[Ints, list[Trial]]]:
    """For each fold, its held-out rows and a trial of each model; None stands for the mean."""
    for k in range(len(folds)):
        train, test = folds[k]
        inner = design.drawn(train, imputed_from(design.X, gaps, train))
        rows = inner.X[test]
        found = []
        for model in models:
            start = time.perf_counter()
            with progress.part(1 / len(folds) / len(models)), warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The best alpha is at an end")
                if model is None:
                    eta, support = _mean_alone(inner, test.size)
                elif isinstance(model, PathModel):
                    eta, support = _ours(clone(model), inner, rows)
                else:
                    eta, support = _foreign(clone(model), inner, train, rows, design.weights)
            found.append(Trial(eta, support, time.perf_counter() - start))
        yield test, found


def _link(family: Family, mean: Floats) -> Floats:
    return family.link(mean.astype(float).clip(*_MEANS[family]))


def _mean_alone(design: Design, n_rows: int) -> tuple[Floats, Bools | None]:
    mean = np.full(n_rows, np.average(design.y, weights=design.weights))
    return _link(design.family, mean), np.zeros(design.n_features, bool)


def _ours(model: PathModel, design: Design, rows: Matrix) -> tuple[Floats, Bools | None]:
    model._fit(design.twin(Scaling(model.standardize, model.fit_intercept)))
    return model._linear(rows), model._support


def _foreign(
    model: Any, design: Design, train: Ints, rows: Matrix, weights: Floats | None
) -> tuple[Floats, Bools | None]:
    options = {} if weights is None else {"sample_weight": weights[train]}
    model.fit(design.X[train], design.y[train], **options)
    has_slopes = np.size(getattr(model, "coef_", ())) == design.n_features
    support = np.ravel(model.coef_) != 0 if has_slopes else None
    return _link(design.family, predicted_mean(model, rows)), support
