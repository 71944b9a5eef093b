"""The square-root lasso, and its reading as robust regression."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same_model, cases, draw, prepare, real_data, reference_coef
from scipy import sparse, stats

import parsimon as ps


@cases("sqrt_lasso_*")
def test_it_equals_the_cone_program(case, held):
    X, y = real_data(case["data"])
    path = ps.SqrtLasso(alphas=case["params"]["alphas"]).fit(held(X.to_numpy()), y).path_
    assert_same_model(path.coef, reference_coef(case["expected"], X.shape[1]), X)
    assert_allclose(path.mse**0.5, case["expected"]["sigma"], rtol=1e-6)


@pytest.mark.parametrize("alpha", [2, 0.3, 0.15, 0.01])
def test_wide_data_down_to_interpolation(alpha):
    X, y = draw(20, 60)
    weights = 1.0 + np.arange(20) % 3
    Z, centred, scale = prepare(X, y, weights)
    b = cp.Variable(60)
    best = cp.Problem(cp.Minimize(cp.norm2(centred - Z @ b) + alpha * cp.norm1(b))).solve()
    model = ps.SqrtLasso(alpha).fit(X, y, weights)
    b.value = model.coef_ * scale
    assert np.linalg.norm(centred - Z @ b.value) + alpha * np.abs(b.value).sum() == pytest.approx(
        best, rel=1e-6
    )
    assert (model.sigma_ < 1e-6) == (alpha <= 0.15)


def test_the_default_alpha_ignores_the_noise(base):
    X, y = base
    model = ps.SqrtLasso().fit(X, y)
    assert model.alpha_ == pytest.approx(1.1 * stats.norm.ppf(1 - 0.05 / 12) / 60**0.5)
    assert_allclose(ps.SqrtLasso().fit(X, 50 * y).coef_, 50 * model.coef_)
    assert_allclose(ps.Lasso(model.alpha_ * model.sigma_).fit(X, y).coef_, model.coef_)
    with pytest.raises(ValueError, match="average below 1"):
        ps.SqrtLasso().fit(X, y, np.full(60, 1 / 60))


@pytest.mark.parametrize("standardize", [True, False])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_worst_case_attains_the_objective_and_nothing_allowed_is_worse(standardize, form):
    X, y = draw(60, 8)
    model = ps.SqrtLasso(0.2, standardize=standardize).fit(X, y)
    allowed = 0.2 * (X.std(axis=0) if standardize else np.ones(8))

    def error(change):
        return np.mean((y - model.predict(X + change)) ** 2) ** 0.5

    worst = model.worst_case(form(X), y)
    assert sparse.issparse(worst) == (form is not np.asarray)
    assert_allclose(np.asarray((worst**2).mean(axis=0)) ** 0.5, allowed * (model.coef_ != 0))
    assert error(worst) == pytest.approx(model.sigma_ + allowed @ np.abs(model.coef_))
    for change in model.worst_case(X, y) + np.random.default_rng(0).normal(0, 0.05, (50, 60, 8)):
        assert error(change * allowed / (change**2).mean(axis=0) ** 0.5) < error(worst)


@pytest.mark.parametrize("seed", range(8))
def test_alphas_that_interpolate_give_one_fit(held, seed):
    X, y = draw(20, 45, seed)
    path = ps.SqrtLasso(alphas=[0.02, 0.01, 0.005], cv=2).fit(held(X), y).path_
    assert_allclose(path.predict(X), np.tile(y[:, None], 3), atol=1e-10)
    assert_allclose(path.coef[0], path.coef[2], atol=1e-12)
