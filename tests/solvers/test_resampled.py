"""Bolasso and stability selection against plain loops, and their promises by simulation."""

import pickle

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal
from oracles import draw, draw_glm, least_squares, with_peak
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import lars_path
from sklearn.model_selection import KFold

import parsimon as ps
from benchmarks.calibration import easy, misleading
from parsimon.estimators import parameters
from parsimon.solvers.penalized import entries
from parsimon.tuning.resamples import Resamples

each_selector = pytest.mark.parametrize("selector", [ps.Bolasso, ps.StabilitySelection])


def draws(X, y, kind, count, family="gaussian", groups=None):
    resamples = Resamples(parameters.design(X, y, None, family=family, groups=groups), 0)
    return [resamples.named(getattr(resamples, kind)(k)) for k in range(count)]


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
@pytest.mark.parametrize("feature_groups", [None, np.arange(12) // 3])
def test_bolasso_is_a_loop_over_copied_rows_and_then_a_refit(held, family, feature_groups):
    X, y = draw_glm(150, 12, family)
    options = {"alpha": 0.08, "family": family, "feature_groups": feature_groups}
    model = ps.Bolasso(n_resamples=10, **options).fit(held(X), y)
    samples = draws(X, y, "bootstrap", 10, family)
    picks = np.array([ps.Lasso(**options).fit(X[rows], y[rows]).get_support() for rows in samples])
    assert 0 < picks.mean() < 1
    assert_array_equal(model.picks_.toarray(), picks)
    assert_array_equal(model.get_support(), picks.mean(axis=0) >= 0.9)
    loss = getattr(sm.families, family.title())()
    refit = sm.GLM(y, sm.add_constant(X[:, model.selected_]), loss).fit(tol=1e-12).params
    assert_allclose([model.intercept_, *model.coef_[model.selected_]], refit, atol=1e-6)


def test_tuning_validates_the_whole_procedure():
    X, y = draw(60, 8)
    alphas, splits = [0.6, 0.2, 0.02], list(KFold(3).split(X))
    model = ps.Bolasso(alphas=alphas, n_resamples=10, cv=splits).fit(X, y)
    errors = np.zeros((3, 3))
    for k, (train, test) in enumerate(splits):
        samples = [rows[np.isin(rows, train)] for rows in draws(X, y, "bootstrap", 10)]
        picks = [ps.lasso_path(X[rows], y[rows], alphas=alphas).coef != 0 for rows in samples]
        for point, kept in enumerate(np.mean(picks, axis=0) >= 0.9):
            terms = np.column_stack([np.ones(60), X[:, kept]])
            fitted = terms[test] @ np.linalg.lstsq(terms[train], y[train])[0]
            errors[k, point] = np.mean((y[test] - fitted) ** 2)
    assert_allclose(model.tuning_.score, errors.mean(axis=0))


def test_the_hard_set_lies_within_the_soft_one():
    X, y = draw(80, 15)
    hard, soft = (set(ps.Bolasso(0.02, threshold=t).fit(X, y).selected_) for t in (1.0, 0.8))
    assert set() < hard < soft


def test_bolasso_recovers_what_no_lasso_can():
    def finds(coef):
        return ((np.atleast_2d(coef) != 0) == (np.arange(8) < 2)).all(axis=1).any()

    tables = [misleading(seed) for seed in range(8)]
    assert sum(finds(ps.lars_path(*table, method="lasso").coef) for table in tables) <= 1
    assert sum(finds(ps.Bolasso().fit(*table).coef_) for table in tables) >= 6


@pytest.mark.parametrize("shape", [(101, 30), (61, 900)])
def test_stability_selection_counts_the_first_entries_of_exact_paths(held, shape):
    X, y = draw(*shape, correlation=0.6)
    model = ps.StabilitySelection(n_resamples=6, q=12).fit(held(X), y)
    halves, counts = draws(X, y, "half", 12), np.zeros(shape[1])
    for rows in halves:
        Z = (X[rows] - X[rows].mean(axis=0)) / X[rows].std(axis=0)
        is_in = lars_path(Z, y[rows] - y[rows].mean(), method="lasso")[2] != 0
        counts[np.where(is_in.any(axis=1), is_in.argmax(axis=1), np.inf).argsort()[:12]] += 1
    assert_allclose(model.frequency_, counts / 12)
    assert {rows.size for rows in halves} == {shape[0] // 2}
    assert not np.intersect1d(halves[4], halves[5]).size
    expected = least_squares(X, y, model.selected_)
    assert_allclose(((y - model.predict(X)) ** 2).sum() / len(y), expected[0])


@pytest.mark.parametrize(
    ("threshold", "unimodal", "bound"), [(0.75, False, 5), (0.75, True, 2.55), (0.9, True, 1.08)]
)
def test_the_bound_is_the_published_one(threshold, unimodal, bound):
    model = ps.StabilitySelection(q=50, threshold=threshold, unimodal=unimodal)
    assert model.fit(*draw(10, 1000)).bound_ == pytest.approx(bound, abs=0.005)
    assert model.set_params(q=None, bound=bound + 0.01).fit(*draw(10, 1000)).q_ == 50


def test_noise_stays_under_the_bound():
    rng, model = np.random.default_rng(0), ps.StabilitySelection()
    kept = [
        model.fit(rng.normal(size=(60, 50)), rng.normal(size=60)).selected_.size for _ in range(20)
    ]
    assert np.mean(kept) < model.bound_ <= 1


@each_selector
@pytest.mark.parametrize(("p", "true"), [(6, 3), (20, 5), (50, 3)])
def test_the_defaults_solve_an_easy_problem(selector, p, true):
    assert selector().fit(*easy(0, p, true)).selected_.tolist() == list(range(true))


@pytest.mark.parametrize("family", ["binomial", "poisson"])
def test_other_families_keep_whole_groups_and_free_columns(family):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((500, 30))
    eta = X[:, 0] - 0.8 * X[:, 4]
    y = rng.poisson(np.exp(eta / 2)) if family == "poisson" else eta > rng.logistic(size=500)
    options = {"feature_groups": np.arange(30) // 3, "penalty_factor": np.arange(30) < 27}
    model = ps.StabilitySelection(family=family, n_resamples=10, **options).fit(X, y)
    assert model.selected_.tolist() == [0, 1, 2, 3, 4, 5, 27, 28, 29]
    assert model.frequency_.sum() == pytest.approx(3 * model.q_ + 3)


@pytest.mark.parametrize(
    "options",
    [{}, {"family": "poisson"}, {"penalty_factor": 1 + np.arange(40) % 2}],
    ids=["knots", "counts", "grid"],
)
def test_half_samples_that_are_cut_short_warn(monkeypatch, options):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((100, 40)), rng.poisson(3, 100)
    model = ps.StabilitySelection(n_resamples=10, q=4, threshold=1.0, **options)
    assert model.fit(X, y).converged_
    knots = entries.knots  # Only rounding can stop these short.
    monkeypatch.setattr(entries, "knots", lambda *given: (knots(*given)[0], False))
    with pytest.warns(ConvergenceWarning):
        model.set_params(max_iter=1).fit(X, y)
    assert not model.converged_
    assert not model.selected_.size  # So there was no refit to blame.


@pytest.mark.bounds
def test_a_split_vote_is_shown():
    rng = np.random.default_rng(1)
    X = rng.standard_normal((200, 10))
    y = X[:, 0] + X[:, 5] + rng.standard_normal(200)
    X[:, :4] = X[:, :1] * [1, -1, 1, 1] + 0.03 * rng.standard_normal((200, 4))
    model = ps.Bolasso(0.2).fit(X, y)
    table = model.frequencies()
    assert model.selected_.tolist() == [5]
    assert set(table.index[table["split"]]) == {"x0", "x1", "x2", "x3"}
    assert_array_equal(
        model.cluster_frequency_[:4], model.picks_.toarray()[:, :4].any(axis=1).mean()
    )


@each_selector
def test_a_seed_gives_one_answer_on_any_threads(selector):
    X, y = draw(60, 4000)
    one, two, other = (
        selector(n_resamples=6, n_jobs=n_jobs, random_state=seed).fit(X, y)
        for n_jobs, seed in [(1, 3), (2, 3), (2, 4)]
    )
    assert_array_equal(one.frequency_, pickle.loads(pickle.dumps(two)).frequency_)
    assert_allclose(one.coef_, two.coef_)
    assert (one.frequency_ != other.frequency_).any()


@pytest.mark.parametrize("kind", ["bootstrap", "half"])
def test_groups_of_rows_move_together_and_classes_keep_their_sizes(kind):
    X, y, groups = draw(40, 2)[0], np.arange(40) < 8, np.arange(40) // 4
    for rows in draws(X, y, kind, 10, "binomial", groups):
        assert not np.ptp(np.bincount(rows, minlength=40).reshape(10, 4), axis=1).any()
        assert y[rows].mean() == 0.2


def test_more_resamples_hold_no_more_rows():
    X, y = draw(20_000, 5)

    def peak(count):
        return with_peak(lambda: ps.Bolasso(0.1, n_resamples=count, n_jobs=1).fit(X, y))[1]

    peak(4)  # Kernels load outside the count.
    assert peak(80) < 1.2 * peak(4)


@pytest.mark.parametrize(
    "settings",
    [
        {"threshold": 0.5},
        {"n_resamples": 0},
        {"q": 7},
        {"q": 2, "bound": 1},
        {"bound": 0.01},
        {"unimodal": True, "threshold": 0.501},
        {"cluster_correlation": 2},
    ],
    ids=str,
)
def test_a_bad_parameter_is_named(base, settings):
    with pytest.raises(ValueError, match=next(iter(settings))):
        ps.StabilitySelection(**settings).fit(*base)
