"""A few new columns in place of many, by any of six methods behind one call."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn import config_context
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.manifold import TSNE

from parsimon.designs import Design, Scaling
from parsimon.estimators import parameters
from parsimon.estimators.components import PLS
from parsimon.estimators.locality import LPP
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats, signs
from parsimon.runtime.products import thin_product

PREFIXES = {"pca": "PC", "fa": "F", "ica": "IC", "lpp": "LPP", "tsne": "TSNE", "pls": "PLS"}

_MOST_ENTRIES = 1_000_000_000
_LARGEST_SPECTRUM = 3_000  # Beyond this only the leading eigenvalues are found.


@dataclass(frozen=True, eq=False)
class Reduction:
    """The result of `reduce`.

    Attributes
    ----------
    scores : DataFrame
        A row for each row of X, under its index.
    loadings : DataFrame or None
        The correlation of each column with each component; in factor analysis, the model's.
        The largest of a component is positive. t-SNE has none.
    explained : Series or None
        Each component's share of the variance of the standardized columns.
    eigenvalues : ndarray or None
        Those of the correlation matrix, decreasing, where the method finds them.
    rule : str
        How the number of components was chosen.
    """

    method: str
    scores: pd.DataFrame
    loadings: pd.DataFrame | None
    explained: pd.Series | None
    eigenvalues: Floats | None
    rule: str

    @property
    def n_components(self) -> int:
        return self.scores.shape[1]

    def __repr__(self) -> str:
        return f"<Reduction by {self.method}: {self.n_components} components, {self.rule}>"


class _Found(NamedTuple):
    scores: Floats
    loadings: Floats  # a row for each component
    rule: str
    eigenvalues: Floats | None = None


def reduce(
    X: Any,
    method: str = "pca",
    n_components: int | None = None,
    *,
    y: Any = None,
    random_state: Any = 0,
) -> Reduction:
    """Standardize the columns, and replace them by a few components.

    Parameters
    ----------
    method : {"pca", "fa", "ica", "lpp", "tsne", "pls"}, default="pca"
        ``"fa"`` is maximum-likelihood factor analysis with a varimax rotation. ``"pls"`` needs
        ``y``. t-SNE is for pictures: its distances and cluster sizes mean little.
    n_components : int, optional
        The result's ``rule`` says how it was chosen when left out.
    """
    parameters.choice(method, "method", PREFIXES)
    if (y is None) == (method == "pls"):
        raise ValueError('method="pls" needs y, and no other method uses it.')
    count = None if n_components is None else parameters.count(n_components, "n_components", 1)
    matrix = inputs.matrix(X)
    n, p = matrix.shape
    if n < 3 or (sparse.issparse(matrix) and n * p > _MOST_ENTRIES):
        raise ValueError(f"reduce needs 3 rows, and room for a dense X; this one is {n:,} x {p:,}.")
    design = Design(matrix, np.zeros(n), None, Scaling(), inputs.column_names(X))
    problem = design.on_rows()
    live = problem.norm.nonzero()[0]
    if (count or 1) > (most := 3 if method == "tsne" and live.size else min(n - 1, live.size)):
        raise ValueError(
            f"n_components can be at most {most:,} for {method} on {n:,} rows and {live.size:,} "
            "columns that vary."
        )
    with config_context(assume_finite=True):
        Z = problem.dense_columns(live)  # Its columns have length one.
        if method in ("pca", "fa", "ica"):
            found = _spectral(Z, method, count, random_state)
        else:
            found = _other(Z, method, count, y, random_state)

    scores, loadings, k = found.scores, np.zeros((len(found.loadings), p)), len(found.loadings)
    loadings[:, live] = found.loadings
    shares = (loadings**2).sum(axis=1) / live.size
    order = np.argsort(-shares, kind="stable") if method in ("fa", "ica") else np.arange(k)
    names, sign = [f"{PREFIXES[method]}{j + 1}" for j in range(k)], signs(loadings)
    is_linear = method != "tsne"
    return Reduction(
        method,
        pd.DataFrame(
            (scores * sign)[:, order], X.index if isinstance(X, pd.DataFrame) else None, names
        ),
        pd.DataFrame((loadings.T * sign)[:, order], design.column_names, names)
        if is_linear
        else None,
        pd.Series(shares[order], names) if is_linear else None,
        found.eigenvalues,
        found.rule if count is None else "as given" + f", up to the rank of {k}" * (k < count),
    )


def noise_edge(n: int, p: int) -> float:
    """The largest eigenvalue that unrelated columns reach (Marchenko and Pastur 1967)."""
    return float((1 + (p / (n - 1)) ** 0.5) ** 2)


def _spectral(Z: Floats, method: str, count: int | None, random_state: Any) -> _Found:
    """The methods that start from the principal components."""
    n, p = Z.shape
    if min(n, p) > _LARGEST_SPECTRUM and (count or 0) < min(n, p) // 2:
        pca = PCA(count or 100, svd_solver="arpack", random_state=random_state).fit(Z)
    else:
        pca = PCA(svd_solver="covariance_eigh" if n >= p else "full").fit(Z)
    values, edge = pca.singular_values_**2, noise_edge(n, p)
    rank, above = np.count_nonzero(values > 1e-12 * values[0]), np.count_nonzero(values > edge)
    rule = f"those with an eigenvalue above {edge:.3g}, the most that unrelated columns reach"
    chosen = int(above)
    if method == "ica" and above < (ample := min((values.cumsum() < 0.99 * p).sum() + 1, 10)):
        chosen, rule = ample, "enough for 99% of the variance, up to 10"
    elif above == 0:
        chosen, rule = (
            1,
            f"the least, as no eigenvalue is above the {edge:.3g} of unrelated columns",
        )
    k = min(count or chosen, int(rank))
    root = pca.components_ * np.sqrt(values)[:, None]  # Its cross products are the correlations.
    if method == "fa":
        if p < 2:
            raise ValueError("Factor analysis needs 2 columns that vary.")
        # The likelihood depends on the correlations alone, so a few rows stand in for many.
        rows = np.vstack([root, -root]) * p**0.5 if len(root) == p < n / 2 else Z * n**0.5
        options = {"tol": 3e-9 * rows.size, "max_iter": 20_000, "svd_method": "lapack"}
        model = FactorAnalysis(k, rotation="varimax", **options).fit(rows)
        return _Found(model.transform(Z * n**0.5), model.components_, rule, values)
    scores = thin_product(Z, pca.components_[:k].T * n**0.5)
    if method == "pca":
        return _Found(scores, root[:k], rule, values)
    ica = FastICA(whiten=False, tol=1e-8, max_iter=2_000, random_state=random_state)
    sources = ica.fit_transform(scores / np.sqrt(values[:k]))
    return _Found(sources, ica.components_ @ root[:k], rule, values)


def _other(Z: Floats, method: str, count: int | None, y: Any, random_state: Any) -> _Found:
    n, rule = len(Z), "the usual number for a picture"
    if method == "pls":
        model, rule = PLS(count, random_state=random_state).fit(Z, y), "by cross-validation"
        if model.n_components_ == 0:
            model, rule = PLS(1).fit(Z, y), "the least, as cross-validation finds no signal"
        if model.n_components_ == 0:
            raise ValueError("y is constant, or uncorrelated with every column.")
        scores = model.x_scores_
    elif method == "lpp":
        scores = LPP(count or 2).fit_transform(Z)
    else:
        start = "pca" if min(Z.shape) >= (count or 2) else "random"
        options = {"perplexity": min(30, (n - 1) / 3), "random_state": random_state, "n_jobs": -1}
        scores = TSNE(count or 2, init=start, **options).fit_transform(Z * n**0.5).astype(float)
    spread = linalg.norm(scores - scores.mean(axis=0), axis=0)
    return _Found(scores, scores.T @ Z / np.where(spread, spread, 1.0)[:, None], rule)
