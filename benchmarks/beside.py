"""Features whose peer runs in the same process: lags, reductions and the analyses."""

import time
import warnings

import numpy as np
from sklearn.decomposition import PCA, FactorAnalysis, FastICA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LassoCV, LinearRegression
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from statsmodels.tsa.ardl import ardl_select_order

import parsimon as ps
from benchmarks.workloads import WORKLOADS, Workload


def seconds(job):
    times = []
    while len(times) < 2 or (sum(times) < 1.5 and len(times) < 50):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
        if times[-1] > 8:
            break
    return min(times)


def standardized(n, p):
    rng = np.random.default_rng(0)
    X = rng.laplace(size=(n, 5)) @ rng.standard_normal((5, p)) + rng.standard_normal((n, p))
    return (X - X.mean(axis=0)) / X.std(axis=0)


def lags(n, width, most):
    X, y = Workload(n, width).draw()
    return (
        f"Lag orders, {n:,} rows, {width} series, {most} lags",
        lambda: ps.ADL(most).fit(X, y),
        "`ardl_select_order`",
        lambda: ardl_select_order(y, most, X, most, causal=True),
    )


def reduction(method, n, p, count, peer):
    Z, name = standardized(n, p), f"`{type(peer).__name__}` on standardized X"
    title = f"`reduce`, {method}, {n:,} x {p:,}"
    return title, lambda: ps.reduce(Z, method, count), name, lambda: peer.fit_transform(Z)


def races():
    yield from (lags(*shape) for shape in [(200, 2, 4), (500, 3, 8), (20_000, 3, 6)])
    Z = standardized(50_000, 50)
    search = NearestNeighbors(n_jobs=-1)
    yield (
        "LPP, 50,000 x 50",
        lambda: ps.LPP().fit(Z),
        "its search",
        lambda: search.fit(Z).kneighbors(),
    )
    yield reduction("pca", 100_000, 200, 5, PCA(5, svd_solver="covariance_eigh"))
    yield reduction("pca", 200, 20_000, 5, PCA(5, svd_solver="full"))
    yield reduction("fa", 20_000, 50, 5, FactorAnalysis(5, rotation="varimax"))
    yield reduction("ica", 20_000, 50, 5, FastICA(5, random_state=0))
    yield reduction("tsne", 1_000, 20, 2, TSNE(n_jobs=-1, random_state=0))
    X, y = WORKLOADS["small"].draw()
    for ours, theirs, count in [(None, LinearRegression(), 500), (ps.Lasso(), LassoCV(cv=10), 20)]:
        yield (
            f"Drop test, {'the lasso' if ours else 'least squares'}, small, {count} samples",
            lambda ours=ours, count=count: ps.drop_test(X, y, ours, n_resamples=count),
            f"with `{type(theirs).__name__}`",
            lambda theirs=theirs, count=count: ps.drop_test(X, y, theirs, n_resamples=count),
        )
    X, y = WORKLOADS["1,000 x 60"].draw()
    forest = RandomForestRegressor(500, max_features=1 / 3, min_samples_leaf=5, n_jobs=-1)
    yield (
        "Forest importance, 1,000 x 60",
        lambda: ps.forest_importance(X, y),
        "the forest alone",
        lambda: forest.fit(X, y),
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print("| Job | parsimon | Beside | Its time | Speed-up |\n|---|--:|---|--:|--:|")
    for title, ours, name, theirs in races():
        own, other = seconds(ours) * 1e3, seconds(theirs) * 1e3
        print(f"| {title} | {own:,.1f} | {name} | {other:,.0f} | {other / own:,.2f}x |", flush=True)
