"""Does held-out error get worse without a column? A paired out-of-bag bootstrap."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import ndtri
from sklearn.base import clone, is_classifier

from parsimon.analysis import learners
from parsimon.designs import Design
from parsimon.estimators import columns as column_parameters
from parsimon.estimators import parameters
from parsimon.estimators.base import PathModel
from parsimon.estimators.resampled import MOST_RESAMPLES
from parsimon.estimators.square_root import SqrtLasso
from parsimon.runtime import inputs, progress, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.tuning.resamples import Resamples, repeat

_FEWEST_UNITS = 10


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
    """What a learner loses without each column or group, given all the others.

    It is fitted with and without on the same bootstrap samples, tuning included, and scored on
    the rows that they leave out. The standard error is over rows (Efron and Tibshirani 1997), so
    more samples do not make a difference look surer than the data allow.

    Parameters
    ----------
    estimator : scikit-learn regressor or two-class classifier, optional
        By default least squares with twice as many rows as columns, else `SqrtLasso`. A
        classifier is scored by the squared error of its probabilities.
    columns : optional
        Test only these, by name or position, each with its group.
    feature_groups : optional
        As in `GroupLasso`.
    eliminate : bool, default=False
        Remove the most droppable and test again, until none is. Losses are always measured from
        the model with all columns, so they cannot pile up.
    margin : float, default=0.05
        A loss below this share of the mean squared error is immaterial.
    level : float, default=0.95
        Of each one-sided bound.
    groups : array of shape (n_rows,), optional
        Rows with one label are drawn together, and are one unit of evidence.

    Returns
    -------
    DataFrame
        ``change`` in mean squared error, its ``se``, ``lower`` and ``upper``, and a ``verdict``:
        ``"droppable"`` if ``upper`` is below the margin, else ``"needed"`` if ``lower`` is above
        zero, else ``"undecided"``. ``rmse_with`` and ``rmse_without`` are over all samples, and
        ``resampled_with`` and ``resampled_without`` hold an array with that of each sample. With
        ``eliminate``, ``dropped_at`` is the step at which it went.
    """
    design, learner = _prepare(X, y, estimator, sample_weight, groups)
    label, given = column_parameters.groups(feature_groups, design)
    members, names = (
        column_parameters.members(label),
        column_parameters.titles(label, given, design),
    )
    asked = (
        label if columns is None else label[column_parameters.positions(columns, "columns", design)]
    )
    left, gone = np.unique(asked).tolist(), np.empty(0, np.int64)
    rows: list[pd.DataFrame] = []
    z, margin = ndtri(parameters.share(level, "level")), parameters.number(margin, "margin")
    count = parameters.count(n_resamples, "n_resamples", 20, MOST_RESAMPLES)
    eliminate, bags = parameters.flag(eliminate, "eliminate"), _Bags(design, count, random_state)

    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The best alpha is at an end")
        while left:
            found = bags.test(learner, gone, [members[g] for g in left]).set_axis(left)
            found.insert(2, "lower", found["change"] - z * found["se"])
            found.insert(3, "upper", found["change"] + z * found["se"])
            rounding = 1e-12 * design.y_sd**2
            is_droppable = found["upper"] <= margin * found["rmse_with"] ** 2 + rounding
            verdict = np.where(found["lower"] > 0, "needed", "undecided")
            found.insert(0, "verdict", np.where(is_droppable, "droppable", verdict))
            if not (eliminate and is_droppable.any()):
                rows.append(found)
                break
            worst = left[np.where(is_droppable, found["change"], np.inf).argmin()]
            rows.append(found.loc[[worst]].assign(dropped_at=len(rows) + 1))
            gone = np.union1d(gone, members[worst])
            left.remove(worst)
    if not rows:
        raise ValueError("columns names no column to test.")
    table = pd.concat(rows).sort_index()
    if eliminate:
        table["dropped_at"] = table.reindex(columns=["dropped_at"])["dropped_at"].astype("Int64")
    return table.set_axis(pd.Index([names[g] for g in table.index], name="term"))


def _prepare(
    X: Any, y: Any, estimator: Any, weights: Any, groups: Any
) -> tuple[Design, learners.Learner]:
    inputs.refuse_lazy(X)
    if estimator is None:
        design = parameters.design(X, y, weights, True, True, groups=groups)
        if design.rows.size >= 2 * design.n_features + 4:
            return design, learners.least_squares(design)
        rule = SqrtLasso()  # Its alpha depends on the shape alone.
        rule._fit(design)
        return design, learners.path_estimator(design, SqrtLasso(rule.alpha_))
    if isinstance(estimator, PathModel):
        design = parameters.design(X, y, weights, True, True, estimator._family(), groups=groups)
        return design, learners.path_estimator(design, clone(estimator))
    if isinstance(estimator, type) or not all(hasattr(estimator, m) for m in ("fit", "predict")):
        raise ValueError(f"estimator must be a scikit-learn regressor, not {estimator!r}.")
    X = X.tocsr() if sparse.issparse(X) else X if hasattr(X, "shape") else np.asarray(X)
    if len(X.shape) != 2:
        raise ValueError(f"X must have rows and columns, but has shape {X.shape}.")
    # What X may hold is for the estimator to say, so the design gets only its shape.
    family = "binomial" if is_classifier(estimator) else "gaussian"
    blank = sparse.csc_array(X.shape)
    design = parameters.design(blank, y, weights, True, True, family, groups=groups)
    design.names = inputs.column_names(X)
    return design, learners.any_estimator(design, X, estimator)


class _Bags:
    """The samples, and how often each unit is left out of one."""

    def __init__(self, design: Design, count: int, random_state: Any) -> None:
        self._design, self._count = design, count
        # The standard error counts on a plain bootstrap, so classes do not keep their sizes.
        self._draws = draws = Resamples(design, random_state, by_class=False)
        if draws.n_units < _FEWEST_UNITS:
            what = "rows" if design.row_groups is None else "groups"
            raise ValueError(f"The drop test needs {_FEWEST_UNITS} {what}, not {draws.n_units}.")
        self._times_out = sum((draws.bootstrap(k) == 0).astype(float) for k in range(count))
        weights = (
            np.ones(design.rows.size) if design.weights is None else design.weights[draws.rows]
        )
        self._weights = weights * draws.n_units / weights.sum()

    def test(self, learner: learners.Learner, gone: Ints, drops: Sequence[Ints]) -> pd.DataFrame:
        design, draws, n = self._design, self._draws, self._draws.n_units
        is_seen = np.asarray(self._times_out > 0)
        share = is_seen / np.maximum(self._times_out, 1)
        loss = np.zeros((n, len(drops) + 1))  # by unit: with all columns, then without each
        sample_loss, rmse = [], []

        def score(k: int) -> tuple[Ints, Floats, float]:
            counts = draws.bootstrap(k)
            out = np.flatnonzero(counts[draws.unit] == 0)
            out = out[draws.unit[out].argsort(kind="stable")]
            if out.size == 0:
                return out, loss[:0], np.nan
            sample, test = draws.named(counts), draws.rows[out]
            fits = list(learner(sample, test, gone, drops))
            if gone.size:
                fits[0] = next(learner(sample, test, gone[:0], []))
            errors = (np.array(fits).reshape(len(fits), -1) - design.y[test]) ** 2 * self._weights[
                out
            ]
            units, first = np.unique(draws.unit[out], return_index=True)
            errors = errors if units.size == out.size else np.add.reduceat(errors, first, axis=1)
            return units, errors.T, self._weights[out].sum()

        def absorb(result: tuple[Ints, Floats, float]) -> None:
            units, errors, weight = result
            loss[units] += errors * share[units, None]
            sample_loss.append(share[units] @ errors)
            rmse.append(np.sqrt(errors.sum(axis=0) / weight))

        repeat(score, self._count, 10 * design.y.size * design.n_features, absorb)
        change, by_sample = (
            values[:, 1:] - values[:, :1] for values in (loss, np.array(sample_loss))
        )
        mean = change[is_seen].mean(axis=0)
        mse = loss.sum(axis=0) / self._weights[is_seen[draws.unit]].sum()
        floor = change[is_seen].std(axis=0, ddof=1) / is_seen.sum() ** 0.5
        se = np.sqrt(np.maximum(self._variance(change, mean, by_sample, share), floor**2))
        resampled = np.array(rmse).T.copy()
        return pd.DataFrame(
            {
                "change": mean,
                "se": se,
                "rmse_with": mse[0] ** 0.5,
                "rmse_without": mse[1:] ** 0.5,
                "resampled_with": [resampled[0]] * len(drops),
                "resampled_without": list(resampled[1:]),
            }
        )

    def _variance(self, change: Floats, mean: Floats, by_sample: Floats, share: Floats) -> Floats:
        """A unit moves the mean by its own error, and by its part in the fits that test others."""
        influence, chance = (change - mean) * (share > 0)[:, None], np.zeros(mean.size)
        for start in range(0, self._count, 32):
            ks = range(start, min(start + 32, self._count))
            extra = np.array([self._draws.bootstrap(k) for k in ks]) - 1.0
            effect = by_sample[ks] - ((extra < 0) * share) @ change
            influence += extra.T @ effect
            chance += np.vecdot(extra, extra) @ effect**2  # what finitely many samples add
        return np.asarray((influence**2).sum(axis=0) - chance) / np.count_nonzero(share) ** 2
