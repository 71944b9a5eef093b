"""Facts that hold for every input, on seeded random problems."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from oracles import draw, kkt_violation
from scipy import sparse

import parsimon as ps


@st.composite
def problems(draws, hard=False):
    """X, y and settings. Unless ``hard``, the solution is unique."""
    n, p, seed = draws(st.integers(12, 50)), draws(st.integers(1, 90)), draws(st.integers(0, 999))
    correlation = draws(st.sampled_from([0, 0.7, 0.999] if hard else [0, 0.7]))
    X, y = draw(
        n, p, seed, correlation, draws(st.sampled_from([1, 0.7, 0.1] if hard else [1, 0.7]))
    )
    rng = np.random.default_rng(seed)
    if hard and draws(st.booleans()):
        X = np.round(X)[:, rng.integers(p, size=p)]
    factor = np.where(np.arange(p) == 1, 0, rng.uniform(0.3, 3, p))
    settings = {
        "l1_ratio": draws(st.sampled_from([1.0, 1.0, 0.9, 0.2, 0.0])),
        "penalty_factor": draws(st.sampled_from([None, factor])),
        "positive": draws(st.booleans()),
        "standardize": draws(st.booleans()),
        "fit_intercept": draws(st.booleans()),
    }
    return X, y, settings


def weights_for(y):
    return np.random.default_rng(y.size).integers(0, 5, y.size) + (np.arange(y.size) < 8)


def assert_same_path(path, other):
    assert_allclose(path.alphas, other.alphas, rtol=1e-8)
    assert_allclose(path.coef, other.coef, atol=1e-6 * np.abs(other.coef).max())
    assert_allclose(path.intercept, other.intercept, atol=1e-6)


@given(problems(hard=True), st.sampled_from(["auto", "cd"]), st.booleans(), st.booleans())
def test_every_point_meets_the_optimality_conditions(problem, solver, is_sparse, is_weighted):
    X, y, settings = problem
    settings["sample_weight"] = weights_for(y) if is_weighted else None
    path = ps.lasso_path(sparse.csr_array(X) if is_sparse else X, y, solver=solver, **settings)
    assert kkt_violation(X, y, path.coef, path.alphas, **settings) < 1e-8
    errors = np.average((path.predict(X).T - y) ** 2, axis=1, weights=settings["sample_weight"])
    assert_allclose(path.mse, errors, atol=1e-9 * y @ y)


@given(problems())
def test_sparse_equals_dense(problem):
    X, y, settings = problem
    assert_same_path(
        ps.lasso_path(sparse.csc_array(X), y, **settings), ps.lasso_path(X, y, **settings)
    )


@given(problems())
def test_weights_equal_repeated_rows(problem):
    X, y, settings = problem
    weights = weights_for(y)
    repeated = ps.lasso_path(X.repeat(weights, axis=0), y.repeat(weights), **settings)
    assert_same_path(ps.lasso_path(X, y, sample_weight=weights, **settings), repeated)


@given(problems())
def test_shifting_and_scaling_columns_changes_no_prediction(problem):
    X, y, settings = problem
    settings |= {"standardize": True, "fit_intercept": True}
    rng = np.random.default_rng(0)
    moved = (X + rng.uniform(-1e4, 1e4, X.shape[1])) * 10.0 ** rng.integers(-8, 9, X.shape[1])
    path = ps.lasso_path(moved, y, **settings)
    assert_allclose(path.predict(moved), ps.lasso_path(X, y, **settings).predict(X), atol=1e-5)


@given(problems(), st.integers(0, 99))
def test_one_alpha_equals_its_point_of_the_path(problem, k):
    X, y, settings = problem
    path = ps.lasso_path(X, y, **settings)
    model = ps.ElasticNet(alpha=path.alphas[k], **settings).fit(X, y)
    assert_allclose(model.coef_, path.coef[k], atol=1e-6 * np.abs(path.coef).max())


@given(problems(), st.integers(10, 80))
def test_the_bound_of_a_fit_recovers_it(problem, k):
    X, y, settings = problem
    path = ps.lasso_path(X, y, **settings)
    beta = path.coef[k] * (X.std(axis=0) if settings["standardize"] else 1)
    factor = 1 if settings["penalty_factor"] is None else settings["penalty_factor"]
    ratio = 2 * settings["l1_ratio"] / (1 + settings["l1_ratio"])  # A bound's square has no half.
    bound = np.sum(factor * (ratio * np.abs(beta) + (1 - ratio) * beta**2))
    model = ps.ElasticNet(bound=bound or 1e-30, **settings | {"l1_ratio": ratio}).fit(X, y)
    assert_allclose(model.coef_, path.coef[k], atol=1e-6 * np.abs(path.coef).max())
