"""y as the small difference of two columns, such as the times at which a call starts and ends."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import parsimon as ps

YEAR = 365 * 86_400


def calls(seed, spread, n=500):
    rng = np.random.default_rng(seed)
    start = 1.7e9 + rng.uniform(0, YEAR, n)
    length = spread * rng.gamma(9, 1 / 3, n)
    X = pd.DataFrame(rng.normal(size=(n, 4)), columns=list("abcd"))
    return X.assign(start=start, end=start + length), length + 0.1 * spread * rng.normal(size=n)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("spread", [5, 20, 60, 600])
@pytest.mark.parametrize(
    "model", [ps.BestSubset(), ps.BestSubset(2), ps.Stepwise(2, direction="backward")], ids=repr
)
def test_both_times_are_found(model, spread, seed):
    X, y = calls(seed, spread)
    model.fit(X, y)
    assert {"start", "end"} <= set(model.selected_)
    assert getattr(model, "proved_optimal_", True)
    others = X.loc[:, (model.coef_ != 0) & (X.columns.str.len() == 1)]
    sound = np.column_stack([X.end - X.start, X.start / YEAR, others, np.ones(len(X))])
    assert_allclose(model.predict(X), sound @ np.linalg.lstsq(sound, y)[0], atol=1e-5 * spread)


def test_select_and_drop_test_need_both_times():
    X, y = calls(0, 20)
    assert set(ps.select(X.assign(y=y), "y").selected) == {"start", "end"}
    verdict = ps.drop_test(X, y, n_resamples=50)["verdict"]
    assert verdict.index[verdict == "needed"].tolist() == ["start", "end"]


@pytest.mark.parametrize("spread", [1, 0.01])
def test_a_difference_too_fine_to_see_is_named_and_nothing_is_proved(spread):
    X, y = calls(0, spread)
    with pytest.warns(ConvergenceWarning, match="difference between '(start|end)' and other"):
        model = ps.BestSubset().fit(X, y)
    assert not model.proved_optimal_
    assert not model.table_["proved"].any()


@pytest.mark.parametrize("seed", range(10))
def test_exact_copies_leave_the_proof_standing(seed):
    X, _ = calls(seed, 600)
    X = X.assign(hours=X.start / 3600, total=X.a + X.b / 3)
    y = X.a + np.random.default_rng(seed + 1).normal(size=len(X))
    assert ps.BestSubset().fit(X, y).proved_optimal_
