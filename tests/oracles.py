"""Data and independent checks in plain NumPy. Nothing here calls the package."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, special

TESTS = Path(__file__).parent
AUTO_MPG = TESTS.parent / "examples/auto_mpg.csv"


def base_case():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 6))
    return X, 3 + X[:, :3] @ [2, -1, 0.5] + rng.standard_normal(60)


def draw(n, p, seed=0, correlation=0.0, density=1.0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X = np.sqrt(1 - correlation) * X + np.sqrt(correlation) * rng.standard_normal((n, 1))
    X *= rng.random((n, p)) < density
    k = min(p, 5)
    y = 3 + X[:, :k] @ rng.choice([-2.0, 1.0, 1.5], k) + rng.standard_normal(n)
    return X * rng.uniform(0.2, 5, p), y


def draw_glm(n, p, family, seed=0, **options):
    X, y = draw(n, p, seed, **options)
    rng, eta = np.random.default_rng(seed + 1), (y - y.mean()) / y.std()
    if family == "binomial":
        return X, (rng.random(n) < special.expit(2.5 * eta)).astype(float)
    return X, rng.poisson(np.exp(1 + 0.8 * eta)).astype(float) if family == "poisson" else y


def with_peak(job):
    """What ``job`` returns, and the most bytes that it held at once."""
    tracemalloc.start()
    try:
        return job(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def glm_correlations(X, y, coef, intercept, family, offset=0.0, sample_weight=None, **options):
    """Minus the gradient and the coefficients, both on Z, and the intercept's own gradient."""
    share = (
        np.ones(len(y)) / len(y) if sample_weight is None else sample_weight / sample_weight.sum()
    )
    mean = {"gaussian": np.positive, "binomial": special.expit, "poisson": np.exp}[family]
    residual = y - mean(X @ coef + intercept + offset)
    Z, _, scale = prepare(X, y, share, **options)
    return (
        (share**0.5 * residual) @ Z,
        coef * scale,
        share @ residual * options.get("fit_intercept", True),
    )


def real_data(name):
    if name == "auto_mpg":
        table = pd.read_csv(AUTO_MPG).dropna().drop(columns="name")
        origin = table.pop("origin")
        table = table.assign(origin_europe=origin == "europe", origin_japan=origin == "japan")
    else:
        table = pd.read_csv(next((TESTS / "data").glob(f"{name}.csv*")))
    targets = {"auto_mpg": "mpg", "diabetes": "progression", "gasoline": "octane"}
    targets |= {"birthwt": "low", "breast_cancer": "malignant", "biochemists": "art"}
    y = table.pop(targets.get(name, "employed"))
    return table.astype(float), y.to_numpy(float)


def reference_cases(*patterns):
    files = sorted(file for pattern in patterns for file in (TESTS / "reference").glob(pattern))
    for file in files:
        content = json.loads(file.read_text())
        for case in content["cases"]:
            yield case | {"data": Path(content["data"]["file"]).name.split(".")[0]}


def cases(*patterns, where=lambda case: True):
    found = list(filter(where, reference_cases(*patterns)))
    assert found
    return pytest.mark.parametrize("case", found, ids=lambda case: case["id"])


def assert_same_model(coef, expected, X):
    sd = X.std().to_numpy()
    assert_allclose(coef * sd, expected * sd, rtol=0, atol=1e-6 * np.abs(expected * sd).max())


def reference_coef(expected, p):
    if "coef" in expected:
        return np.array(expected["coef"])
    coef = np.zeros((len(expected["coef_nonzero"]), p))
    for row, entries in zip(coef, expected["coef_nonzero"], strict=True):
        row[entries["index"]] = entries["value"]
    return coef


def prepare(X, y, sample_weight=None, standardize=True, fit_intercept=True):
    """Z and y with the root of each row's share folded in, and the scale of each column."""
    X = X.toarray() if sparse.issparse(X) else np.asarray(X, float)
    share = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, float)
    share = share / share.sum()
    centred = X - X[share.argmax()]
    centred -= share @ centred
    scale = np.sqrt(share @ centred**2) if standardize else np.ones(X.shape[1])
    Z = (centred if fit_intercept else X) / np.where(scale > 0, scale, np.inf)
    root = np.sqrt(share)
    return Z * root[:, None], (y - fit_intercept * (share @ y)) * root, scale


def least_squares(X, y, columns, **rows):
    """The mean squared error of the fit on these columns, and their rank."""
    Z, y, _ = prepare(np.asarray(X)[:, columns], y, **rows)
    coef, _, rank, _ = np.linalg.lstsq(Z, y, rcond=1e-9)
    return ((y - Z @ coef) ** 2).sum(), rank


def kkt_violation(X, y, coef, alphas, l1_ratio=1.0, penalty_factor=None, positive=False, **rows):
    """The largest breach of the optimality conditions, as a cosine between a column and y."""
    Z, y, scale = prepare(X, y, **rows)
    beta = np.atleast_2d(coef) * scale
    factor = np.outer(alphas, np.ones(Z.shape[1]) if penalty_factor is None else penalty_factor)
    corr = (y - beta @ Z.T) @ Z - factor * (1 - l1_ratio) * beta
    outside = np.maximum((corr if positive else np.abs(corr)) - factor * l1_ratio, 0)
    breach = np.where(beta != 0, np.abs(corr - factor * l1_ratio * np.sign(beta)), outside)
    assert not positive or beta.min() >= 0
    norms = np.linalg.norm(Z, axis=0)
    return (breach / np.where(norms > 0, norms, 1)).max() / (np.linalg.norm(y) or 1)


def lasso_gaps(X, y, coef, alphas):
    Z, y, scale = prepare(X, y)
    residuals = y - (coef * scale) @ Z.T
    dual = residuals / np.maximum(1, np.abs(residuals @ Z).max(axis=1) / alphas)[:, None]
    primal = (residuals**2).sum(axis=1) / 2 + alphas * np.abs(coef * scale).sum(axis=1)
    return (primal - (y @ y - ((y - dual) ** 2).sum(axis=1)) / 2) / (y @ y / 2)


def ridge_coef(X, y, alpha, penalty_factor=None, **rows):
    """By least squares on stacked rows, with each stacked column brought to unit length."""
    Z, y, scale = prepare(X, y, **rows)
    factor = np.ones(Z.shape[1]) if penalty_factor is None else np.asarray(penalty_factor)
    stacked = np.vstack([Z, np.diag(np.sqrt(alpha * factor))])
    norms = np.linalg.norm(stacked, axis=0)
    return np.linalg.lstsq(stacked / norms, np.pad(y, (0, Z.shape[1])))[0] / norms / scale
