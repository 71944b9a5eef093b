"""An infinite penalty factor is the same as leaving the column out of X."""

import numpy as np
import pytest
from families.family_checks import STORAGES, TAKE_A_FAMILY
from numpy.testing import assert_allclose
from oracles import draw, draw_glm

import parsimon as ps


def assert_same_as_dropped(model, X, y, is_out, hold=np.asarray, **by_column):
    kept = {name: value[~is_out] for name, value in by_column.items()}
    expected = model.set_params(**kept).fit(X[:, ~is_out], y)
    coef, score = expected.coef_, getattr(expected, "tuning_", None)
    model.set_params(penalty_factor=np.where(is_out, np.inf, 1), **by_column).fit(hold(X), y)
    assert coef.any()
    assert not model.path_.coef[:, is_out].any()
    assert not model.get_support()[is_out].any()
    assert_allclose(model.coef_[~is_out], coef, atol=1e-7)
    if score:
        assert_allclose(model.tuning_.grid, score.grid, rtol=1e-6)
        assert_allclose(model.tuning_.score, score.score, rtol=1e-6)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "huber"])
@pytest.mark.parametrize("kind", TAKE_A_FAMILY)
def test_in_every_estimator(kind, family):
    X, y = draw_glm(100, 12, family)
    model, quick = kind(family=family), {"cv": 3, "alphas": 10, "n_resamples": 20}
    model.set_params(**{key: quick[key] for key in quick.keys() & model.get_params()})
    assert_same_as_dropped(model, X, y, np.arange(12) % 5 == 1)


@pytest.mark.parametrize("family", ["gaussian", "negative_binomial"])
@pytest.mark.parametrize("storage", STORAGES)
def test_in_every_storage(storage, family):
    hold, shape = STORAGES[storage]
    X, y = draw_glm(*shape, "poisson")
    model = ps.Lasso(0.15, family=family)
    assert_same_as_dropped(model, X, y, np.arange(shape[1]) % 3 == 1, hold)


@pytest.mark.parametrize(
    "model",
    [ps.Lasso(0), ps.Lasso(bound=2), ps.Lasso(criterion="cp"), ps.Ridge(), ps.Bridge(cv=3)],
    ids=str,
)
def test_wide_data_that_is_tall_without_them(model):
    X, y = draw(40, 60)
    assert_same_as_dropped(model, X, y, (np.arange(60) > 9) | (np.arange(60) == 1))


def test_a_whole_group():
    X, y = draw(80, 12)
    label = np.arange(12) // 3
    assert_same_as_dropped(ps.GroupLasso(cv=3), X, y, label == 1, feature_groups=label)


@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_without_any_column_it_predicts_the_mean(family):
    X, y = draw_glm(60, 4, family)
    model = ps.Lasso(family=family, penalty_factor=[np.inf] * 4, cv=3).fit(X, y)
    assert_allclose(model.predict(X), y.mean())


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        ([1, 1, -np.inf, 1, 1, 1], "must not be negative, but is -inf for the column 'x2'"),
        ([1, np.nan, 1, 1, 1, 1], "NaN for the column 'x1'"),
        ([np.inf, 1, 1, 1, 1, 1], "the same for all columns of a group"),
        (np.inf, "must be a sequence"),
    ],
)
def test_bad_factors_are_refused(base, factor, message):
    with pytest.raises(ValueError, match=message):
        ps.Lasso(penalty_factor=factor, feature_groups=[0, 0, 1, 1, 2, 2]).fit(*base)
