"""The one result of every solver."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypedDict

import numpy as np

from parsimon.designs import Design, Interactions, Problem
from parsimon.families.base import Family
from parsimon.runtime import inputs
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import AnyMatrix, Bools, Floats, Ints
from parsimon.runtime.predictor import linear_predictor


class Action(TypedDict):
    """The columns that enter and leave between one point and the next."""

    add: list[int]
    drop: list[int]


@dataclass(eq=False, repr=False, kw_only=True)
class CoefPath:
    """A sequence of linear models, in the units of the user's columns.

    `lasso_path` and `lars_path` return one, and an estimator has one as ``path_``. Its length is
    the number of points.

    Attributes
    ----------
    coef : ndarray of shape (n_points, n_terms)
        The coefficients, built on first use from ``columns`` and ``values``.
    intercept : ndarray of shape (n_points,)
        The intercepts.
    n_features, n_terms : int
        The number of columns of X, and of terms: those columns, and then any products of them.
    columns, values : ndarray
        The terms that any point uses, in increasing order, and their coefficients.
    sd : ndarray
        The standard deviations of those terms.
    parameter : {"alpha", "size", "n_steps", "n_components"}
        What varies along the path.
    grid : ndarray of shape (n_points,)
        Its values.
    df : ndarray of shape (n_points,)
        Degrees of freedom of the slopes; the intercept adds one. Computed on first use.
    mse : ndarray of shape (n_points,)
        The weighted mean squared error, or deviance, on the rows that were fitted.
    alphas : ndarray of shape (n_points,), or None
        The penalty strengths, decreasing.
    dual_gap : ndarray of shape (n_points,), or None
        How far each objective can be above its minimum, over the objective of the empty model.
    n_iter : ndarray of shape (n_points,), or None
        The steps or sweeps that the solver took at each point.
    actions : list of dict, or None
        For each step from a point to the next, the terms to ``"add"`` and to ``"drop"``.
    converged : bool
        Whether every point met the tolerance.
    unbounded : ndarray of bool, or None
        Unless it is least squares, the points at which some coefficient has no finite best value.
    stop_reason : str or None
        Why the path ended early.
    family : Family
        The loss, with any parameter as it was estimated.
    has_offset : bool
        Whether the fit had an offset, so that predicting needs one.
    feature_names : ndarray of str, or None
        The column names, if X was a frame.
    other_labels : list of str, or None
        The labels of a frame's columns, if they are not names.
    interactions : Interactions or None
        The ``pairs`` of columns that are multiplied, and the ``center`` taken off each first.
    details : tuple or None
        A record of what only this method has to report to its estimator.

    See Also
    --------
    parsimon.lasso_path, parsimon.lars_path : Make one.
    parsimon.plot.path : Draws one.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> path = ps.lasso_path(X, y, alphas=20)
    >>> path.coef.shape, path.predict(X).shape
    ((20, 10), (442, 20))
    >>> path.names(path.columns[path.strongest(1)])
    ['bmi', 's5']
    """

    n_features: int
    columns: Ints
    values: Floats
    sd: Floats
    intercept: Floats
    grid: Floats | Ints
    mse: Floats
    _df: Floats | Callable[[], Floats]
    parameter: str = "alpha"
    alphas: Floats | None = None
    dual_gap: Floats | None = None
    n_iter: Ints | None = None
    actions: list[Action] | None = None
    converged: bool = True
    unbounded: Bools | None = None
    stop_reason: str | None = None
    family: Family
    has_offset: bool = False
    feature_names: np.ndarray | None = None
    other_labels: list[str] | None = None  # those of a frame's columns, if they are not names
    interactions: Interactions | None = None
    details: tuple[Any, ...] | None = None  # a record of what only this method has to report

    @classmethod
    def of(
        cls,
        problem: Problem,
        columns: Ints,
        coef: Floats,
        df: Floats | Callable[[], Floats] | None = None,
        intercept: Floats | None = None,
        **fields: Any,
    ) -> Self:
        """From coefficients on ``columns`` of Z. By default ``df`` counts those that are used."""
        columns, values, intercept = problem.to_user_units(columns, coef, intercept)
        fields.setdefault("grid", fields.get("alphas"))
        return cls(
            n_features=problem.matrix.n_columns,
            family=problem.family,
            columns=columns,
            values=values,
            sd=problem.matrix.sd[columns],
            intercept=intercept,
            _df=partial(np.add.reduce, coef != 0, axis=1, dtype=float) if df is None else df,
            **fields,
        )

    def label(self, design: Design) -> Self:
        """Note which terms are the user's columns, and their names."""
        self.n_features, self.feature_names = design.n_features, design.names
        self.interactions = design.interactions
        self.has_offset = design.has_offset
        return self

    def details_as[Record](self, kind: type[Record]) -> Record:
        assert isinstance(self.details, kind)
        return self.details

    def note_columns(self, X: Any) -> None:
        """Hold `predict` to the columns of the user's X, also where they have no names."""
        if self.feature_names is None:
            self.other_labels = inputs.column_labels(X)

    def __len__(self) -> int:
        return len(self.intercept)

    def __repr__(self) -> str:
        return f"<CoefPath: {len(self)} points, {self.columns.size} of {self.n_terms} columns used>"

    def __getstate__(self) -> dict[str, Any]:
        # A pending df refers to columns of the training data, which must not enter a pickle.
        state = self.__dict__ | {"_df": self.df}
        state.pop("coef", None)
        return state

    @property
    def n_terms(self) -> int:
        return self.n_features + (len(self.interactions.pairs) if self.interactions else 0)

    @property
    def df(self) -> Floats:
        if callable(self._df):
            self._df = self._df()
        return self._df

    def discard_df(self) -> None:
        """Leave `df` unknown, and let go of the training columns that it would be computed from."""
        self._df = np.full(len(self), np.nan)

    @cached_property
    def coef(self) -> Floats:
        coef = np.zeros((len(self), self.n_terms))
        coef[:, self.columns] = self.values
        return coef

    def point(self, k: int) -> Floats:
        """Get one row of `coef`, without building the others.

        Parameters
        ----------
        k : int
            The point.

        Returns
        -------
        ndarray of shape (n_terms,)
            Its coefficients.
        """
        coef = np.zeros(self.n_terms)
        coef[self.columns] = self.values[k]
        return coef

    def strongest(self, k: int) -> Ints:
        """Rank the terms that a point uses, by their effect for one standard deviation.

        Parameters
        ----------
        k : int
            The point.

        Returns
        -------
        ndarray of int
            Their places in `columns`, strongest first.
        """
        order = np.argsort(-np.abs(self.values[k] * self.sd), kind="stable")
        return order[self.values[k, order] != 0]

    def names(self, terms: Any) -> list[str]:
        """Name some terms.

        Parameters
        ----------
        terms : iterable of int
            Their positions in a row of `coef`.

        Returns
        -------
        list of str
            A column without a name is ``x0`` and so on, a product ``a:b``, and a square ``a^2``.
        """

        def name(j: int) -> str:
            if self.interactions and j >= self.n_features:
                a, b = self.interactions.pairs[j - self.n_features]
                return f"{name(a)}^2" if a == b else f"{name(a)}:{name(b)}"
            return f"x{j}" if self.feature_names is None else self.feature_names[j]

        return [name(j) for j in terms]

    def predict(self, X: Any, offset: Any = None) -> Floats:
        """Predict new rows at every point.

        Parameters
        ----------
        X : array, sparse matrix or frame of shape (n_rows, n_features)
            Rows with the fitted columns, in order.
        offset : array of shape (n_rows,), optional
            A fixed part of the linear predictor, which is needed if the fit had one.

        Returns
        -------
        ndarray of shape (n_rows, n_points)
            The means; if binomial, the chances of the second class.
        """
        check_order(X=X, offset=offset)
        X = inputs.new_matrix(X, self.n_features, self.other_labels or self.feature_names, self)
        return self.family.mean(
            self.linear_predictor(X, slice(None), self.offsets(offset, X.shape[0]))
        )

    def linear_predictor(self, X: AnyMatrix, points: int | slice, offset: Floats | None) -> Floats:
        """That of one point, or a column for each of several, for an X that has been checked."""
        is_used = np.atleast_2d(self.values[points]).any(axis=0)
        columns, slopes = self.columns[is_used], self.values[points, is_used]
        if self.interactions:
            X, columns = self.interactions.terms(X, columns), np.arange(columns.size)
        return linear_predictor(X, columns, slopes, self.intercept[points], offset)

    def offsets(self, offset: Any, n_rows: int) -> Floats | None:
        if offset is None and self.has_offset:
            raise ValueError("The fit had an offset, so give one here too; 0 is an exposure of 1.")
        return None if offset is None else inputs.offsets(offset, n_rows)


def actions_between(columns: Ints, is_in: Bools) -> list[Action]:
    """The changes from each row of ``is_in``, a mask over ``columns``, to the next."""
    actions = [Action(add=[], drop=[]) for _ in range(len(is_in) - 1)]
    steps, places = np.nonzero(is_in[1:] != is_in[:-1])
    changes = steps.tolist(), columns[places].tolist(), is_in[steps, places].tolist()
    for step, column, was_in in zip(*changes, strict=True):
        (actions[step]["drop"] if was_in else actions[step]["add"]).append(column)
    return actions
