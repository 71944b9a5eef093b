"""Least squares on a chosen subset of the columns."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import field
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from parsimon.designs import Design
from parsimon.estimators import columns, parameters, warnings
from parsimon.estimators.base import PathEstimator, estimator
from parsimon.estimators.frames import DataFrame
from parsimon.runtime.arrays import Floats
from parsimon.solvers.methods import Method
from parsimon.solvers.subsets.best import DEFAULT_SECONDS, Exhaustive, Findings
from parsimon.solvers.subsets.near_copies import hidden_columns
from parsimon.solvers.subsets.search import MOST_BOUNDED
from parsimon.solvers.subsets.stepwise import Rule, Stepping, SubsetMethod
from parsimon.tuning import CRITERIA, Criterion
from parsimon.tuning.criteria import NAMES


@estimator
class _Subsets(PathEstimator):
    size: int | None = field(default=None, kw_only=False)
    criterion: str = "auto"
    keep: Any = None
    feature_groups: Any = None
    interactions: Any = False

    def _is_fixed(self) -> bool:
        return self.size is not None

    def _has_own_rule(self) -> bool:
        return self.criterion == "auto" and self.cv is None

    def _pose(self, design: Design) -> Design:
        label, _ = columns.groups(self._by_column("feature_groups"), design)
        pairs = columns.products(self.interactions, label, design)
        return design.in_memory("interactions").with_products(pairs) if len(pairs) else design

    def _criterion(self, design: Design) -> str:
        criterion = parameters.choice(self.criterion, "criterion", ("auto", *CRITERIA))
        if self._has_own_rule():
            return "ebic" if design.X.shape[1] > design.n_obs else "bic"
        return "cv" if criterion == "auto" else criterion

    def _search(self, design: Design, first: int) -> dict[str, Any]:
        """The fields of a `SubsetMethod`. Cross-validation starts with ``first`` free columns."""
        p = design.X.shape[1]
        criterion = self._criterion(design)
        label, _ = columns.groups(self._by_column("feature_groups"), design)
        terms = columns.terms(label, self._by_column("keep"), design)
        fields = {"terms": terms, "is_fixed": self._is_fixed(), "rule": None, "limit": p}
        fields["n_distinct"] = design.n_distinct
        if self.size is not None:
            if (size := parameters.count(self.size, "size")) > p:
                raise ValueError(f"size is {size}, but X has only {p} feature(s) to choose from.")
            return fields | {"limit": size}
        if criterion in NAMES:
            return fields | {"rule": Rule(*Criterion(criterion, design).terms(np.arange(p + 1.0)))}
        widths = np.bincount(terms.label)
        first += int(widths @ terms.is_forced + 5 * (widths.max() - 1))
        return fields | {"limit": min(first, p), "most": p}

    def _record(self, method: Method, design: Design) -> None:
        """A unit is selected whole, with its parents, even where a coefficient is zero."""
        assert isinstance(method, SubsetMethod)
        label, parents, is_forced = method.terms
        is_in = np.append(is_forced, True)
        is_in[label[self._terms != 0]] = True
        is_in[parents[is_in[:-1]]] = True
        self._support = is_in[label[: design.n_features]]
        self._null_deviance = design.problem.null_deviance or 1.0

    def _warn_of_hidden(self, design: Design) -> bool:
        """Whether y follows a difference of columns that is too fine for the search to see."""
        if design.X.shape[1] > min(design.n_distinct - 3, MOST_BOUNDED):
            return False
        hidden = hidden_columns(design)
        if hidden.size:
            self.converged_ = False
            warnings.warn(
                f"y follows the difference between {self.path_.names(hidden)[0]!r} and other "
                "columns, which is too small beside their spread for the search to see. "
                "Give that difference as a column."
            )
        return hidden.size > 0

    def _r2(self, mse: Floats) -> Floats:
        return 1 - mse / self._null_deviance


@estimator
class BestSubset(_Subsets):
    """Least squares on the subset of the columns that fits best, found by branch and bound.

    Exact up to about 100 columns, and far beyond if a few stand out. Where a proof is out of
    reach it returns the best that forward selection and swaps can find, and says so. The scale
    of a column has no effect on it.

    Parameters
    ----------
    criterion : str, default="auto"
        With "auto" it is BIC, or EBIC if columns outnumber rows, or "cv" if ``cv`` is given. The
        others are those of `Lasso`. Cross-validation repeats the whole search in each fold.
    n_best : int, optional
        The models of each size in ``table_``. By default 3, which get about a second of search;
        when it is given, they get as much as the answer does.
    time_limit : float, optional
        Seconds for the whole search. By default it stops after a fixed amount of work, about 20
        seconds' worth, so that two runs agree.

    Attributes
    ----------
    coef_, intercept_, selected_, size_
    proved_optimal_ : bool
        Whether no other subset is better under the criterion, or within the size.
    table_ : DataFrame
        The best models of each size, with R², every criterion, and whether the rank is proved.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    Stepwise : Fast for any number of columns, without a proof.
    RelaxedLasso : Often predicts better when the signal is weak.

    References
    ----------
    Furnival and Wilson (1974), Regressions by leaps and bounds, Technometrics 16.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> model = ps.BestSubset().fit(X, y)
    >>> model.selected_.tolist(), model.proved_optimal_
    (['sex', 'bmi', 'bp', 's3', 's5'], True)
    """

    n_best: int | None = None
    time_limit: float | None = None

    def _methods(self, design: Design) -> Sequence[Method]:
        n_best = 3 if self.n_best is None else parameters.count(self.n_best, "n_best", 1, 10_000)
        seconds = DEFAULT_SECONDS
        deadline = None
        if self.time_limit is not None:
            seconds = parameters.positive(self.time_limit, "time_limit")
            deadline = time.monotonic() + seconds
        fields = self._search(design, 64 if design.X.shape[1] < design.n_rows else 16)
        if "most" in fields:
            seconds /= 2  # The folds share as much again.
        wants_table = self.n_best is not None
        return [
            Exhaustive(
                n_best=n_best, wants_table=wants_table, seconds=seconds, deadline=deadline, **fields
            )
        ]

    def _record(self, method: Method, design: Design) -> None:
        super()._record(method, design)
        assert isinstance(method, Exhaustive)
        models, is_optimal, gave_up = self.path_.details_as(Findings)
        size, rank, units, mse, is_proved = zip(*models, strict=True)
        winner = size.index(self.size_)
        self.proved_optimal_ = is_optimal or (
            method.rule is None and not method.is_fixed and is_proved[winner]
        )
        self._label = method.terms.label
        self._units = units
        self._table: dict[str, Any] = {"size": size, "rank": rank, "r2": self._r2(np.array(mse))}
        for name in ("adjr2", "aic", "bic", "ebic", "cp", "gcv"):
            self._table[name] = np.full(len(size), np.nan)
            with suppress(ValueError):  # Not every criterion suits these rows and weights.
                if name != "cp" or design.X.shape[1] <= MOST_BOUNDED:
                    score = Criterion(name, design).score(np.array(mse), np.array(size, float))
                    score[np.isinf(score)] = np.nan
                    self._table[name] = -score if name == "adjr2" else score
        self._table["proved"] = np.array(is_proved)
        self._table["proved"][winner] |= self.proved_optimal_
        if gave_up and not self.proved_optimal_:
            self.converged_ = False
            warnings.warn(
                "The search stopped before it could prove this subset the best. "
                "Give a time_limit in seconds to search for longer."
            )
        if self._warn_of_hidden(design):
            self.proved_optimal_ = False
            self._table["proved"][:] = False

    @property
    def table_(self) -> DataFrame:
        import pandas as pd

        check_is_fitted(self)
        table = pd.DataFrame(self._table)
        terms = (np.flatnonzero(np.isin(self._label, units)) for units in self._units)
        table.insert(2, "columns", [tuple(self.path_.names(model)) for model in terms])
        return table


@estimator
class Stepwise(_Subsets):
    """Least squares on columns that are added or dropped one at a time.

    Under a criterion it takes the best move for as long as one improves it, as R's ``step`` does.
    With a ``size``, or under cross-validation, it moves on to each size in turn. It is fast for
    any number of columns, but can miss the subset that `BestSubset` finds.

    Parameters
    ----------
    criterion : str, default="auto"
        With "auto" it is BIC, or EBIC if columns outnumber rows, or "cv" if ``cv`` is given. The
        others are those of `Lasso`.
    direction : {"both", "forward", "backward"}, default="both"
        Whether a move may add or drop, only add, or only drop.
    start : {"empty", "full"}, default="empty"
        Where "both" starts. The full model needs more rows than columns.

    Attributes
    ----------
    coef_, intercept_, selected_, size_
    moves_ : DataFrame
        The start and each move in order, with the size, R² and criterion after it.
    path_, point_, tuning_, converged_, n_features_in_, feature_names_in_

    See Also
    --------
    BestSubset : The best subset, with a proof, for up to about 100 columns.
    Lars : Adds columns in order too, and shrinks them.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.Stepwise(criterion="aic").fit(X, y).moves_["add"].tolist()
    ['', 'bmi', 's5', 'bp', 's1', 'sex', 's2']
    """

    direction: str = "both"
    start: str = "empty"

    def _methods(self, design: Design) -> Sequence[Method]:
        direction = parameters.choice(self.direction, "direction", ("both", "forward", "backward"))
        start = parameters.choice(self.start, "start", ("empty", "full"))
        if (direction, start) == ("forward", "full"):
            raise ValueError('direction="forward" cannot move from start="full".')
        from_full = direction == "backward" or start == "full"
        turns_back = direction == "both"
        fields = self._search(design, design.X.shape[1] if from_full else 64)
        return [Stepping(from_full=from_full, turns_back=turns_back, **fields)]

    def _record(self, method: Method, design: Design) -> None:
        super()._record(method, design)
        assert isinstance(method, Stepping)
        if method.from_full:  # Forward moves promise nothing of columns that help only together.
            self._warn_of_hidden(design)

    @property
    def moves_(self) -> DataFrame:
        import pandas as pd

        check_is_fitted(self)
        path = self.path_
        actions = path.actions or []
        table: dict[str, Any] = {
            "add": ["", *(", ".join(path.names(action["add"])) for action in actions)],
            "drop": ["", *(", ".join(path.names(action["drop"])) for action in actions)],
            "size": path.grid,
            "r2": self._r2(path.mse),
        }
        if tuning := getattr(self, "tuning_", None):
            table[tuning.criterion] = tuning.score * (-1 if tuning.criterion == "adjr2" else 1)
        return pd.DataFrame(table).rename_axis("step")
