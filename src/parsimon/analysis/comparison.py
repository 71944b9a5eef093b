"""Methods side by side, on the same folds, with all that they learn learned inside each."""

import time
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone, is_classifier

from parsimon.analysis.learners import predicted_mean
from parsimon.designs import MemoryDesign
from parsimon.estimators import columns, parameters
from parsimon.estimators.base import PathModel
from parsimon.estimators.docs import documented
from parsimon.estimators.linear import Ridge
from parsimon.estimators.registry import METHODS
from parsimon.families.base import Family
from parsimon.matrices import Scaling
from parsimon.runtime import containers, inputs, progress, threads
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import AnyMatrix, Bools, Floats, Ints
from parsimon.tables import encode, frame_of
from parsimon.tables.gaps import Gaps, imputed_from
from parsimon.tuning import Folds
from parsimon.tuning.cross_validation import Scores, Trial, cross_validate

EMPTY, FULL = "empty", "all-columns"
_USUAL = ("lasso", "relaxed-lasso", "elastic-net", "ridge", "mcp", "stepwise")
_LEAST_MEAN = 1e-15  # Another library's prediction is kept so far inside the range of the link.


class Fitted(NamedTuple):
    """One model on one fold."""

    eta: Floats  # the linear predictor of the held-out rows
    support: Bools | None
    seconds: float


@documented
def compare(
    X: Any,
    y: ArrayLike,
    methods: Any = None,
    *,
    family: str | Family | None = None,
    cv: Any = 10,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Cross-validate whole methods: imputing, scaling and tuning are redone in every fold.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_rows, n_features)
        The columns. They may have missing values and, in a frame, text.
    methods : sequence or mapping, optional
        Names as on the command line, or any scikit-learn estimators; a mapping names them. By
        default the lasso, the relaxed lasso, the elastic net, ridge, MCP and, for least squares,
        stepwise selection.
    family : str or Family, optional
        The loss, as in `Lasso`. By default binomial if y has two values, else Gaussian.
    cv : int, array of shape (n_rows,), splitter or iterable of (train, test), default=10
        The folds: their number, each row's fold, a scikit-learn splitter, or the rows of each.

    Returns
    -------
    DataFrame
        A row for each method, then ``"all-columns"`` for the unpenalized fit if the rows allow it,
        and ``"empty"`` for the mean. ``error`` is the held-out mean squared error or deviance,
        with its ``se`` over folds. ``size`` is the mean number of columns kept, ``stability`` the
        mean share of them that two folds agree on, and ``seconds`` the time of one fit.

    See Also
    --------
    select : Also chooses among methods, and reports on the winner.
    drop_test : Compares one method with and without a column.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> table = ps.compare(X, y, ["lasso", "ridge"], cv=5)
    >>> table["error"].pow(0.5).round().to_dict()
    {'lasso': 55.0, 'ridge': 55.0, 'all-columns': 55.0, 'empty': 77.0}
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
    design = parameters.design(X, y, sample_weight, family=family, groups=groups).in_memory()
    gaps = data.gaps if data else {}
    label = data.label if data else np.arange(design.n_features)
    column_of = data.owner[label] if data else label
    folds = Folds.make(design, cv, random_state)
    models = _models(methods, design.family, label)
    if data and labels is not None:
        design = replace(design, names=np.array(data.terms, object))
        sources = table.columns.get_indexer(pd.Index(data.sources))
        models = {name: columns.matched(model, labels, sources) for name, model in models.items()}
    if design.n_features + 2 <= min(np.unique(folds[k][0]).size for k in range(len(folds))):
        # The trace of a penalty keeps separated classes finite.
        models[FULL] = Ridge(0.0 if design.family.has_dispersion else 1e-8, family=family)
    models[EMPTY] = None

    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        scores = trials(list(models.values()), design, gaps, folds)
    by_model = list(zip(*scores.notes, strict=True))
    kept = [
        None if fits[0].support is None else [np.unique(column_of[fit.support]) for fit in fits]
        for fits in by_model
    ]
    seconds = [np.mean([fit.seconds for fit in fits]) for fits in by_model]
    return tabulate(list(models), scores, kept, seconds)


def tabulate(
    names: list[str], scores: Scores, kept: Sequence[Any], seconds: ArrayLike
) -> pd.DataFrame:
    """``kept`` has for each method its columns in each fold."""
    error, se = scores.mean, scores.se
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


def _models(methods: Any, family: Family, label: Ints) -> dict[str, Any]:
    if methods is None:
        methods = [name for name in _USUAL if family.is_quadratic or name != "stepwise"]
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
        if own not in (None, family) or is_classifier(method) != family.is_classification:
            raise ValueError(
                f"{name} does not fit the {family.name} family; see the parameter family."
            )
        if (title := name if isinstance(name, str) else repr(name)) in (*models, EMPTY, FULL):
            raise ValueError(f"Two methods are called {title}; name them in a mapping.")
        models[title] = method
    return models


def trials(models: Sequence[Any], design: MemoryDesign, gaps: Gaps, folds: Folds) -> Scores:
    """Each fold's notes are how each model was `Fitted`; a model of None stands for the mean."""

    def trial(k: int) -> Trial:
        train, test = folds[k]
        inner = design.drawn(train, imputed_from(design.X, gaps, train))
        if design.family.needs_pilot:  # All models are fitted and scored with one parameter.
            inner = replace(inner, family=inner.problem.family)
        rows, y = inner.X[test], design.y[test]
        weights = np.ones(test.size) if design.weights is None else design.weights[test]
        found = []
        for model in models:
            start = time.perf_counter()
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "The best alpha is at an end")
                if model is None:
                    eta, support = _mean_alone(inner, test.size)
                elif isinstance(model, PathModel):
                    eta, support = _ours(clone(model), inner, rows)
                else:
                    eta, support = _foreign(clone(model), inner, train, rows, design.weights)
            found.append(Fitted(eta, support, time.perf_counter() - start))
        errors = [np.average(inner.family.deviance(y, fit.eta), weights=weights) for fit in found]
        return Trial(float(weights.sum()), np.array(errors), found)

    return cross_validate(trial, len(folds))


def _link(family: Family, mean: Floats) -> Floats:
    low, high = family.mean_range
    return family.link(mean.astype(float).clip(low + _LEAST_MEAN, high - _LEAST_MEAN))


def _mean_alone(design: MemoryDesign, n_rows: int) -> tuple[Floats, Bools | None]:
    eta = _link(design.family, np.array(design.y_moments[0]))
    if not design.family.null_predicts_mean:
        eta = np.array(design.problem.intercept)
    return np.full(n_rows, eta), np.zeros(design.n_features, bool)


def _ours(model: PathModel, design: MemoryDesign, rows: AnyMatrix) -> tuple[Floats, Bools | None]:
    model._fit(design.twin(Scaling(model.standardize, model.fit_intercept)))
    return model._linear(rows), model._support


def _foreign(
    model: Any, design: MemoryDesign, train: Ints, rows: AnyMatrix, weights: Floats | None
) -> tuple[Floats, Bools | None]:
    options = {} if weights is None else {"sample_weight": weights[train]}
    model.fit(design.X[train], design.y[train], **options)
    has_slopes = np.size(getattr(model, "coef_", ())) == design.n_features
    support = np.ravel(model.coef_) != 0 if has_slopes else None
    return _link(design.family, predicted_mean(model, rows)), support
