"""The drop test and forest importance, against plain loops and closed forms."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw
from pandas.testing import assert_frame_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeRegressor

import parsimon as ps
from parsimon.analysis.forest import _shuffle
from parsimon.estimators import parameters
from parsimon.tuning.resamples import Resamples

FIGURES = ["change", "se", "rmse_with", "rmse_without"]


def plain_drop_test(X, y, fit, count):
    """The formulas as written, holding every error at once."""
    n, p = X.shape
    draws = Resamples(parameters.design(X, y, None), 0)
    N, errors = np.array([draws.bootstrap(k) for k in range(count)]), np.empty((p + 1, count, n))
    for j, k in np.ndindex(p + 1, count):
        part = X[:, np.arange(p) != j]
        errors[j, k] = (y - fit(part, y, N[k]).predict(part)) ** 2
    out, rows = N == 0, []
    for D in errors[:p] - errors[p]:
        d = (D * out).sum(axis=0) / out.sum(axis=0)
        q = ((D - d) * out / out.sum(axis=0)).sum(axis=1)
        U = (d - d.mean() + q @ (N - 1)) / n
        V = U @ U - ((N - 1) ** 2 * q[:, None] ** 2).sum() / n**2
        rows.append((d.mean(), max(max(V, 0) ** 0.5, d.std(ddof=1) / n**0.5)))
    return np.array(rows), np.sqrt((errors * out).sum(axis=2) / out.sum(axis=1))


@pytest.mark.parametrize(
    "estimator",
    [None, LinearRegression(), ps.Lasso(0.2), ps.Lasso(cv=3), ps.Ridge(1.0), ps.Stepwise()],
    ids=repr,
)
def test_the_drop_test_is_the_plain_loop(estimator):
    X, y = draw(40, 5)
    model = LinearRegression() if estimator is None else estimator
    expected, rmse = plain_drop_test(X, y, model.fit, 30)
    table = ps.drop_test(X, y, estimator, n_resamples=30)
    assert_allclose(table[["change", "se"]], expected, atol=1e-8)
    assert_allclose([*table["resampled_without"], table["resampled_with"].iloc[0]], rmse)


def test_groups_weights_and_twins_agree_between_learners(held):
    X, y = draw(90, 7)
    X[:, 6] = X[:, 0]
    options = {"feature_groups": {"pair": [1, 2]}, "n_resamples": 20}
    options |= {"groups": np.arange(90) % 30, "sample_weight": np.arange(90) % 4}
    for part in (X, X[:, :6]):
        table = ps.drop_test(held(part), y, **options)
        expected = ps.drop_test(part, y, LinearRegression(), **options)
        assert_allclose(table[FIGURES], expected[FIGURES], atol=1e-8)
    assert table.index[1] == "pair"


@pytest.mark.parametrize("count", [30, 1500])
def test_more_resamples_never_make_a_useless_column_needed(count):
    verdicts = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        X = rng.standard_normal((100, 4))
        verdicts.append(
            ps.drop_test(X, X[:, 0] + rng.normal(size=100), n_resamples=count)["verdict"]
        )
    verdicts = np.array(verdicts)
    assert set(verdicts[:, 0]) == {"needed"}
    assert "needed" not in verdicts[:, 1:]
    assert np.mean(verdicts[:, 1:] == "droppable") > 0.6


def test_copies_of_rows_in_groups_add_no_evidence(base):
    X, y = base
    copied = ps.drop_test(X.repeat(5, axis=0), y.repeat(5), groups=np.arange(300) // 5)
    assert_allclose(copied[FIGURES], ps.drop_test(X, y)[FIGURES], atol=1e-9)


def test_elimination_keeps_one_of_two_twins():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 4))
    X[:, 1] = X[:, 0] + 1e-3 * rng.standard_normal(400)
    y = X[:, 0] + X[:, 2] + rng.standard_normal(400)
    assert ps.drop_test(X, y, columns=[0, 1])["verdict"].tolist() == ["droppable"] * 2
    table = ps.drop_test(X, y, eliminate=True)
    assert sorted(table["verdict"][:2]) == ["droppable", "needed"]
    assert_array_equal(table["dropped_at"].notna(), table["verdict"] == "droppable")
    assert table["rmse_with"].nunique() == 1


def test_a_later_step_of_elimination_is_measured_from_the_model_with_all_columns():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((200, 3))
    y = X[:, 0] + rng.standard_normal(200)
    table = ps.drop_test(X, y, eliminate=True, n_resamples=30)
    both = ps.drop_test(X, y, feature_groups={"both": [1, 2]}, n_resamples=30).loc[["both"]]
    assert_allclose(table.loc[table["dropped_at"].isin([2]), FIGURES], both[FIGURES])

    unseeded = DecisionTreeRegressor(max_features=1, min_samples_leaf=20)
    table = ps.drop_test(X, y, unseeded, eliminate=True, margin=9, n_resamples=20)
    assert (table["dropped_at"].max(), table["rmse_with"].nunique()) == (3, 1)
    assert not np.ptp(table["resampled_with"].tolist(), axis=0).any()


class Inspector(RegressorMixin, BaseEstimator):
    def __init__(self, cv=None):
        self.cv = cv

    def fit(self, X, y):
        for train, test in self.cv:
            assert not np.intersect1d(y[train], y[test]).size
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_any_regressor_gets_the_users_frame_and_folds_without_copies(base):
    X, y = pd.DataFrame(base[0], columns=list("abcdef")), base[1]
    X.iloc[3, 3] = np.nan
    table = ps.drop_test(
        X, y, make_pipeline(SimpleImputer(), Inspector()), columns="a", n_resamples=20
    )
    assert table["change"].to_dict() == {"a": 0}


@pytest.mark.parametrize("estimator", [ps.Stepwise(), ps.SqrtLasso()], ids=repr)
def test_a_pipeline_does_not_turn_a_rule_without_folds_into_cross_validation(estimator):
    X, y = draw(40, 7)
    alone, inside = (
        ps.drop_test(X, y, learner, columns=0, n_resamples=20)[FIGURES]
        for learner in (estimator, make_pipeline(estimator))
    )
    assert_allclose(inside, alone)


@pytest.mark.parametrize("classifier", [LogisticRegression(), ps.LogisticLasso(0.01)], ids=repr)
def test_a_classifier_is_scored_by_its_probabilities(classifier):
    X = np.random.default_rng(0).standard_normal((300, 2))
    y = np.where(3 * X[:, 0] > np.random.default_rng(1).logistic(size=300), "yes", "no")
    table = ps.drop_test(X, y, classifier, n_resamples=20)
    assert table["verdict"].tolist() == ["needed", "droppable"]
    assert table["rmse_without"].iloc[0] == pytest.approx(0.5, abs=0.02)


@pytest.mark.parametrize(
    ("analysis", "options"),
    [(ps.drop_test, {"n_resamples": 20}), (ps.forest_importance, {"n_estimators": 12})],
)
def test_a_seed_gives_one_table_on_any_threads(analysis, options):
    X, y = draw(3000, 20)
    one, two = (analysis(X, y, n_jobs=n_jobs, **options) for n_jobs in (1, 2))
    assert_frame_equal(one, two, check_exact=True)


def test_a_wide_table_is_tested_with_a_sparse_learner():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((80, 300))
    table = ps.drop_test(X, 3 * X[:, 0] + rng.standard_normal(80), n_resamples=20)
    assert table.index[table["verdict"] == "needed"].tolist() == ["x0"]


@pytest.mark.bounds
@pytest.mark.parametrize("is_whole", [True, False])
def test_a_trees_rise_is_that_of_predicting_shuffled_rows(is_whole):
    rng, (X, y) = np.random.default_rng(0), draw(200, 6)
    X, label = X.astype(np.float32), np.array([0, 1, 1, 2, 3, 3])
    own = X if is_whole else rng.standard_normal(X.shape, np.float32)
    tree, rows = DecisionTreeRegressor().fit(X[:120], y[:120]), np.arange(120, 200)
    donors, nodes = rng.permutation(rows), tree.tree_
    parts = nodes.children_left, nodes.children_right, nodes.feature, nodes.threshold
    arrays = tuple(map(np.array, (*parts, nodes.value[:, 0, 0])))
    fitted, change = np.empty(80), np.zeros(4)
    _shuffle(arrays, X, own, is_whole, y, label, rows, donors, fitted, change)
    assert_allclose(fitted, tree.predict(X[rows]))
    for group in range(4):
        moved = X[rows] + (own[donors] - own[rows]) * (label == group)
        errors = (y[rows] - tree.predict(moved)) ** 2 - (y[rows] - fitted) ** 2
        assert change[group] == pytest.approx(errors.sum())


def test_importance_nears_its_closed_form_for_each_method():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((4000, 4))
    X[:, 1], X[:, 3] = 0.8 * X[:, 0] + 0.6 * X[:, 1], 7.0
    y, forest = X[:, 0] + X[:, 1] + X[:, 2] / 2, RandomForestRegressor()
    expected = {
        "marginal": [2, 2, 0.5, 0],
        "conditional": [0.72, 0.72, 0.5, 0],
        "grouped": [7.2, 0.5, 0],
    }
    for method, values in expected.items():
        table = ps.forest_importance(X + 1e9, y, method=method, n_estimators=20, forest=forest)
        assert_allclose(table["importance"], values, rtol=0.25)
    assert table.index.tolist() == ["x0, x1", "x2", "x3"]
    assert table.attrs["r2"] > 0.98


def test_deep_trees_give_noise_no_importance():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((60, 200)), rng.standard_normal(60)
    for method in ("grouped", "conditional"):
        table = ps.forest_importance(
            X, y, method=method, forest=RandomForestRegressor(), n_estimators=50
        )
        assert abs(table["share"].sum()) < 0.3
        assert table.attrs["r2"] < 0.15
