import cvxpy as cp
import dask.array as da
import numpy as np
import pytest
import statsmodels.api as sm
from families import plain_losses
from families.family_checks import SLOPES, FamilyChecks, IntervalChecks
from numpy.testing import assert_allclose
from scipy import stats

import parsimon as ps


@pytest.mark.parametrize("delta", [0, -1, np.inf, np.nan, "2"])
def test_a_delta_outside_its_range_is_refused(delta):
    with pytest.raises(ValueError, match="delta must be a positive"):
        ps.families.Huber(delta)


@pytest.mark.parametrize("n", [20, 21])
def test_delta_is_1_345_robust_standard_deviations(n):
    y = np.random.default_rng(0).standard_t(2, n)
    found = ps.families.Huber().estimated(y, np.zeros(n), np.full(n, 1 / n))
    assert found.delta == pytest.approx(1.345 * stats.median_abs_deviation(y, scale="normal"))


class TestHuber(FamilyChecks, IntervalChecks):
    family = ps.families.Huber(0.8)
    default = ps.families.Huber()

    def loss_of(self, family):
        return plain_losses.huber_loss(family.delta)

    def sample(self, rng, eta):
        return eta + 0.6 * rng.standard_t(2.5, eta.size)

    def unpenalized(self, X, y, sample_weight, offset):
        b = cp.Variable(X.shape[1] + 1)
        loss = sample_weight @ cp.huber(y - offset - sm.add_constant(X) @ b, 0.8)
        cp.Problem(cp.Minimize(loss)).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
        return b.value

    def test_intervals_equal_statsmodels(self):
        X, y = self.draw()
        model = sm.RLM(y, sm.add_constant(X), sm.robust.norms.HuberT(0.8))
        fit = model.fit(start_scale=1.0, update_scale=False, conv="coefs", tol=1e-13, maxiter=500)
        table = ps.intervals(X, y, family=self.family)
        assert_allclose(table["estimate"], fit.params[1:], atol=1e-7)
        reach = stats.t.ppf(0.975, 141) * fit.bse[1:]
        assert_allclose(table["upper"] - table["estimate"], reach, rtol=1e-6)

    @pytest.mark.parametrize("signal", [0, 3, 1e4])
    @pytest.mark.parametrize("shape", [(2000, 10), (300, 600)], ids=["tall", "wide"])
    def test_delta_follows_the_noise_whatever_the_signal_and_the_outliers(self, shape, signal):
        rng = np.random.default_rng(0)
        X, noise = rng.standard_normal(shape), rng.normal(0, 2, shape[0])
        noise[::20] += 1e3
        path = ps.lasso_path(X, signal * X[:, :3] @ SLOPES + noise, family="huber", alphas=1)
        expected = 1.345 * stats.median_abs_deviation(noise, scale="normal")
        assert path.family.delta == pytest.approx(expected, rel=0.15)

    @pytest.mark.parametrize(("unit", "shift"), [(1e-9, 0), (1e12, 0), (-1, 0), (1, 1e9)])
    @pytest.mark.parametrize("kind", [ps.Lasso, ps.ElasticNet])
    def test_the_fit_follows_the_unit_and_origin_of_y(self, kind, unit, shift):
        X, y = self.draw()
        plain = kind(family="huber", cv=3, alphas=20).fit(X, y)
        moved = kind(family="huber", cv=3, alphas=20).fit(X, y * unit + shift)
        assert moved.family_.delta / abs(unit) == pytest.approx(plain.family_.delta, rel=1e-5)
        assert_allclose(moved.coef_ / unit, plain.coef_, atol=1e-5)
        assert (moved.intercept_ - shift) / unit == pytest.approx(plain.intercept_, abs=1e-5)

    def test_chunks_take_a_large_origin_too(self):
        X, y = self.draw()
        moved = ps.lasso_path(da.from_array(X, 80), y + 1e9, family="huber", alphas=5)
        assert_allclose(moved.coef, ps.lasso_path(X, y, family="huber", alphas=5).coef, atol=1e-5)

    @pytest.mark.parametrize("criterion", ["cv", "cv1se", "bic"])
    @pytest.mark.parametrize("kind", [ps.Lasso, ps.ElasticNet])
    def test_how_far_out_an_outlier_lies_makes_no_difference(self, kind, criterion):
        X, y = self.draw()
        is_wild = np.arange(150) == 11
        near, far = (
            kind(family="huber", criterion=criterion, cv=5, alphas=20).fit(X, y + is_wild * size)
            for size in (1e3, 1e7)
        )
        assert near.coef_[:3].all()
        assert_allclose(far.coef_, near.coef_, atol=1e-6)

    def test_a_large_delta_is_least_squares(self):
        X, y = self.draw()
        path = ps.lasso_path(X, y, family=ps.families.Huber(1e6))
        assert_allclose(path.coef, ps.lasso_path(X, y).coef, atol=1e-8)

    def test_a_small_delta_is_solved_though_few_rows_have_curvature(self):
        X, y = self.draw()
        path = ps.lasso_path(X, y, family=ps.families.Huber(1e-3), alphas=20)
        assert plain_losses.Objective(self.loss_of(path.family), X, y).breach(path) < 1e-6

    def test_a_line_without_noise_is_found_through_outliers(self):
        X, _ = self.draw()
        y = X[:, :3] @ SLOPES + 50 * (np.arange(150) % 10 == 0)
        assert_allclose(ps.Lasso(family="huber", cv=3).fit(X, y).coef_[:3], SLOPES, atol=1e-3)

    @pytest.mark.parametrize("share", [0.6, 1.0])
    def test_a_y_that_is_mostly_one_value_is_fitted(self, share):
        X, y = self.draw()
        y[: int(150 * share)] = 2.0
        model = ps.Lasso(family="huber", cv=3, alphas=20).fit(X, y)
        assert model.family_.delta > 0.01
        objective = plain_losses.Objective(self.loss_of(model.family_), X, y)
        assert (model.predict(X) == 2).all() if share == 1 else objective.breach(model.path_) < 1e-7
