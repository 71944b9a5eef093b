"""An offset in least squares is taken off y, and added to each prediction."""

import numpy as np
import pytest
import statsmodels.api as sm
from families.family_checks import STORAGES, TAKE_A_FAMILY
from numpy.testing import assert_allclose
from oracles import draw

import parsimon as ps


def test_it_equals_statsmodels(held):
    X, y = draw(80, 5)
    offset = np.sin(np.arange(80)) + X[:, 0]
    model = ps.Lasso(0).fit(held(X), y, offset=offset)
    fit = sm.GLM(y, sm.add_constant(X), offset=offset).fit()
    assert_allclose(model.predict(X, offset=offset), fit.fittedvalues)


@pytest.mark.parametrize("kind", [*TAKE_A_FAMILY, ps.BestSubset, ps.Lars, ps.PLS, ps.SqrtLasso])
def test_every_estimator_fits_y_less_the_offset(kind):
    X, y = draw(80, 8)
    offset = 3 * np.sin(np.arange(80)) + X[:, 6]
    model, expected = kind().fit(X, y + offset, offset=offset), kind().fit(X, y)
    assert_allclose(model.predict(X, offset=offset), expected.predict(X) + offset, atol=1e-7)


@pytest.mark.parametrize("storage", STORAGES)
def test_tuning_takes_it_in_every_storage(storage):
    hold, shape = STORAGES[storage]
    X, y = draw(*shape)
    offset, settings = 3 * np.sin(np.arange(y.size)), {"cv": np.arange(y.size) % 3, "alphas": 8}
    model = ps.Lasso(**settings).fit(hold(X), y + offset, offset=offset)
    assert_allclose(model.tuning_.score, ps.Lasso(**settings).fit(X, y).tuning_.score)


def test_a_model_with_an_offset_needs_one_to_predict(base):
    model = ps.Lasso(0.1).fit(*base, offset=np.arange(60.0))
    with pytest.raises(ValueError, match="offset"):
        model.predict(base[0])
