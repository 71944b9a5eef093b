"""``lower``, ``upper`` and ``positive``."""

import cvxpy as cp
import dask.array as da
import numpy as np
import pandas as pd
import pytest
from families import plain_losses
from families.family_checks import STORAGES, assert_equals_glmnet, fitted_point
from families.plain_losses import Objective
from numpy.testing import assert_allclose, assert_array_equal
from oracles import cases, draw, draw_glm
from scipy.optimize import lsq_linear

import parsimon as ps

LOSSES = {
    "gaussian": plain_losses.GAUSSIAN,
    "binomial": plain_losses.BINOMIAL,
    "poisson": plain_losses.POISSON,
    ps.families.Huber(1.0): plain_losses.huber_loss(1.0),
}


def box(X, reach=0.2):
    """Columns with both limits, one, none, a sign, and no room at all."""
    p, sd = X.shape[1], X.std(axis=0)
    return {
        "lower": np.resize([-1, -0.5, -1, -np.inf, 0, -np.inf, 0], p) * reach / sd,
        "upper": np.resize([1, 0.7, 1, 0, np.inf, np.inf, 0], p) * reach / sd,
    }


def assert_within(coef, lower, upper):
    """Never outside by even a rounding error, and somewhere exactly on a limit other than zero."""
    assert ((lower <= coef) & (coef <= upper)).all()
    assert (((coef == lower) | (coef == upper)) & (coef != 0)).any()


@cases("box_*")
def test_the_path_equals_glmnet(case, held, solver):
    limits = {name: case["params"][name] for name in ("lower", "upper")}
    assert_equals_glmnet(case, "gaussian", held, solver=solver, **limits)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_the_fit_equals_cvxpy(l1_ratio, held, solver):
    X, y = draw(60, 14, correlation=0.5)
    limits, slopes = box(X), cp.Variable(14)
    b = cp.multiply(X.std(axis=0), slopes)
    loss = cp.sum_squares(y - cp.Variable() - X @ slopes) / 120
    penalty = l1_ratio * cp.norm1(b) + (1 - l1_ratio) * cp.sum_squares(b) / 2
    inside = [slopes >= limits["lower"].clip(-99), slopes <= limits["upper"].clip(max=99)]
    cp.Problem(cp.Minimize(loss + 0.05 * penalty), inside).solve("CLARABEL", tol_gap_rel=1e-12)
    model = ps.ElasticNet(0.05, l1_ratio=l1_ratio, solver=solver, **limits).fit(held(X), y)
    assert_allclose(model.coef_, slopes.value, atol=1e-6)
    assert_within(model.coef_, **limits)


def test_without_a_penalty_it_is_bounded_least_squares(held):
    X, y = draw(60, 6, correlation=0.5)
    expected = lsq_linear(X - X.mean(axis=0), y - y.mean(), (-0.3, 0.4), method="bvls").x
    for kind in (ps.Lasso, ps.Ridge):
        assert_allclose(kind(0, lower=-0.3, upper=0.4).fit(held(X), y).coef_, expected)


@pytest.mark.parametrize("family", LOSSES, ids=str)
@pytest.mark.parametrize("shape", [(120, 14), (40, 700)], ids=["tall", "wide"])
@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_the_path_is_optimal_with_weights_and_unpenalized_columns(family, shape, l1_ratio, solver):
    X, y = draw_glm(*shape, family, correlation=0.3)
    weights, factor = np.resize([1.0, 2.0, 0.0, 0.5], y.size), np.ones(shape[1])
    factor[[0, 4, 8]] = 0, 0, 2.5
    penalty = {"l1_ratio": l1_ratio, "penalty_factor": factor, **box(X)}
    given = {"family": family, "sample_weight": weights, "solver": solver, "alphas": 12}
    path = ps.lasso_path(X, y, **given, **penalty)
    assert Objective(LOSSES[family], X, y, weights).breach(path, **penalty) < 1e-7
    assert path.dual_gap.max() <= 1e-7
    assert_within(path.coef, **box(X))


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
@pytest.mark.parametrize("storage", STORAGES)
def test_the_path_is_optimal_in_every_storage(storage, family):
    hold, shape = STORAGES[storage]
    X, y = draw_glm(*shape, family, density=0.3)
    path = ps.lasso_path(hold(X), y, family=family, alphas=6, alpha_min_ratio=0.03, **box(X))
    assert Objective(LOSSES[family], X, y).breach(path, **box(X)) < 1e-7
    assert_within(path.coef, **box(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", LOSSES, ids=str)
def test_a_fit_that_is_cut_short_is_within_its_limits_and_its_gap(family, solver):
    X, y = draw_glm(120, 30, family, correlation=0.8)
    best = ps.lasso_path(X, y, family=family, alphas=4, **box(X))
    given = {"family": family, "alphas": best.alphas, "solver": solver, **box(X)}
    rough, objective = ps.lasso_path(X, y, max_iter=1, **given), Objective(LOSSES[family], X, y)
    excess = (objective.primal(rough) - objective.primal(best)) / objective.primal(best)[0]
    assert excess.max() > 1e-6
    assert (excess <= rough.dual_gap + 1e-12).all()
    assert ((given["lower"] <= rough.coef) & (rough.coef <= given["upper"])).all()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_so_is_one_whose_unpenalized_columns_are_unsolved(solver):
    X, _ = draw(120, 30, correlation=0.99)
    y, limits = X[:, 0] / X[:, 0].std() - X[:, 1] / X[:, 1].std(), box(X, 5.0)
    rough = ps.lasso_path(X, y, alphas=[0.0], max_iter=1, solver=solver, **limits)
    assert 1e-3 < rough.mse[0] / y.var() <= rough.dual_gap[0] + 1e-12  # The best fit is exact.


def test_limits_are_in_the_units_of_the_columns_however_they_are_scaled():
    X, y = draw(60, 14)
    model = ps.Lasso(0.05, **box(X)).fit(X, y)
    raw = ps.Lasso(0.05, standardize=False, penalty_factor=X.std(axis=0), **box(X)).fit(X, y)
    assert_allclose(raw.coef_, model.coef_)
    for unit in (1e-9, 1e12):
        assert_allclose(ps.Lasso(0.05, **box(X * unit)).fit(X * unit, y).coef_ * unit, model.coef_)
    bare = ps.Lasso(0.05, fit_intercept=False, **box(X)).fit(X, y)
    objective = Objective(plain_losses.GAUSSIAN, X, y, fit_intercept=False)
    assert objective.breach(fitted_point(bare), **box(X)) < 1e-7


def test_the_grid_starts_where_the_first_allowed_column_enters(base):
    X, y = base
    corr = (y - y.mean()) @ X / X.std(axis=0) / 60
    assert corr.max() > -corr.min()
    assert ps.lasso_path(X, y, upper=0).alphas[0] == pytest.approx(-corr.min())


def test_positive_is_a_lower_limit_of_zero(base):
    expected = ps.lasso_path(*base, lower=0, upper=1).coef
    assert expected.min() == 0 > ps.lasso_path(*base).coef.min()
    assert_array_equal(ps.lasso_path(*base, positive=True, upper=1).coef, expected)
    assert_array_equal(ps.lasso_path(*base, positive=True, lower=-1, upper=1).coef, expected)


@pytest.mark.parametrize("l1_ratio", [1.0, 0.5, 0.0])
def test_degrees_of_freedom_are_how_far_the_fit_follows_y(l1_ratio):
    """Stein's divergence, by differences. A coefficient on its limit adds nothing."""
    X, y = draw(25, 7)

    def fit(y):
        return ps.lasso_path(X, y, alphas=[0.1], l1_ratio=l1_ratio, **box(X, 1.0))

    path = fit(y)
    moves = [fit(y + 1e-6 * row).predict(X)[:, 0] - path.predict(X)[:, 0] for row in np.eye(25)]
    assert_within(path.coef, **box(X, 1.0))
    assert path.df[0] + 1 == pytest.approx(np.trace(moves) / 1e-6, abs=1e-4)


@pytest.mark.parametrize("kind", [ps.Lasso, ps.Ridge])
@pytest.mark.parametrize("hold", [np.asarray, da.from_array], ids=["dense", "dask"])
def test_each_fold_keeps_the_limits(kind, hold):
    X, y = draw(60, 14)
    fold, alphas = np.arange(60) % 3, [0.5, 0.05]

    def error(alpha, test):
        model = kind(alpha, **box(X)).fit(X[~test], y[~test])
        return np.mean((model.predict(X[test]) - y[test]) ** 2)

    expected = [np.mean([error(alpha, fold == k) for k in range(3)]) for alpha in alphas]
    assert_allclose(kind(alphas=alphas, cv=fold, **box(X)).fit(hold(X), y).tuning_.score, expected)


@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
@pytest.mark.parametrize(
    "model", [ps.Ridge(), ps.ElasticNet(), ps.Lasso(bound=0.8), ps.Ridge(bound=0.15)], ids=str
)
def test_tuning_and_a_bound_keep_the_limits(model):
    X, y = draw(40, 14)
    assert_within(model.set_params(**box(X)).fit(X, y).coef_, **box(X))


def test_a_limit_gives_separated_classes_a_finite_fit():
    X, _ = draw(60, 2)
    model = ps.LogisticLasso(0, lower=-3, upper=3).fit(X, X[:, 0] > 0)
    assert model.converged_
    assert model.coef_[0] == 3


def test_a_series_is_matched_by_name():
    X, y = draw(60, 7)
    frame, expected = pd.DataFrame(X, columns=list("abcdefg")), ps.Lasso(0.05, **box(X)).fit(X, y)
    named = {name: pd.Series(limit, frame.columns)[::-1] for name, limit in box(X).items()}
    assert_allclose(ps.Lasso(0.05, **named).fit(frame, y).coef_, expected.coef_)
    assert_allclose(ps.lasso_path(frame, y, alphas=[0.05], **named).coef[0], expected.coef_)
    tables = [ps.compare(frame, y, {"a": ps.Lasso(0.05, **own)}, cv=3) for own in (named, box(X))]
    assert_allclose(tables[0]["error"], tables[1]["error"])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"lower": [0, 0, 0.5, 0, 0, 0]}, "lower must allow .* zero, but is 0.5 .* 'c'"),
        ({"upper": [1, -2, 1, 1, 1, 1]}, "upper must allow .* zero, but is -2 .* 'b'"),
        ({"lower": np.inf}, "lower must allow"),
        ({"upper": [1, 1, 1, np.nan, 1, 1]}, "upper is NaN for the column 'd'"),
        ({"lower": [0, 0]}, "lower must have one value for each of the 6 columns"),
        ({"upper": "high"}, "upper must hold a number"),
        ({"upper": pd.Series({"a": 1.0})}, "index of upper must have each column name"),
        ({"lower": -1, "feature_groups": [0, 0, 1, 1, 2, 2]}, "do not apply to feature_groups"),
        ({"positive": "yes"}, "positive must be True or False"),
    ],
)
def test_bad_limits_are_refused(base, given, message):
    with pytest.raises(ValueError, match=message):
        ps.Lasso(**given).fit(pd.DataFrame(base[0], columns=list("abcdef")), base[1])
