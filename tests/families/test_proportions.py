"""The binomial family on shares of several trials."""

import numpy as np
import pytest
import statsmodels.api as sm
from families import plain_losses
from families.family_checks import FamilyChecks, RangeChecks, assert_same_path
from numpy.testing import assert_allclose
from scipy.special import expit

import parsimon as ps


class TestProportions(FamilyChecks, RangeChecks):
    family = ps.families.Binomial()
    glm = sm.families.Binomial()
    outside = 1.2

    def loss_of(self, family):
        return plain_losses.BINOMIAL

    def sample(self, rng, eta):
        return rng.binomial(5, expit(eta)) / 5

    @pytest.fixture
    def trials(self):
        """X, shares and their trials; and the same with a row for each trial."""
        X, _ = self.draw(60, 4)
        rng = np.random.default_rng(0)
        counts = rng.integers(1, 12, 60)
        wins = rng.binomial(counts, expit(X[:, 0] - X[:, 1]))
        labels = np.concatenate([np.arange(n) < k for n, k in zip(counts, wins, strict=True)])
        return (X, wins / counts, counts), (np.repeat(X, counts, axis=0), labels)

    def test_a_share_is_its_trials_one_by_one(self, trials):
        (X, y, counts), singly = trials
        path = ps.lasso_path(X, y, sample_weight=counts, family="binomial")
        assert_same_path(path, ps.lasso_path(*singly, family="binomial"))

    def test_bic_and_the_score_count_trials(self, trials):
        (X, y, counts), singly = trials
        model = ps.LogisticLasso(criterion="bic").fit(X, y, sample_weight=counts)
        expected = ps.LogisticLasso(criterion="bic").fit(*singly)
        assert_allclose(np.diff(model.tuning_.score), np.diff(expected.tuning_.score), atol=1e-5)
        assert model.score(X, y, counts) == pytest.approx(expected.score(*singly))

    def test_intervals_equal_statsmodels(self, trials):
        (X, y, counts), _ = trials
        fit = sm.GLM(y, sm.add_constant(X), self.glm, var_weights=counts).fit(tol=1e-13)
        table = ps.intervals(X, y, sample_weight=counts, family="binomial")
        assert_allclose(table[["lower", "upper"]], fit.conf_int()[1:], atol=1e-6)
