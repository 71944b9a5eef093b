"""The Bayesian lasso."""

from collections.abc import Sequence
from dataclasses import field
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import check_random_state

from parsimon.designs import Design
from parsimon.estimators import parameters, warnings
from parsimon.estimators.base import PathEstimator, estimator
from parsimon.estimators.frames import DataFrame
from parsimon.runtime import inputs
from parsimon.solvers.bayes.posterior import Bayesian, Posterior
from parsimon.solvers.methods import Method
from parsimon.tuning.criteria import check_frequencies

_MIXED = 1.1  # the largest R-hat that passes unwarned


@estimator
class BayesianLasso(PathEstimator):
    """Normal errors, with a Laplace prior on each coefficient.

    A standardized coefficient has a prior density proportional to ``exp(-lam * |b| / sigma)``.
    Choose it for credible intervals; the medians in ``coef_`` are never exactly zero.

    Parameters
    ----------
    lam : float, optional
        The rate of the prior. By default it maximizes the marginal likelihood, by Monte-Carlo EM
        during the burn-in.
    hyperprior : (float, float), optional
        In place of ``lam``, the shape and rate of a Gamma prior on ``lam**2``.
    method : {"gibbs", "em"}, default="gibbs"
        With "em" the fit is the joint mode of the coefficients and sigma, which is a lasso fit.
    n_draws : int, default=10_000
        The draws of all chains together. With thousands of columns they are thinned to bound the
        memory.
    burn_in : int, default=1_000
        The sweeps that each chain makes before its draws count.
    n_chains : int, default=4
        The number of independent chains.
    level : float, default=0.95
        The probability inside each equal-tailed interval.

    Attributes
    ----------
    coef_ : ndarray of shape (n_features,)
        The posterior medians, or the mode, in the units of X.
    intercept_
    selected_ : ndarray
        The columns whose interval excludes zero, or that are not zero at the mode.
    lam_, sigma_ : float
        Their medians, or their values at the mode.
    alpha_ : float
        The same strength on the lasso's scale, ``lam_ * sigma_ / n``.
    lower_, upper_ : ndarray of shape (n_features,)
        After sampling: the ends of the credible intervals.
    ess_, r_hat_ : ndarray of shape (n_features,)
        After sampling: effective sample sizes, and split R-hat over the chains. Above 1.1 it warns.
    dual_gap_ : float
        At the mode: the relative duality gap of its lasso fit.
    path_, point_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    intervals : Confidence intervals, which need no prior.
    Lasso : Exact zeros, with alpha tuned for prediction.

    References
    ----------
    Park and Casella (2008), The Bayesian lasso, J. Amer. Statist. Assoc. 103.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.BayesianLasso().fit(X, y).selected_.tolist()
    ['sex', 'bmi', 'bp', 's5']
    """

    lam: float | None = field(default=None, kw_only=False)
    hyperprior: tuple[float, float] | None = None
    method: str = "gibbs"
    n_draws: int = 10_000
    burn_in: int = 1_000
    n_chains: int = 4
    level: float = 0.95
    # Nothing is tuned, so these two are no parameters.
    criterion: ClassVar[str] = "cv"  # type: ignore[misc]
    cv: ClassVar[Any] = None  # type: ignore[misc]

    def _is_fixed(self) -> bool:
        return True

    def _methods(self, design: Design) -> Sequence[Method]:
        check_frequencies(design.problem, "BayesianLasso", "use Lasso")
        lam = None if self.lam is None else parameters.positive(self.lam, "lam")
        prior = None
        if self.hyperprior is not None:
            if lam:
                raise ValueError("Give lam or a hyperprior for it, not both.")
            shape, rate = inputs.vector(self.hyperprior, "hyperprior", 2, "terms, shape and rate")
            prior = (
                parameters.positive(shape, "hyperprior"),
                parameters.positive(rate, "hyperprior"),
            )
        n_chains = parameters.count(self.n_chains, "n_chains", 1, 1_000)
        entropy = check_random_state(self.random_state).randint(2**31, size=4)
        method = Bayesian(
            lam=lam,
            hyperprior=prior,
            wants_mode=parameters.choice(self.method, "method", ("gibbs", "em")) == "em",
            n_draws=parameters.count(self.n_draws, "n_draws", 10 * n_chains, 100_000_000),
            burn_in=parameters.count(self.burn_in, "burn_in", high=100_000_000),
            level=parameters.positive(self.level, "level", high=1),
            seeds=np.random.SeedSequence(entropy).spawn(n_chains),
        )
        return [method]

    def _record(self, method: Method, design: Design) -> None:
        self.lam_, self.sigma_, columns = self.path_.details_as(Posterior)
        if columns is None:
            self._forget("lower_", "upper_", "ess_", "r_hat_")
            return
        self.lower_, self.upper_, self.ess_, self.r_hat_ = columns
        self._support = (self.lower_ > 0) | (self.upper_ < 0)
        if (self.r_hat_ > _MIXED).any():
            self.converged_ = False
            warnings.warn(
                f"The chains disagree (R-hat {np.nanmax(self.r_hat_):.2f}); raise n_draws."
            )

    def summary(self) -> DataFrame:
        """Tabulate the intercept and the columns, strongest first.

        Returns
        -------
        DataFrame
            The ``coefficient`` in the user's units and ``per_sd``, and after sampling ``lower``,
            ``upper``, ``ess`` and ``r_hat``.
        """
        table = super().summary()
        if hasattr(self, "lower_"):
            columns = self.path_.columns[self.path_.strongest(self.point_)]
            for name in ("lower", "upper", "ess", "r_hat"):
                table[name] = [np.nan, *getattr(self, f"{name}_")[columns]]
        return table
