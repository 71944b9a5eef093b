"""Binomial and Poisson fits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw_glm, glm_correlations, real_data
from scipy import sparse, special
from sklearn import linear_model
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import log_loss, mean_poisson_deviance, roc_auc_score
from sklearn.model_selection import KFold, cross_val_score

import parsimon as ps
from parsimon.estimators import parameters
from parsimon.solvers.quadratic import choice
from parsimon.tuning import Folds

each_family = pytest.mark.parametrize("family", ["binomial", "poisson"])


def assert_stationary(X, y, path, family, slope, l2=0.0, **rows):
    """``slope(alpha, size)`` is that of the penalty."""
    for coef, intercept, alpha in zip(path.coef, path.intercept, path.alphas, strict=True):
        corr, beta, bias = glm_correlations(X, y, coef, intercept, family, **rows)
        corr, bound = corr - alpha * l2 * beta, slope(alpha, np.abs(beta))
        breach = np.where(beta, np.abs(corr - bound * np.sign(beta)), np.abs(corr) - bound)
        breach /= 1 + alpha * l2  # What it would move a coefficient by
        assert max(breach.max(), abs(bias)) < 1e-8 * max(y.mean(), 1)


@pytest.mark.bounds
@each_family
@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csc_array])
def test_every_point_meets_the_optimality_conditions(monkeypatch, family, seed, form):
    n, p = [(120, 8), (50, 300), (200, 60)][seed % 3]
    X, y = draw_glm(n, p, family, seed, correlation=0.3 * (seed % 4), density=[1, 0.3][seed % 2])
    X[:, 5], X[:, 6], X[:, 7] = X[:, 0], 0.1, X[:, 7] + 1e6 * (seed != 3)
    if seed >= 8:
        monkeypatch.setattr(choice, "_SWEEP_COST", 0)
    rng, l1_ratio = np.random.default_rng(seed), [1, 1, 0.4, 1, 0][seed % 5]
    rows = {"sample_weight": rng.integers(0, 4, n), "offset": rng.normal(0, 0.5 * (seed % 2), n)}
    rows |= {"fit_intercept": seed != 3, "standardize": seed != 4}
    factor = np.append(0, rng.uniform(0.5, 2, p - 1))
    path = ps.lasso_path(
        form(X), y, family=family, l1_ratio=l1_ratio, penalty_factor=factor, **rows
    )
    assert path.dual_gap.max() <= 1e-7
    assert path.df[-1] > 3
    assert_stationary(
        X, y, path, family, lambda a, size: a * l1_ratio * factor, (1 - l1_ratio) * factor, **rows
    )


@each_family
def test_no_penalty_is_maximum_likelihood(family, solver):
    X, y = draw_glm(300, 6, family, correlation=0.8)
    peer = (
        linear_model.LogisticRegression(alpha=0)
        if family == "binomial"
        else linear_model.PoissonRegressor(alpha=0)
    )
    peer.set_params(solver="newton-cholesky", tol=1e-12).fit(X, y)
    model = ps.Lasso(0, family=family, solver=solver).fit(X, y)
    assert_allclose(model.coef_, peer.coef_.ravel(), rtol=1e-6)


def test_scikit_learns_logistic_alpha_is_ours_times_the_rows():
    X, y = draw_glm(200, 8, "binomial")
    options = {"l1_ratio": 1, "solver": "saga", "tol": 1e-12, "max_iter": 10_000}
    peer = linear_model.LogisticRegression(alpha=200 * 0.05, **options).fit(X, y)
    model = ps.LogisticLasso(0.05, standardize=False).fit(X, y)
    assert 0 < np.count_nonzero(model.coef_) < 8
    assert_allclose(model.coef_.ravel(), peer.coef_.ravel(), atol=1e-6)


@each_family
@pytest.mark.parametrize("estimator", [ps.SCAD, ps.MCP])
def test_concave_penalties_are_stationary(family, estimator):
    X, y = draw_glm(400, 40, family, correlation=0.4)
    gamma = estimator().gamma

    def slope(alpha, size):
        return np.clip((gamma * alpha - size) / (gamma - (estimator is ps.SCAD)), 0, alpha)

    model = estimator(family=family).fit(X, y)
    assert_stationary(X, y, model.path_, family, slope)
    assert {0, 1, 2} <= set(model.selected_)


@each_family
@pytest.mark.parametrize("estimator", [ps.AdaptiveLasso, ps.RelaxedLasso, ps.VISA])
@pytest.mark.parametrize("p", [10, 200])
def test_two_stage_methods_are_weighted_lassos(family, estimator, p):
    X, y = draw_glm(150, p, family)
    model = estimator(family=family).fit(X, y)
    if estimator is ps.AdaptiveLasso:
        factor = model.penalty_factor_
    else:
        kept = ps.Lasso(model.alpha_, family=family).fit(X, y).get_support()
        factor = np.where(kept, model.phi_, 1 if estimator is ps.VISA else 1e9)
    expected = ps.Lasso(model.alpha_, penalty_factor=factor, family=family).fit(X, y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    assert is_classifier(model) == hasattr(model, "predict_proba") == (family == "binomial")


@each_family
@pytest.mark.parametrize("criterion", ["cv", "auc", "bic"])
def test_scores_equal_those_of_refits(family, criterion):
    X, y = draw_glm(90, 12, family)
    folds, alphas = list(KFold(3).split(X)), [0.1, 0.03, 0.01]
    model = ps.Lasso(alphas=alphas, family=family, criterion=criterion, cv=folds)
    if (family, criterion) == ("poisson", "auc"):
        with pytest.raises(ValueError, match="binomial"):
            model.fit(X, y)
        return

    def loss(train, test):
        means = ps.lasso_path(X[train], y[train], alphas=alphas, family=family).predict(X[test]).T
        if criterion == "auc":
            return [1 - roc_auc_score(y[test], mean) for mean in means]
        return [
            2 * log_loss(y[test], m) if family == "binomial" else mean_poisson_deviance(y[test], m)
            for m in means
        ]

    model.fit(X, y)
    expected = np.mean([loss(*fold) for fold in folds], axis=0)
    if criterion == "bic":
        expected = 90 * np.array(loss(slice(None), slice(None))) + np.log(90) * (model.path_.df + 1)
    assert_allclose(model.tuning_.score, expected, rtol=1e-8)


@pytest.mark.parametrize("labels", [["no", "yes"], [-1, 1], [False, True], [0.5, 2.5]], ids=str)
def test_any_two_labels(labels):
    X, y = real_data("breast_cancer")
    expected = ps.LogisticLasso(0.01).fit(X, y)
    model = ps.LogisticLasso(0.01).fit(X, pd.Series(np.array(labels)[y.astype(int)]))
    assert list(model.classes_) == labels
    assert_array_equal(model.predict(X), model.classes_[expected.predict(X).astype(int)])
    assert_allclose(model.predict_proba(X)[:, 1], special.expit(X @ model.coef_ + model.intercept_))


def test_it_is_a_classifier_to_scikit_learn():
    scores = cross_val_score(
        ps.LogisticLasso(criterion="bic"), *real_data("breast_cancer"), scoring="roc_auc"
    )
    assert scores.min() > 0.97


@pytest.mark.parametrize(("rare", "n_folds"), [(2, 2), (7, 7), (30, 10)])
def test_folds_are_stratified_and_capped_by_the_rarer_class(rare, n_folds):
    X, _ = draw_glm(100, 5, "binomial")
    y = np.arange(100) < rare
    folds = Folds.make(parameters.design(X, y, None, family="binomial"), 10, 0)
    assert [y[test].sum() for test in folds.parts] == [rare // n_folds] * n_folds
    assert np.isfinite(ps.LogisticLasso().fit(X, y).tuning_.score).all()


@pytest.mark.parametrize("estimator", [ps.LogisticLasso, ps.PoissonLasso])
def test_a_fold_that_trains_on_one_value_predicts_near_it(estimator):
    X, _ = draw_glm(60, 5, "binomial")
    model = estimator(cv=KFold(3)).fit(X, (np.arange(60) < 9).astype(int))
    assert np.isfinite(model.tuning_.score).all()


def separable():
    X, _ = draw_glm(80, 6, "binomial")
    return X, X[:, 0] / X[:, 0].std() - X[:, 1] / X[:, 1].std() > 0


def test_separable_classes_end_an_automatic_grid_with_a_reason():
    X, y = separable()
    X[y, 0] += 2
    path = ps.lasso_path(X, y, family="binomial")
    assert "99.9%" in path.stop_reason
    assert path.mse[-1] < 1e-3 * path.mse[0] <= path.mse[-2]
    given = ps.lasso_path(X, y, family="binomial", alphas=np.geomspace(0.1, 1e-7, 7))
    assert (len(given), given.stop_reason) == (7, None)
    assert given.dual_gap.max() <= 1e-7


@pytest.mark.parametrize(
    "model",
    [
        ps.LogisticLasso(0),
        ps.LogisticLasso(0, solver="cd"),
        ps.LogisticLasso(0.1, penalty_factor=[0, 0, 1, 1, 1, 1]),
        ps.MCP(0.01, family="binomial"),
        ps.RelaxedLasso(0.02, phi=0, family="binomial"),
    ],
    ids=repr,
)
def test_unpenalized_separation_is_finite_and_said(model):
    X, y = separable()
    with pytest.warns(ConvergenceWarning, match="separate"):
        model.fit(X, y)
    assert not model.converged_
    assert_allclose(model.predict_proba(X)[:, 1], y, atol=1e-5)


def test_a_level_without_counts_is_said_and_leaves_the_rest_right():
    level = np.arange(60) % 3
    y = np.where(level == 2, 0, level * 4 + np.arange(60) % 2)
    with pytest.warns(ConvergenceWarning, match="separate"):
        model = ps.PoissonLasso(0).fit(np.eye(3)[level][:, 1:], y)
    assert_allclose(model.predict([[0, 0], [1, 0], [0, 1]]), [0.5, 4.5, 0], atol=1e-7)


@pytest.mark.parametrize("unit", [1e-9, 1e12])
def test_the_size_of_counts_moves_only_the_intercept(unit):
    X, y = draw_glm(100, 150, "poisson")
    expected, model = ps.PoissonLasso().fit(X, y), ps.PoissonLasso().fit(X, y * unit)
    assert_allclose(model.coef_, expected.coef_, atol=1e-7)
    assert model.intercept_ == pytest.approx(expected.intercept_ + np.log(unit))


def test_counts_over_many_orders_of_magnitude():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((300, 8))
    model = ps.PoissonLasso().fit(X, rng.poisson(np.exp(8 + 4 * X[:, 0] - X[:, 1])))
    assert_allclose(model.coef_[:2], [4, -1], atol=0.05)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("groups", [None, np.arange(60) // 3])
def test_skewed_collinear_columns_where_few_rows_hold_the_weight(seed, groups):
    rng = np.random.default_rng(seed)
    X = np.exp((rng.standard_normal((80, 60)) + 10 * rng.standard_normal((80, 1))).clip(-4, 4))
    y = rng.poisson(np.exp(X[:, :3].sum(axis=1) / 20 - 1))
    model = ps.AdaptiveLasso(family="poisson", feature_groups=groups, criterion="bic").fit(X, y)
    assert model.path_.dual_gap.max() <= 1e-7


def test_an_offset_is_a_rate_weighted_by_exposure():
    X, y = draw_glm(100, 6, "poisson")
    exposure = np.random.default_rng(0).uniform(1e5, 5e5, 100)
    model = ps.PoissonLasso(0.1, standardize=False).fit(X, y, offset=np.log(exposure))
    rates = ps.PoissonLasso(0.1 / exposure.mean(), standardize=False).fit(X, y / exposure, exposure)
    assert_allclose(
        model.predict(X, offset=np.log(exposure)), exposure * rates.predict(X), rtol=1e-7
    )
    with pytest.raises(ValueError, match="had an offset"):
        model.predict(X)


@pytest.mark.parametrize(
    ("model", "y", "message"),
    [
        (ps.LogisticLasso(), np.arange(60) % 3, "3 classes"),
        (ps.LogisticLasso(), np.ones(60), "one class"),
        (ps.LogisticLasso(), np.arange(60) < 1, "only 1 sample"),
        (ps.LogisticLasso(), ["a", "b", None] * 20, "missing labels"),
        (ps.LogisticLasso(criterion="cp"), np.arange(60) % 2, "aic"),
        (ps.LogisticLasso(bound=1), np.arange(60) % 2, "bound"),
        (ps.PoissonLasso(), np.zeros(60), "all zero"),
        (ps.PoissonLasso(), np.arange(60) - 1, "negative"),
        (ps.Lasso(family="cauchy"), np.ones(60), "family"),
    ],
)
def test_what_cannot_be_fitted_names_the_cause(base, model, y, message):
    with pytest.raises(ValueError, match=message):
        model.fit(base[0], y)


@pytest.mark.parametrize("seed", [17, 26, 62])
def test_slow_sweeps_near_separation_are_not_taken_for_an_unbounded_fit(monkeypatch, seed):
    monkeypatch.setattr(choice, "_SWEEP_COST", 0)
    X, y = draw_glm(130, 60, "binomial", seed, correlation=0.3 * (seed % 4))
    factor = np.append(0, np.ones(59))
    path = ps.lasso_path(X, y, family="binomial", penalty_factor=factor)
    assert path.mse[-1] < 0.02 * path.mse[0]
    assert not path.unbounded.any()
    assert path.dual_gap.max() <= 1e-7
