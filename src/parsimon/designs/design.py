"""The user's data, held once. A fit, a fold or a resample is a weighting of its rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from parsimon.designs.glm import GlmProblem
from parsimon.designs.held_out import HeldOut
from parsimon.designs.interactions import Interactions
from parsimon.matrices.base import NotFiniteError, Problem, Scaling
from parsimon.matrices.dense import DenseProblem
from parsimon.matrices.grouped import GroupedProblem
from parsimon.matrices.moments import MomentProblem, Moments
from parsimon.matrices.quantized import Quantized
from parsimon.matrices.row_sums import Piece
from parsimon.matrices.rows import RowProblem
from parsimon.matrices.sparse import FILLED, SparseProblem
from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, Matrix
from parsimon.runtime.families import Family

_MOST_REDUCED = 4_000  # columns, for all of G to be held
_MOST_PRODUCT_ENTRIES = 500_000_000


class Splits(Protocol):
    """Pairs of train and test rows. A row that is named twice has twice its weight."""

    @property
    def parts(self) -> Sequence[Ints] | None:
        """The test rows, if they partition the rows and each fold trains on all the others."""

    def __len__(self) -> int: ...

    def __getitem__(self, k: int) -> tuple[Ints, Ints]: ...


class Fold(NamedTuple):
    """A problem to fit, with the weight and the error function of the rows held out from it."""

    problem: Problem
    weight: float
    loss: Callable[[Ints, Floats, Floats], Floats]
    train: Callable[[], Ints]


def _should_reduce(n: int, p: int, stored: int) -> bool:
    """All of G pays when it is small, or small beside X."""
    is_tall = n >= p and (p <= 1_000 or (n >= 8 * p and p <= _MOST_REDUCED))
    return is_tall and stored >= FILLED * n * p


class Design:
    """X, y and row weights as `parsimon.runtime.inputs` returns them, and never changed.

    The first ``n_features`` columns are the user's, with their ``names`` if they have any.
    """

    classes: np.ndarray | None = None  # the labels that 0 and 1 stand for

    def __init__(
        self,
        X: Matrix,
        y: Floats,
        weights: Floats | None,
        scaling: Scaling,
        names: np.ndarray | None = None,
        family: Family = Family.GAUSSIAN,
        offset: Floats | None = None,
    ) -> None:
        self.X, self.y, self.weights, self.scaling, self.names = X, y, weights, scaling, names
        n, p = X.shape
        self.n_features = p
        self.family, self.offset = family, offset
        self.interactions: Interactions | None = None
        self.groups: Ints | None = None  # each column's, if penalties take some together
        self.row_groups: Ints | None = None  # each row's, if some must stay together
        self.rows = np.arange(n) if weights is None else weights.nonzero()[0]
        self.n_rows, self.has_offset = self.rows.size, offset is not None
        self._is_sparse = sparse.issparse(X)
        self._is_here = self._is_sparse or isinstance(X, np.ndarray)
        if self.n_rows < n and self._is_here:  # Sums would reveal a NaN, but skip these rows.
            assert_all_finite(X, input_name="X")
        self.size = X.nnz if self._is_sparse else X.size
        self.is_reduced = (
            self._is_here and family is Family.GAUSSIAN and _should_reduce(n, p, self.size)
        )
        self._quantized = Quantized(X) if isinstance(X, np.ndarray) and Quantized.suits(X) else None
        self._total: Moments | None = None
        self._problem: Problem | None = None
        self._sums: dict[bytes, list[Moments]] = {}  # shared with every `twin`

    def twin(self, scaling: Scaling) -> Design:
        """This design for another fit, which repeats no pass over X that it can share."""
        twin = copy(self)
        twin.scaling, twin.groups, twin._problem = scaling, None, None
        return twin

    def weighted(self, weights: Floats | None, X: Matrix = None) -> Design:
        """This design under other weights, and perhaps with other values in X."""
        X = self.X if X is None else X
        design = type(self)(X, self.y, None, self.scaling, self.names, self.family, self.offset)
        if weights is not None:
            design.weights, design.rows = weights, weights.nonzero()[0]
            design.n_rows = design.rows.size
        if X is self.X:
            design._quantized = self._quantized
        design.groups, design.row_groups = self.groups, self.row_groups
        return design

    def drawn(self, named: Ints, X: Matrix = None) -> Design:
        """`weighted` by how often each row is named."""
        counts = np.bincount(named, minlength=self.y.size).astype(float)
        return self.weighted(counts if self.weights is None else counts * self.weights, X)

    def on(self, named: Ints) -> Problem:
        """The problem on these rows. One that is named twice has twice its weight."""
        return self._pose(*self._weighting(named))

    @property
    def problem(self) -> Problem:
        """The problem on all rows."""
        if self._problem is None:
            self._problem = self._pose(self.rows, self._weights_of(self.rows), self._all_moments())
        return self._problem

    def _all_moments(self) -> Moments | None:
        if self._total is None and self.is_reduced:
            if b"" not in self._sums:
                self._sums[b""] = [self._moments(self.rows, self._weights_of(self.rows))]
            self._total = self._sums[b""][0]
        return self._total

    @property
    def standardized(self) -> Problem:
        """Least squares on centred, scaled, single columns, where G holds their correlations."""
        if self.scaling == Scaling() and self.family is Family.GAUSSIAN and self.groups is None:
            return self.problem
        return self.on_rows()

    def on_rows(self) -> RowProblem:
        """`standardized`, in a form that keeps the rows at hand."""
        with self._naming_nan():
            return self._row_problem(self.y, self.rows, self._weights_of(self.rows), Scaling())

    @property
    def column_names(self) -> list[str]:
        return [f"x{j}" for j in range(self.n_features)] if self.names is None else list(self.names)

    @property
    def clusters(self) -> Ints:
        """For each of `rows`, a number from 0 that it shares with the rows of its group."""
        if self.row_groups is None:
            return np.arange(self.rows.size)
        return np.unique(self.row_groups[self.rows], return_inverse=True)[1]

    @property
    def n_obs(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    @property
    def y_sd(self) -> float:
        """The weighted standard deviation of y, which needs no pass over X."""
        y, weights = self.y[self.rows], self._weights_of(self.rows)
        y -= y[0]
        y -= np.average(y, weights=weights)
        return float(np.average(y**2, weights=weights)) ** 0.5

    @cached_property
    def n_distinct(self) -> int:
        """The rows that differ. Counting stops early once they clearly outnumber the columns."""
        p = self.X.shape[1]
        mix = np.sin(np.arange(1.0, p + 1)) / np.where(self.problem.sd, self.problem.sd, 1.0)
        for rows in (self.rows[: 4 * p + 8], self.rows):
            X = self.X[: rows[-1] + 1]
            marks = X @ mix if self._is_sparse else np.einsum("ij,j->i", X, mix)
            count = np.unique(marks[rows] + 1j * self.y[rows]).size
            if count > 2 * p + 2:
                return self.rows.size
        return count

    def with_products(self, pairs: Ints) -> Design:
        """This design with the products of these pairs of columns after its own."""
        n, p = self.X.shape
        column_entries = (
            np.diff(self.X.indptr)[pairs].sum() / 2 if self._is_sparse else n * len(pairs)
        )
        if column_entries > _MOST_PRODUCT_ENTRIES:
            raise ValueError(
                f"interactions would make {len(pairs):,} products of {n:,} rows, and the limit is "
                f"{_MOST_PRODUCT_ENTRIES:,} entries; name the pairs to try."
            )
        interactions = Interactions(pairs, self.problem.center * (not self._is_sparse))
        X = interactions.terms(self.X, np.arange(p + len(pairs)))
        dropped = p + np.flatnonzero(np.isin(pairs, self.scaling.dropped).any(axis=1))
        scaling = self.scaling._replace(dropped=(*self.scaling.dropped, *dropped.tolist()))
        design = Design(X, self.y, self.weights, scaling, self.names)
        design.n_features, design.interactions = p, interactions
        design.row_groups = self.row_groups
        return design

    def map_rows[Result](
        self, function: Callable[[Floats, Floats, Floats], Result], index: Ints | None = None
    ) -> list[Result]:
        """``function(Z, y, root)`` on tiles of rows of `problem`, weighted as in `RowProblem`."""
        problem, X = self.problem, self._row_major
        columns = slice(None) if index is None else index

        def apply(span: slice) -> Result:
            rows = self.rows[span]
            weights = np.ones(rows.size) if self.weights is None else self.weights[rows]
            root = np.sqrt(weights / problem.n_obs)
            if self._is_sparse:
                Z = X[rows][:, columns].toarray()
            else:
                Z = np.asarray(X[rows] if index is None else X[np.ix_(rows, index)], float)
            Z -= problem.center[columns]
            Z *= problem.inverse_scale[columns]
            Z *= root[:, None]
            return function(Z, (self.y[rows] - problem.y_center) * root, root)

        return threads.run(apply, threads.spans(self.rows.size, self.rows.size // 512), self.size)

    def folds(self, splits: Splits, by_auc: bool = False) -> Callable[[int], Fold]:
        """A function that builds fold k. Call this before `problem`, to share a pass with it."""
        parts, (n, p) = splits.parts, self.X.shape
        if parts is None or self.family is not Family.GAUSSIAN:
            return lambda k: self._fold(*splits[k], by_auc=by_auc)
        if self.is_reduced and len(parts) <= 32 and len(parts) * p**2 <= max(self.size // 8, 3e6):
            return self._folds_by_adding(splits, parts)
        # Working sets overlap from fold to fold, so all of G pays sooner than for one fit.
        if isinstance(self.X, np.ndarray) and len(parts) >= 5 and p <= min(2 * n, _MOST_REDUCED):
            self._total = self._moments(self.rows, self._weights_of(self.rows))
        return lambda k: self._fold(*splits[k], self._total)

    def _folds_by_adding(self, splits: Splits, parts: Sequence[Ints]) -> Callable[[int], Fold]:
        moments = self.moments_of(parts)
        self._total = total = Moments.merge(moments)

        def fold(k: int) -> Fold:
            train = total.less(moments[k]) or Moments.merge(moments[:k] + moments[k + 1 :])
            problem = self._grouped(MomentProblem(train, self.scaling))
            return Fold(problem, moments[k].weight, moments[k].mse, lambda: splits[k][0])

        return fold

    def _fold(
        self, train: Ints, test: Ints, total: Moments | None = None, by_auc: bool = False
    ) -> Fold:
        """With ``total``, the two sides together are all rows."""
        held_out = self.held_out(test)
        rest = total and MomentProblem.without(
            total, self.X, self.y, held_out.rows, held_out.weights, self.scaling
        )
        problem = self._grouped(rest) if rest else self.on(train)
        if by_auc:  # Rows of one class have no pairs to rank, and so no say.
            weight = float(held_out.weight * np.ptp(self.y[held_out.rows]))
            return Fold(problem, weight, held_out.misranking, lambda: train)
        return Fold(problem, held_out.weight, held_out.deviance, lambda: train)

    def held_out(self, named: Ints) -> HeldOut:
        rows, weights = self._weighting(named)
        return HeldOut(self, rows, np.ones(rows.size) if weights is None else weights)

    def moments_of(self, parts: Sequence[Ints]) -> list[Moments]:
        """Those of each set of increasing rows, in one pass."""
        key = b"|".join(part.tobytes() for part in parts)
        if key not in self._sums:
            self._sums[key] = self._reduce([(part, self._weights_of(part)) for part in parts])
        return self._sums[key]

    def _weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def _weighting(self, named: Ints) -> tuple[Ints, Floats | None]:
        counts = np.bincount(named)
        rows = counts.nonzero()[0]
        weights = self._weights_of(rows)
        if rows.size < named.size:
            return rows, counts[rows].astype(float) * (1.0 if weights is None else weights)
        return rows, weights

    def _pose(self, rows: Ints, weights: Floats | None, moments: Moments | None = None) -> Problem:
        def on_rows(y: Floats) -> Problem:
            return self._grouped(self._row_problem(y, rows, weights, self.scaling))

        def on_residual(residual: Floats) -> Problem:
            y = np.zeros(self.y.size)
            y[rows] = residual
            return on_rows(y)

        with self._naming_nan():
            if moments or self.is_reduced:
                return self._grouped(
                    MomentProblem(moments or self._moments(rows, weights), self.scaling)
                )
            if self.family is Family.GAUSSIAN:
                return on_rows(self.y)
            offset = np.zeros(rows.size) if self.offset is None else self.offset[rows]
            share = np.ones(rows.size) if weights is None else weights
            return GlmProblem(
                on_residual, self.family, self.y[rows], offset, share, self.scaling.fit_intercept
            )

    @np.errstate(all="ignore")
    def _row_problem(
        self, y: Floats, rows: Ints, weights: Floats | None, scaling: Scaling
    ) -> RowProblem:
        if self._is_sparse:
            return SparseProblem(self.X, y, rows, weights, scaling)
        problem = DenseProblem(self.X, y, rows, weights, scaling)
        problem.quantized = self._quantized
        return problem

    @contextmanager
    def _naming_nan(self) -> Iterator[None]:
        try:
            yield
        except NotFiniteError:
            if self._is_here:
                assert_all_finite(self.X, input_name="X")
            raise

    def _grouped(self, problem: Problem) -> Problem:
        return problem if self.groups is None else GroupedProblem(problem, self.groups)

    def _moments(self, rows: Ints, weights: Floats | None) -> Moments:
        spans = threads.spans(rows.size, threads.count(self.size))
        pieces = [(rows[span], None if weights is None else weights[span]) for span in spans]
        return Moments.merge(self._reduce(pieces))

    def _reduce(self, pieces: Sequence[Piece]) -> list[Moments]:
        X, y = self._row_major, self.y
        shares = threads.share(lambda at: Moments.of_each(X, y, pieces[at]), len(pieces), self.size)
        return [moments for share in shares for moments in share]

    @cached_property
    def _row_major(self) -> Matrix:
        return sparse.csr_array(self.X) if self._is_sparse else self.X
