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


@cases("gamma_*")
def test_the_path_equals_glmnet(case, held, solver):
    assert_equals_glmnet(case, "gamma", held, solver=solver)


class TestGamma(FamilyChecks, GlmIntervalChecks, RangeChecks):
    family = ps.families.Gamma()
    glm = sm.families.Gamma(sm.families.links.Log())
    outside = 0.0

    def loss_of(self, family):
        return plain_losses.GAMMA

    def sample(self, rng, eta):
        return rng.gamma(2, np.exp(eta) / 2)

    @pytest.mark.parametrize("unit", [1e-9, 1e12])
    def test_the_unit_of_y_moves_only_the_intercept(self, unit):
        X, y = self.draw()
        plain, scaled = (ps.Lasso(family="gamma", cv=3).fit(X, y * c) for c in (1, unit))
        assert scaled.alpha_ == pytest.approx(plain.alpha_)
        assert_allclose(scaled.predict(X), unit * plain.predict(X), rtol=1e-7)

    def test_amounts_that_span_twenty_decades_are_solved(self):
        X, _ = self.draw()
        y = np.random.default_rng(0).gamma(0.1, np.exp(3 * X[:, 0]))
        assert y.max() > 1e20 * y.min()
        path = ps.lasso_path(X, y, family="gamma")
        assert plain_losses.Objective(self.loss, X, y).breach(path) < 1e-7
