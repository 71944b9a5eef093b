"""Intervals against statsmodels, and their coverage by simulation."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from oracles import draw, draw_glm
from pandas.testing import assert_frame_equal

import parsimon as ps
from benchmarks.calibration import SCENES, Scene
from parsimon.estimators import parameters
from parsimon.solvers.least_squares.collinear import unexplained
from parsimon.tuning.resamples import Resamples

ENDS = ["lower", "upper"]


def test_tall_data_gets_the_classical_intervals(held):
    X, y = draw(80, 6, correlation=0.7)
    table, fit = ps.intervals(held(X), y, level=0.9), sm.OLS(y, sm.add_constant(X)).fit()
    assert_allclose(table["estimate"], fit.params[1:])
    assert_allclose(table[ENDS], fit.conf_int(0.1)[1:])


def test_uneven_noise_gets_the_wider_of_classical_and_robust():
    X, y, _ = Scene(400, 6, is_uneven=True).draw(0)
    model, table = sm.OLS(y, sm.add_constant(X)), ps.intervals(X, y)
    widths = [
        np.diff(fit.conf_int()[1:]) for fit in (model.fit(), model.fit(cov_type="HC3", use_t=True))
    ]
    assert "robust" in table.attrs["method"]
    assert_allclose(np.diff(table[ENDS]), np.maximum(*widths))


@pytest.mark.parametrize("is_uneven", [False, True])
def test_weights_are_repeated_rows(is_uneven):
    X, y, _ = Scene(200, 6, is_uneven=is_uneven).draw(0)
    weights = np.arange(200) % 4
    repeated = ps.intervals(X.repeat(weights, axis=0), y.repeat(weights))
    assert_frame_equal(ps.intervals(X, y, sample_weight=weights), repeated)


def test_classes_get_wald_intervals():
    X, y = draw_glm(400, 5, "binomial")
    fit = sm.Logit(y, sm.add_constant(X)).fit(disp=False)
    assert_allclose(ps.intervals(X, y, family="binomial")[ENDS], fit.conf_int()[1:], atol=1e-6)


def test_counts_that_vary_too_much_get_wider_intervals():
    X, y = draw_glm(400, 5, "poisson")
    y = y * np.random.default_rng(0).integers(3, size=400)
    fit = sm.GLM(y, sm.add_constant(X), sm.families.Poisson()).fit(scale="X2", use_t=True)
    assert fit.scale > 1.5
    assert_allclose(ps.intervals(X, y, family="poisson")[ENDS], fit.conf_int()[1:], atol=1e-6)


@pytest.mark.parametrize(
    "name", ["200 x 10, AR 0.5", "200 x 10, uneven noise", "50 x 200, AR 0.5", "100 x 500, AR 0.9"]
)
def test_large_small_and_zero_coefficients_are_covered(name):
    large, small, zero, _, width = SCENES[name].coverage(80)
    assert min(large, small, zero) >= 0.9
    assert zero < 0.985
    assert width < 1.6


@pytest.mark.bounds
def test_a_score_is_a_least_squares_residual_that_no_column_explains():
    X, y = draw(60, 200, correlation=0.8)
    matrix, response = parameters.design(X, y).standardized()
    Z = matrix.dense_columns(np.arange(200))
    scores, residuals, taken = unexplained(
        matrix, np.array([7, 90]), np.empty((0, 60)), response.values
    )
    for j, score, residual, count in zip([7, 90], scores, residuals, taken, strict=True):
        used = np.flatnonzero(np.abs(score @ Z) < 1e-10)
        assert used.size == count > 0
        both = np.column_stack([Z[:, j], response.values])
        left = both - Z[:, used] @ np.linalg.lstsq(Z[:, used], both)[0]
        assert_allclose([score, residual], left.T, atol=1e-10)
        assert np.abs(np.delete(score @ Z, j)).max() < 0.42 * np.linalg.norm(score)


@pytest.mark.parametrize("p", [6, 150])
def test_units_change_nothing_and_undetermined_columns_have_no_interval(held, p):
    X, y = draw(60, p)
    X[:, 4], X[:, 5] = -2 * X[:, 0], 0.1
    table, scale = ps.intervals(held(X), y), np.resize([1e-8, 1e8, 1], p)
    assert np.flatnonzero(np.isinf(table["upper"])).tolist() == [0, 4, 5]
    moved = ps.intervals(X * scale + 1e6 * (np.arange(p) == 2), 10 * y + 1e6)
    assert_allclose(moved[ENDS] * scale[:, None] / 10, table[ENDS], atol=1e-6)


@pytest.mark.parametrize("threshold", [0, 0.3])
def test_the_bootstrap_is_a_loop_over_new_responses(base, threshold):
    X, y = base
    fit = ps.Lasso(0.05).fit(X, y)
    truth = fit.coef_ * (np.abs(fit.coef_) * X.std(axis=0) >= threshold)
    residual, draws = y - X @ truth, Resamples(parameters.design(X, y, None), 0)
    responses = (X @ truth + draws.generator(k).choice(residual, 60) for k in range(40))
    errors = [ps.Lasso(0.05).fit(X, response).coef_ - truth for response in responses]
    table = ps.intervals(X, y, method="bootstrap", alpha=0.05, threshold=threshold, n_resamples=40)
    assert_allclose(
        table[ENDS].T, fit.coef_ - np.quantile(errors, [0.975, 0.025], axis=0), atol=1e-9
    )


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"level": 95}, "level"),
        ({"alpha": 1}, "bootstrap"),
        ({"method": "bootstrap"}, "more rows"),
        ({"method": "least-squares"}, "no finite, unique fit"),
        ({"family": "binomial"}, "rarer"),
    ],
)
def test_what_cannot_be_done_is_explained(settings, cause):
    X, y = draw(30, 40)
    with pytest.raises(ValueError, match=cause):
        ps.intervals(X, y > np.median(y), **settings)


def test_a_perfect_fit_is_still_least_squares():
    table = ps.intervals(np.random.default_rng(0).standard_normal((20, 3)), np.full(20, 2.0))
    assert table.attrs["method"] == "least squares"
    assert_allclose(table[["estimate", "lower", "upper"]], 0, atol=1e-12)
