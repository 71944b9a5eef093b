"""Least angle regression, forward stagewise and boosting."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import (
    assert_same_model,
    cases,
    draw,
    kkt_violation,
    prepare,
    real_data,
    reference_coef,
)
from scipy.optimize import nnls
from sklearn.model_selection import KFold

import parsimon as ps
from parsimon.matrices import gram_rows

each_variant = pytest.mark.parametrize("method", ["lar", "lasso", "stagewise"])


@cases("lars_*", where=lambda case: case["params"]["type"] != "stepwise")
def test_knots_equal_r_lars(case, held):
    X, y = real_data(case["data"])
    method, expected = case["params"]["type"].removeprefix("forward."), case["expected"]
    path = ps.lars_path(held(X.to_numpy()), y, method=method, n_steps=case["params"]["max_steps"])
    assert path.actions == [{k: sorted(v) for k, v in a.items()} for a in expected["actions"]]
    assert_allclose(path.alphas[:-1], expected["knots"], rtol=1e-6)
    assert_allclose(path.mse * len(y), expected["rss"], rtol=1e-6)
    assert_allclose(path.intercept, expected["intercept"], rtol=1e-6)
    assert_same_model(path.coef, reference_coef(expected, X.shape[1]), X)


def test_cp_stops_lar_on_diabetes_at_step_seven():
    model = ps.Lars(criterion="cp").fit(*real_data("diabetes"))
    cp = [453.72, 418.03, 143.80, 86.74, 33.69, 21.51, 18.33, 8.88, 9.13, 10.84, 11.00]
    assert_allclose(model.tuning_.score, cp, atol=0.005)
    assert (model.n_steps_, model.alpha_) == (7, pytest.approx(0.9504, abs=1e-4))


def assert_follows_its_definition(X, y, path, method, **rows):
    """At every knot and along every step, and the end is least squares."""
    Z, centred, scale = prepare(X, y, **rows)
    beta = path.coef * scale
    corr, tol = (centred - beta @ Z.T) @ Z, 1e-8 * path.alphas[0]
    assert_allclose(np.abs(corr).max(axis=1), path.alphas, atol=tol)
    assert (np.diff(path.alphas) < 0).all()
    assert path.alphas[-1] == 0
    for k, step in enumerate(np.diff(beta, axis=0)):
        for end in (k, k + 1):
            assert_allclose(np.abs(corr[end, step != 0]), path.alphas[end], atol=tol)
        assert method != "stagewise" or (step * corr[k]).min() >= -tol * np.abs(step).max()
    if method == "lasso":
        middles = (path.coef[1:] + path.coef[:-1]) / 2, (path.alphas[1:] + path.alphas[:-1]) / 2
        assert kkt_violation(X, y, *middles, **rows) < 1e-8
        assert path.dual_gap.max() <= 1e-7


@pytest.mark.bounds
@each_variant
@pytest.mark.parametrize(("n", "p"), [(60, 12), (40, 39), (25, 70)])
@pytest.mark.parametrize("seed", range(3))
def test_the_path_follows_its_definition(held, method, n, p, seed):
    X, y = draw(n, p, seed, correlation=0.45 * seed, density=0.8)
    X[:, 7], X[:, 8], X[:, 9] = -3 * X[:, 0], X[:, 1] + X[:, 2], 0.1
    rows = {"sample_weight": np.arange(n) % 7.0, "fit_intercept": seed != 1}
    rows["standardize"] = seed != 2
    assert_follows_its_definition(
        X, y, ps.lars_path(held(X), y, method=method, **rows), method, **rows
    )


@each_variant
def test_a_working_set_misses_no_column_of_wide_data(method):
    X, y = draw(40, 3000, correlation=0.5)
    assert_follows_its_definition(X, y, ps.lars_path(X, y, method=method), method)


@each_variant
@pytest.mark.parametrize("seed", range(40))
def test_small_whole_numbers_are_full_of_ties(method, seed):
    rng = np.random.default_rng(seed)
    n, p = rng.integers(5, 12), rng.integers(3, 25)
    X, y = rng.integers(0, 2, (n, p)), np.arange(n) % 3 + rng.integers(0, 2, n) * (seed % 2)
    rows = {"standardize": seed % 4 < 2}
    assert_follows_its_definition(X, y, ps.lars_path(X, y, method=method, **rows), method, **rows)


@each_variant
def test_tied_columns_enter_together(method):
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=3)))
    path = ps.lars_path(X, X.sum(axis=1), method=method)
    assert path.actions == [{"add": [0, 1, 2], "drop": []}]
    assert_allclose(path.alphas, [1, 0])
    assert_allclose(path.coef[1], 1)


def test_the_stagewise_direction_is_non_negative_least_squares():
    X, y = real_data("gasoline")
    Z, centred, scale = prepare(X, y)
    beta = ps.lars_path(X, y, method="stagewise", n_steps=60).coef * scale
    for before, after in itertools.pairwise(beta):
        residual = centred - Z @ before
        corr = residual @ Z
        tied = np.abs(corr) > np.abs(corr).max() * (1 - 1e-8)
        signed = Z[:, tied] * np.sign(corr[tied])
        expected, taken = signed @ nnls(signed, residual)[0], Z @ (after - before)
        assert_allclose(
            taken / np.linalg.norm(taken), expected / np.linalg.norm(expected), atol=1e-6
        )


@pytest.mark.bounds
@cases("glmboost_*")
def test_boosting_equals_mboost(case, held):
    X, y = real_data(case["data"])
    stops, expected = case["params"]["mstop"], case["expected"]
    model = ps.L2Boost(max(stops), learning_rate=case["params"]["nu"]).fit(held(X.to_numpy()), y)
    path = model.path_
    assert_array_equal(np.diff(path.coef, axis=0).nonzero()[1], expected["selected"])
    assert_same_model(path.coef[stops], reference_coef(expected, X.shape[1]), X)
    assert_allclose(path.intercept[stops], expected["intercept"], rtol=1e-6)
    assert_allclose(path.mse, ((path.predict(X.to_numpy()) - y[:, None]) ** 2).mean(axis=0))


def test_boosting_one_column_closes_a_fixed_share_of_the_gap():
    x = np.arange(8.0)[:, None]
    assert_allclose(ps.L2Boost(7, learning_rate=0.3).fit(x, 2 * x[:, 0]).coef_, 2 * (1 - 0.7**7))


def test_a_small_cache_of_gram_rows_changes_nothing(monkeypatch):
    X, y = draw(50, 400, correlation=0.3)
    models = [ps.L2Boost(800, learning_rate=0.5), ps.Stepwise(20)]
    expected = [model.fit(X, y).coef_ for model in models]
    monkeypatch.setattr(gram_rows, "_MOST_ENTRIES", 4_000)
    assert_allclose([model.fit(X, y).coef_ for model in models], expected, atol=1e-10)


def test_smaller_stagewise_steps_approach_the_stagewise_limit():
    X, y = real_data("diabetes")
    sd = X.std(ddof=0).to_numpy()
    limit = ps.lars_path(X, y, method="stagewise").coef[:10] * sd
    length = np.abs(np.diff(limit, axis=0)).sum()
    distances = [
        np.abs(
            ps.Stagewise(round(length / e), learning_rate=e).fit(X, y).coef_ * sd - limit[-1]
        ).max()
        for e in (0.1, 0.01, 0.001)
    ]
    assert distances[2] < min(0.02, distances[1] / 3, distances[0] / 30)


def test_stagewise_stops_when_no_step_can_lower_the_error(base):
    model = ps.Stagewise(10**6, learning_rate=0.01).fit(*base)
    Z, centred, scale = prepare(*base)
    assert model.n_steps_ < 1000
    assert np.abs((centred - Z @ (model.coef_ * scale)) @ Z).max() <= 0.005


@pytest.mark.parametrize("estimator", [ps.Lars, ps.L2Boost, ps.Stagewise])
@pytest.mark.parametrize("p", [8, 70])
def test_steps_are_tuned_by_refitting_each_fold(estimator, p):
    X, y = draw(50, p)
    folds = list(KFold(5).split(X))
    model = estimator(cv=folds).fit(X, y)
    tuning = model.tuning_
    for point in (1, tuning.best, len(tuning.grid) - 1):
        fixed = estimator(int(tuning.grid[point]))
        errors = [(fixed.fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2 for a, b in folds]
        assert tuning.score[point] == pytest.approx(np.mean(errors), rel=1e-7)
    assert_allclose(estimator(model.n_steps_).fit(X, y).coef_, model.coef_, atol=1e-10)


@pytest.mark.parametrize("model", [ps.L2Boost(learning_rate=0.01), ps.Stagewise()], ids=repr)
def test_tuning_takes_more_steps_when_the_first_batch_is_too_few(model):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 40))
    model.fit(X, X.sum(axis=1) + 0.1 * rng.standard_normal(400))
    assert model.n_steps_ > 4000
    assert len(model.path_) <= 2001
    assert_allclose(model.coef_, 1, atol=0.03)
