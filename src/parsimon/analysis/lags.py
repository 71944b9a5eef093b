"""Autoregressive distributed lag models: regression on the past, with the lags selected."""

from dataclasses import field
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.model_selection import TimeSeriesSplit
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

from parsimon.designs import MemoryDesign
from parsimon.estimators import columns, parameters
from parsimon.estimators.base import PathModel, estimator, summary_table
from parsimon.estimators.docs import documented
from parsimon.estimators.registry import METHODS
from parsimon.runtime import containers, inputs
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.solvers.least_squares.ols import refined
from parsimon.solvers.subsets.orders import best_orders
from parsimon.tables.time import even_order
from parsimon.tuning import Criterion

_CRITERIA = ("bic", "aic", "ebic")
_SPLITS = 5
_FEWEST_ROWS = 8  # after the first max_lag
_MOST_ORDERED, _MOST_ENTRIES = 1_000, 1_000_000_000


@estimator
class ADL(BaseEstimator):
    """Predicts y from its own past and from that of the columns of X.

    The first ``max_lag`` rows are left out once, so that all models are judged on the same rows.
    The series should be stationary: difference those that trend.

    Parameters
    ----------
    max_lag : int, default=4
        The longest lag that is offered.
    horizon : int, default=1
        How many steps ahead to forecast; no shorter lag is used. At 0 the model explains rather
        than forecasts, and uses the present values of X.
    selector : str or estimator, default="bic"
        With "bic", "aic" or "ebic" it finds the best order for each series, where a lag needs the
        one before. Any of our least-squares estimators, or its name on the command line, picks
        lags freely. Its folds are replaced by five that test only after they train.
    known : column or sequence of columns, optional
        The columns of X, by name or position, that are known in advance. Their lags start at 0.

    Attributes
    ----------
    terms_ : list of str
        All candidates, such as ``"sales[t-2]"``.
    coef_ : ndarray of shape (n_terms,)
        Their coefficients.
    intercept_
    selected_ : ndarray of str
        The terms that are kept.
    lags_ : dict
        The lags that each series keeps.
    persistence_ : float
        The size of the largest root of y's own lags.
    is_stable_ : bool
        Whether that is below one, so that the effect of a shock to y dies out.
    long_run_ : Series or None
        If so, where y settles after each column rises by one for good.
    proved_optimal_ : bool
        For orders only: whether no others score better.
    selector_ : estimator
        For free lags only: the fitted selector.
    n_features_in_

    See Also
    --------
    select : With ``time``, for rows in time order whose past is not to be used as columns.
    parsimon.plot.forecasts : Draws a backtest.

    Examples
    --------
    >>> import numpy as np
    >>> import parsimon as ps
    >>> x, noise = np.random.default_rng(0).standard_normal((2, 200))
    >>> y = 2 * np.roll(x, 1) + noise
    >>> ps.ADL(max_lag=3).fit(x[:, None], y).selected_.tolist()
    ['x0[t-1]']
    """

    max_lag: int = field(default=4, kw_only=False)
    horizon: int = 1
    selector: Any = "bic"
    known: Any = None

    @documented
    def fit(self, X: Any, y: ArrayLike, time: ArrayLike | None = None) -> Self:
        """Select the lags, and fit them.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features), or None
            The other series, without gaps. None leaves only the past of y.

        Returns
        -------
        self
            The fitted estimator.
        """
        X = containers.collected(X)
        series, _ = _in_order(X, None if X is None else inputs.matrix(X), y, time)
        horizon = parameters.count(self.horizon, "horizon")
        most = parameters.count(self.max_lag, "max_lag", max(horizon, 1))
        n, width = series.shape
        self._labels, self.n_features_in_ = inputs.column_labels(X), width - 1
        self._names = [str(getattr(y, "name", None) or "y")]
        shortest = np.array([max(horizon, 1)] + [horizon] * (width - 1))
        if X is not None:
            given = parameters.plain_design(series[:, 1:], series[:, 0], inputs.column_names(X))
            self._names += given.column_names
            if self.known is not None:
                known = columns.in_order(self.known, "known", getattr(X, "columns", None))
                shortest[1:][columns.positions(known, "known", given)] = 0
        if len(set(self._names)) < width:
            raise ValueError(
                f"X has the target {self._names[0]!r}, or a name twice; y's lags are added."
            )
        if n < most + _FEWEST_ROWS or n * width * (most + 1) > _MOST_ENTRIES:
            raise ValueError(
                f"max_lag={most:,} needs {most + _FEWEST_ROWS:,} rows or more, and at most "
                f"{_MOST_ENTRIES:,} lagged values; here n_samples={n:,}, of {width:,} series."
            )
        self._series = np.arange(width).repeat(most + 1 - shortest)
        self._lag = np.concatenate([np.arange(start, most + 1) for start in shortest])
        self.terms_ = [
            f"{self._names[j]}[t-{lag}]" if lag else f"{self._names[j]}[t]"
            for j, lag in zip(self._series, self._lag, strict=True)
        ]
        lagged = self._lagged(series)
        self.coef_, self.intercept_, attributes = self._select(lagged, series[most:, 0])
        for name in ("selector_", "proved_optimal_"):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes)
        self._sd = lagged.std(axis=0)
        self._tail = series[-most:].copy()
        self._describe()
        return self

    def _lagged(self, series: Floats) -> Floats:
        most = self._lag.max()
        pairs = zip(self._series, self._lag, strict=True)
        return np.array([series[most - lag : len(series) - lag, j] for j, lag in pairs]).T

    def _select(self, lagged: Floats, y: Floats) -> tuple[Floats, float, dict[str, Any]]:
        """The slopes, the intercept, and the attributes that only this kind of selector has."""
        selector = self.selector
        if isinstance(selector, str) and selector in _CRITERIA:
            return self._by_orders(parameters.plain_design(lagged, y))
        if not isinstance(selector, PathModel):
            name = parameters.choice(selector, "selector", [*_CRITERIA, *METHODS])
            selector = METHODS[name].make()
        model = clone(selector)
        if not model._family().is_quadratic or getattr(model, "interactions", None):
            raise ValueError("selector must be a least-squares method without interactions.")
        if not (model._is_fixed() or model._has_own_rule()):
            model.set_params(cv=self._splitter(y.size))
        model.fit(pd.DataFrame(lagged, columns=self.terms_), y)
        return model.coef_, model.intercept_, {"selector_": model}

    def _splitter(self, n: int, first_share: float = 1 / 6) -> TimeSeriesSplit:
        gap = max(self.horizon - 1, 0)
        size = int((n - gap - 2) * (1 - first_share)) // _SPLITS
        if size < 1:
            raise ValueError(f"{n} rows are too few to validate in time order; lower max_lag.")
        return TimeSeriesSplit(_SPLITS, test_size=size, gap=gap)

    def _by_orders(self, design: MemoryDesign) -> tuple[Floats, float, dict[str, Any]]:
        if self._lag.size > _MOST_ORDERED:
            raise ValueError(
                f"Orders are searched among at most {_MOST_ORDERED:,} lags, not "
                f'{self._lag.size:,}; use a selector such as "lasso".'
            )
        lengths, criterion = np.bincount(self._series), Criterion(self.selector, design)

        def score(mse: Floats, size: Floats) -> Floats:
            # Near one lag for each row, every criterion would reward interpolating.
            return np.where(size <= design.y.size / 2, criterion.score(mse, size), np.inf)

        orders, is_proved = best_orders(design.problem, lengths.tolist(), score)
        place = np.arange(self._lag.size) - (lengths.cumsum() - lengths)[self._series]
        kept = np.flatnonzero((place < orders[self._series]) & (design.problem.matrix.norm > 0))
        fit = refined(design, kept)[0] if kept.size else np.empty(0)
        coef = np.zeros(place.size)
        _, coef[kept], intercept = design.problem.to_user_units(kept, fit)
        return coef, float(intercept), {"proved_optimal_": is_proved}

    def _describe(self) -> None:
        is_kept, is_own = self.coef_ != 0, self._series == 0
        self.selected_ = np.array(self.terms_, object)[is_kept]
        self.lags_ = {
            name: self._lag[is_kept & (self._series == j)].tolist()
            for j, name in enumerate(self._names)
        }
        polynomial = np.bincount(np.append(0, self._lag[is_own]), np.append(1, -self.coef_[is_own]))
        self.persistence_ = float(np.abs(np.roots(polynomial)).max(initial=0.0))
        self.is_stable_ = self.persistence_ < 1 - 1e-9

    @property
    def long_run_(self) -> pd.Series | None:
        sums = np.bincount(self._series, self.coef_)
        return pd.Series(sums[1:] / (1 - sums[0]), self._names[1:]) if self.is_stable_ else None

    def summary(self) -> pd.DataFrame:
        """Tabulate the intercept and the kept lags, by series.

        Returns
        -------
        DataFrame
            The ``coefficient`` in the user's units, and ``per_sd`` for one standard deviation.
        """
        check_is_fitted(self)
        kept = self.coef_.nonzero()[0]
        return summary_table(self.intercept_, self.selected_, self.coef_[kept], self._sd[kept])

    def _new_series(self, X: Any, y: Any, time: Any) -> tuple[Floats, Ints]:
        check_is_fitted(self)
        width = self.n_features_in_
        if X is None and width:
            raise ValueError(f"X is None, but {width} columns were fitted.")
        matrix = None if X is None else inputs.new_matrix(X, width, self._labels, self)
        return _in_order(X, matrix, y, time)

    @documented
    def predict(self, X: Any, y: ArrayLike, time: ArrayLike | None = None) -> Floats:
        """Forecast each row from ``horizon`` steps before it.

        Returns
        -------
        ndarray of shape (n_rows,)
            The forecasts, in the order of the rows; NaN for the earliest ``max_lag``.
        """
        series, order = self._new_series(X, y, time)
        forecasts = np.full(len(series), np.nan)
        if len(series) > (most := len(self._tail)):
            forecasts[order[most:]] = self._lagged(series) @ self.coef_ + self.intercept_
        return forecasts

    def forecast(self, future: Any = None) -> Floats:
        """Forecast the steps after the last row that was fitted.

        Parameters
        ----------
        future : array or frame of shape (n_steps, n_features), optional
            The columns of X at those steps; only those that are known in advance are read.

        Returns
        -------
        ndarray
            The forecast of y at each of the next ``horizon`` steps, and at least one.
        """
        check_is_fitted(self)
        steps, kept = max(self.horizon, 1), self.coef_.nonzero()[0]
        ahead = np.full((steps, self._tail.shape[1]), np.nan)
        if future is not None:
            future = containers.masked_as_nan(containers.collected(future))
            if self._labels is not None and hasattr(future, "columns"):
                by_label = {str(label): np.asarray(future[label]) for label in future.columns}
                future = pd.DataFrame(by_label).reindex(columns=self._labels)
            values = check_array(future, dtype=float, ensure_all_finite="allow-nan")[:steps]
            if values.shape[1] != self.n_features_in_:
                raise ValueError(
                    f"future has {values.shape[1]} columns, but {self.n_features_in_} were fitted."
                )
            ahead[: len(values), 1:] = values
        lagged = self._lagged(np.vstack([self._tail, ahead]))[:, kept]
        if (is_unknown := np.isnan(lagged).any(axis=0)).any():
            name = self._names[self._series[kept[is_unknown.argmax()]]]
            raise ValueError(f"The forecast needs {name!r} at the next {steps} steps, as future.")
        return lagged @ self.coef_[kept] + self.intercept_

    @documented
    def backtest(self, X: Any, y: ArrayLike, time: ArrayLike | None = None) -> pd.DataFrame:
        """Forecast the later half of the rows, each from lags selected and fitted before it.

        Returns
        -------
        DataFrame
            Beside ``actual`` and ``forecast`` are the ``last`` value known then, and the past
            ``mean``. The index is the position in X.
        """
        series, order = self._new_series(X, y, time)
        most = len(self._tail)
        lagged, target = self._lagged(series), series[most:, 0]
        parts = []
        for train, test in self._splitter(target.size, first_share=0.5).split(target):
            coef, intercept, _ = self._select(lagged[train], target[train])
            table = {"actual": target[test], "forecast": lagged[test] @ coef + intercept}
            table |= {"last": lagged[test, 0], "mean": target[train].mean()}
            parts.append(pd.DataFrame(table, order[most + test]))
        return pd.concat(parts)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _in_order(X: Any, matrix: AnyMatrix, y: Any, time: Any) -> tuple[Floats, Ints]:
    """y and then the ``matrix`` that was made of X, in time order; and those rows' places."""
    check_order(X=X, y=y, time=time)
    time = containers.readable(time, "time")
    target = inputs.vector(y, "y")
    series = target[:, None]
    if X is not None:
        matrix = matrix.toarray() if sparse.issparse(matrix) else matrix
        series = np.column_stack([inputs.target(target, len(matrix)), matrix])
        if not np.isfinite(matrix).all():
            raise ValueError("Input X contains NaN or infinity; lags need unbroken series.")
    for index in (getattr(data, "index", None) for data in (y, X)):
        if time is None and isinstance(index, pd.DatetimeIndex | pd.PeriodIndex):
            time = index
    if time is None:
        return series, np.arange(target.size)
    if len(time) != target.size:
        raise ValueError(f"time must have one value for each of the {target.size} rows.")
    order = even_order(pd.Series(time, name=getattr(time, "name", None) or "time"))
    return series[order], order
