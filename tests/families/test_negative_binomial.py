import numpy as np
import pytest
import statsmodels.api as sm
from families import plain_losses
from families.family_checks import (
    FamilyChecks,
    GlmIntervalChecks,
    RangeChecks,
    assert_equals_glmnet,
)
from numpy.testing import assert_allclose
from oracles import cases, real_data

import parsimon as ps


@cases("counts_*", where=lambda case: case["method"] == "negative_binomial")
def test_the_path_equals_glmnet(case, held, solver):
    family = ps.families.NegativeBinomial(case["params"]["theta"])
    assert_equals_glmnet(case, family, held, solver=solver)


@pytest.mark.parametrize("theta", [0, -1, np.inf, np.nan, "2"])
def test_a_theta_outside_its_range_is_refused(theta):
    with pytest.raises(ValueError, match="theta must be a positive"):
        ps.families.NegativeBinomial(theta)


def test_theta_at_the_full_fit_is_statsmodels_maximum_likelihood():
    X, y = real_data("biochemists")
    fit = sm.NegativeBinomial(y, sm.add_constant(X)).fit(method="newton", tol=1e-12, disp=False)
    expected, share = 1 / fit.params["alpha"], np.full(y.size, 1 / y.size)
    found = ps.families.NegativeBinomial().estimated(y, np.log(fit.predict()), share)
    assert found.theta == pytest.approx(expected, rel=1e-7)
    model = ps.Lasso(0, family="negative_binomial").fit(X, y)
    assert model.family_.theta == pytest.approx(expected, rel=0.05)


class TestNegativeBinomial(FamilyChecks, GlmIntervalChecks, RangeChecks):
    family = ps.families.NegativeBinomial(2.5)
    default = ps.families.NegativeBinomial()
    glm = sm.families.NegativeBinomial(alpha=1 / 2.5)
    outside = -1.0

    def loss_of(self, family):
        return plain_losses.negative_binomial(family.theta)

    def sample(self, rng, eta, theta=2.5):
        return rng.poisson(rng.gamma(theta, np.exp(eta) / theta)).astype(float)

    @pytest.mark.parametrize("theta", [0.2, 2, 20])
    @pytest.mark.parametrize("shape", [(2000, 10), (400, 800)], ids=["tall", "wide"])
    def test_theta_is_recovered_beside_strong_columns_and_an_offset(self, shape, theta):
        rng = np.random.default_rng(0)
        X, offset = rng.standard_normal(shape), rng.normal(0, 1, shape[0])
        y = self.sample(rng, 3 + X[:, :3] @ [1, -0.7, 0.5] + offset, theta)
        path = ps.lasso_path(X, y, family="negative_binomial", offset=offset, alphas=1)
        assert path.family.theta == pytest.approx(theta, rel=0.25)

    def test_counts_that_vary_no_more_than_poissons_get_that_fit(self):
        X, _ = self.draw()
        y = np.round(np.exp(1 + 0.5 * X[:, 0]))
        found, expected = (ps.Lasso(0.01, family=f).fit(X, y) for f in (self.default, "poisson"))
        assert_allclose(found.coef_, expected.coef_, atol=1e-5)

    @pytest.mark.parametrize("unit", [1e-9, 1e12])
    def test_a_y_in_other_units_is_still_solved(self, unit):
        X, y = self.draw()
        for family in (self.family, self.default):
            path = ps.lasso_path(X, y * unit, family=family, alphas=20)
            assert (
                plain_losses.Objective(self.loss_of(path.family), X, y * unit).breach(path) < 1e-7
            )

    def test_theta_and_y_scale_together(self):
        """The loss is a binomial one in ``y + theta`` trials, so it is in proportion to both."""
        X, y = self.draw()
        plain = ps.lasso_path(X, y, family=self.family, alphas=10)
        large = ps.lasso_path(X, y * 1e12, family=ps.families.NegativeBinomial(2.5e12), alphas=10)
        assert_allclose(large.coef, plain.coef, atol=1e-7)
        assert_allclose(large.mse, plain.mse * 1e12)

    def test_the_deviance_of_huge_counts_is_the_gamma_deviance(self):
        X, y = self.draw()
        counts = ps.lasso_path(X, (y + 1) * 1e12, family=self.family, alphas=10)
        amounts = ps.lasso_path(X, y + 1, family="gamma", alphas=10)
        assert_allclose(counts.mse, 2.5 * amounts.mse, rtol=1e-7)
