"""Out-of-bag permutation importance, tree by tree (Breiman 2001)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.stats import rankdata
from sklearn.base import clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.utils import check_random_state

from parsimon.estimators import columns, parameters
from parsimon.estimators.docs import documented
from parsimon.matrices import RowMatrix
from parsimon.runtime import containers, inputs, progress, threads
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.least_squares.collinear import clusters, tiles, unexplained
from parsimon.tuning.resamples import repeat

METHODS = ("grouped", "marginal", "conditional")

_MOST_ENTRIES = 500_000_000
_BATCH_ENTRIES, _LARGEST_BATCH = 200_000, 25  # Small trees grow together, to share the set-up.


@documented
def forest_importance(
    X: Any,
    y: ArrayLike,
    *,
    method: str = "grouped",
    feature_groups: Any = None,
    cluster_correlation: float = 0.7,
    n_estimators: int = 500,
    forest: Any = None,
    random_state: Any = 0,
    n_jobs: int | None = -1,
) -> pd.DataFrame:
    """Measure how much each tree's out-of-bag error rises when a column is shuffled.

    It ranks columns for a random forest's predictions, and tests nothing.

    Parameters
    ----------
    y : array of shape (n_rows,)
        Numbers, or two labels, which count as 0 and 1.
    method : {"grouped", "marginal", "conditional"}, default="grouped"
        With "grouped" collinear columns are shuffled together, and with "marginal" each alone.
        "conditional" shuffles only the part of a column that the others do not predict linearly.
    feature_groups : sequence or mapping, optional
        Columns that every method shuffles together, given as in `GroupLasso`.
    cluster_correlation : float, default=0.7
        The rank correlation with a leading column from which another is collinear with it.
    n_estimators : int, default=500
        The number of trees.
    forest : RandomForestRegressor or ExtraTreesRegressor, optional
        The settings of the trees, with ``bootstrap=True``. By default a third of the columns are
        tried at each split, and a leaf has at least 5 rows.

    Returns
    -------
    DataFrame
        A row for each column or group, in their order. ``importance`` is the mean rise in mean
        squared error, ``share`` is that over the variance of y, and ``columns`` is how many were
        shuffled. ``attrs["r2"]`` is the forest's R² out of bag.

    See Also
    --------
    drop_test : Refits without the column, and gives a verdict.
    parsimon.plot.importance : Draws the table.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> table = ps.forest_importance(X, y, n_estimators=50)
    >>> sorted(table.nlargest(2, "importance").index)
    ['bmi', 's5']
    """
    inputs.refuse_lazy(X)
    X = containers.collected(X)
    feature_groups = columns.in_order(feature_groups, "feature_groups", getattr(X, "columns", None))
    has_labels = y is not None and np.asarray(y).dtype.kind in "OSU"
    design = parameters.design(X, y, family="binomial" if has_labels else "gaussian").in_memory()
    parameters.choice(method, "method", METHODS)
    least = parameters.positive(cluster_correlation, "cluster_correlation", high=1)
    count = parameters.count(n_estimators, "n_estimators", 1, 100_000)
    n, p = design.X.shape
    if forest is None:
        forest = RandomForestRegressor(max_features=1 / 3, min_samples_leaf=5)
    if not (isinstance(forest, RandomForestRegressor | ExtraTreesRegressor) and forest.bootstrap):
        raise ValueError("forest must be a scikit-learn forest regressor with bootstrap=True.")
    if n < 10 or n * p > _MOST_ENTRIES:
        raise ValueError(
            f"A forest needs 10 rows, and at most {_MOST_ENTRIES:,} entries; X is {n:,} x {p:,}."
        )
    label, given = columns.groups(feature_groups, design)
    names = columns.titles(label, given, design)
    seed = check_random_state(random_state).randint(2**31)

    with threads.limit(parameters.n_jobs(n_jobs)), progress.shown():
        matrix, response = design.standardized()
        # Trees work in float32, which would lose a column whose mean dwarfs its spread.
        Z = matrix.dense_columns(np.arange(p))
        moving = None
        if method == "conditional":
            moving = np.ascontiguousarray(_own_part(matrix, Z, label), np.float32)
        if method == "grouped":
            label, names = _joined(label, names, _collinear(Z, design.y, least))
        Z = np.asfortranarray(Z, np.float32)
        scale = design.y_moments[1] or 1.0
        y = (design.y - response.center) / scale
        rise, r2 = _grow_and_shuffle(forest, count, seed, Z, moving, y, label)
    table = pd.DataFrame(
        {"importance": rise * scale**2, "share": rise, "columns": np.bincount(label)},
        index=pd.Index(names, name="term"),
    )
    table.attrs = {"method": method, "r2": r2}
    return table


def _collinear(Z: Floats, y: Floats, least: float) -> Ints:
    """Clusters by rank correlation, each led by the column of its own that is closest to y."""
    ranks = parameters.plain_design(np.ascontiguousarray(rankdata(Z, axis=0)), rankdata(y)).problem
    return clusters(ranks.matrix, np.argsort(-np.abs(ranks.Xty), kind="stable"), least)


def _joined(label: Ints, names: list[str], cluster: Ints) -> tuple[Ints, list[str]]:
    links = sparse.coo_array((np.ones(label.size), (label, label[cluster])), (len(names),) * 2)
    _, joined = connected_components(links, directed=False)
    titles = [", ".join(names[g] for g in groups) for groups in columns.members(joined)]
    return joined[label].astype(np.int64), titles


def _own_part(matrix: RowMatrix, Z: Floats, label: Ints) -> Floats:
    """Each column less its regression on the other groups: on all, if the rows allow that."""
    n, p = Z.shape
    if n < 5 * p:
        basis = np.empty((0, n))
        parts = [
            unexplained(matrix, tile, basis, np.zeros(n), label)
            for tile in tiles(matrix, np.arange(p))
        ]
        return np.vstack([part[0] for part in parts]).T
    # The ridge is above rounding, so a column that others determine is left with nearly nothing.
    inverse = np.linalg.inv(Z.T @ Z + DEPENDENT**0.75 * np.eye(p))
    for group in columns.members(label):
        inverse[:, group] = np.linalg.solve(inverse[np.ix_(group, group)], inverse[:, group].T).T
    return Z @ inverse


def _grow_and_shuffle(
    forest: Any, count: int, seed: int, Z: Any, moving: Any, y: Floats, label: Ints
) -> tuple[Floats, float]:
    """Each group's rise in error, and the R². ``moving`` is the part of Z to shuffle, if not all.

    Trees grow a few at a time, and are scored and let go at once, so memory stays flat.
    """
    n = y.size
    rise = np.zeros(label.max() + 1)
    predicted, times_out = np.zeros(n), np.zeros(n)
    Z *= np.float32(n**0.5)  # Trees ignore differences below 1e-7.
    by_row = np.ascontiguousarray(Z)
    own = by_row if moving is None else moving * np.float32(n**0.5)
    size = min(max(_BATCH_ENTRIES // Z.size, 1), _LARGEST_BATCH)

    def grow(k: int) -> list[tuple[Ints, Floats, Floats]]:
        rng = np.random.default_rng([seed, k])
        results = []
        options = {"n_estimators": min(size, count - k * size), "n_jobs": 1, "oob_score": False}
        trees = clone(forest).set_params(**options, random_state=rng.integers(2**31)).fit(Z, y)
        for tree, sample in zip(trees.estimators_, trees.estimators_samples_, strict=True):
            out = np.flatnonzero(np.bincount(sample, minlength=n) == 0)
            nodes = tree.tree_
            parts = nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
            arrays = tuple(np.array(part) for part in (*parts, nodes.value[:, 0, 0]))
            fitted, change = np.empty(out.size), np.zeros(rise.size)
            donors = rng.permutation(out)
            _shuffle(arrays, by_row, own, moving is None, y, label, out, donors, fitted, change)
            results.append((out, fitted, change / max(out.size, 1)))
        return results

    def absorb(results: list[tuple[Ints, Floats, Floats]]) -> None:
        for out, fitted, change in results:
            predicted[out] += fitted
            times_out[out] += 1
            rise[:] += change / count

    repeat(grow, -(-count // size), 50 * Z.size, absorb)
    seen = times_out > 0
    return rise, float(1 - np.mean((y[seen] - predicted[seen] / times_out[seen]) ** 2))


@kernel
def _shuffle(
    tree: tuple[np.ndarray, ...],
    Z: Floats,
    own: Floats,
    is_whole: bool,
    y: Floats,
    label: Ints,
    rows: Ints,
    donors: Ints,
    fitted: Floats,
    change: Floats,
) -> None:
    """Add each group's rise in squared error, when a row takes its donor's ``own`` part of it.

    Only groups on a row's way down can move it, so the cost does not grow with the columns.
    """
    left, right, feature, threshold, value = tree
    seen_by = np.full(change.size, -1)
    for k in range(rows.size):
        i, donor, leaf = rows[k], donors[k], 0
        while left[leaf] >= 0:
            leaf = left[leaf] if Z[i, feature[leaf]] <= threshold[leaf] else right[leaf]
        fitted[k], fork = value[leaf], 0
        while left[fork] >= 0:
            group, node = label[feature[fork]], fork
            if seen_by[group] != k:
                seen_by[group] = k
                while left[node] >= 0:
                    j = feature[node]
                    x = Z[i, j]
                    if label[j] == group:
                        x = own[donor, j] if is_whole else x + (own[donor, j] - own[i, j])
                    node = left[node] if x <= threshold[node] else right[node]
                change[group] += (y[i] - value[node]) ** 2 - (y[i] - value[leaf]) ** 2
            fork = left[fork] if Z[i, feature[fork]] <= threshold[fork] else right[fork]
