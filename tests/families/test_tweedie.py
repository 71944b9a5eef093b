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
from oracles import cases

import parsimon as ps


@cases("counts_*", where=lambda case: case["method"] == "tweedie")
def test_the_path_equals_glmnet(case, held, solver):
    assert_equals_glmnet(case, ps.families.Tweedie(case["params"]["power"]), held, solver=solver)


@pytest.mark.parametrize("power", [1, 2, 0, np.nan, "1.5", None])
def test_a_power_outside_its_range_is_refused(power):
    with pytest.raises(ValueError, match="power must be between 1 and 2"):
        ps.families.Tweedie(power)


class TestTweedie(FamilyChecks, GlmIntervalChecks, RangeChecks):
    # At 1.5 the two exponents are equal, which would hide a mix-up of them.
    family = ps.families.Tweedie(1.3)
    glm = sm.families.Tweedie(var_power=1.3)
    outside = -0.5

    def loss_of(self, family):
        return plain_losses.tweedie(family.power)

    def sample(self, rng, eta):
        """A Poisson number of gamma claims, with a dispersion of 1.5."""
        claims = rng.poisson(np.exp(0.7 * eta) / (1.5 * 0.7))
        return rng.gamma(claims * 0.7 / 0.3, 1.5 * 0.3 * np.exp(0.3 * eta))

    @pytest.mark.parametrize("unit", [1e-9, 1e12])
    def test_the_unit_of_y_moves_only_the_intercept_and_alpha(self, unit):
        X, y = self.draw()
        plain, scaled = (ps.Lasso(family=self.family, cv=3).fit(X, y * c) for c in (1, unit))
        assert scaled.alpha_ / unit**0.7 == pytest.approx(plain.alpha_)
        assert_allclose(scaled.predict(X), unit * plain.predict(X), rtol=1e-7)

    @pytest.mark.parametrize(("power", "limit"), [(1 + 1e-6, "poisson"), (2 - 1e-6, "gamma")])
    def test_its_ends_are_poisson_and_gamma(self, power, limit):
        X, y = self.draw()
        near = ps.lasso_path(X, y + 0.1, family=ps.families.Tweedie(power), alphas=10)
        expected = ps.lasso_path(X, y + 0.1, family=limit, alphas=10)
        assert_allclose(near.coef, expected.coef, atol=1e-5)
        assert_allclose(near.mse, expected.mse, rtol=1e-4)

    def test_a_y_of_only_zeros_is_refused(self):
        with pytest.raises(ValueError, match="all zero"):
            ps.Lasso(family="tweedie").fit(self.draw()[0], np.zeros(150))
