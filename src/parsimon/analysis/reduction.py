"""A few new columns in place of many, by any of six methods behind one call."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import linalg, sparse
from sklearn.decomposition import FactorAnalysis, FastICA
from sklearn.manifold import TSNE

from parsimon.analysis.principal import Principal, prefers_moments, times
from parsimon.designs import MemoryDesign
from parsimon.estimators import parameters
from parsimon.estimators.components import PLS
from parsimon.estimators.docs import documented
from parsimon.estimators.locality import LPP
from parsimon.matrices import RowMatrix
from parsimon.runtime import containers, inputs
from parsimon.runtime.alignment import check_order
from parsimon.runtime.arrays import Floats, Ints, signs
from parsimon.runtime.openmp import safe_after_fork

PREFIXES = {"pca": "PC", "fa": "F", "ica": "IC", "lpp": "LPP", "tsne": "TSNE", "pls": "PLS"}

_MOST_ENTRIES = 1_000_000_000
_SPECTRAL = ("pca", "fa", "ica")  # the methods that start from the principal components
_FOR_A_PICTURE = 2, "the usual number for a picture"
_MOST_SOURCES = 10


@dataclass(frozen=True, eq=False)
class Reduction:
    """The components that `reduce` found.

    Attributes
    ----------
    method : str
        The method that found them.
    scores : DataFrame
        A row for each row of X, under its index, and a column for each component.
    loadings : DataFrame or None
        The correlation of each column with each component; in factor analysis, the model's.
        The largest of a component is positive. t-SNE has none.
    explained : Series or None
        Each component's share of the variance of the standardized columns.
    eigenvalues : ndarray or None
        Those of the correlation matrix, decreasing, where the method finds them.
    n_components : int
        The number of components.
    rule : str
        How that number was chosen.

    See Also
    --------
    reduce : Makes one.
    parsimon.plot.scores, parsimon.plot.loadings, parsimon.plot.scree : Draw one.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.reduce(X, n_components=2).loadings.idxmax().to_dict()
    {'PC1': 's4', 'PC2': 's1'}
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
    loadings: Floats  # a row for each component, and a column for each of X
    rule: str
    eigenvalues: Floats | None = None


@documented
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
        Principal components, maximum-likelihood factor analysis with a varimax rotation,
        independent components, locality preserving projections, t-SNE or partial least squares.
        t-SNE is for pictures: its distances and cluster sizes mean little.
    n_components : int, optional
        The number to find. The result's ``rule`` says how it was chosen when left out.
    y : array of shape (n_rows,), optional
        The response, which "pls" needs and no other method takes.
    random_state : int, RandomState or None, default=0
        Seeds the start of an iterative method, and the folds of "pls".

    Returns
    -------
    Reduction
        The scores of the rows, the loadings of the columns, and the variance explained.

    See Also
    --------
    PLS, PCR : Regress on components, and transform new rows.
    LPP : Transforms new rows.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ps.reduce(X, "pca").explained.round(2).to_dict()
    {'PC1': 0.4, 'PC2': 0.15}
    """
    parameters.choice(method, "method", PREFIXES)
    if (y is None) == (method == "pls"):
        raise ValueError('method="pls" needs y, and no other method uses it.')
    count = None if n_components is None else parameters.count(n_components, "n_components", 1)
    X = containers.collected(X)
    check_order(X=X, y=y)
    matrix = inputs.matrix(X)
    n, p = matrix.shape
    if n < 3 or (sparse.issparse(matrix) and n * p > _MOST_ENTRIES):
        raise ValueError(f"reduce needs 3 rows, and room for a dense X; this one is {n:,} x {p:,}.")
    design = parameters.plain_design(matrix, names=inputs.column_names(X))
    design = replace(design, prefers_moments=method in _SPECTRAL and prefers_moments(n, p))
    n_live = _live(design).size
    most = 3 if method == "tsne" and n_live else min(n - 1, n_live)
    if (count or 1) > most:
        raise ValueError(
            f"n_components can be at most {most:,} for {method} on {n:,} rows and {n_live:,} "
            "columns that vary."
        )
    if method in _SPECTRAL:
        found = _spectral(design, method, count, random_state)
    elif method == "pls":
        found = _pls(design, X if isinstance(X, np.memmap) else matrix, y, count, random_state)
    else:
        found = _by_neighbours(design, method, count, random_state)

    k, rule = len(found.loadings), found.rule
    if count is not None:
        rule = "as given" if k == count else f"as given, up to the rank of {k}"
    names = [f"{PREFIXES[method]}{j + 1}" for j in range(k)]
    shares = (found.loadings**2).sum(axis=1) / n_live
    order = np.argsort(-shares, kind="stable") if method in ("fa", "ica") else slice(None)
    sign = signs(found.loadings)
    index = X.index if isinstance(X, pd.DataFrame) else None
    scores = pd.DataFrame((found.scores * sign)[:, order], index, names)
    if method == "tsne":
        return Reduction(method, scores, None, None, None, rule)
    loadings = pd.DataFrame((found.loadings.T * sign)[:, order], design.column_names, names)
    explained = pd.Series(shares[order], names)
    return Reduction(method, scores, loadings, explained, found.eigenvalues, rule)


def noise_edge(n: int, p: int) -> float:
    """The largest eigenvalue that unrelated columns reach (Marchenko and Pastur 1967)."""
    return float((1 + (p / (n - 1)) ** 0.5) ** 2)


def _spectral(design: MemoryDesign, method: str, count: int | None, random_state: Any) -> _Found:
    principal = Principal(design, count, random_state)
    values = principal.values
    chosen, rule = _enough(values, method, design.n_rows, _live(design).size)
    rank = int(np.count_nonzero(values > 1e-12 * values[0]))
    k = min(count or chosen, rank)
    if method == "fa":
        return _Found(*_factors(design, principal, k), rule, values)
    scores, loadings = principal.scores(k), principal.loadings(k)
    if method == "ica":
        ica = FastICA(whiten=False, tol=1e-8, max_iter=2_000, random_state=random_state)
        sign = signs(loadings)  # LAPACK's are arbitrary, and would move the start of the search.
        scores = ica.fit_transform(scores * sign / np.sqrt(values[:k]))
        loadings = ica.components_ * sign @ loadings
    return _Found(scores, loadings, rule, values)


def _enough(values: Floats, method: str, n: int, p: int) -> tuple[int, str]:
    """How many components these eigenvalues call for, and by what rule."""
    edge = noise_edge(n, p)
    above = int(np.count_nonzero(values > edge))
    ample = min(int(np.count_nonzero(values.cumsum() < 0.99 * p)) + 1, _MOST_SOURCES)
    if method == "ica" and above < ample:
        return ample, f"enough for 99% of the variance, up to {_MOST_SOURCES}"
    if above == 0:
        return 1, f"the least, as no eigenvalue is above the {edge:.3g} of unrelated columns"
    return (
        above,
        f"those with an eigenvalue above {edge:.3g}, the most that unrelated columns reach",
    )


def _factors(design: MemoryDesign, principal: Principal, count: int) -> tuple[Floats, Floats]:
    """The scores and the loadings of factor analysis."""
    live = _live(design)
    n, p = design.n_rows, live.size
    if p < 2:
        raise ValueError("Factor analysis needs 2 columns that vary.")
    # The likelihood depends on the correlations alone, so 2p rows can stand in for many.
    has_stand_ins = principal.values.size == p < n / 2
    if has_stand_ins:
        root = principal.loadings(p)[:, live] * p**0.5
        rows = np.vstack([root, -root])
    else:
        rows = _standardized(design)
    options = {"tol": 3e-9 * rows.size, "max_iter": 20_000, "svd_method": "lapack"}
    model = FactorAnalysis(count, rotation="varimax", **options).fit(rows)
    loadings = np.zeros((count, design.n_features))
    loadings[:, live] = model.components_
    if not has_stand_ins:
        return model.transform(rows), loadings
    weights = np.zeros_like(loadings.T)
    weights[live] = model.transform(np.eye(p))
    return times(design, weights), loadings


def _pls(design: MemoryDesign, X: Any, y: Any, count: int | None, random_state: Any) -> _Found:
    model, rule = PLS(count, random_state=random_state).fit(X, y), "by cross-validation"
    if model.n_components_ == 0:
        model, rule = PLS(1).fit(X, y), "the least, as cross-validation finds no signal"
    if model.n_components_ == 0:
        raise ValueError("y is constant, or uncorrelated with every column.")
    return _with_loadings(design, times(design, model.x_rotations_), rule)


def _by_neighbours(
    design: MemoryDesign, method: str, count: int | None, random_state: Any
) -> _Found:
    usual, rule = _FOR_A_PICTURE
    Z, count = _standardized(design), count or usual
    if method == "lpp":
        return _with_loadings(design, LPP(count).fit_transform(Z), rule)
    model = TSNE(
        count,
        perplexity=min(30, (len(Z) - 1) / 3),
        init="pca" if min(Z.shape) >= count else "random",
        random_state=random_state,
        n_jobs=-1,
    )
    scores = safe_after_fork(lambda: model.fit_transform(Z))
    return _with_loadings(design, scores.astype(float), rule)


def _live(design: MemoryDesign) -> Ints:
    """The columns that vary."""
    return design.problem.matrix.norm.nonzero()[0]


def _standardized(design: MemoryDesign) -> Floats:
    """A copy of the columns that vary, with mean 0 and variance 1."""
    matrix = design.problem.matrix
    rows = matrix if isinstance(matrix, RowMatrix) else design.standardized()[0]
    Z = rows.dense_columns(_live(design))
    Z *= len(Z) ** 0.5
    return Z


def _with_loadings(design: MemoryDesign, scores: Floats, rule: str) -> _Found:
    spread = linalg.norm(scores - scores.mean(axis=0), axis=0)
    loadings = (
        design.problem.matrix.transpose_times(scores.T) / np.where(spread, spread, 1.0)[:, None]
    )
    return _Found(scores, loadings, rule)
