"""Columns that a check leaves out must truly be within their bounds."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, kkt_violation
from scipy import sparse

import parsimon as ps
from parsimon.estimators import parameters
from parsimon.matrices import Thresholds, quantized


@pytest.fixture(autouse=True)
def sketch_any_size(monkeypatch):
    monkeypatch.setattr(quantized, "_FEWEST_ENTRIES", 0)


def awkward(n, p, seed):
    """Columns that round badly: heavy tails, rare ones, a huge mean, extreme units, a constant."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    X[:, 1::7] = rng.standard_cauchy(X[:, 1::7].shape)
    X[:, 2::7] = X[:, 2::7] > 1.5
    X[:, 3::7] += 1e7
    X[:, 4::7] *= 10.0 ** rng.integers(-90, 90, X[:, 4::7].shape[1])
    X[:, 5] = 0.1
    return X


@pytest.mark.parametrize("count", [1, 2, 12, 13, 36])
@pytest.mark.parametrize("order", ["C", "F"])
@pytest.mark.parametrize("n", [3, 51, 700])
def test_the_sketch_clears_no_column_that_passes_by_a_hair(n, order, count):
    X, rng = np.asarray(awkward(n, 1501, n), order=order), np.random.default_rng(count)
    center, scale = X.mean(axis=0), 1 / np.where(np.ptp(X, axis=0), X.std(axis=0), np.inf)
    vectors = rng.standard_normal((n, count)) * 10.0 ** rng.integers(-9, 9, count)
    level = np.linalg.norm(vectors, axis=0)
    exact = ((X - center) * scale).T @ vectors / level
    most = np.abs(exact).max(axis=1)

    def suspects(factor):
        return quantized.Quantized(X).suspects(vectors, center, scale, Thresholds(level, factor))

    assert suspects(most * (1 - 1e-9))[0][most > 0].all()
    # The bound is also tight: an entry is off by under 1% of its column's range.
    slack = np.ptp(X, axis=0) * scale * np.sqrt(n) / 100
    is_suspect, trend = suspects(most + slack)
    assert not is_suspect.any()
    assert (np.abs(trend / level[-2:, None] - exact.T[-2:]) <= slack).all()


def test_sums_of_aligned_extremes_do_not_overflow():
    X = np.tile([[1.0], [-1.0]], (1500, 40))
    bounds = Thresholds(np.ones(1), np.full(40, 2999.0))
    is_suspect, trend = quantized.Quantized(X).suspects(
        X[:, :1].copy(), np.zeros(40), np.ones(40), bounds
    )
    assert is_suspect.all()
    assert_allclose(trend, 3000, rtol=1e-3)


@pytest.mark.bounds
@pytest.mark.parametrize("count", [1, 8, 9, 17])
@pytest.mark.parametrize("groups", [None, np.arange(900) % 300], ids=["single", "grouped"])
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csc_array])
def test_a_scan_has_the_exact_correlations_of_all_that_pass(form, groups, count):
    (X, y), rng = draw(61, 900, density=0.3), np.random.default_rng(count)
    design = parameters.design(form(X), y, rng.integers(0, 3, 61))
    design = design.twin(design.scaling, groups)
    problem, index = design.problem, np.array([4, 304, 604, 2, 302, 602])
    blocks, coef = (
        [problem.matrix.take(index[:3]), problem.matrix.take(index[3:])],
        rng.normal(size=(count, 6)),
    )
    corr, mse = problem.correlate(blocks, coef)
    size = np.abs(corr)
    if groups is not None:
        size = np.tile(np.linalg.norm(corr.reshape(count, 3, 300), axis=1), 3)
    bounds = Thresholds(np.quantile(size, 0.995, axis=1), np.ones(900))
    scan, own_mse = problem.matrix.scan(problem.response, blocks, coef, bounds)
    passing = np.flatnonzero((size > bounds.l1[:, None] * (1 + 1e-12)).any(axis=0))
    assert 0 < passing.size <= len(scan.columns) < 300
    assert np.isin(passing, scan.columns).all()
    assert_array_equal(scan.columns[scan.places], index)
    assert_allclose(scan.corr, corr[:, scan.columns], atol=1e-12)
    assert_allclose(own_mse, mse)


@pytest.mark.parametrize("seed", range(12))
def test_paths_on_a_sketch_are_exact(seed):
    X, rng = awkward(41, 1200, seed), np.random.default_rng(seed)
    X[:, 3::7] -= 1e7 - 50
    y = X[:, [0, 2, 6]] @ [2, -3, 1] + rng.standard_normal(41)
    settings = {
        "l1_ratio": [1, 0.7][seed % 2],
        "sample_weight": rng.integers(0, 3, 41) if seed % 3 else None,
        "penalty_factor": np.append(0, rng.uniform(0.5, 2, 1199)),
        "fit_intercept": seed % 4 > 0,
        "positive": seed % 5 == 1,
    }
    path = ps.lasso_path(np.asfortranarray(X) if seed > 5 else X, y, **settings)
    assert np.count_nonzero(path.values[-1]) > 10
    assert kkt_violation(X, y, path.coef, path.alphas, **settings) < 1e-8


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_folds_that_share_a_sketch_score_as_without_one(monkeypatch, family):
    X, y = draw(60, 1500, correlation=0.5)
    y = {"gaussian": y, "binomial": y > np.median(y), "poisson": np.floor(np.abs(y))}[family]
    rounded, rounds = quantized._round, []
    monkeypatch.setattr(quantized, "_round", lambda X: rounds.append(1) or rounded(X))
    on_sketch = ps.Lasso(family=family).fit(X, y)
    monkeypatch.setattr(quantized, "_MOST_ENTRIES", 0)
    plain = ps.Lasso(family=family).fit(X, y)
    assert len(rounds) == 1
    assert_allclose(on_sketch.tuning_.score, plain.tuning_.score, rtol=1e-6)
