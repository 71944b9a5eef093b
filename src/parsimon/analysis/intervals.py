"""Confidence intervals for every coefficient, whether or not a fit would keep its column."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import linalg
from scipy.special import ndtri, stdtrit

from parsimon.analysis.debiased import Estimates, debiased
from parsimon.designs import Design, MemoryDesign
from parsimon.designs.problem import LEAST_SQUARES
from parsimon.estimators import parameters
from parsimon.estimators.docs import documented
from parsimon.estimators.linear import Lasso
from parsimon.estimators.resampled import MOST_RESAMPLES
from parsimon.families.base import Family
from parsimon.penalties.penalty import Penalty
from parsimon.runtime import progress, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.ols import ALIASED, null_space, refined
from parsimon.solvers.options import Grid, SolverOptions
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


@documented
def intervals(
    X: Any,
    y: ArrayLike,
    *,
    level: float = 0.95,
    method: str = "auto",
    family: str | Family = "gaussian",
    sample_weight: ArrayLike | None = None,
    alpha: float | None = None,
    threshold: float | None = None,
    n_resamples: int = 1_000,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Give each coefficient a confidence interval, in the model that has all columns.

    Rows must be independent. Least squares gets robust errors if White's test finds uneven noise.

    Parameters
    ----------
    level : float, default=0.95
        The confidence. It holds for each interval, not for all at once.
    method : {"auto", "least-squares", "debiased", "bootstrap"}, default="auto"
        With "auto" it fits all columns if the rows allow it, and otherwise debiases the lasso,
        which assumes that few coefficients are large. "bootstrap" is the modified residual
        bootstrap of the lasso, **which misses small coefficients**.
    alpha : float, optional
        For the bootstrap only: that of the lasso. By default it is cross-validated.
    threshold : float, optional
        For the bootstrap only: standardized coefficients below it are zero in the resampled truth.
        By default ``sigma * n**-0.25 / 2``.
    n_resamples : int, default=1_000
        The number of samples that the bootstrap draws, at least 20.

    Returns
    -------
    DataFrame
        The ``estimate``, ``lower`` and ``upper`` in the user's units, and the column's ``sd``. One
        that others determine has no estimate and an infinite interval. ``attrs["method"]`` says
        what was done.

    See Also
    --------
    StabilitySelection : Which columns another sample would pick.
    BayesianLasso : Credible intervals.
    parsimon.plot.intervals : Draws the table.

    References
    ----------
    Zhang and Zhang (2014), Confidence intervals for low dimensional parameters in high dimensional
    linear models, J. R. Statist. Soc. B 76.

    Chatterjee and Lahiri (2011), Bootstrapping lasso estimators, J. Amer. Statist. Assoc. 106.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.intervals(X, y).loc["bmi"].round(1).to_dict()
    {'estimate': 5.6, 'lower': 4.2, 'upper': 7.0, 'sd': 4.4}
    """
    design = parameters.design(X, y, sample_weight, family=family)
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
            found = _bootstrap(design.in_memory(), tail, alpha, threshold, count, random_state)
        else:
            found = _normal(design, tail, method)
    sd = np.where(problem.matrix.sd > 0, problem.matrix.sd, 1.0)
    table = pd.DataFrame(
        {
            "estimate": found.estimate / sd,
            "lower": found.lower / sd,
            "upper": found.upper / sd,
            "sd": problem.matrix.sd,
        },
        index=pd.Index(design.column_names, name="term"),
    )
    is_open = table["estimate"].isna() | (problem.matrix.sd == 0)
    table.loc[is_open, ["estimate", "lower", "upper"]] = np.nan, -np.inf, np.inf
    table.attrs = {"method": found.method, "level": level}
    return table


def _normal(design: Design, tail: float, method: str) -> _Found:
    """Intervals around an estimate that is nearly normal: the full fit's, or the debiased lasso."""
    problem, family = design.problem, design.problem.family
    p, rows = int(np.count_nonzero(problem.matrix.norm)), design.n_distinct
    penalty = Penalty.lasso(problem.matrix.n_columns)
    can_fit_all = rows > p + 1 and p <= _WIDEST_FULL_FIT
    if can_fit_all and (method == "least-squares" or (method == "auto" and _is_ample(design, p))):
        if family.is_quadratic:
            return _least_squares(design, design, tail)
        full = Penalized(penalty, SolverOptions(), Grid(np.zeros(1))).path(problem)
        if not np.any(full.unbounded):
            return _least_squares(_linearized(design.in_memory(), full, 0), design, tail)
    if method == "least-squares":
        raise ValueError(
            f"{rows:,} distinct rows give {p:,} columns no finite, unique fit; leave method out."
        )
    if family.is_classification:
        raise ValueError(
            f"Intervals for two classes need {_EVENTS_PER_COLUMN} rows of the rarer for each of "
            f"the {p:,} columns, and classes that overlap. Use stability selection instead."
        )
    design = design.in_memory()
    path, point = ebic_support(design, Penalized(penalty, SolverOptions(), Grid()))
    linear = design if family.is_quadratic else _linearized(design, path, point)
    matrix, response = linear.standardized()
    estimates = debiased(matrix, response.values, path.point(point).nonzero()[0])
    return _around("debiased lasso", linear, design, tail, estimates)


def _is_ample(design: Design, p: int) -> bool:
    """Whether the rows, and the events among them, are enough to trust a fit of p columns."""
    if design.n_distinct - 1 - p < p / 10:
        return False
    if design.family.has_dispersion:
        return True
    events = design.n_obs * design.family.event_rate(design.y_moments[0])
    return events >= _EVENTS_PER_COLUMN * p


def _linearized(design: MemoryDesign, path: CoefPath, point: int) -> MemoryDesign:
    """The least-squares problem of a Fisher scoring step from this fit."""
    rows, family = design.held_out(np.arange(design.y.size)), path.family
    eta = rows.predictions(path.columns, path.values[[point]], path.intercept[[point]])[:, 0]
    leverage = (np.count_nonzero(path.values[point]) + 1) / rows.weight
    information = family.information(rows.y, eta, rows.weights / rows.weight, leverage)
    information = np.maximum(information, 1e-12 * design.problem.null_variance)
    working_y = eta + family.derivatives(rows.y, eta)[0] / information
    weights = information * rows.weights
    return replace(design, y=working_y, weights=weights, family=LEAST_SQUARES, shared={})


def _around(method: str, linear: Design, design: Design, tail: float, found: Estimates) -> _Found:
    """Intervals on the columns of ``design``, from least squares on those of ``linear``."""
    df = np.maximum(design.problem.matrix.n_obs - 1 - found.df, 1)
    noise, quantile = found.mse / df, -stdtrit(df, tail)
    nominal = 1 / linear.problem.matrix.n_obs
    if design.family.is_classification:
        noise, quantile = nominal, -ndtri(tail)
    elif not design.family.has_dispersion:  # Counts may vary more than it says, never less.
        noise = np.maximum(noise, nominal)
    scale = design.problem.matrix.sd * linear.problem.matrix.inverse_scale
    estimate = found.coef * scale
    reach = quantile * np.sqrt(noise * found.spread) * scale
    return _Found(method, estimate, estimate - reach, estimate + reach)


def _least_squares(linear: Design, design: Design, tail: float) -> _Found:
    problem = linear.problem
    live = problem.matrix.norm.nonzero()[0]
    coef, mse, chol = refined(linear, live)
    mse = max(mse, 0.0)
    inverse = chol.solve(np.eye(live.size))
    estimate, spread = np.full((2, problem.matrix.n_columns), np.nan)
    estimate[live], spread[live] = coef, inverse.diagonal()
    estimate[live[linalg.norm(null_space(problem.matrix.gram(live), chol), axis=1) > ALIASED]] = (
        np.nan
    )
    method = design.family.estimator
    if design.family.is_quadratic and mse > 0:
        sandwich, is_uneven = _robust(linear, live, coef, inverse, mse)
        if is_uneven:
            method = "least squares with robust errors"
            df = problem.matrix.n_obs - 1 - chol.kept.size
            spread[live] = np.maximum(spread[live], sandwich * df / problem.matrix.n_obs / mse)
    return _around(method, linear, design, tail, Estimates(estimate, spread, mse, chol.kept.size))


def _robust(
    design: Design, live: Ints, coef: Floats, inverse: Floats, mse: float
) -> tuple[Floats, bool]:
    """n times the HC3 variances, and whether White's test calls for them.

    It asks whether the noise is larger on the rows that pull on some coefficient.
    """
    n = design.problem.matrix.n_obs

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

    sandwich, score, unevenness, fourth = design.total(sums, live)
    se = np.sqrt(unevenness * np.maximum(fourth - mse**2, 2 * mse**2) / n)
    rounding = 1e-9 * mse
    return sandwich, bool((score > -ndtri(_WHITE_LEVEL / live.size) * se + rounding).any())


def _bootstrap(
    design: MemoryDesign, tail: float, alpha: Any, threshold: Any, count: int, random_state: Any
) -> _Found:
    n, p = design.X.shape
    if not design.family.is_quadratic or design.weights is not None or n <= p + 1:
        raise ValueError(
            'method="bootstrap" is for least squares without weights, on more rows than columns.'
        )
    lasso = Lasso(alpha, random_state=random_state)
    lasso._fit(design)
    rows, response = design.standardized()
    estimate = lasso.coef_ * rows.sd
    sigma = (lasso.path_.mse[lasso.point_] * n / (n - 1 - np.count_nonzero(estimate))) ** 0.5
    least = sigma * n**-0.25 / 2 if threshold is None else parameters.number(threshold, "threshold")
    truth = np.where(np.abs(estimate) >= least, estimate, 0.0)
    residual = response.values - rows.dense_columns(truth.nonzero()[0]) @ truth[truth != 0]

    # Only Z'y changes from sample to sample, so one Gram matrix and one factor serve them all.
    Xty = np.empty(p)
    resampled = replace(design.problem, response=design.problem.response._replace(Xty=Xty))
    solver = GramSet(resampled, Penalty.lasso(p))
    solver.include(np.arange(p))
    signal = solver.gram[:p, :p] @ truth
    alphas = np.array([lasso.alpha_])
    resamples = Resamples(design, random_state)
    errors: list[Floats] = []

    def correlate(k: int) -> Floats:
        return rows.transpose_times(resamples.generator(k).choice(residual, (1, n)))[0]

    def refit(noise: Floats) -> None:
        Xty[:] = signal + noise
        errors.append(solver.solve(estimate, alphas, SolverOptions().max_iter).coef[0] - truth)

    repeat(correlate, count, design.X.size, refit)
    low, high = np.quantile(errors, [tail, 1 - tail], axis=0)
    return _Found("modified residual bootstrap", estimate, estimate - high, estimate - low)
