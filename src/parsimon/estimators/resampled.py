"""Selectors that ask whether another sample would name the same columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from parsimon.designs import Design
from parsimon.estimators import parameters
from parsimon.estimators.base import estimator
from parsimon.estimators.frames import DataFrame
from parsimon.estimators.linear import Penalizing
from parsimon.matrices import Scaling
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares.collinear import clusters
from parsimon.solvers.methods import Method
from parsimon.tuning.ebic_support import ebic_support
from parsimon.tuning.resamples import Resamples
from parsimon.tuning.votes import Bootstrapped, Halved, Votes, Voting, reaches

MOST_RESAMPLES = 100_000
_LEADERS = 100  # Beyond the kept columns, so many of the most frequent get a cluster.


@estimator
class _Voted(Penalizing):
    n_resamples: int
    threshold: float
    cluster_correlation: float = 0.9
    max_size: ClassVar[None] = None  # type: ignore[misc]

    def _voting(self, design: Design, fits_each: int) -> dict[str, Any]:
        parameters.positive(self.cluster_correlation, "cluster_correlation", high=1)
        count = parameters.count(self.n_resamples, "n_resamples", 1, MOST_RESAMPLES)
        return {
            "design": design.in_memory(),
            "lasso": self._lasso(design),
            "resamples": Resamples(design.in_memory(), self.random_state),
            "n_fits": fits_each * count,
            "threshold": parameters.positive(self.threshold, "threshold", high=1),
        }

    def _record(self, method: Method, design: Design) -> None:
        assert isinstance(method, Voting)
        picks = [support.at(self.point_) for support in self.path_.details_as(Votes).supports]
        columns = np.concatenate(picks)
        starts = np.cumsum([0, *map(len, picks)])
        self.path_.details = None
        p = design.n_features
        self.picks_ = sparse.csr_array(
            (np.ones(columns.size, bool), columns, starts), (len(picks), p)
        )
        self.frequency_ = np.bincount(columns, minlength=p) / len(picks)
        self._support = reaches(self.frequency_, method.threshold)

        count = min(np.count_nonzero(self.frequency_), self._support.sum() + _LEADERS)
        leaders = np.argsort(-self.frequency_, kind="stable")[:count]
        is_standard = design.scaling == Scaling() and design.groups is None
        matrix = design.problem.matrix if is_standard else method.design.standardized()[0]
        self.cluster_ = clusters(matrix, leaders, self.cluster_correlation - 1e-12)
        fit = np.arange(len(picks)).repeat(np.diff(starts))
        hits = np.unique(fit * p + self.cluster_[columns]) % p  # A cluster counts once in a fit.
        self.cluster_frequency_ = np.bincount(hits, minlength=p)[self.cluster_] / len(picks)

    def frequencies(self) -> DataFrame:
        """Tabulate every column that was picked, or whose cluster was, the most frequent first.

        Returns
        -------
        DataFrame
            Each column's ``frequency``, and whether it is ``kept``. ``cluster`` names the leading
            column of its near duplicates, with their ``cluster_frequency``. ``split`` marks a
            cluster that reaches the threshold although none of its columns does.
        """
        import pandas as pd

        check_is_fitted(self)
        order = np.lexsort([-self.frequency_, self.cluster_, -self.cluster_frequency_])
        order = order[self.cluster_frequency_[order] > 0]
        is_lost = np.bincount(self.cluster_, self._support)[self.cluster_] == 0
        table = {
            "frequency": self.frequency_[order],
            "kept": self._support[order],
            "cluster": self.path_.names(self.cluster_[order]),
            "cluster_frequency": self.cluster_frequency_[order],
            "split": (is_lost & reaches(self.cluster_frequency_, self.threshold))[order],
        }
        return pd.DataFrame(table, index=pd.Index(self.path_.names(order), name="term"))

    def summary(self) -> DataFrame:
        """Tabulate the intercept and the kept columns, strongest first.

        Returns
        -------
        DataFrame
            The ``coefficient`` in the user's units, ``per_sd``, and each column's ``frequency``.
        """
        table = super().summary()
        kept = self.path_.columns[self.path_.strongest(self.point_)]
        return table.assign(frequency=[np.nan, *self.frequency_[kept]])


@estimator
class Bolasso(_Voted):
    """Keeps the columns that the lasso picks in nearly every bootstrap sample, and refits them.

    It finds the true columns on designs where no single lasso can, and is meant for more rows than
    columns. The refit has no penalty.

    Parameters
    ----------
    alpha : float, optional
        That of the lasso. When left out, the whole procedure is cross-validated.
    criterion : str, default="cv1se"
        Any criterion of `Lasso`. "cv1se" takes the fewest columns within one standard error of the
        best.
    cv : int, array of shape (n_rows,), splitter or iterable of (train, test), default=5
        The folds: their number, each row's fold, a scikit-learn splitter, or the rows of each.
    alphas : int or sequence of float, optional
        The alphas to tune over, in any order, or how many an automatic grid has: by default 34,
        log-spaced down from where the first column enters.
    n_resamples : int, default=128
        The number of bootstrap samples.
    threshold : float, default=0.9
        The share of the samples that must pick a column. At 1 this is the hard bolasso.

    Attributes
    ----------
    coef_, intercept_, selected_, frequency_, cluster_, cluster_frequency_, picks_
    alpha_, family_, classes_, n_iter_
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    StabilitySelection : For any shape of data, with a bound on the false picks.

    References
    ----------
    Bach (2008), Bolasso: model consistent lasso estimation through the bootstrap, Proc. 25th
    International Conference on Machine Learning.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Bolasso(alpha=10).fit(X, y).selected_.tolist()
    ['bmi', 'bp', 's5']
    """

    n_resamples: int = 128
    threshold: float = 0.9
    criterion: str = "cv1se"
    cv: Any = 5

    def _methods(self, design: Design) -> Sequence[Method]:
        return [Bootstrapped(**self._voting(design, 1))]

    def _on_grid(self, winner: Bootstrapped, alphas: Floats) -> Sequence[Method]:
        return [replace(winner, lasso=winner.lasso.on_grid(alphas))]


@estimator
class StabilitySelection(_Voted):
    """Keeps the columns that are among the lasso's first q on most half-samples, and refits them.

    Of p columns, the expected number that are kept although they are picked no more often than
    at random is at most ``q**2 / ((2 * threshold - 1) * p)``. A group counts as one column. The
    refit has no penalty.

    Parameters
    ----------
    n_resamples : int, default=50
        The number of splits of the rows, each into two halves.
    threshold : float, default=0.75
        The share of the halves that must pick a column, above 0.5.
    q : int, optional
        The columns that each half picks. Give this or ``bound``, and the other follows.
    bound : float, optional
        The limit on that expected number. By default 1, unless more columns than its q plainly
        matter: no more than q can be picked at once, so q then rises to their number.
    unimodal : bool, default=False
        Whether to use Shah and Samworth's tighter bound, which assumes unimodal frequencies.

    Attributes
    ----------
    coef_, intercept_, selected_, frequency_, cluster_, cluster_frequency_, picks_
    q_ : int
        The columns that each half was to pick.
    bound_ : float
        The bound for ``q_``.
    size_, family_, classes_, n_iter_
    path_, point_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Bolasso : Votes on bootstrap samples, tuned for prediction.
    intervals : The size of each effect, with its uncertainty.

    References
    ----------
    Meinshausen and Bühlmann (2010), Stability selection, J. R. Statist. Soc. B 72.

    Shah and Samworth (2013), Variable selection with error control: another look at stability
    selection, J. R. Statist. Soc. B 75.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.StabilitySelection(q=2).fit(X, y)
    >>> model.selected_.tolist(), model.bound_
    (['bmi', 's5'], 0.8)
    """

    n_resamples: int = 50
    threshold: float = 0.75
    q: int | None = None
    bound: float | None = None
    unimodal: bool = False
    alpha: ClassVar[None] = None  # type: ignore[misc]
    alphas: ClassVar[None] = None  # type: ignore[misc]
    alpha_min_ratio: ClassVar[None] = None  # type: ignore[misc]
    criterion: ClassVar[str] = "cv"  # type: ignore[misc]
    cv: ClassVar[None] = None  # type: ignore[misc]

    def _is_fixed(self) -> bool:
        return True

    def _methods(self, design: Design) -> Sequence[Method]:
        voting = self._voting(design, 2)
        if self.threshold <= 0.5:
            raise ValueError(f"threshold must be above 0.5, not {self.threshold!r}.")
        label = np.arange(design.n_features) if design.groups is None else design.groups
        is_open = (voting["lasso"].penalty.factor > 0) & (design.problem.matrix.norm > 0)
        p = max(np.unique(label[is_open]).size, 1)
        if self.q is not None and self.bound is not None:
            raise ValueError("Give q or bound, not both: each determines the other.")
        if self.q is not None:
            q = parameters.count(self.q, "q", 1, p)
        else:
            bound = 1.0 if self.bound is None else parameters.positive(self.bound, "bound")
            q = min(int((bound * p / self._factor()) ** 0.5 + 1e-9), p)
            if self.bound is not None and q == 0:
                raise ValueError(
                    f"With {p:,} columns, bound must be {self._factor() / p:.3g} or more."
                )
            if self.bound is None and 4 * q < design.n_rows:  # A half supports no more.
                path, point = ebic_support(design.in_memory(), voting["lasso"])
                q = max(q, np.unique(label[is_open & (path.point(point) != 0)]).size)
        self.q_ = q
        self.bound_ = self._factor(q / p) * q**2 / p
        return [Halved(**voting, q=q)]

    def _factor(self, share: float = 0.0) -> float:
        """The bound over ``q**2 / p``, where ``share`` is ``q / p``."""
        threshold = self.threshold
        step = 1 / (2 * self.n_resamples)
        if not parameters.flag(self.unimodal, "unimodal"):
            return 1 / (2 * threshold - 1)
        least = 0.5 + max(min(share**2, step + 0.75 * share**2), step / 2)
        if threshold <= least:
            raise ValueError(f"unimodal needs a threshold above {least:.3g} here, or a smaller q.")
        if threshold <= 0.75:
            return 1 / (2 * (2 * threshold - 1 - step))
        return 4 * (1 - threshold + step) / (1 + 2 * step)
