"""SCAD, MCP and the bridge."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import assert_same_model, cases, draw, prepare, real_data
from sklearn.exceptions import ConvergenceWarning

import parsimon as ps
from parsimon.estimators import parameters
from parsimon.penalties.penalty import Penalty
from parsimon.penalties.shapes import MCP, Shape
from parsimon.solvers.quadratic import choice, descent

MODELS = [
    ps.SCAD(),
    ps.SCAD(gamma=2.1),
    ps.MCP(),
    ps.MCP(gamma=1.2),
    ps.Bridge(),
    ps.Bridge(q=0.9),
    ps.Bridge(q=0.05),
]
each_model = pytest.mark.parametrize("model", MODELS, ids=repr)


def penalty(model, a, b):
    t = np.abs(b)
    if isinstance(model, ps.Bridge):
        return a * t**model.q
    g = model.gamma
    if isinstance(model, ps.MCP):
        return np.where(t <= g * a, a * t - t**2 / (2 * g), g * a**2 / 2)
    middle = (2 * g * a * t - t**2 - a**2) / (2 * (g - 1))
    return np.select([t <= a, t <= g * a], [a * t, middle], a**2 * (g + 1) / 2)


def assert_coordinatewise_minimum(model, X, y, coef, alpha, factor=1.0, **rows):
    """No coefficient can do better alone, on a fine grid or by a nudge."""
    Z, centred, scale = prepare(X, y, **rows)
    beta, curvature = coef * scale, (Z**2).sum(axis=0)
    free = beta + (centred - Z @ beta) @ Z / curvature
    trials = np.vstack(
        [np.linspace(0, 1, 201)[:, None] * free, beta * (1 + 1e-5), beta * (1 - 1e-5)]
    )

    def cost(b):
        return curvature * (b - free) ** 2 / 2 + penalty(model, alpha * factor, b)

    assert (cost(trials) - cost(beta)).min() > -1e-13 * (centred @ centred)


def refit(model, **changes):
    return type(model)(**model.get_params() | changes)


@cases("scad_mcp_*")
def test_it_equals_ncvreg(case, held):
    X, y = real_data(case["data"])
    estimator, params = {"scad": ps.SCAD, "mcp": ps.MCP}[case["method"]], case["params"]
    models = [
        estimator(a, gamma=params["gamma"]).fit(held(X.to_numpy()), y) for a in params["alphas"]
    ]
    assert_same_model(np.array([m.coef_ for m in models]), np.array(case["expected"]["coef"]), X)
    assert_allclose([m.intercept_ for m in models], case["expected"]["intercept"], rtol=1e-6)


@each_model
@pytest.mark.parametrize(("n", "p", "correlation"), [(60, 8, 0.99), (30, 200, 0.5)])
@pytest.mark.parametrize("standardize", [True, False])
def test_every_point_is_a_coordinatewise_minimum(held, model, n, p, correlation, standardize):
    X, y = draw(n, p, correlation=correlation, density=0.9)
    factor, weights = np.arange(p) % 5 / 2 + (np.arange(p) > 0) / 4, np.arange(n) % 4.0
    model = refit(model, penalty_factor=factor, standardize=standardize, criterion="gcv")
    path = model.fit(held(X), y, weights).path_
    assert path.df[0] == 1 < path.df[3]
    for coef, alpha in zip(path.coef[::6], path.alphas[::6], strict=True):
        assert_coordinatewise_minimum(
            model, X, y, coef, alpha, factor, sample_weight=weights, standardize=standardize
        )


@pytest.mark.parametrize("model", MODELS[::2], ids=repr)
def test_spectra_converge_and_one_alpha_takes_the_same_route(model):
    X, y = real_data("gasoline")
    tuned = refit(model).fit(X, y)
    assert_coordinatewise_minimum(model, X, y, tuned.coef_, tuned.alpha_)
    assert_allclose(refit(model, alpha=tuned.alpha_).fit(X, y).coef_, tuned.coef_, rtol=1e-6)


@pytest.mark.bounds
@each_model
def test_sweeps_over_the_columns_themselves(monkeypatch, held, model):
    monkeypatch.setattr(choice, "_SWEEP_COST", 0)
    X, y = draw(80, 520, density=0.3)
    fit = refit(model, alpha=0.1).fit(held(X), y)
    assert_coordinatewise_minimum(model, X, y, fit.coef_, 0.1)


@pytest.mark.parametrize(
    "model",
    [ps.SCAD(gamma=1e9), ps.MCP(gamma=1e9), ps.Bridge(q=1), ps.Bridge(q=1 - 1e-9)],
    ids=repr,
)
def test_the_limit_is_the_lasso(base, model):
    assert_allclose(
        refit(model, alpha=0.1).fit(*base).coef_, ps.Lasso(0.1).fit(*base).coef_, atol=1e-7
    )


@pytest.mark.parametrize("estimator", [ps.SCAD, ps.MCP])
def test_large_coefficients_are_not_shrunk(base, estimator):
    X, _ = base
    y = 5 * X[:, 0] - 4 * X[:, 3] + np.sin(np.arange(60))
    expected = np.linalg.lstsq(X[:, [0, 3]] - X[:, [0, 3]].mean(axis=0), y)[0]
    assert_allclose(estimator(0.5).fit(X, y).coef_, [expected[0], 0, 0, expected[1], 0, 0])


def test_more_sweeps_never_raise_the_objective(held):
    X, y = draw(45, 90, density=0.4)
    problem = parameters.design(held(X), y, None).problem
    mcp = Penalty(1.0, 0.0, np.ones(90), shape=Shape(MCP, 3.0))
    solver = descent.Descent(problem, mcp, descent.Gathered(problem.matrix, np.arange(90)), 1e-7)
    Z, centred, _ = prepare(X, y)
    coef, costs = np.zeros(90), []
    for _ in range(200):
        solver.minimize(coef[None], np.array([0.014]), mcp.factor, max_iter=6)
        costs.append(((centred - Z @ coef) ** 2).sum() / 2 + penalty(ps.MCP(), 0.014, coef).sum())
    assert np.diff(costs).max() < 1e-15


def test_running_out_of_sweeps_warns():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert not ps.MCP(max_iter=1).fit(*draw(60, 8, correlation=0.9)).converged_


@pytest.mark.parametrize(
    "model", [ps.SCAD(gamma=2), ps.MCP(gamma=1), ps.Bridge(q=0), ps.Bridge(q=2)], ids=repr
)
def test_a_bad_shape_is_named(base, model):
    with pytest.raises(ValueError, match=r"^(gamma|q) must"):
        model.fit(*base)
