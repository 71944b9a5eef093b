"""The adaptive lasso, the relaxed lasso and VISA."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import draw, kkt_violation, prepare, real_data, ridge_coef
from scipy.linalg import hadamard
from sklearn.model_selection import KFold

import parsimon as ps
from parsimon.solvers.penalized import reweighted
from parsimon.solvers.quadratic import choice


@pytest.mark.parametrize("gamma", [0, 0.5, 2])
def test_adaptive_on_orthogonal_columns_thresholds_each_by_its_own_size(held, gamma):
    X = hadamard(16)[:, 1:6].astype(float)
    slopes = np.array([3, -1, 0.4, 0.1, 0])
    expected = np.sign(slopes[:4]) * np.maximum(abs(slopes[:4]) - 0.2 / abs(slopes[:4]) ** gamma, 0)
    model = ps.AdaptiveLasso(0.2, gamma=gamma).fit(held(X), X @ slopes)
    assert_allclose(model.coef_, [*expected, 0], atol=1e-12)
    assert model.penalty_factor_[4] == np.inf


def test_on_wide_data_the_pilot_is_ridge_tuned_by_gcv(held):
    X, y = draw(30, 50, correlation=0.5)
    model = ps.AdaptiveLasso(0.01).fit(held(X), y)
    factor = 1 / np.abs(
        ridge_coef(X, y, ps.Ridge(criterion="gcv").fit(X, y).alpha_) * X.std(axis=0)
    )
    assert_allclose(model.penalty_factor_, factor, rtol=1e-6)
    assert kkt_violation(X, y, model.coef_, [0.01], penalty_factor=factor) < 1e-8
    with pytest.raises(ValueError, match="more rows than columns"):
        ps.AdaptiveLasso(pilot="ols").fit(X, y)


def test_a_given_pilot_is_in_the_units_of_x(base):
    X, y = base
    pilot = 1 / X.std(axis=0) * [0, 1, 1, 1, 1, 1]
    expected = ps.Lasso(0.1).fit(X[:, 1:], y).coef_
    assert_allclose(ps.AdaptiveLasso(0.1, pilot=pilot).fit(X, y).coef_, [0, *expected])


@pytest.mark.parametrize("p", [6, 80])
def test_held_out_y_changes_nothing_that_a_fold_learns(monkeypatch, held, p):
    X, y = draw(50, p)
    folds, learned, solve = list(KFold(5).split(X)), [], reweighted.Adaptive.path

    def spy(self, problem, like=None):
        learned.append(solve(self, problem, like))
        return learned[-1]

    monkeypatch.setattr(reweighted.Adaptive, "path", spy)
    for target in (y, y + 5 * X[:, 5] * (np.arange(50) < 10)):
        ps.AdaptiveLasso(cv=folds, n_jobs=1).fit(held(X), target)
    first, second = learned[:6], learned[6:]
    assert_allclose(first[1].coef, second[1].coef, atol=1e-9)
    assert_allclose(first[1].details, second[1].details, rtol=1e-6)
    assert not np.allclose(first[2].coef, second[2].coef, atol=1e-2)


@pytest.mark.parametrize("estimator", [ps.RelaxedLasso, ps.VISA])
@pytest.mark.parametrize("phi", [0, 0.4])
@pytest.mark.parametrize(("n", "p"), [(60, 20), (40, 600)])
@pytest.mark.parametrize("sweeps", [False, True])
def test_stage_two_is_a_lasso_that_favours_stage_one(
    monkeypatch, held, estimator, phi, n, p, sweeps
):
    if sweeps:
        monkeypatch.setattr(choice, "_SWEEP_COST", 0)
    X, y = draw(n, p, correlation=0.6)
    first = ps.lasso_path(X, y)
    path = estimator(phi=phi, criterion="gcv").fit(held(X), y).path_
    assert path.dual_gap.max() <= 1e-7
    for kept, coef, alpha in zip(first.coef != 0, path.coef, path.alphas, strict=True):
        factor = np.where(kept, phi, 1 if estimator is ps.VISA else 1e9)
        assert kkt_violation(X, y, coef, [alpha], penalty_factor=factor) < 1e-8


def test_relaxed_is_not_the_blend_when_a_sign_changes():
    X, y = real_data("diabetes")

    def distance(alpha):
        lasso, *ends = (ps.RelaxedLasso(alpha, phi=phi).fit(X, y).coef_ for phi in (0.5, 0, 1))
        return np.abs((lasso - np.mean(ends, axis=0)) * X.std(ddof=0)).max()

    assert [distance(2), distance(0.2)] == pytest.approx([0, 0.300], abs=5e-4)


def test_visa_admits_what_stage_one_missed():
    X, y = real_data("diabetes")
    sizes = [
        [m(a, phi=0.5).fit(X, y).selected_.size for m in (ps.RelaxedLasso, ps.VISA)]
        for a in (5, 3.5)
    ]
    assert sizes == [[5, 5], [6, 8]]


@pytest.mark.parametrize("estimator", [ps.RelaxedLasso, ps.VISA])
def test_alpha_and_phi_are_tuned_together(estimator):
    X, y = draw(50, 30, correlation=0.3)
    folds, alphas = list(KFold(4).split(X)), [0.8, 0.4, 0.2, 0.05]

    def error(alpha, phi):
        fixed = estimator(alpha, phi=phi)
        return np.mean(
            np.concatenate([(fixed.fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2 for a, b in folds])
        )

    best = min(
        (error(alpha, phi), alpha, phi) for alpha in alphas for phi in (0, 0.25, 0.5, 0.75, 1)
    )
    model = estimator(alphas=alphas, cv=folds).fit(X, y)
    assert (model.tuning_.score.min(), model.alpha_, model.phi_) == pytest.approx(best)
    assert best[2] < 1


def test_no_penalty_in_stage_two_is_least_squares_on_the_kept_columns(base):
    X, y = base
    model = ps.RelaxedLasso(0.3, phi=0).fit(X, y)
    Z, centred, scale = prepare(X[:, model.selected_], y)
    assert_allclose(model.coef_[model.selected_] * scale, np.linalg.lstsq(Z, centred)[0])
