"""Likelihoods that are nearly flat, or that have no maximum. The data are invented."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import TESTS, draw_glm, glm_correlations

import parsimon as ps

DATA = TESTS / "data"


def test_a_poisson_path_is_quick_where_its_predicted_start_is_far_off():
    data = np.load(DATA / "far_off_counts.npz")
    X, y, offset = data["X"], data["y"], data["offset"]
    path = ps.lasso_path(X, y, family="poisson", offset=offset)
    assert np.sum(path.n_iter) < 2_000
    for coef, intercept, alpha in zip(path.coef, path.intercept, path.alphas, strict=True):
        corr, beta, bias = glm_correlations(X, y, coef, intercept, "poisson", offset)
        assert max(np.abs(corr).max() - alpha, abs(bias)) < 1e-7
        assert_allclose(corr[beta != 0], alpha * np.sign(beta[beta != 0]), atol=1e-7)


@pytest.mark.filterwarnings("ignore:.*separat")
def test_visa_converges_beside_an_outlier_and_unpenalized_columns():
    data = np.load(DATA / "outlier_and_separation.npz")
    model = ps.VISA(family="binomial", penalty_factor=data["penalty_factor"], max_iter=1_000)
    assert model.fit(data["X"], data["y"]).converged_


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_a_selection_has_the_coefficients_of_maximum_likelihood(family):
    X, y = draw_glm(400, 6, family)
    table = pd.DataFrame(X).add_prefix("x")
    answer = ps.select(table.assign(y=y), "y", family=family)
    mean = answer.predict_proba(table)[:, 1] if family == "binomial" else answer.predict(table)
    residual = y - mean
    assert answer.selected
    assert_allclose(residual @ table[answer.selected].assign(intercept=1) / len(y), 0, atol=1e-7)


@pytest.mark.parametrize(
    ("file", "target"), [("level_without_events.csv", "event"), ("separable_factors.csv.gz", "bad")]
)
def test_separation_is_pointed_out(file, target):
    assert "(separation)" in repr(ps.select(DATA / file, target))


def test_a_column_that_only_least_squares_needs_is_not_selected():
    rng = np.random.default_rng(0)
    a, b = rng.standard_normal((2, 500))
    table = pd.DataFrame({"a": a, "b": b, "y": rng.poisson(np.exp(1 + a + b))})
    table["echo"] = np.exp(a + b) + rng.standard_normal(500)
    answer = ps.select(table, "y", family="poisson")
    assert set(answer.selected) == {"a", "b"}
