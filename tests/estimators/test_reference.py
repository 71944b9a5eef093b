"""Default settings reproduce glmnet run to full convergence, and NIST's certified values."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same_model, cases, real_data, reference_coef
from sklearn import linear_model
from sklearn.model_selection import PredefinedSplit

import parsimon as ps


@cases("lasso_*", "elastic_net_*", "binomial_*", "poisson_*")
def test_path_equals_glmnet(case, held, solver):
    X, y = real_data(case["data"])
    family = (
        case["id"].split("-")[0] if case["id"].startswith(("binomial", "poisson")) else "gaussian"
    )
    path = ps.lasso_path(held(X.to_numpy()), y, solver=solver, family=family, **case["params"])
    assert_same_model(path.coef, reference_coef(case["expected"], X.shape[1]), X)
    assert_allclose(path.intercept, case["expected"]["intercept"], rtol=1e-6)
    assert path.dual_gap.max() <= 1e-7


@cases("cv_glmnet_*")
def test_cross_validation_equals_glmnet(case, held):
    X, y = real_data(case["data"])
    params, expected = case["params"], case["expected"]
    coefs = reference_coef(expected, X.shape[1])
    for criterion, alpha, coef in zip(
        ["cv", "cv1se"], ["alpha_min", "alpha_1se"], coefs, strict=True
    ):
        model = ps.Lasso(
            alphas=params["alphas"],
            cv=PredefinedSplit(params["foldid"]),
            criterion=criterion,
            family=params["family"],
        )
        model.fit(held(X.to_numpy()), y, sample_weight=params["sample_weight"])
        assert_allclose(model.tuning_.score, expected["cvm"], rtol=1e-6)
        assert_allclose(model.tuning_.se, expected["cvsd"], rtol=1e-6)
        assert model.alpha_ == expected[alpha]
        assert_same_model(model.coef_, coef, X)


@cases("ols_longley*")
@pytest.mark.parametrize("estimator", [ps.Lasso, ps.Ridge])
def test_no_penalty_equals_certified_least_squares(case, estimator, held):
    X, y = real_data(case["data"])
    model = estimator(alpha=0).fit(held(X.to_numpy()), y)
    assert_allclose(model.coef_, case["expected"]["coef"], rtol=1e-9)
    assert_allclose(model.intercept_, case["expected"]["intercept"], rtol=1e-9)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.4])
def test_unstandardized_fit_equals_scikit_learn(base, held, l1_ratio, fit_intercept):
    X, y = base
    X = np.column_stack([X * [1, 2, 3, 4, 5, 6] + 1, np.ones(60)])
    settings = {"alpha": 0.3, "l1_ratio": l1_ratio, "fit_intercept": fit_intercept}
    ours = ps.ElasticNet(standardize=False, **settings).fit(held(X), y)
    theirs = linear_model.ElasticNet(tol=1e-14, max_iter=10**5, **settings).fit(X, y)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-8)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-8)


def test_published_diabetes_figures():
    X, y = real_data("diabetes")
    bounded = ps.Lasso(bound=1000 / np.sqrt(442)).fit(X, y)
    assert bounded.alpha_ == pytest.approx(12.318, abs=1e-3)
    assert list(bounded.selected_) == ["bmi", "bp", "s3", "s5"]
    assert ps.Ridge(alphas=[0.1]).fit(X, y).tuning_.score[0] == pytest.approx(3004.617, abs=1e-3)
