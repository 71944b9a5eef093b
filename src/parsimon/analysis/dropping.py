"""Does held-out error get worse without a column? A paired out-of-bag bootstrap."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import is_classifier

from parsimon.analysis import learners
from parsimon.analysis.out_of_bag import Bags
from parsimon.designs import MemoryDesign
from parsimon.estimators import columns as column_parameters
from parsimon.estimators import parameters
from parsimon.estimators.base import PathModel
from parsimon.estimators.docs import documented
from parsimon.estimators.resampled import MOST_RESAMPLES
from parsimon.estimators.sqrt_lasso import SqrtLasso
from parsimon.runtime import containers, inputs, progress, threads
from parsimon.runtime.alignment import check_order


@documented
def drop_test(
    X: Any,
    y: ArrayLike,
    estimator: Any = None,
    *,
    columns: Any = None,
    feature_groups: Any = None,
    eliminate: bool = False,
    margin: float = 0.05,
    level: float = 0.95,
    n_resamples: int = 500,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Measure what a learner loses without each column or group, given all the others.

    It is fitted with and without on the same bootstrap samples, tuning included, and scored on
    the rows that they leave out. The standard error is over rows, so more samples do not make a
    difference look surer than the data allow.

    Parameters
    ----------
    estimator : scikit-learn regressor or two-class classifier, optional
        By default least squares with twice as many rows as columns, else `SqrtLasso`. A
        classifier is scored by the squared error of its probabilities.
    columns : column or sequence of columns, optional
        Test only these, by name or position, each with its group.
    eliminate : bool, default=False
        Remove the most droppable and test again, until none is. Losses are always measured from
        the model with all columns, so they cannot pile up.
    margin : float, default=0.05
        A loss below this share of the mean squared error is immaterial.
    level : float, default=0.95
        The confidence of each one-sided bound.
    n_resamples : int, default=500
        The number of bootstrap samples, at least 20.
    groups : array of shape (n_rows,), optional
        Rows with one label are drawn together, and are one unit of evidence.

    Returns
    -------
    DataFrame
        The ``change`` in mean squared error, its ``se``, ``lower`` and ``upper``, and a
        ``verdict``: "droppable" if ``upper`` is below the margin, else "needed" if ``lower`` is
        above zero, else "undecided". ``rmse_with`` and ``rmse_without`` are over all samples, and
        ``resampled_with`` and ``resampled_without`` hold an array with that of each sample. With
        ``eliminate``, ``dropped_at`` is the step at which it went.

    See Also
    --------
    intervals : For the size of a coefficient, in place of its use in predicting.
    key_regressors : The same question of one least-squares fit, on its own rows.
    parsimon.plot.drop_test : Draws the table.

    References
    ----------
    Efron and Tibshirani (1997), Improvements on cross-validation: the .632+ bootstrap method,
    J. Amer. Statist. Assoc. 92.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.drop_test(X, y, columns=["age", "bmi"])["verdict"].to_dict()
    {'age': 'droppable', 'bmi': 'needed'}
    """
    X = containers.collected(X)
    labels = getattr(X, "columns", None)
    feature_groups = column_parameters.in_order(feature_groups, "feature_groups", labels)
    columns = column_parameters.in_order(columns, "columns", labels)
    if isinstance(estimator, PathModel):
        estimator = column_parameters.matched(estimator, labels)
    design, learner = _prepare(X, y, estimator, sample_weight, groups)
    label, given = column_parameters.groups(feature_groups, design)
    members = column_parameters.members(label)
    names = column_parameters.titles(label, given, design)
    if columns is not None:
        label = label[column_parameters.positions(columns, "columns", design)]
    left = np.unique(label).tolist()
    if not left:
        raise ValueError("columns names no column to test.")
    level, margin = parameters.share(level, "level"), parameters.number(margin, "margin")
    eliminate = parameters.flag(eliminate, "eliminate")
    count = parameters.count(n_resamples, "n_resamples", 20, MOST_RESAMPLES)
    bags = Bags(design, count, random_state)

    gone = np.empty(0, np.int64)
    rows: list[pd.DataFrame] = []
    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha is at an end")
        while left:
            found = bags.test(learner, gone, [members[g] for g in left]).set_axis(left)
            _add_verdicts(found, level, margin, design.y_moments[1])
            is_droppable = found["verdict"] == "droppable"
            if not (eliminate and is_droppable.any()):
                rows.append(found)
                break
            weakest = left[np.where(is_droppable, found["change"], np.inf).argmin()]
            rows.append(found.loc[[weakest]].assign(dropped_at=len(rows) + 1))
            gone = np.union1d(gone, members[weakest])
            left.remove(weakest)
    table = pd.concat(rows).sort_index()
    if eliminate:
        table["dropped_at"] = table.reindex(columns=["dropped_at"])["dropped_at"].astype("Int64")
    return table.set_axis(pd.Index([names[g] for g in table.index], name="term"))


def _add_verdicts(table: pd.DataFrame, level: float, margin: float, y_sd: float) -> None:
    reach = ndtri(level) * table["se"]
    table.insert(2, "lower", table["change"] - reach)
    table.insert(3, "upper", table["change"] + reach)
    rounding = 1e-12 * y_sd**2
    is_droppable = table["upper"] <= margin * table["rmse_with"] ** 2 + rounding
    verdicts = np.select([is_droppable, table["lower"] > 0], ["droppable", "needed"], "undecided")
    table.insert(0, "verdict", verdicts)


def _prepare(
    X: Any, y: Any, estimator: Any, weights: Any, groups: Any
) -> tuple[MemoryDesign, learners.Learner]:
    inputs.refuse_lazy(X)
    if estimator is None:
        design = parameters.design(X, y, weights, groups=groups).in_memory()
        if design.rows.size >= 2 * design.n_features + 4:
            return design, learners.least_squares(design)
        rule = SqrtLasso()  # Its alpha depends on the shape alone.
        rule._fit(design)
        return design, learners.path_estimator(design, SqrtLasso(rule.alpha_))
    if isinstance(estimator, PathModel):
        family = estimator._family()
        design = parameters.design(X, y, weights, family=family, groups=groups).in_memory()
        return design, learners.path_estimator(design, estimator)
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise ValueError(f"estimator must be a scikit-learn regressor, not {estimator!r}.")
    check_order(X=X, y=y, sample_weight=weights, groups=groups)
    X = containers.readable(X)
    if sparse.issparse(X):
        X = X.tocsr()
    elif not hasattr(X, "shape"):
        X = np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"X must have rows and columns, but has shape {X.shape}.")
    # What X may hold is for the estimator to say, so the design gets only its shape.
    name = "binomial" if is_classifier(estimator) else "gaussian"
    blank = sparse.csc_array(X.shape)
    design = parameters.design(blank, y, weights, family=name, groups=groups).in_memory()
    design = replace(design, names=inputs.column_names(X))
    return design, learners.any_estimator(design, X, estimator)
