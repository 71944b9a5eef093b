from math import comb

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw
from sklearn import linear_model, model_selection

import parsimon as ps

ALPHAS = [1.0, 0.3, 0.1, 0.02]
GROUPS = np.arange(60) // 5


def by_hand(X, y, splits, weights):
    losses, shares = [], []
    for train, test in splits:
        mean = np.average(X[train], axis=0, weights=weights[train])
        sd = np.sqrt(np.average((X[train] - mean) ** 2, axis=0, weights=weights[train]))
        Z = (X - mean) / sd
        models = [linear_model.Lasso(alpha=alpha, tol=1e-14, max_iter=10**5) for alpha in ALPHAS]
        fitted = [
            model.fit(Z[train], y[train], weights[train]).predict(Z[test]) for model in models
        ]
        losses.append(np.average((fitted - y[test]) ** 2, axis=1, weights=weights[test]))
        shares.append(weights[test].sum())
    return np.average(losses, axis=0, weights=shares)


@pytest.mark.parametrize(
    "splitter",
    [
        model_selection.KFold(5),
        model_selection.LeaveOneOut(),
        model_selection.TimeSeriesSplit(3, gap=2),
        model_selection.ShuffleSplit(4, random_state=0),
        model_selection.RepeatedKFold(n_splits=3, n_repeats=2, random_state=0),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_scores_equal_a_loop_that_scales_inside_each_fold(base, held, splitter):
    X, y = base
    X[47, 0] = 1e8  # Any leak of this row into a training fold's scale would show.
    weights = np.random.default_rng(0).uniform(0.5, 2, 60)
    model = ps.Lasso(alphas=ALPHAS, cv=splitter).fit(held(X), y, weights)
    assert_allclose(model.tuning_.score, by_hand(X, y, splitter.split(X), weights), rtol=1e-6)


@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("trap", ["none", "outlier", "constant in a fold", "heavy fold"])
@pytest.mark.parametrize("shape", [(100, 150), (400, 600)])
def test_folds_subtracted_from_one_gram_matrix_equal_separate_fits(shape, trap, fit_intercept):
    X, y = draw(*shape, correlation=0.3)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    X[:, 9] += 1e3
    if trap == "outlier":
        X[3, 0] = 1e9
    elif trap == "constant in a fold":
        X[5:, 1] = 0.1
    elif trap == "heavy fold":
        weights[:10] *= 1e9
    splits = list(model_selection.KFold(5).split(X))
    settings = {"alphas": ALPHAS[:3], "fit_intercept": fit_intercept}
    total = 0
    for train, test in splits:
        path = ps.lasso_path(X[train], y[train], sample_weight=weights[train], **settings)
        total += weights[test] @ (path.predict(X[test]) - y[test, None]) ** 2
    score = ps.Lasso(cv=splits, **settings).fit(X, y, weights).tuning_.score
    assert_allclose(score, total / weights.sum(), rtol=1e-6)


def test_a_bootstrap_split_counts_repeated_rows(base, held):
    X, y = base
    draws = np.random.default_rng(0).integers(60, size=(3, 60))
    splits = [(train, np.setdiff1d(np.arange(60), train)) for train in draws]
    model = ps.Lasso(alphas=ALPHAS, cv=splits).fit(held(X), y)
    assert_allclose(model.tuning_.score, by_hand(X, y, splits, np.ones(60)), rtol=1e-7)


def test_every_way_to_give_the_same_folds_agrees(base):
    X, y = base
    splitter = model_selection.GroupKFold(4, shuffle=True, random_state=0)
    splits = list(splitter.split(X, y, GROUPS))
    masks = [tuple(np.isin(np.arange(60), side) for side in pair) for pair in splits]
    expected = ps.Lasso(cv=splits).fit(X, y).tuning_.score
    for cv in (splitter, iter(splits), masks, 4):
        assert_allclose(ps.Lasso(cv=cv).fit(X, y, groups=GROUPS).tuning_.score, expected)


def test_a_number_of_folds_is_a_shuffled_kfold_capped_by_the_rows(base):
    X, y = base
    for settings, splitter in [
        ({}, model_selection.KFold(10, shuffle=True, random_state=0)),
        ({"cv": 7, "random_state": 3}, model_selection.KFold(7, shuffle=True, random_state=3)),
        ({"cv": 500}, model_selection.LeaveOneOut()),
        ({"criterion": "loo"}, model_selection.LeaveOneOut()),
    ]:
        expected = ps.Lasso(cv=splitter).fit(X, y).tuning_.score
        assert_allclose(ps.Lasso(**settings).fit(X, y).tuning_.score, expected)


@pytest.mark.parametrize("criterion", ["cv", "aic", "bic", "ebic", "cp", "gcv"])
@pytest.mark.parametrize("estimator", [ps.Lasso, ps.ElasticNet])
def test_weights_tune_as_repeated_rows_do(base, held, estimator, criterion):
    X, y = base
    weights = np.random.default_rng(0).integers(1, 6, 60)
    copies = np.arange(60).repeat(weights)
    expected = estimator(criterion=criterion).fit(X[copies], y[copies], groups=copies).tuning_
    tuning = estimator(criterion=criterion).fit(held(X), y, weights).tuning_
    assert_allclose([tuning.grid, tuning.score], [expected.grid, expected.score], rtol=1e-8)


@pytest.mark.parametrize("seed", range(4))
def test_the_one_standard_error_rule_takes_the_largest_alpha_that_qualifies(seed):
    X, y = draw(40, 30, seed)
    best, simple = ps.Lasso().fit(X, y), ps.Lasso(criterion="cv1se").fit(X, y)
    score, se, grid = best.tuning_.score, best.tuning_.se, best.tuning_.grid
    assert best.alpha_ == grid[score.argmin()]
    assert simple.alpha_ == grid[score <= score.min() + se[score.argmin()]].max() > best.alpha_


def test_criteria_follow_their_formulas(base, held):
    X, y = base
    path = ps.lasso_path(X, y)
    rss, k = ((path.predict(X).T - y) ** 2).sum(axis=1), (path.coef != 0).sum(axis=1)
    variance = np.linalg.lstsq(np.column_stack([X, np.ones(60)]), y)[1][0] / 53
    bic = 60 * np.log(rss / 60) + (k + 1) * np.log(60)
    expected = {
        "aic": 60 * np.log(rss / 60) + 2 * (k + 1),
        "bic": bic,
        "ebic": bic + np.log([comb(6, size) for size in k]),
        "cp": rss / variance - 60 + 2 * (k + 1),
        "gcv": rss / 60 / (1 - (k + 1) / 60) ** 2,
        "adjr2": rss / (59 - k) / y.var(ddof=1) - 1,
    }
    for criterion, score in expected.items():
        model = ps.Lasso(criterion=criterion).fit(held(X), y)
        assert_allclose(model.tuning_.score, score, atol=1e-8)
        assert model.alpha_ == pytest.approx(path.alphas[score.argmin()])


@pytest.mark.parametrize("criterion", ["aic", "bic", "ebic", "gcv"])
@pytest.mark.parametrize("p", [6, 200])
def test_an_exact_multiple_of_one_column_selects_it_alone(held, criterion, p):
    X, _ = draw(60, p)
    model = ps.Lasso(criterion=criterion).fit(held(X), 2 * X[:, 4])
    assert_array_equal(model.selected_, [4])
    assert not np.isnan(model.tuning_.score).any()


def test_criteria_do_not_reward_interpolating_wide_data():
    X, y = draw(40, 300)
    model = ps.Lasso(criterion="aic").fit(X, y)
    assert 0 < model.selected_.size <= 20 < model.path_.df.max()
    with pytest.raises(ValueError, match="estimates the noise"):
        ps.Lasso(criterion="cp").fit(X, y)


@pytest.mark.parametrize("given", [{"alphas": ALPHAS}, {"alpha": 0.3}, {"bound": 2.0}])
def test_a_list_of_ratios_is_tuned_on_the_same_folds(base, given):
    X, y = base
    ratios = [0.0, 0.5, 1.0]
    scores = [ps.ElasticNet(l1_ratio=[r, r], **given).fit(X, y).tuning_.score.min() for r in ratios]
    model = ps.ElasticNet(l1_ratio=ratios, **given).fit(X, y)
    assert model.l1_ratio_ == ratios[np.argmin(scores)]
    assert model.tuning_.score.min() == pytest.approx(min(scores))


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"cv": 1}, {}, "at least 2"),
        ({"cv": "ten"}, {}, "number of folds"),
        ({"cv": iter([])}, {}, "only once"),
        ({"cv": [([0, 1], [60])]}, {}, "from 0 to 59"),
        ({"cv": [([], [1])]}, {}, "no training row"),
        ({"cv": [(range(7), range(7, 60))]}, {"groups": GROUPS}, "both sides"),
        ({}, {"groups": np.zeros(60)}, "1 group"),
        ({}, {"groups": [1, 2]}, "one label for each"),
        ({"criterion": "bic"}, {"sample_weight": np.full(60, 1 / 60)}, "rescale"),
    ],
)
def test_unusable_folds_name_the_cause(base, settings, arguments, message):
    with pytest.raises(ValueError, match=message):
        ps.Lasso(**settings).fit(*base, **arguments)
