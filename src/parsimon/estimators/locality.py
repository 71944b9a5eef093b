"""Locality preserving projections (He and Niyogi 2003)."""

from dataclasses import field
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted, validate_data

from parsimon.designs import Design, Scaling
from parsimon.estimators import parameters
from parsimon.estimators.base import estimator
from parsimon.runtime import inputs
from parsimon.runtime.arrays import EPS, Floats, Matrix, signs


@estimator
class LPP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The linear map under which neighbouring rows stay closest.

    With W the weights of the neighbour graph, each component minimizes
    ``sum(W[i, j] * (s[i] - s[j])**2) / 2`` over scores s whose degree-weighted sum is 0 and sum of
    squares is 1. With as many columns as rows it can fit any graph, so reduce by PCA first if new
    rows matter.

    Parameters
    ----------
    n_components : int, default=2
        No more than the rank of X are found.
    n_neighbors : int, default=5
        Two rows are joined if either is among the other's nearest.
    weights : {"heat", "binary"}, default="heat"
        An edge of length d has the weight ``exp(-d**2 / mean(d**2))``, or 1.
    standardize : bool, default=True

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features)
        The scores are ``(X - mean_) @ components_.T``.
    eigenvalues_ : ndarray of shape (n_components_,)
        The minima, increasing.
    affinity_ : sparse array of shape (n_rows, n_rows)
        W.
    """

    n_components: int = field(default=2, kw_only=False)
    n_neighbors: int = 5
    weights: str = "heat"
    standardize: bool = True
    n_jobs: int | None = -1

    def fit(self, X: Any, y: Any = None) -> Self:
        count = parameters.count(self.n_components, "n_components", 1)
        inputs.refuse_lazy(X)
        X = inputs.matrix(validate_data(self, X, dtype=float, ensure_min_samples=2))
        problem = Design(X, np.zeros(len(X)), None, Scaling()).on_rows()
        Z, scale = (
            problem.dense_columns(np.arange(X.shape[1])),
            problem.inverse_scale / len(X) ** 0.5,
        )
        unit = 1.0 if parameters.flag(self.standardize, "standardize") else problem.sd
        self.affinity_ = W = self._graph(Z * unit)
        degree = W.sum(axis=1)
        Z -= (shift := degree @ Z / degree.sum())

        # Whitening at the numerical rank turns the generalized problem into a plain one.
        weighted = np.sqrt(degree)[:, None] * Z
        root = linalg.qr(weighted, mode="raw")[1] if len(Z) > Z.shape[1] else weighted
        _, singular, axes = linalg.svd(root, full_matrices=False)
        rounding = EPS * max(*Z.shape, np.abs(problem.center * problem.inverse_scale).max())
        rank = int((singular > rounding * singular[0]).sum())
        basis = axes[:rank].T / singular[:rank]
        scores = Z @ basis
        values, vectors = np.linalg.eigh(np.eye(rank) - scores.T @ (W @ scores))
        directions = (basis @ vectors[:, :count]).T
        self.components_ = signs(directions)[:, None] * directions * scale
        self.mean_ = problem.center + shift * problem.sd * len(X) ** 0.5
        self.eigenvalues_ = np.maximum(values[:count], 0.0)
        self.n_components_ = self._n_features_out = len(directions)
        return self

    def _graph(self, Z: Floats) -> Matrix:
        n = len(Z)
        k = min(parameters.count(self.n_neighbors, "n_neighbors", 1), n - 1)
        search = NearestNeighbors(n_neighbors=k, n_jobs=parameters.n_jobs(self.n_jobs))
        lengths, nearest = search.fit(Z).kneighbors()
        ends = np.sort([np.arange(n).repeat(k), nearest.ravel()], axis=0)
        edges = np.unique(ends[0] * n + ends[1], return_index=True)[1]
        squares, weights = lengths.ravel()[edges] ** 2, np.ones(edges.size)
        if parameters.choice(self.weights, "weights", ("heat", "binary")) == "heat":
            weights = np.exp(-squares / (squares.mean() or 1.0))
        upper = sparse.csr_array((weights, tuple(ends[:, edges])), (n, n))
        return upper + upper.T

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        inputs.refuse_lazy(X)
        return np.asarray((validate_data(self, X, reset=False) - self.mean_) @ self.components_.T)
