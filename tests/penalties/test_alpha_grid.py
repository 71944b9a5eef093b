"""``alphas`` as a count, ``alpha_min_ratio`` and ``max_size``."""

import numpy as np
import pytest
from families.family_checks import STORAGES
from numpy.testing import assert_allclose
from oracles import draw, draw_glm

import parsimon as ps

RELATIVES = [ps.Lasso, ps.ElasticNet, ps.AdaptiveLasso, ps.RelaxedLasso, ps.VISA, ps.SCAD, ps.MCP]


@pytest.mark.parametrize(("shape", "ratio"), [((60, 8), 1e-4), ((30, 50), 1e-2)])
@pytest.mark.parametrize("count", [1, 2, np.int64(7)])
def test_a_count_keeps_the_ends_of_the_grid(shape, ratio, count):
    X, y = draw(*shape)
    top = np.abs((y - y.mean()) @ X / X.std(axis=0)).max() / y.size
    assert_allclose(ps.lasso_path(X, y, alphas=count).alphas, np.geomspace(top, top * ratio, count))


@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
@pytest.mark.parametrize(
    "kind", [*RELATIVES, ps.Ridge, ps.Bridge, ps.PoissonLasso, ps.Dantzig, ps.SqrtLasso, ps.Bolasso]
)
def test_every_estimator_takes_a_count_and_a_ratio(kind):
    X, y = draw_glm(80, 8, "poisson")
    grid = kind(alphas=7, alpha_min_ratio=0.05, criterion="cv", cv=3).fit(X, y).tuning_.grid
    assert_allclose(grid, np.geomspace(grid[0], grid[0] * 0.05, 7))


def test_a_grid_is_made_deeper_unless_its_ratio_is_given():
    X, y = draw(60, 80)
    y = y + 300 * X[:, 7]
    counted, ended = ps.Lasso(alphas=20).fit(X, y), ps.Lasso(alpha_min_ratio=1e-2).fit(X, y)
    assert len(counted.path_) == 20
    assert counted.alpha_ < 2e-3 * counted.path_.alphas[0]
    assert ended.alpha_ == pytest.approx(1e-2 * ended.path_.alphas[0])


@pytest.mark.parametrize("family", ["gaussian", "binomial"])
@pytest.mark.parametrize("storage", STORAGES)
@pytest.mark.parametrize("max_size", [0, 4])
def test_max_size_ends_the_path_before_the_first_larger_model(storage, family, max_size):
    hold, shape = STORAGES[storage]
    X, y = draw_glm(*shape, family)
    whole = ps.lasso_path(X, y, family=family, alphas=30)
    count = (np.count_nonzero(whole.coef, axis=1) > max_size).argmax()
    path = ps.lasso_path(hold(X), y, family=family, alphas=30, max_size=max_size)
    assert len(path) == path.df.size == count
    assert_allclose(path.coef, whole.coef[:count], atol=1e-7)
    assert f"max_size={max_size}" in path.stop_reason


@pytest.mark.parametrize("kind", [*RELATIVES, ps.Bridge])
def test_no_estimator_keeps_more_than_max_size(kind):
    X, y = draw(80, 20)
    model = kind(max_size=3, cv=3).fit(X, y)
    assert 0 < np.count_nonzero(model.path_.coef, axis=1).max() <= 3
    assert kind(cv=3).fit(X, y).selected_.size > 3


def test_folds_are_scored_at_every_alpha_that_is_left():
    X, y = draw(80, 20)
    cut, whole = ps.Lasso(max_size=6).fit(X, y), ps.Lasso().fit(X, y)
    assert_allclose(cut.tuning_.score, whole.tuning_.score[: len(cut.path_)])


def test_max_size_counts_the_columns_of_groups():
    X, y = draw(80, 20)
    path = ps.lasso_path(X, y, feature_groups=np.arange(20) // 4, max_size=9)
    assert np.count_nonzero(path.coef[-1]) == 8


def test_a_max_size_that_is_never_passed_changes_nothing(base):
    path = ps.lasso_path(*base, max_size=6)
    assert len(path) == 100
    assert path.stop_reason is None


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"alphas": 0}, "alphas must be a whole number from 1"),
        ({"alphas": True}, "alphas must be a whole number"),
        ({"alphas": 10**9}, "alphas must be a whole number from 1 to 100,000"),
        ({"alphas": 0.1}, "alphas must be a sequence of penalty strengths, or their number"),
        ({"alpha_min_ratio": 0}, "alpha_min_ratio must be above 0"),
        ({"alpha_min_ratio": 1}, "alpha_min_ratio must be below 1"),
        ({"alpha_min_ratio": 0.1, "alphas": [1, 0.1]}, "alpha_min_ratio is for an automatic grid"),
        ({"max_size": -1}, "max_size must be a whole number"),
        ({"max_size": 2.5}, "max_size must be a whole number"),
        ({"max_size": 1, "alpha": 0.01}, "At alpha=0.01 more than max_size=1 columns"),
        ({"max_size": 1, "penalty_factor": [0, 0, 1, 1, 1, 1]}, "more than max_size=1 columns"),
        ({"max_size": 1, "bound": 3}, "max_size"),
    ],
)
def test_a_bad_grid_is_refused(base, given, message):
    with pytest.raises(ValueError, match=message):
        ps.Lasso(**given).fit(*base)
