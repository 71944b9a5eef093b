import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import draw, kkt_violation, prepare, ridge_coef
from scipy import sparse

import parsimon as ps

each_shape = pytest.mark.parametrize("p", [5, 24, 60])
ALPHAS = np.array([10, 0.3, 1e-4])


@each_shape
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("is_plain", [True, False])
def test_leave_one_out_equals_separate_refits(held, p, fit_intercept, is_plain):
    X, y = draw(25, p, correlation=0.6)
    X += 1
    weights = np.ones(25) if is_plain else np.random.default_rng(0).uniform(0.2, 4, 25)
    factor = np.ones(p) if is_plain else np.arange(p) % 20 / 4
    scale = prepare(X, y, weights)[2]
    errors = np.empty((25, 3))
    for i, rest in enumerate(weights * (1 - np.eye(25))):
        for k, alpha in enumerate(ALPHAS * weights.sum() / rest.sum()):
            rows = {"sample_weight": rest, "standardize": False, "fit_intercept": fit_intercept}
            residuals = y - X / scale @ ridge_coef(X / scale, y, alpha, factor, **rows)
            errors[i, k] = (residuals[i] - fit_intercept * np.average(residuals, weights=rest)) ** 2
    model = ps.Ridge(alphas=ALPHAS, penalty_factor=factor, fit_intercept=fit_intercept)
    tuning = model.fit(held(X), y, weights).tuning_
    score = np.average(errors, axis=0, weights=weights)
    assert_allclose(tuning.score, score, rtol=1e-6)
    assert_allclose(
        tuning.se**2, np.average((errors - score) ** 2, axis=0, weights=weights) / 24, 1e-5
    )


@each_shape
@pytest.mark.parametrize("units", [[1, 1, 1], [1e9, 1e-9, 1e5]])
def test_coefficients_equal_least_squares_on_stacked_rows(held, p, units):
    X, y = draw(25, p, correlation=0.6)
    X[:, :3] *= units
    path = ps.lasso_path(held(X), y, alphas=ALPHAS, l1_ratio=0, standardize=False)
    for alpha, coef in zip(ALPHAS, path.coef, strict=True):
        expected = ridge_coef(X, y, alpha, standardize=False) * X.std(axis=0)
        single = ps.Ridge(alpha=alpha, standardize=False).fit(held(X), y).coef_
        assert_allclose([coef, single] * X.std(axis=0), [expected] * 2, atol=1e-7)


def test_no_penalty_on_wide_data_is_the_shortest_interpolant(held):
    X, y = draw(15, 50)
    Z, centred, scale = prepare(X, y)
    assert_allclose(
        ps.Ridge(alpha=0).fit(held(X), y).coef_ * scale, np.linalg.pinv(Z, 1e-10) @ centred
    )


def test_the_automatic_grid_follows_the_largest_eigenvalue(base, held):
    X, y = base
    top = np.linalg.norm(prepare(X, y)[0], 2) ** 2
    assert_allclose(ps.Ridge().fit(held(X), y).tuning_.grid, top * np.geomspace(1e2, 1e-6, 100))


def test_an_optimum_at_the_end_of_the_grid_warns(base):
    X, _ = base
    with pytest.warns(UserWarning, match="end of the grid"):
        ps.Ridge().fit(X, X[:, 0])


@pytest.mark.parametrize("alphas", [[1.0], [1.0, 0.1]])
def test_very_sparse_data(alphas):
    X, y = draw(700, 1500, density=0.001)
    path = ps.lasso_path(sparse.csc_array(X), y, l1_ratio=0, alphas=alphas)
    assert kkt_violation(X, y, path.coef, path.alphas, l1_ratio=0) < 1e-9


def test_data_too_large_to_decompose_is_refused_unless_alpha_is_given():
    X, y = sparse.eye_array(20_000), np.arange(20_000.0)
    with pytest.raises(ValueError, match="15,000 rows"):
        ps.Ridge().fit(X, y)
    model = ps.Ridge(alpha=1 / 20_000, standardize=False).fit(X, y)
    assert_allclose(model.coef_, (y - y.mean()) / 2, atol=1e-4)


def test_groups_replace_leave_one_out(base):
    X, y = base
    groups = np.arange(60) // 4
    by_group = ps.Ridge(criterion="cv").fit(X, y, groups=groups).tuning_.score
    assert_allclose(ps.Ridge().fit(X, y, groups=groups).tuning_.score, by_group)
