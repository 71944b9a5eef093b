"""Effective samples per second of the Bayesian lasso, beside a plain NumPy Gibbs loop."""

import time

import numpy as np
from scipy import linalg
from sklearn.datasets import load_diabetes

import parsimon as ps
from benchmarks.workloads import Workload
from parsimon.solvers.bayes.diagnostics import mixing

BURN_IN, DRAWS = 1_000, 10_000


def numpy_loop(X, y, lam):
    """The same sampler as ours, wide form included. Returns the effective sample sizes."""
    Z, y, (n, p) = (X - X.mean(axis=0)) / X.std(axis=0), y - y.mean(), X.shape
    rng, variance, draws = np.random.default_rng(0), np.full(p, 2 / lam**2), np.empty((DRAWS, p))
    gram, target = (Z.T @ Z, y @ Z) if p <= n else (None, None)
    for sweep in range(-BURN_IN, DRAWS):
        if p <= n:
            root = linalg.cho_factor(gram + np.diag(1 / variance), check_finite=False)
            mean = linalg.cho_solve(root, target, check_finite=False)
            sigma = np.sqrt((y @ y - target @ mean) / (2 * rng.gamma((n - 1) / 2)))
            noise = linalg.solve_triangular(root[0], rng.standard_normal(p), check_finite=False)
            beta = mean + sigma * noise
        else:
            system = (Z * variance) @ Z.T + np.eye(n)
            prior = np.sqrt(variance) * rng.standard_normal(p)
            mean, noise = np.linalg.solve(system, np.c_[y, Z @ prior + rng.standard_normal(n)]).T
            sigma = np.sqrt(y @ mean / (2 * rng.gamma((n - 1) / 2)))
            beta = sigma * prior + variance * ((mean - sigma * noise) @ Z)
        variance = 1 / rng.wald(lam * sigma / np.maximum(np.abs(beta), 1e-10), lam**2)
        draws[max(sweep, 0)] = beta
    return mixing(np.ascontiguousarray(draws.T[:, None]))[0]


def rate(sample, *arguments):
    start = time.perf_counter()
    return np.median(sample(*arguments)) / (time.perf_counter() - start)


if __name__ == "__main__":
    print("\n### Gibbs sampling\n\n| Median ESS per second | parsimon | NumPy loop | Speed-up |")
    print("|---|--:|--:|--:|")
    tables = {"diabetes": load_diabetes(return_X_y=True), "100 x 2,000": Workload(100, 2000).draw()}
    for name, (X, y) in tables.items():
        model = ps.BayesianLasso(ps.BayesianLasso(n_draws=2_000).fit(X, y).lam_)
        ours = rate(lambda model, *data: model.fit(*data).ess_, model, X, y)
        plain = rate(numpy_loop, X, y, model.lam)
        print(f"| {name} | {ours:,.0f} | {plain:,.0f} | {ours / plain:.1f}x |")
