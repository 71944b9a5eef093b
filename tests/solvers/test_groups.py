"""Penalties on whole groups of columns."""

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, draw_glm, glm_correlations, real_data
from scipy import linalg

import parsimon as ps
from parsimon.solvers.quadratic import choice

each_family = pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
LABEL = np.array([0, 1, 0, 2, 2, 2, 3, 1, 4, 4])


def table(family, n=150):
    """Groups that are apart, hold every level of a factor, and hold a constant."""
    X, y = draw_glm(n, 10, family, correlation=0.5, density=0.7)
    level = np.where(np.arange(n) % 2, np.arange(n) % 3, y > y.mean())
    X[:, 3:6], X[:, 9] = np.eye(3)[level], 0.1
    return X, y


def assert_stationary(X, y, label, path, family, slope, points=slice(None)):
    centred = (X - X.mean(axis=0)) / len(X) ** 0.5
    for coef, intercept, alpha in zip(
        path.coef[points], path.intercept[points], path.alphas[points], strict=True
    ):
        residual = (
            glm_correlations(np.eye(len(X)), y, X @ coef, intercept, family, standardize=False)[0]
            * len(X) ** 0.5
        )
        for group in np.unique(label):
            basis = linalg.orth(centred[:, label == group], rcond=1e-8)
            corr, fit = residual @ basis, centred[:, label == group] @ coef[label == group] @ basis
            size = np.linalg.norm(fit)
            bound = slope(alpha * basis.shape[1] ** 0.5, size)
            assert (
                np.linalg.norm(corr - bound * fit / size) < 1e-8
                if size
                else np.linalg.norm(corr) < bound + 1e-8
            )


@each_family
@pytest.mark.parametrize("l1_ratio", [1, 0.5])
def test_it_equals_the_cone_program(held, family, l1_ratio):
    X, y = table(family)
    b, level, alpha = cp.Variable(10), cp.Variable(), 0.04
    eta, centred = X @ b + level, (X - X.mean(axis=0)) / len(X) ** 0.5
    losses = {"gaussian": cp.square(eta) / 2, "binomial": cp.logistic(eta), "poisson": cp.exp(eta)}
    sizes = [cp.norm2(centred[:, g == LABEL] @ b[g == LABEL]) for g in range(5)]
    penalty = sum(
        rank**0.5 * (l1_ratio * s + (1 - l1_ratio) * s**2 / 2)
        for rank, s in zip([2, 2, 2, 1, 1], sizes, strict=True)
    )
    objective = cp.mean(losses[family] - cp.multiply(y, eta)) + alpha * penalty
    best = cp.Problem(cp.Minimize(objective)).solve()
    model = ps.ElasticNet(alpha, l1_ratio=l1_ratio, family=family, feature_groups=LABEL).fit(
        held(X), y
    )
    assert_allclose(X @ model.coef_ + model.intercept_, eta.value, atol=2e-3)
    b.value, level.value = model.coef_, model.intercept_
    assert best - 1e-6 < objective.value < best + 1e-8
    assert all(len(set(model.get_support()[g == LABEL])) == 1 for g in range(5))


@pytest.mark.bounds
@each_family
@pytest.mark.parametrize("sweeps", [False, True])
def test_wide_paths_meet_the_optimality_conditions(monkeypatch, held, family, sweeps):
    if sweeps:
        monkeypatch.setattr(choice, "_SWEEP_COST", 0)
    X, y = draw_glm(40, 600, family, correlation=0.3, density=0.6)
    label = np.arange(600) % 170
    path = ps.lasso_path(held(X), y, family=family, feature_groups=label)
    assert path.dual_gap.max() <= 1e-7
    assert path.df[0] == 0 < path.df[1]
    assert_stationary(X, y, label, path, family, lambda a, size: a, slice(1, None, 14))


def test_collinear_spectra_converge():
    X, y = real_data("gasoline")
    label = np.arange(401) // 4
    path = ps.lasso_path(X, y, feature_groups=label)
    assert_stationary(
        X.to_numpy(), y, label, path, "gaussian", lambda a, size: a, slice(9, None, 10)
    )


@each_family
@pytest.mark.parametrize("estimator", [ps.SCAD, ps.MCP])
def test_group_scad_and_mcp_are_stationary(held, family, estimator):
    X, y = table(family, 300)
    gamma, model = (
        estimator().gamma,
        estimator(family=family, feature_groups=LABEL, criterion="bic"),
    )

    def slope(a, size):
        return np.clip((gamma * a - size) / (gamma - (estimator is ps.SCAD)), 0, a)

    assert_stationary(X, y, LABEL, model.fit(held(X), y).path_, family, slope, slice(1, None, 7))


@each_family
@pytest.mark.parametrize(
    "estimator", [ps.GroupLasso, ps.ElasticNet, ps.AdaptiveLasso, ps.RelaxedLasso, ps.VISA, ps.MCP]
)
def test_the_coding_of_a_factor_makes_no_difference(family, estimator):
    X, y = table(family)
    model = estimator(family=family, feature_groups=LABEL, cv=4)
    expected = X @ model.fit(X, y).coef_ + model.intercept_
    assert model.get_support()[3]
    other = np.delete(X, 3, axis=1)
    model.set_params(feature_groups=np.delete(LABEL, 3)).fit(other, y)
    assert_allclose(other @ model.coef_ + model.intercept_, expected, atol=1e-6)


@pytest.mark.parametrize("estimator", [ps.GroupLasso, ps.SCAD])
def test_groups_of_one_give_the_plain_method(estimator):
    X, y = draw(60, 8)
    expected = estimator(0.1).fit(X, y).coef_
    assert_array_equal(estimator(0.1, feature_groups=range(8)).fit(X, y).coef_, expected)
    doubled = estimator(0.1, feature_groups=[*range(8), 0]).fit(np.c_[X, 2 * X[:, 0]], y)
    assert_allclose(doubled.coef_, [*expected, 0], atol=1e-8)


@pytest.mark.parametrize(
    "settings", [{"positive": True}, {"penalty_factor": range(6)}, {"bound": 1}], ids=str
)
def test_what_groups_rule_out_is_named(base, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ps.GroupLasso(feature_groups=[[0, 1]], **settings).fit(*base)


@pytest.mark.parametrize("model", [ps.RelaxedLasso, ps.VISA])
def test_unpenalized_groups_that_outnumber_the_rows_stay_bounded(model):
    rng = np.random.default_rng(31)
    X = rng.standard_normal((100, 75))
    X = X / 20 + X[:, :1]
    y = X[:, 0] + rng.standard_normal(100)
    fit = model(phi=0, feature_groups=np.arange(75) // 3, cv=2, max_iter=3_000).fit(X, y)
    assert fit.converged_
