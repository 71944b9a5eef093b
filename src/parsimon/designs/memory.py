"""A design whose rows can be read one by one."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import sparse
from sklearn.utils import assert_all_finite

from parsimon.designs.design import Design, Fold, Splits
from parsimon.designs.held_out import HeldOut
from parsimon.designs.interactions import Interactions
from parsimon.designs.problem import Outcomes, Problem, interior_mean, null_intercept, null_variance
from parsimon.families.base import Family
from parsimon.matrices import MomentMatrix, Moments, Response, RowMatrix, Scaling, Weighting
from parsimon.matrices.base import NotFiniteError
from parsimon.matrices.dense import DenseMatrix
from parsimon.matrices.quantized import Quantized
from parsimon.matrices.row_sums import Piece
from parsimon.matrices.sparse import FILLED, SparseMatrix
from parsimon.runtime import threads
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints

_MOST_REDUCED = 4_000  # columns, for all of G to be held
_MOST_PRODUCT_ENTRIES = 500_000_000
_TILE_ROWS = 512


def _should_reduce(n: int, p: int, stored: int) -> bool:
    """All of G pays when it is small, or small beside X."""
    is_tall = n >= p and (p <= 1_000 or (n >= 8 * p and p <= _MOST_REDUCED))
    return is_tall and stored >= FILLED * n * p


@dataclass(frozen=True, eq=False, kw_only=True)
class MemoryDesign(Design):
    """The arrays are as `parsimon.runtime.inputs` returns them, and are never changed.

    Least squares has its offset already taken off y.
    """

    y: Floats
    weights: Floats | None = None
    offset: Floats | None = None
    prefers_moments: bool | None = None  # by default, as its shape suggests

    def in_memory(self, what: str = "") -> Self:
        return self

    @cached_property
    def rows(self) -> Ints:
        return np.arange(self.y.size) if self.weights is None else self.weights.nonzero()[0]

    @property
    def n_rows(self) -> int:
        return self.rows.size

    @property
    def n_obs(self) -> float:
        return self.n_rows if self.weights is None else float(self.weights.sum())

    @property
    def is_reduced(self) -> bool:
        """Whether its problems are posed on moments. The size of a sparse X counts its entries."""
        n, p = self.X.shape
        if self.prefers_moments is not None:
            return self.prefers_moments
        return self.family.is_quadratic and _should_reduce(n, p, self.X.size)

    @property
    def clusters(self) -> Ints:
        """For each of `rows`, a number from 0 that it shares with the rows of its group."""
        if self.row_groups is None:
            return np.arange(self.rows.size)
        return np.unique(self.row_groups[self.rows], return_inverse=True)[1]

    @property
    def y_moments(self) -> tuple[float, float]:
        y, weights = self.y[self.rows], self._weights_of(self.rows)
        shifted = y - y[0]
        shift = np.average(shifted, weights=weights)
        return float(y[0] + shift), float(
            np.average((shifted - shift) ** 2, weights=weights) ** 0.5
        )

    @cached_property
    def n_distinct(self) -> int:
        """Counting stops early once they clearly outnumber the columns."""
        p, sd = self.X.shape[1], self.problem.matrix.sd
        mix = np.sin(np.arange(1.0, p + 1)) / np.where(sd, sd, 1.0)
        for rows in (self.rows[: 4 * p + 8], self.rows):
            X = self.X[: rows[-1] + 1]
            marks = X @ mix if sparse.issparse(X) else np.einsum("ij,j->i", X, mix)
            count = np.unique(marks[rows] + 1j * self.y[rows]).size
            if count > 2 * p + 2:
                return self.rows.size
        return count

    def weighted(self, weights: Floats | None, X: AnyMatrix = None) -> Self:
        """This design under other weights, and perhaps with other values in X."""
        if X is None or X is self.X:
            return replace(self, weights=weights, shared={Quantized: self._quantized})
        return replace(self, weights=weights, X=X, shared={})

    def drawn(self, named: Ints, X: AnyMatrix = None) -> Self:
        """`weighted` by how often each row is named."""
        counts = np.bincount(named, minlength=self.y.size).astype(float)
        return self.weighted(counts if self.weights is None else counts * self.weights, X)

    def with_products(self, pairs: Ints) -> MemoryDesign:
        """This design with the products of these pairs of columns after its own."""
        (n, p), is_sparse = self.X.shape, sparse.issparse(self.X)
        entries = np.diff(self.X.indptr)[pairs].sum() / 2 if is_sparse else n * len(pairs)
        if entries > _MOST_PRODUCT_ENTRIES:
            raise ValueError(
                f"interactions would make {len(pairs):,} products of {n:,} rows, and the limit is "
                f"{_MOST_PRODUCT_ENTRIES:,} entries; name the pairs to try."
            )
        interactions = Interactions(pairs, self.problem.matrix.center * (not is_sparse))
        X = interactions.terms(self.X, np.arange(p + len(pairs)))
        dropped = p + np.flatnonzero(np.isin(pairs, self.scaling.dropped).any(axis=1))
        scaling = self.scaling._replace(dropped=(*self.scaling.dropped, *dropped.tolist()))
        return replace(self, X=X, scaling=scaling, interactions=interactions, shared={})

    @cached_property
    def problem(self) -> Problem:
        if not (self.is_reduced or Moments in self.shared):
            return self._pose(self.rows, self._weights_of(self.rows))
        with self._naming_nan():
            return self._least_squares(*MomentMatrix.prepare(self._all_moments(), self.scaling))

    def on(self, named: Ints) -> Problem:
        """The problem on these rows. One that is named twice has twice its weight."""
        return self._pose(*self._weighting(named))

    def standardized(self) -> tuple[RowMatrix, Response]:
        """Centred, scaled, single columns with their rows at hand, and y's response."""
        weighting = Weighting.of(self.rows, self._weights_of(self.rows))
        with self._naming_nan():
            return self._prepare(weighting, Scaling(), self.y[self.rows])

    def total(
        self, function: Callable[[Floats, Floats, Floats], Floats], index: Ints | None = None
    ) -> Floats:
        matrix, X = self.problem.matrix, self._row_major
        columns = slice(None) if index is None else index

        def apply(span: slice) -> Floats:
            rows = self.rows[span]
            weights = np.ones(rows.size) if self.weights is None else self.weights[rows]
            root = np.sqrt(weights / matrix.n_obs)
            if sparse.issparse(X):
                Z = X[rows][:, columns].toarray()
            else:
                Z = np.asarray(X[rows] if index is None else X[np.ix_(rows, index)], float)
            Z -= matrix.center[columns]
            Z *= matrix.inverse_scale[columns]
            Z *= root[:, None]
            return function(Z, (self.y[rows] - self.problem.intercept) * root, root)

        spans = threads.spans(self.n_rows, self.n_rows // _TILE_ROWS)
        return np.add.reduce(threads.run(apply, spans, self.X.size))

    def folds(self, splits: Splits, by_auc: bool = False) -> Callable[[int], Fold]:
        parts, (n, p) = splits.parts, self.X.shape
        if parts is None or not self.family.is_quadratic:
            return lambda k: self._fold(*splits[k], by_auc=by_auc)
        if self.is_reduced and len(parts) <= 32 and len(parts) * p**2 <= max(self.X.size // 8, 3e6):
            return self._folds_by_adding(splits, parts)
        # Working sets overlap from fold to fold, so all of G pays sooner than for one fit.
        if isinstance(self.X, np.ndarray) and len(parts) >= 5 and p <= min(2 * n, _MOST_REDUCED):
            self._all_moments()
        return lambda k: self._fold(*splits[k], self.shared.get(Moments))

    def held_out(self, named: Ints) -> HeldOut:
        return self._outcomes(*self._weighting(named))

    def moments_of(self, parts: Sequence[Ints]) -> list[Moments]:
        """Those of each set of increasing rows, in one pass."""
        key = b"|".join(part.tobytes() for part in parts)
        if key not in self.shared:
            self.shared[key] = self._reduce([(part, self._weights_of(part)) for part in parts])
        return self.shared[key]

    def _folds_by_adding(self, splits: Splits, parts: Sequence[Ints]) -> Callable[[int], Fold]:
        moments = self.moments_of(parts)
        total = self.shared.setdefault(Moments, Moments.merge(moments))

        def fold(k: int) -> Fold:
            train = total.less(moments[k]) or Moments.merge(moments[:k] + moments[k + 1 :])
            problem = self._least_squares(*MomentMatrix.prepare(train, self.scaling))
            return Fold(problem, moments[k].weight, moments[k].mse, lambda: splits[k][0])

        return fold

    def _fold(
        self, train: Ints, test: Ints, total: Moments | None = None, by_auc: bool = False
    ) -> Fold:
        """With ``total``, the two sides together are all rows."""
        held_out = self.held_out(test)
        rest = total and MomentMatrix.without(
            total, self.X, self.y, held_out.rows, held_out.weights, self.scaling
        )
        problem = self._least_squares(*rest) if rest else self.on(train)
        held_out = held_out._replace(family=problem.family)
        if by_auc:  # Rows of one class have no pairs to rank, and so no say.
            has_both = held_out.y.max() > 0 and held_out.y.min() < 1
            return Fold(problem, held_out.weight * has_both, held_out.misranking, lambda: train)
        return Fold(problem, held_out.weight, held_out.deviance, lambda: train)

    def _outcomes(self, rows: Ints, weights: Floats | None) -> HeldOut:
        weights = np.ones(rows.size) if weights is None else weights
        offset = None if self.offset is None else self.offset[rows]
        return HeldOut(self.X, rows, self.y[rows], weights, offset, self.family)

    def _weights_of(self, rows: Ints) -> Floats | None:
        return None if self.weights is None else self.weights[rows]

    def _weighting(self, named: Ints) -> tuple[Ints, Floats | None]:
        counts = np.bincount(named)
        rows = counts.nonzero()[0]
        weights = self._weights_of(rows)
        if rows.size < named.size:
            return rows, counts[rows].astype(float) * (1.0 if weights is None else weights)
        return rows, weights

    def _pose(self, rows: Ints, weights: Floats | None) -> Problem:
        with self._naming_nan():
            if self.is_reduced:
                moments = self._moments(rows, weights)
                return self._least_squares(*MomentMatrix.prepare(moments, self.scaling))
            weighting = Weighting.of(rows, weights)
            if self.family.is_quadratic:
                return self._least_squares(*self._prepare(weighting, self.scaling, self.y[rows]))
            family = self.family
            if self.pilot and family.needs_pilot:
                outcomes = self._outcomes(rows, weights)
                family = self.pilot(outcomes, lambda own: self._pose_loss(own, weighting))
            return self._pose_loss(family, weighting)

    def _pose_loss(self, family: Family, weighting: Weighting) -> Problem:
        rows, share, n_obs = weighting
        y = self.y[rows]
        is_constant = y.min() == y.max()
        mean = interior_mean(family, float(y[0] if is_constant else share @ y), n_obs, rows.size)
        offset = np.zeros(rows.size) if self.offset is None else self.offset[rows]
        outcomes = Outcomes(np.full(y.size, mean) if is_constant else y, share, offset)
        intercept = 0.0
        if self.scaling.fit_intercept:
            intercept = null_intercept(family, mean, self.has_offset, lambda sums: sums(outcomes))
        neg_grad, _ = family.derivatives(outcomes.y, intercept + offset)
        matrix, response = self._grouped(*self._prepare(weighting, self.scaling, neg_grad))
        deviance = float(share @ family.deviance(outcomes.y, intercept + offset))
        variance = null_variance(family, mean)
        return Problem(matrix, family, response, intercept, deviance, variance, outcomes)

    def _prepare(
        self, weighting: Weighting, scaling: Scaling, vector: Floats
    ) -> tuple[RowMatrix, Response]:
        if isinstance(self.X, np.ndarray):
            return DenseMatrix.prepare(
                self.X, weighting, scaling, vector, quantized=self._quantized
            )
        return SparseMatrix.prepare(self.X, weighting, scaling, vector)

    @property
    def _quantized(self) -> Quantized | None:
        if Quantized not in self.shared:
            suits = isinstance(self.X, np.ndarray) and Quantized.suits(self.X)
            self.shared[Quantized] = Quantized(self.X) if suits else None
        return self.shared[Quantized]

    @contextmanager
    def _naming_nan(self) -> Iterator[None]:
        try:
            yield
        except NotFiniteError:
            if isinstance(self.X, np.ndarray) or sparse.issparse(self.X):
                assert_all_finite(self.X, input_name="X")
            raise

    def _all_moments(self) -> Moments:
        if Moments not in self.shared:
            self.shared[Moments] = self._moments(self.rows, self._weights_of(self.rows))
        return self.shared[Moments]

    def _moments(self, rows: Ints, weights: Floats | None) -> Moments:
        spans = threads.spans(rows.size, threads.count(self.X.size))
        pieces = [(rows[span], None if weights is None else weights[span]) for span in spans]
        return Moments.merge(self._reduce(pieces))

    def _reduce(self, pieces: Sequence[Piece]) -> list[Moments]:
        X, y = self._row_major, self.y
        shares = threads.share(lambda at: Moments.of_each(X, y, pieces[at]), len(pieces), X.size)
        return [moments for share in shares for moments in share]

    @cached_property
    def _row_major(self) -> AnyMatrix:
        return sparse.csr_array(self.X) if sparse.issparse(self.X) else self.X
