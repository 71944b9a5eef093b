"""Ordinary inputs that break penalized regression, through every design."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, glm_correlations, kkt_violation, prepare
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LassoLars

import parsimon as ps

each_estimator = pytest.mark.parametrize("estimator", [ps.Lasso, ps.ElasticNet, ps.Ridge])
each_scaling = pytest.mark.parametrize("standardize", [True, False])
each_shape = pytest.mark.parametrize("p", [6, 90])


def twins(correlation):
    noise = np.random.default_rng(0).standard_normal((100, 2))
    a, b = np.linalg.qr(noise - noise.mean(axis=0))[0].T * 10
    X = np.column_stack([a, correlation * a + np.sqrt(1 - correlation**2) * b])
    return X, X @ [1.0, 2.0]


@pytest.mark.parametrize("correlation", [0.9999, 1 - 1e-8])
def test_near_duplicates_shrink_alike(held, solver, correlation):
    X, y = twins(correlation)
    model = ps.Lasso(alpha=0.01, solver=solver).fit(held(X), y)
    assert_allclose(model.coef_, np.array([1, 2]) - 0.01 / (1 + correlation), atol=1e-6)


def test_a_nearly_saturated_fit_equals_lars(held, solver):
    X, y = draw(40, 300)
    Z, _, scale = prepare(X, y)
    exact = LassoLars(alpha=0.003).fit(Z * np.sqrt(40), y).coef_ / scale
    model = ps.Lasso(alpha=0.003, solver=solver).fit(held(X), y)
    assert 35 < model.selected_.size <= 39
    assert_array_equal(model.selected_, np.flatnonzero(np.abs(exact) > 1e-12))
    assert_allclose(model.coef_, exact, atol=1e-7)


@each_estimator
def test_no_penalty_is_least_squares(base, held, solver, estimator):
    X, y = base
    model = estimator(alpha=0, solver=solver).fit(held(X), y)
    exact = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), y)[0]
    assert_allclose([*model.coef_, model.intercept_], exact, atol=1e-9)
    assert model.converged_


@each_estimator
@pytest.mark.parametrize("alpha", [0, 1e-12])
def test_no_penalty_on_wide_data_interpolates(held, solver, estimator, alpha):
    X, y = draw(20, 70)
    assert_allclose(estimator(alpha=alpha, solver=solver).fit(held(X), y).predict(X), y, atol=1e-7)


def test_running_out_of_steps_warns_every_time_and_keeps_the_path_whole(held, solver):
    X, y = twins(0.9999)
    for _ in range(2):
        with pytest.warns(ConvergenceWarning, match="max_iter"):
            model = ps.Lasso(alpha=0.01, max_iter=1, solver=solver).fit(held(X), y)
        assert not model.converged_
        assert model.n_iter_ == 1
    with pytest.warns(ConvergenceWarning):
        path = ps.lasso_path(*draw(30, 200), max_iter=1, solver=solver)
    assert len(path) == 100
    assert not path.converged


@each_estimator
@each_scaling
@each_shape
def test_a_huge_offset_moves_only_the_intercept(held, solver, estimator, standardize, p):
    X, y = draw(60, p)
    far, far_y = X + 1e9 * (np.arange(p) % 2 == 0), y + 1e9
    near, near_y = far - 1e9 * (np.arange(p) % 2 == 0), far_y - 1e9  # the same after rounding
    model = estimator(alpha=0.1, standardize=standardize, solver=solver)
    expected = model.fit(near, near_y).coef_
    assert_allclose(model.fit(held(far), far_y).coef_, expected, atol=1e-6)


def test_a_huge_offset_changes_no_cross_validation_score(base, held):
    X, y = base
    expected = ps.Lasso().fit(X, y).tuning_.score
    assert_allclose(ps.Lasso().fit(held(X + 1e9), y + 1e9).tuning_.score, expected, rtol=1e-5)


@each_estimator
def test_the_units_of_columns_do_not_matter(base, held, estimator):
    X, y = base
    units = np.array([1e-8, 1e8, 1e-4, 1e4, 1e-100, 1e100])
    assert_allclose(estimator().fit(held(X * units), y).coef_ * units, estimator().fit(X, y).coef_)


@each_shape
@pytest.mark.parametrize("unit", [1e-10, 1e12])
def test_the_lasso_scales_with_y_and_alpha(held, solver, unit, p):
    X, y = draw(60, p)
    scaled = ps.Lasso(alpha=0.1 * unit, solver=solver).fit(held(X), y * unit)
    assert_allclose(scaled.coef_ / unit, ps.Lasso(alpha=0.1).fit(X, y).coef_, atol=1e-8)


@pytest.mark.parametrize("unit", [1e-10, 1e3, 1e14])
@pytest.mark.parametrize(
    "model",
    [ps.Lasso(), ps.ElasticNet(), ps.ElasticNet(l1_ratio=[0.2, 0.9], criterion="bic"), ps.Ridge()],
    ids=repr,
)
def test_tuning_does_not_depend_on_the_units_of_y(base, model, unit):
    X, y = base
    expected = model.fit(X, y).coef_
    assert_allclose(model.fit(X, y * unit).coef_ / unit, expected, rtol=1e-7)


def test_a_copied_column_shares_its_coefficient(base, held, solver):
    X, y = base
    doubled = held(np.column_stack([X, X[:, 0]]))
    alone = ps.Lasso(alpha=0.1).fit(X, y).coef_
    lasso = ps.Lasso(alpha=0.1, solver=solver).fit(doubled, y)
    assert_allclose([lasso.coef_[0] + lasso.coef_[6], *lasso.coef_[1:6]], alone, atol=1e-9)
    assert lasso.coef_[0] * lasso.coef_[6] >= 0
    assert lasso.path_.df[0] == np.count_nonzero(alone)
    for l1_ratio in (0, 0.5, 0.99999):
        net = ps.ElasticNet(alpha=0.1, l1_ratio=l1_ratio, solver=solver).fit(doubled, y)
        assert net.coef_[0] == pytest.approx(net.coef_[6], rel=1e-6)


@each_estimator
@each_scaling
@each_shape
def test_a_constant_column_gets_exactly_zero(held, solver, estimator, standardize, p):
    X, y = draw(60, p)
    weights = np.random.default_rng(1).random(60) * (np.arange(60) > 0)
    constant = np.where(weights > 0, 0.1, 7.0)
    model = estimator(alpha=0.1, standardize=standardize, solver=solver)
    expected = model.fit(X, y, weights).coef_
    model.fit(held(np.column_stack([X, constant])), y, weights)
    assert model.coef_[-1] == 0
    assert_allclose(model.coef_[:-1], expected, atol=1e-8)


@each_estimator
@pytest.mark.parametrize("criterion", ["cv", "loo", "bic", "cp", "gcv"])
def test_a_constant_on_either_side_gives_the_empty_model(base, held, estimator, criterion):
    X, y = base
    for columns, target in [(X, np.full(60, 0.1)), (np.full((60, 3), 0.1), y)]:
        model = estimator(criterion=criterion).fit(held(columns), target)
        assert not model.coef_.any()
        assert model.intercept_ == pytest.approx(target.mean())
        assert np.isfinite([model.tuning_.grid, model.tuning_.score]).all()


@each_estimator
@pytest.mark.parametrize("penalty_factor", [None, [0, 0, 0]])
def test_all_indicators_of_a_factor_give_the_group_means(
    base, held, solver, estimator, penalty_factor
):
    y, level = base[1], np.arange(60) % 3
    X = np.eye(3)[level]
    model = estimator(
        alpha=1 if penalty_factor else 0, penalty_factor=penalty_factor, solver=solver
    )
    assert_allclose(model.fit(held(X), y).predict(X), (np.bincount(level, y) / 20)[level])


@pytest.mark.parametrize(
    ("X", "y", "alpha", "expected"),
    [
        ([[1], [2], [3], [4]], [2, 4, 6, 8], 0.5, [1.6, 1]),
        ([[0, 1, 5], [2, 2, 4.5]], [1, 5], 0.1, [1.9, 0, 0, 1.1]),
        ([[3, 4]], [7], 0.1, [0, 0, 7]),
        (
            signs := list(itertools.product([-1, 1], repeat=3)),
            np.sum(signs, axis=1),
            0.25,
            [0.75, 0.75, 0.75, 0],
        ),
    ],
    ids=["one column", "two rows", "one row", "three-way tie"],
)
def test_tiny_problems_solved_by_hand(held, solver, X, y, alpha, expected):
    model = ps.Lasso(alpha=alpha, standardize=False, solver=solver).fit(held(np.array(X)), y)
    assert_allclose([*model.coef_, model.intercept_], expected, atol=1e-9)


@each_estimator
def test_rows_of_weight_zero_are_deleted(base, held, estimator):
    X, y = base
    expected = estimator().fit(X[10:], y[10:])
    X[:10], y[:10] = 999999, 999999
    model = estimator().fit(held(X), y, sample_weight=np.arange(60) >= 10)
    assert_allclose(model.tuning_.score, expected.tuning_.score)
    assert_allclose(model.predict(X[10:]), expected.predict(X[10:]))


def test_a_grid_in_any_order_is_solved_at_its_labels(held, solver):
    X, y = draw(30, 80)
    path = ps.lasso_path(held(X), y, alphas=[0.1, 1, 0.01, 0.5, 0.1, 99], solver=solver)
    assert_array_equal(path.alphas, [99, 1, 0.5, 0.1, 0.1, 0.01])
    assert kkt_violation(X, y, path.coef, path.alphas) < 1e-10


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_an_alpha_below_the_end_of_a_path_is_solved_there(held, solver, family):
    X, y = draw(30, 80 if family == "gaussian" else 3)
    y = y if family == "gaussian" else np.sign(X[:, 0]).clip(0)
    X[:, 0] += 0 if family == "gaussian" else 20 * y
    options = {"family": family, "solver": solver}
    path = ps.lasso_path(held(X), y, **options)
    assert bool(path.stop_reason) == (family == "binomial")
    alpha = path.alphas[-1] / 10
    model = ps.Lasso(alpha, **options).fit(held(X), y)
    longer = ps.lasso_path(held(X), y, alphas=[*path.alphas, alpha], **options)
    for coef, level in [(model.coef_, model.intercept_), (longer.coef[-1], longer.intercept[-1])]:
        corr = glm_correlations(X, y, coef, level, family)[0]
        assert np.abs(corr).max() == pytest.approx(alpha, rel=1e-2)


@each_shape
@pytest.mark.parametrize("l1_ratio", [1, 0.5, 0])
def test_unstandardized_columns_of_very_unequal_scales(held, l1_ratio, p):
    X, y = draw(60, p)
    X[:, :4] *= [1e8, 1e-8, 1e4, 1e-4]
    settings = {"l1_ratio": l1_ratio, "standardize": False}
    path = ps.lasso_path(held(X), y, alphas=[1, 0.1], **settings)
    live = np.arange(p) != 1  # Column 1 is too small for a cosine with it to mean anything.
    assert kkt_violation(X[:, live], y, path.coef[:, live], path.alphas, **settings) < 1e-9
