"""Confidence intervals for every coefficient, whether or not a fit would keep its column."""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import ndtri, stdtrit

from parsimon.analysis.debiased import Estimates, debiased
from parsimon.designs import Design, Family, Scaling
from parsimon.estimators import parameters
from parsimon.estimators.linear import Lasso
from parsimon.estimators.resampled import MOST_RESAMPLES
from parsimon.penalties.penalty import Penalty, SolverOptions
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ols import ALIASED, null_space, refined
from parsimon.solvers.penalized.method import Penalized
from parsimon.solvers.quadratic.gram_set import GramSet
from parsimon.tuning.criteria import check_frequencies
from parsimon.tuning.ebic_support import ebic_support
from parsimon.tuning.resamples import Resamples, repeat

METHODS = ("auto", "least-squares", "debiased", "bootstrap")

_WIDEST_FULL_FIT = 8_000
_EVENTS_PER_COLUMN = 5  # With fewer, maximum likelihood is biased outward.
_WHITE_LEVEL = 0.01  # the chance that even noise is taken for uneven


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
        {
            "estimate": found.estimate / sd,
            "lower": found.lower / sd,
            "upper": found.upper / sd,
            "sd": problem.sd,
        },
        index=pd.Index(design.column_names, name="term"),
    )
    is_open = table["estimate"].isna() | (problem.sd == 0)
    table.loc[is_open, ["estimate", "lower", "upper"]] = np.nan, -np.inf, np.inf
    table.attrs = {"method": found.method, "level": level}
    return table


def _normal(design: Design, tail: float, method: str) -> _Found:
    """Intervals around an estimate that is nearly normal: the full fit's, or the debiased lasso."""
    problem, family = design.problem, design.family
    p, rows = int(np.count_nonzero(problem.norm)), design.n_distinct
    penalty = Penalty(1.0, 0.0, np.ones(problem.n_columns))
    can_fit_all = rows > p + 1 and p <= _WIDEST_FULL_FIT
    if can_fit_all and (method == "least-squares" or (method == "auto" and _is_ample(design, p))):
        if family is Family.GAUSSIAN:
            return _least_squares(design, design, tail)
        full = Penalized(penalty, SolverOptions(), np.zeros(1)).path(problem)
        if not np.any(full.unbounded):
            return _least_squares(_linearized(design, full, 0), design, tail)
    if method == "least-squares":
        raise ValueError(
            f"{rows:,} distinct rows give {p:,} columns no finite, unique fit; leave method out."
        )
    if family is Family.BINOMIAL:
        raise ValueError(
            f"Intervals for two classes need {_EVENTS_PER_COLUMN} rows of the rarer for each of "
            f"the {p:,} columns, and classes that overlap. Use stability selection instead."
        )
    path, point = ebic_support(design, Penalized(penalty, SolverOptions(), None))
    linear = design if family is Family.GAUSSIAN else _linearized(design, path, point)
    estimates = debiased(linear.on_rows(), path.point(point).nonzero()[0])
    return _around("debiased lasso", linear, design, tail, estimates)


def _is_ample(design: Design, p: int) -> bool:
    """Whether the rows, and the events among them, are enough to trust a fit of p columns."""
    if design.n_distinct - 1 - p < p / 10:
        return False
    if design.family is Family.GAUSSIAN:
        return True
    if design.family is Family.POISSON:
        rate = min(design.problem.null_variance, 1.0)  # The variance of a count is its mean.
    else:
        share = float(np.average(design.y, weights=design.weights))
        rate = min(share, 1 - share)
    return design.problem.n_obs * rate >= _EVENTS_PER_COLUMN * p


def _linearized(design: Design, path: CoefPath, point: int) -> Design:
    """The least-squares problem of a Newton step from this fit."""
    everywhere = design.held_out(np.arange(design.y.size))
    tiles = everywhere.predictions(path.columns, path.values[[point]], path.intercept[[point]])
    eta = np.concatenate([tile[:, 0] for _, tile in tiles])
    mean = design.family.mean(eta)
    variance = np.maximum(design.family.variance(mean), 1e-12)
    weights = variance if design.weights is None else variance * design.weights
    return type(design)(design.X, eta + (design.y - mean) / variance, weights, Scaling())


def _around(method: str, linear: Design, design: Design, tail: float, found: Estimates) -> _Found:
    """Intervals on the columns of ``design``, from least squares on those of ``linear``."""
    df = np.maximum(design.problem.n_obs - 1 - found.df, 1)
    noise, quantile = found.mse / df, -stdtrit(df, tail)
    nominal = 1 / linear.problem.n_obs
    if design.family is Family.BINOMIAL:
        noise, quantile = nominal, -ndtri(tail)
    elif design.family is Family.POISSON:  # Counts may vary more than Poisson's, never less.
        noise = np.maximum(noise, nominal)
    scale = design.problem.sd * linear.problem.inverse_scale
    estimate = found.coef * scale
    reach = quantile * np.sqrt(noise * found.spread) * scale
    return _Found(method, estimate, estimate - reach, estimate + reach)


def _least_squares(linear: Design, design: Design, tail: float) -> _Found:
    problem = linear.problem
    live = problem.norm.nonzero()[0]
    coef, mse, chol = refined(linear, live)
    mse = max(mse, 0.0)
    inverse = chol.solve(np.eye(live.size))
    estimate, spread = np.full((2, problem.n_columns), np.nan)
    estimate[live], spread[live] = coef, inverse.diagonal()
    estimate[live[linalg.norm(null_space(problem.gram(live), chol), axis=1) > ALIASED]] = np.nan
    method = "least squares" if design.family is Family.GAUSSIAN else "maximum likelihood"
    if design.family is Family.GAUSSIAN and mse > 0:
        sandwich, is_uneven = _robust(linear, live, coef, inverse, mse)
        if is_uneven:
            method = "least squares with robust errors"
            df = problem.n_obs - 1 - chol.kept.size
            spread[live] = np.maximum(spread[live], sandwich * df / problem.n_obs / mse)
    return _around(method, linear, design, tail, Estimates(estimate, spread, mse, chol.kept.size))


def _robust(
    design: Design, live: Ints, coef: Floats, inverse: Floats, mse: float
) -> tuple[Floats, bool]:
    """n times the HC3 variances, and whether White's test calls for them.

    It asks whether the noise is larger on the rows that pull on some coefficient.
    """
    n = design.problem.n_obs

    def sums(Z: Floats, y: Floats, root: Floats) -> Floats:
        share = root**2
        influence = Z @ inverse
        leverage = (np.vecdot(influence, Z) + share) / (share * n)
        slack = np.maximum(1 - leverage, 1e-9)
        influence **= 2
        influence /= share[:, None]
        squares = (y - Z @ coef) ** 2 / share / slack
        excess = influence - inverse.diagonal()
        return np.array(
            [
                (squares / slack * share) @ influence,
                ((squares - mse) * share) @ excess,
                share @ excess**2,
                np.full(live.size, share @ squares**2),
            ]
        )

    sandwich, score, unevenness, fourth = np.add.reduce(design.map_rows(sums, live))
    se = np.sqrt(unevenness * np.maximum(fourth - mse**2, 2 * mse**2) / n)
    rounding = 1e-9 * mse
    return sandwich, bool((score > -ndtri(_WHITE_LEVEL / live.size) * se + rounding).any())


def _bootstrap(
    design: Design, tail: float, alpha: Any, threshold: Any, count: int, random_state: Any
) -> _Found:
    n, p = design.X.shape
    if design.family is not Family.GAUSSIAN or design.weights is not None or n <= p + 1:
        raise ValueError(
            'method="bootstrap" is for least squares without weights, on more rows than columns.'
        )
    lasso = Lasso(alpha, random_state=random_state)
    lasso._fit(design)
    rows = design.on_rows()
    estimate = lasso.coef_ * rows.sd
    sigma = (lasso.path_.mse[lasso.point_] * n / (n - 1 - np.count_nonzero(estimate))) ** 0.5
    least = sigma * n**-0.25 / 2 if threshold is None else parameters.number(threshold, "threshold")
    truth = np.where(np.abs(estimate) >= least, estimate, 0.0)
    residual = rows.y - rows.dense_columns(truth.nonzero()[0]) @ truth[truth != 0]

    # Only Z'y changes from sample to sample, so one Gram matrix and one factor serve them all.
    resampled = copy(design.problem)
    solver = GramSet(resampled, Penalty(1.0, 0.0, np.ones(p)))
    solver.include(np.arange(p))
    signal = solver.gram[:p, :p] @ truth
    alphas = np.array([lasso.alpha_])
    resamples = Resamples(design, random_state)
    errors: list[Floats] = []

    def correlate(k: int) -> Floats:
        return rows.transpose_times(resamples.generator(k).choice(residual, (1, n)))[0]

    def refit(noise: Floats) -> None:
        resampled.Xty = signal + noise
        errors.append(solver.solve(estimate, alphas, SolverOptions().max_iter)[0][0] - truth)

    repeat(correlate, count, design.size, refit)
    low, high = np.quantile(errors, [tail, 1 - tail], axis=0)
    return _Found("modified residual bootstrap", estimate, estimate - high, estimate - low)
