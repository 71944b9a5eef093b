"""Locality preserving projections (He and Niyogi 2003)."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from parsimon.estimators import frames, parameters
from parsimon.estimators.base import estimator
from parsimon.runtime import containers, inputs, threads
from parsimon.runtime.arrays import EPS, AnyMatrix, Floats, Ints, signs

_TILE_ROWS = 512
_TIED = 1e-8  # between values on a scale of 1


@estimator
class LPP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The linear map under which neighbouring rows stay closest.

    With W the weights of the neighbour graph, each component minimizes
    ``sum(W[i, j] * (s[i] - s[j])**2) / 2`` over scores s whose degree-weighted sum is 0 and sum of
    squares is 1. With as many columns as rows it can fit any graph, so reduce by PCA first if new
    rows matter.

    Components can tie, as when a factor splits the graph and several have the minimum 0. The one
    that explains most of the standardized columns, by degree weights, then comes first; if that
    ties too, the one that follows the earliest column.

    Parameters
    ----------
    n_components : int, default=2
        The number to find, up to the rank of X.
    n_neighbors : int, default=5
        Two rows are joined if either is among this many nearest of the other.
    weights : {"heat", "binary"}, default="heat"
        An edge of length d has the weight ``exp(-d**2 / mean(d**2))``, or 1.
    standardize : bool, default=True
        Whether distances are measured in each column's standard deviations.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The scores are ``(X - mean_) @ components_.T``.
    mean_ : ndarray of shape (n_features,)
        The means of the columns, with each row weighted by its degree.
    eigenvalues_ : ndarray of shape (n_components_,)
        The minima, increasing.
    affinity_ : sparse array of shape (n_rows, n_rows)
        The weights W.
    n_components_, n_features_in_, feature_names_in_

    See Also
    --------
    reduce : This and five other methods, with loadings and plots.

    References
    ----------
    He and Niyogi (2003), Locality preserving projections, Advances in Neural Information Processing
    Systems 16.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.LPP(n_components=2).fit(X[:400]).transform(X[400:]).shape
    (42, 2)
    """

    n_components: int = field(default=2, kw_only=False)
    n_neighbors: int = 5
    weights: str = "heat"
    standardize: bool = True
    n_jobs: int | None = -1

    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the neighbour graph, and find the components.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features)
            Finite numbers, dense and in memory.
        y : array, optional
            Ignored; pipelines pass it.

        Returns
        -------
        self
            The fitted transformer.
        """
        count = parameters.count(self.n_components, "n_components", 1)
        standardize = parameters.flag(self.standardize, "standardize")
        given = containers.collected(X)
        X = inputs.matrix(_dense(given))
        n, p = X.shape
        if n < 2:
            raise ValueError("1 sample has no neighbours.")
        with threads.limit(parameters.n_jobs(self.n_jobs)):
            matrix, _ = parameters.plain_design(X).standardized()
            Z = matrix.dense_columns(np.arange(p))  # the only copy of X, if that is tall
            if not standardize:
                Z *= matrix.sd
            self.affinity_ = W = self._graph(Z)
        if not standardize:
            Z *= matrix.inverse_scale
        degree = W.sum(axis=1)
        shift = degree @ Z / degree.sum()
        Z -= shift

        # Whitening at the numerical rank turns the generalized problem into a plain one.
        _, singular, axes = linalg.svd(_root(Z, degree), full_matrices=False)
        rounding = EPS * max(n, p, np.abs(matrix.center * matrix.inverse_scale).max())
        rank = int((singular > rounding * singular[0]).sum())
        basis = axes[:rank].T / singular[:rank]
        closeness = sum((Z[rows] @ basis).T @ (W[rows] @ Z @ basis) for rows in _tiles(Z))
        values, vectors = np.linalg.eigh(np.eye(rank) - closeness)
        _settle_ties(values, vectors, axes[:rank].T * singular[:rank], count)
        directions = (basis @ vectors[:, :count]).T
        self.components_ = signs(directions)[:, None] * directions * matrix.inverse_scale / n**0.5
        self.mean_ = matrix.center + shift * matrix.sd * n**0.5
        self.eigenvalues_ = np.maximum(values[:count], 0.0)
        self.n_components_ = self._n_features_out = len(directions)
        frames.note_columns(self, given, p)
        return self

    def _graph(self, Z: Floats) -> AnyMatrix:
        n = len(Z)
        k = min(parameters.count(self.n_neighbors, "n_neighbors", 1), n - 1)
        is_heat = parameters.choice(self.weights, "weights", ("heat", "binary")) == "heat"
        lengths, nearest = _neighbours(Z, k)
        ends = np.sort([np.arange(n).repeat(k), nearest], axis=0)
        edges = np.unique(ends[0] * n + ends[1], return_index=True)[1]
        squares = lengths[edges] ** 2
        weights = np.exp(-squares / (squares.mean() or 1.0)) if is_heat else np.ones(edges.size)
        upper = sparse.csr_array((weights, tuple(ends[:, edges])), (n, n))
        return upper + upper.T

    def transform(self, X: Any) -> Floats:
        """Project rows on the components.

        Parameters
        ----------
        X : array or frame of shape (n_rows, n_features)
            Dense rows with the fitted columns.

        Returns
        -------
        ndarray of shape (n_rows, n_components_)
            The scores.
        """
        check_is_fitted(self)
        X = frames.new_rows(self, _dense(X))
        return np.concatenate([(X[rows] - self.mean_) @ self.components_.T for rows in _tiles(X)])


def _dense(X: Any) -> Any:
    inputs.refuse_lazy(X)
    if sparse.issparse(X):
        raise TypeError("LPP needs dense data, but X is sparse; convert it with X.toarray().")
    return X


def _tiles(Z: Floats) -> list[slice]:
    """Spans of rows, each with several for every column."""
    n, p = Z.shape
    return threads.spans(n, n // max(_TILE_ROWS, 8 * p))


def _root(Z: Floats, degree: Floats) -> Floats:
    """R with ``R'R = Z' diag(degree) Z``, and no more rows than columns."""
    p = Z.shape[1]
    root = np.empty((0, p))
    for rows in _tiles(Z):
        root = np.vstack([root, np.sqrt(degree[rows, None]) * Z[rows]])
        if len(root) > p:
            root = linalg.qr(root, mode="raw")[1]
    return root


def _ties(values: Floats) -> list[Ints]:
    """The runs of sorted values that are equal to rounding."""
    runs = np.split(np.arange(values.size), np.flatnonzero(np.abs(np.diff(values)) > _TIED) + 1)
    return [run for run in runs if run.size > 1]


def _settle_ties(values: Floats, vectors: Floats, loadings: Floats, count: int) -> None:
    """Rotate tied eigenvectors among the first ``count`` in place, as `LPP` describes.

    ``loadings`` times a vector gives the covariances of its scores with the columns.
    """
    for tied in _ties(values):
        if tied[0] >= count:
            break
        covariances, sizes, turn = linalg.svd(loadings @ vectors[:, tied], full_matrices=False)
        for still in _ties(sizes / sizes[0]):
            turn[still] = _by_first_rows(covariances[:, still]) @ turn[still]
        vectors[:, tied] = vectors[:, tied] @ turn.T


def _by_first_rows(rows: Floats) -> Floats:
    """Gram-Schmidt on the rows of a matrix with orthonormal columns, skipping dependent ones."""
    basis = np.empty((0, rows.shape[1]))
    for row in rows:
        for _ in range(2):  # The second pass removes what rounding left.
            row = row - basis @ row @ basis
        if (length := linalg.norm(row)) > _TIED**0.5:
            basis = np.vstack([basis, row / length])
    return basis


def _neighbours(Z: Floats, k: int) -> tuple[Floats, Ints]:
    """The distances to each row's k nearest others, and their numbers, one row after another.

    The search runs on our threads, since scikit-learn's would hang in a forked child.
    """
    n = len(Z)
    search = NearestNeighbors(n_neighbors=k + 1, n_jobs=1).fit(Z)
    spans = threads.spans(n, n // _TILE_ROWS)
    with threads.serial_blas:
        found = threads.run(lambda rows: search.kneighbors(Z[rows]), spans, n * Z.size)
    lengths, nearest = map(np.concatenate, zip(*found, strict=True))
    is_other = nearest != np.arange(n)[:, None]
    is_other[is_other.all(axis=1), -1] = False  # Its copies crowded the row itself out.
    return lengths[is_other], nearest[is_other]
