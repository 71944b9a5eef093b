"""Confidence intervals for every coefficient, whether or not a fit would keep its column."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import ndtri, stdtrit

from parsimon.analysis.debiased import debiased
from parsimon.designs import Design, Family, Scaling
from parsimon.estimators import parameters
from parsimon.estimators.linear import Lasso
from parsimon.estimators.resampled import MOST_RESAMPLES
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats
from parsimon.solvers.active_set import ActiveSet
from parsimon.solvers.least_squares import ALIASED, null_space, refined
from parsimon.solvers.path import CoefPath
from parsimon.solvers.penalized import Penalized
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.tuning.criteria import check_frequencies
from parsimon.tuning.evident import evident
from parsimon.tuning.resamples import Resamples, repeat

METHODS = ("auto", "least-squares", "debiased", "bootstrap")

_WIDEST_FULL_FIT = 8_000
_EVENTS_PER_COLUMN = 5  # With fewer, maximum likelihood is biased outward.


class _Found(NamedTuple):
    """On the scale of Z."""

    method: str
    estimate: Floats
    lower: Floats
    upper: Floats


def intervals(
    X: Any,
    y: ArrayLike,
    *,
    level: float = 0.95,
    method: str = "auto",
    family: str = "gaussian",
    sample_weight: ArrayLike | None = None,
    alpha: float | None = None,
    threshold: float | None = None,
    n_resamples: int = 1_000,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """An interval for each column's coefficient in the model that has all columns.

    Parameters
    ----------
    level : float, default=0.95
        It holds for each interval, not for all at once.
    method : {"auto", "least-squares", "debiased", "bootstrap"}, default="auto"
        ``"auto"`` fits all columns if the rows allow it, and otherwise debiases the lasso, which
        assumes that few coefficients are large. ``"bootstrap"`` is the modified residual bootstrap
        of the lasso (Chatterjee and Lahiri 2011), **which misses small coefficients**.
    family : {"gaussian", "binomial", "poisson"}, default="gaussian"
    alpha, threshold, n_resamples, random_state
        For the bootstrap. alpha is cross-validated by default. Standardized coefficients below
        ``threshold``, by default ``sigma * n**-0.25 / 2``, are zero in the resampled truth.

    Returns
    -------
    DataFrame
        ``estimate``, ``lower`` and ``upper`` in the user's units, and the column's ``sd``. One
        that others determine has no estimate and an infinite interval. ``attrs["method"]`` says
        what was done.
    """
    design = parameters.design(X, y, sample_weight, True, True, family)
    tail = (1 - parameters.share(level, "level")) / 2
    parameters.choice(method, "method", METHODS)
    if method != "bootstrap" and (alpha is not None or threshold is not None):
        raise ValueError('alpha and threshold apply only to method="bootstrap".')
    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        problem = design.problem
        check_frequencies(problem, "intervals", "leave them out")
        if design.n_rows < 3:
            raise ValueError(f"Intervals need at least 3 rows, not {design.n_rows}.")
        if method == "bootstrap":
            count = parameters.count(n_resamples, "n_resamples", 20, MOST_RESAMPLES)
            found = _bootstrap(design, tail, alpha, threshold, count, random_state)
        else:
            found = _normal(design, tail, method)
    sd = np.where(problem.sd > 0, problem.sd, 1.0)
    table = pd.DataFrame(
        {key: getattr(found, key) / sd for key in _Found._fields[1:]} | {"sd": problem.sd},
        index=pd.Index(design.column_names, name="term"),
    )
    is_open = table["estimate"].isna() | (problem.sd == 0)
    table.loc[is_open, ["estimate", "lower", "upper"]] = np.nan, -np.inf, np.inf
    table.attrs = {"method": found.method, "level": level}
    return table


def _normal(design: Design, tail: float, method: str) -> _Found:
    problem, family = design.problem, design.family
    p, rows = np.count_nonzero(problem.norm), design.n_distinct
    penalty, full = Penalty(1.0, 0.0, np.ones(problem.n_columns)), None
    is_roomy = rows - 1 - p >= (max(p / 10, 1) if method == "auto" else 1)
    if method == "auto" and family is not Family.GAUSSIAN:
        events = problem.n_obs * min(
            problem.unit if family is Family.POISSON else 1, _rarer(design)
        )
        is_roomy = is_roomy and events >= _EVENTS_PER_COLUMN * p
    if method != "debiased" and is_roomy and p <= _WIDEST_FULL_FIT:
        if family is not Family.GAUSSIAN:
            full = Penalized(penalty, Effort(), np.zeros(1)).path(problem)
        if full is None or not np.any(full.unbounded):
            linear = design if full is None else _linearized(design, full, 0)
            return _least_squares(linear, design, tail)
    if method == "least-squares":
        raise ValueError(
            f"{rows:,} distinct rows give {p:,} columns no finite, unique fit; leave method out."
        )
    if family is Family.BINOMIAL:
        raise ValueError(
            f"Intervals for two classes need {_EVENTS_PER_COLUMN} rows of the rarer for each of "
            f"the {p:,} columns, and classes that overlap. Use stability selection instead."
        )
    path, point = evident(design, Penalized(penalty, Effort(), None))
    linear = design if family is Family.GAUSSIAN else _linearized(design, path, point)
    estimate, spread, mse, used = debiased(linear.on_rows(), path.point(point).nonzero()[0])
    return _around("debiased lasso", linear, design, tail, estimate, spread, mse, used)


def _rarer(design: Design) -> float:
    if design.family is not Family.BINOMIAL:
        return 1.0
    share = float(np.average(design.y, weights=design.weights))
    return min(share, 1 - share)


def _linearized(design: Design, path: CoefPath, point: int) -> Design:
    """The least-squares problem of a Newton step from this fit."""
    eta = design.X @ path.point(point) + path.intercept[point]
    mean = design.family.mean(eta)
    variance = np.maximum(design.family.variance(mean), 1e-12)
    weights = variance if design.weights is None else variance * design.weights
    return Design(design.X, eta + (design.y - mean) / variance, weights, Scaling())


def _around(
    method: str,
    linear: Design,
    design: Design,
    tail: float,
    estimate: Floats,
    spread: Floats,
    mse: Floats | float,
    used: Any,
) -> _Found:
    """``spread`` is the diagonal of the inverse of G; the slopes ``used`` degrees of freedom."""
    df, total = np.maximum(design.problem.n_obs - 1 - used, 1), linear.problem.n_obs
    noise, quantile = mse / df, -stdtrit(df, tail)
    if design.family is not Family.GAUSSIAN:  # Counts may vary more than Poisson's, never less.
        noise = np.maximum(noise * (design.family is Family.POISSON), 1 / total)
        quantile = quantile if design.family is Family.POISSON else -ndtri(tail)
    scale = design.problem.sd * linear.problem.inverse_scale
    estimate, reach = estimate * scale, quantile * np.sqrt(noise * spread) * scale
    return _Found(method, estimate, estimate - reach, estimate + reach)


def _least_squares(linear: Design, design: Design, tail: float) -> _Found:
    problem = linear.problem
    live = problem.norm.nonzero()[0]
    coef, mse, factor = refined(linear, live)
    inverse, mse = factor.solve(np.eye(live.size)), max(mse, 0.0)
    estimate, spread = np.full((2, problem.n_columns), np.nan)
    estimate[live], spread[live] = coef, inverse.diagonal()
    estimate[live[linalg.norm(null_space(problem.gram(live), factor), axis=1) > ALIASED]] = np.nan
    method, df = "maximum likelihood", problem.n_obs - 1 - factor.kept.size

    def sums(Z: Floats, y: Floats, root: Floats) -> Floats:
        pull, count = Z @ inverse, root**2 * problem.n_obs
        slack = np.maximum(1 - (np.vecdot(pull, Z) + root**2) / count, 1e-9)
        pull **= 2
        pull /= root[:, None] ** 2
        squares = ((y - Z @ coef) / root) ** 2 / slack
        excess = pull - inverse.diagonal()
        parts = (squares / slack * root**2) @ pull, ((squares - mse) * root**2) @ excess
        return np.array([*parts, root**2 @ excess**2, np.full(live.size, root**2 @ squares**2)])

    if design.family is Family.GAUSSIAN and mse > 0:
        method = "least squares"
        sandwich, score, unevenness, fourth = np.add.reduce(linear.map_rows(sums, live))
        noise = np.sqrt(unevenness * np.maximum(fourth - mse**2, 2 * mse**2) / problem.n_obs)
        # White's test: is the noise larger on the rows that pull on a coefficient?
        if (score > -ndtri(0.01 / live.size) * noise + 1e-9 * mse).any():
            method = "least squares with robust errors"
            spread[live] = np.maximum(spread[live], sandwich * df / problem.n_obs / mse)
    return _around(method, linear, design, tail, estimate, spread, mse, factor.kept.size)


def _bootstrap(
    design: Design, tail: float, alpha: Any, threshold: Any, count: int, random_state: Any
) -> _Found:
    n, p = design.X.shape
    if design.family is not Family.GAUSSIAN or design.weights is not None or n <= p + 1:
        raise ValueError(
            'method="bootstrap" is for least squares without weights, on more rows than columns.'
        )
    lasso, rows = Lasso(alpha, random_state=random_state), design.on_rows()
    lasso._fit(design)
    estimate = lasso.coef_ * rows.sd
    sigma = (lasso.path_.mse[lasso.point_] * n / (n - 1 - np.count_nonzero(estimate))) ** 0.5
    least = sigma * n**-0.25 / 2 if threshold is None else parameters.number(threshold, "threshold")
    truth = np.where(np.abs(estimate) >= least, estimate, 0.0)
    residual = rows.y - rows.dense_columns(truth.nonzero()[0]) @ truth[truth != 0]

    # Only Z'y changes from sample to sample, so one Gram matrix and one factor serve them all.
    resampled, resamples = copy(design.problem), Resamples(design, random_state)
    solver = ActiveSet(resampled, Penalty(1.0, 0.0, np.ones(p)))
    solver.include(np.arange(p))
    signal, alphas = solver.gram[:p, :p] @ truth, np.array([lasso.alpha_])
    errors: list[Floats] = []

    def correlate(k: int) -> Floats:
        return rows.transpose_times(resamples.generator(k).choice(residual, (1, n)))[0]

    def refit(noise: Floats) -> None:
        resampled.target = signal + noise
        errors.append(solver.solve(estimate, alphas, Effort().max_iter)[0][0] - truth)

    repeat(correlate, count, design.size, refit)
    low, high = np.quantile(errors, [tail, 1 - tail], axis=0)
    return _Found("modified residual bootstrap", estimate, estimate - high, estimate - low)
