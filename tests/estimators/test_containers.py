"""Labels, masks and types that come with the data are honoured, or refused by name."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import LinearRegression
from sklearn.metrics import get_scorer
from sklearn.model_selection import PredefinedSplit

import parsimon as ps

N = 80
rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(N, 3)), index=rng.permutation(N) + 100, columns=list("abc"))
y = (3 * X["a"] - 2 * X["b"] + rng.normal(size=N)).rename("y")
POSITIVE = pd.Series(rng.integers(1, 6, N), X.index)
CALLS = {
    "fit": lambda X, y: ps.Lasso(0.1).fit(X, y).coef_,
    "score": lambda X, y: ps.Lasso(0.1).fit(X, Y).score(X, y),
    "worst_case": lambda X, y: ps.SqrtLasso(0.1).fit(X, Y).worst_case(X, y),
    "pls": lambda X, y: ps.PLS(2).fit(X, y).transform(X),
    "lasso_path": lambda X, y: ps.lasso_path(X, y).predict(X),
    "lars_path": lambda X, y: ps.lars_path(X, y).coef,
    "intervals": ps.intervals,
    "key_regressors": lambda X, y: ps.key_regressors(X, y)["coefficient"],
    "forest": partial(ps.forest_importance, n_estimators=3),
    "drop_test": lambda X, y: ps.drop_test(X, y, n_resamples=20)["change"],
    "foreign": lambda X, y: ps.drop_test(X, y, LinearRegression(), n_resamples=20)["change"],
    "reduce": lambda X, y: ps.reduce(X, "pls", 2, y=y).scores,
    "adl": lambda X, y: ps.ADL(1, horizon=0).fit(X, y).predict(X, y),
    "compare": lambda X, y: ps.compare(X, y, ps.Lasso(0.1), cv=3)["error"],
}
Y = y.to_numpy()
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


@each_call
def test_rows_with_the_labels_of_x_in_another_order_are_refused(call):
    with pytest.raises(ValueError, match="index of y has the labels of X in another order"):
        call(X, y.sort_index())


@each_call
def test_rows_with_unrelated_labels_pair_by_position(call):
    assert_allclose(call(X, y.reset_index(drop=True)), call(X, Y))


@pytest.mark.parametrize("name", ["sample_weight", "offset", "groups"])
@pytest.mark.parametrize("index", [X.index, X.index // 2, pd.MultiIndex.from_arrays([X.index] * 2)])
def test_every_vector_is_held_to_the_order_of_the_rows(name, index):
    counts = POSITIVE.set_axis(index)
    for rows, first in (X.set_axis(index), "X"), (X.to_numpy(), "y"):
        with pytest.raises(ValueError, match=f"index of {name} has the labels of {first}"):
            ps.PoissonLasso(0.1).fit(rows, counts, **{name: counts.sort_index()})


def test_other_vectors_are_held_to_the_order_of_the_rows():
    moved = POSITIVE.sort_index()
    model = ps.PoissonLasso(0.1).fit(X, POSITIVE, offset=POSITIVE)
    for name, call in [
        ("offset", lambda: model.predict(X, moved)),
        ("sample_weight", lambda: model.score(X, POSITIVE, moved, POSITIVE)),
        ("cv", lambda: ps.Lasso(cv=moved).fit(X, y)),
        ("groups", lambda: ps.compare(X, y, groups=moved)),
        ("y", lambda: ps.PLS(1).fit(X, X.sort_index())),
        ("time", lambda: ps.ADL().fit(X, y, moved)),
    ]:
        with pytest.raises(ValueError, match=f"index of {name} has the labels"):
            call()


@pytest.mark.parametrize("labels", [list("abc"), [0, 1, 2], [2, 0, 1], [1990, 2000, 2010]])
def test_a_value_for_each_column_is_matched_by_label(labels):
    frame = X.set_axis(labels, axis=1)
    for values, call in [
        ([0, 1, 99], lambda v: ps.Lasso(1, penalty_factor=v).fit(frame, y).coef_),
        ([0, 1, 99], lambda v: ps.MCP(1, penalty_factor=v).fit(frame, y).coef_),
        ([0, 1, 99], lambda v: ps.lasso_path(frame, y, penalty_factor=v, alphas=[1]).coef),
        ([0, 1, 99], lambda v: ps.compare(frame, y, ps.Lasso(1, penalty_factor=v))["error"]),
        ([9, 1, 0.1], lambda v: ps.AdaptiveLasso(1, pilot=v).fit(frame, y).coef_),
        ([5, 5, 7], lambda v: ps.GroupLasso(1, feature_groups=v).fit(frame, y).coef_),
        ([5, 5, 7], lambda v: ps.key_regressors(frame, y, feature_groups=v)["vif"]),
        ([False, False, True], lambda v: ps.Stepwise(keep=v).fit(frame, y).coef_),
        (
            [0, 1, 99],
            lambda v: ps.drop_test(frame, y, ps.Lasso(1, penalty_factor=v), n_resamples=20)["se"],
        ),
    ]:
        assert_allclose(call(pd.Series(values, labels).iloc[::-1]), call(values))
        assert not np.allclose(call(values[::-1]), call(values))


def test_compare_gives_a_factors_penalty_to_each_of_its_terms():
    frame = X.assign(c=np.resize(list("pqr"), N))[["c", "a", "b"]]
    factors = pd.Series({"a": 0, "b": 0, "c": 1e6})
    found = ps.compare(frame, y, ps.Lasso(1, penalty_factor=factors))["error"].iloc[0]
    assert found == pytest.approx(ps.compare(X[["a", "b"]], y, [])["error"]["all-columns"])


@each_call
@pytest.mark.parametrize("kind", [lambda X: pl.from_pandas(X).lazy(), pa.table])
def test_lazy_frames_and_arrow_tables_are_frames(call, kind):
    assert_allclose(call(kind(X.reset_index(drop=True)), Y), call(X, Y))


@each_call
def test_an_xarray_is_its_array(call):
    xr = pytest.importorskip("xarray")
    assert_allclose(call(xr.DataArray(X), xr.DataArray(y)), call(X, y))
    with pytest.raises(ValueError, match="in another order"):
        call(xr.DataArray(X), xr.DataArray(y.sort_index()))


@pytest.mark.parametrize("name", CALLS)
def test_a_mask_is_never_ignored(name):
    call, rows = CALLS[name], X.to_numpy()
    assert_allclose(call(np.ma.array(rows), np.ma.array(Y)), call(rows, Y))
    with pytest.raises(ValueError, match="y has masked entries"):
        call(rows, np.ma.masked_greater(Y, 3))
    if name == "compare":
        missing = np.where(rows > 2, np.nan, rows)
        assert_allclose(call(np.ma.masked_greater(rows, 2), Y), call(missing, Y))
    else:
        with pytest.raises(ValueError, match="X has masked entries"):
            call(np.ma.masked_greater(rows, 2), Y)


DIGITS = np.resize(["1", "2", "7"], N)
DAYS = pd.date_range("2020", periods=N)


@pytest.mark.parametrize(
    ("frame", "what"),
    [
        (X.assign(c=DIGITS), "text"),
        (X.assign(c=pd.Categorical(DIGITS.astype(int))), "text or categories"),
        (X.assign(c=np.resize(np.array([1.5, "?"], object), N)), "text"),
        (X.assign(c=DAYS), "dates"),
        (X.assign(c=DAYS.date), "dates"),
        (X.assign(c=DAYS - DAYS[0]), "dates or times"),
        (pl.from_pandas(X).with_columns(c=pl.Series(DIGITS, dtype=pl.Enum(list("127")))), "text"),
        (pl.from_pandas(X.assign(c=DAYS)), "dates"),
    ],
)
def test_a_column_that_is_not_numbers_is_named(frame, what):
    fitted = ps.Lasso(0.1).fit(X, y)
    for call in ps.Lasso().fit, ps.intervals, ps.LPP().fit, ps.ADL().fit, fitted.score:
        with pytest.raises(ValueError, match=f"Column 'c' of X holds {what}.*parsimon.select"):
            call(frame, Y)


@pytest.mark.parametrize("kind", [pd.Categorical, pd.Series, pl.Series])
def test_an_ordered_target_keeps_the_sorted_classes_that_scorers_assume(kind):
    levels = ["none", "low", "high"]
    target = pd.Categorical(np.where(Y > 0, "high", "low"), levels, ordered=True)
    if kind is pl.Series:
        target = pl.Series(list(target), dtype=pl.Enum(levels))
    model = ps.LogisticLasso(0.02).fit(X, target if kind is pl.Series else kind(target))
    plain = ps.LogisticLasso(0.02).fit(X, Y > 0)
    assert model.classes_.tolist() == ["high", "low"]
    assert_allclose(model.predict_proba(X), plain.predict_proba(X)[:, ::-1])
    assert get_scorer("roc_auc")(model, X, list(target)) == get_scorer("roc_auc")(plain, X, Y > 0)
    assert_array_equal(model.predict(X) == "high", plain.predict(X))


def test_a_classifier_is_scored_with_its_offset():
    offset = -3 * X["b"].to_numpy()
    model = ps.LogisticLasso(0.05).fit(X, Y > 0, offset=offset)
    is_right = (X @ model.coef_ + model.intercept_ + offset > 0) == (Y > 0)
    assert model.score(X, Y > 0, offset=offset) == is_right.mean()


@pytest.mark.parametrize("kind", [np.asarray, list, pd.Series.copy, lambda v: v.astype(str)])
def test_cv_may_be_each_rows_fold(kind):
    expected = ps.Lasso(cv=PredefinedSplit(POSITIVE)).fit(X, y).tuning_.score
    assert_allclose(ps.Lasso(cv=kind(POSITIVE)).fit(X, y).tuning_.score, expected)
    with pytest.raises(ValueError, match="cv has 79 labels of folds, but X has 80 rows"):
        ps.Lasso(cv=kind(POSITIVE.iloc[1:])).fit(X, y)
