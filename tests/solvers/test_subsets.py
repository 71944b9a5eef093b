"""Best subset and stepwise regression, against R and against trying everything."""

import itertools
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import assert_same_model, cases, draw, least_squares, real_data
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold

import parsimon as ps
from parsimon.estimators import subsets

each_search = pytest.mark.parametrize("search", [ps.BestSubset, ps.Stepwise])


def bic(mse, size, n):
    return n * np.log(mse) + (size + 1) * np.log(n)


def every_model(X, y, units, top=None, allowed=lambda chosen: True, **rows):
    """The error, rank and units of every subset, best first."""
    models = []
    for count in range(1 + (top or len(units))):
        for chosen in filter(allowed, itertools.combinations(range(len(units)), count)):
            columns = [j for unit in chosen for j in units[unit]]
            models.append((*least_squares(X, y, columns, **rows), chosen))
    return sorted(models)


def singles(p):
    return [[j] for j in range(p)]


@cases("leaps_*")
def test_each_size_equals_leaps(case, held):
    X, y = real_data(case["data"])
    search, expected = case["params"]["search"], case["expected"]
    for size, coef in enumerate(expected["coef"], 1):
        model = (
            ps.BestSubset(size) if search == "exhaustive" else ps.Stepwise(size, direction=search)
        )
        model.fit(held(X.to_numpy()), y)
        assert_array_equal(model.selected_, expected["subsets"][size - 1])
        assert_same_model(model.coef_, np.array(coef), X)
        assert model.intercept_ == pytest.approx(expected["intercept"][size - 1], rel=1e-6)


@cases("leaps_*", where=lambda case: case["params"]["search"] == "exhaustive")
def test_the_table_and_the_choices_equal_leaps(case):
    X, y = real_data(case["data"])
    expected, table = case["expected"], ps.BestSubset().fit(X, y).table_
    best = table[(table["rank"] == 1) & (table["size"] > 0)]
    assert list(best["columns"]) == [tuple(X.columns[subset]) for subset in expected["subsets"]]
    assert_allclose(best["r2"], 1 - np.array(expected["rss"]) / len(y) / y.var())
    assert_allclose(best["bic"] - len(y) * np.log(y.var()), expected["bic"])
    assert table["proved"].all()
    for name, sign in [("adjr2", -1), ("cp", 1), ("bic", 1)]:
        assert name == "bic" or np.allclose(best[name], expected[name], rtol=1e-9)
        model = ps.BestSubset(criterion=name).fit(X, y)
        assert model.size_ == 1 + np.argmin(sign * np.array(expected[name]))
        assert model.proved_optimal_


@cases("step_*")
def test_the_moves_equal_r_step(case, held):
    X, y = real_data(case["data"])
    model, expected = ps.Stepwise(**case["params"]).fit(held(X.to_numpy()), y), case["expected"]
    assert model.path_.actions == expected["actions"]
    assert_allclose(model.moves_[case["params"]["criterion"]], expected["criterion"], rtol=1e-10)
    assert_array_equal(model.selected_, expected["selected"])
    assert_same_model(model.coef_, np.array(expected["coef"]), X)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_few_of_each_size_are_those_of_brute_force(seed):
    n, p = [(40, 10), (13, 10), (8, 11), (200, 12)][seed % 4]
    X, y = draw(n, p, seed, correlation=[0, 0.6, 0.97][seed % 3])
    rows, top = {"sample_weight": 1.0 + np.arange(n) % 3}, min(p, n - 3)
    everything = every_model(X, y, singles(p), top, **rows)
    model = ps.BestSubset(top, n_best=4).fit(X, y, **rows)
    assert model.proved_optimal_
    for size, found in model.table_.groupby("size"):
        expected = [chosen for _, rank, chosen in everything if rank == size][:4]
        assert list(found["columns"]) == [tuple(f"x{j}" for j in chosen) for chosen in expected]
    assert_array_equal(model.path_.grid, np.arange(top + 1))


@pytest.mark.parametrize("seed", range(8))
def test_dependent_columns_hide_no_subset(held, seed):
    """The sum of two columns does their work in one, so removing it first would be wrong."""
    X, y = draw(40, 10, seed, correlation=0.4)
    level = np.arange(40) % 3
    X[:, 3], X[:, 4], X[:, 5:8], X[:, 8] = X[:, 0] - X[:, 1], X[:, 2], np.eye(3)[level], 0.1
    y = y + 3 * X[:, 3] + 4 * (level == seed % 3)
    everything = every_model(X, y, singles(10))
    path = ps.BestSubset(10).fit(held(X), y).path_
    assert_allclose(path.mse, [min(m[0] for m in everything if m[1] == k) for k in range(7)])


def hierarchy_case(seed):
    """Two numbers and two factors that share a level, with every product of two of them."""
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, 3, (2, 90))
    b = np.where(a == 2, 2, b % 2) if seed % 2 else b
    X = np.column_stack([rng.normal(5, 1, (90, 2)), np.eye(3)[a], np.eye(3)[b][:, 1:]])
    y = X[:, 0] * (X[:, 1] - 5) + 2 * X[:, 2] * X[:, 0] * (seed % 3) + X[:, 5] + rng.normal(size=90)
    units, parents, expanded = [[0], [1], [2, 3, 4], [5, 6]], [()] * 4, list(X.T)
    for pair in itertools.combinations(range(4), 2):
        products = [X[:, i] * X[:, j] for i in units[pair[0]] for j in units[pair[1]]]
        units.append(list(range(len(expanded), len(expanded) + len(products))))
        parents.append(pair)
        expanded += products

    def allowed(chosen):
        return all(set(parents[unit]) <= set(chosen) for unit in chosen)

    options = {"feature_groups": list("uvaaabb"), "interactions": True}
    return X, y, options, np.array(expanded).T, units, allowed


@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("keep", [None, 6])
def test_groups_and_products_equal_filtered_brute_force(seed, keep):
    X, y, options, expanded, units, allowed = hierarchy_case(seed)
    everything = every_model(
        expanded, y, units, allowed=lambda c: allowed(c) and (not keep or 3 in c)
    )
    model = ps.BestSubset(keep=keep, **options).fit(X, y)
    assert model.tuning_.score.min() == pytest.approx(min(bic(*m[:2], 90) for m in everything))
    assert bic(np.mean((y - model.predict(X)) ** 2), model.size_, 90) == pytest.approx(
        model.tuning_.score.min()
    )
    for size in (2, 5, 9, 14):
        model = ps.BestSubset(size, keep=keep, **options).fit(X, y)
        best = min(mse for mse, rank, _ in everything if rank <= size)
        assert np.mean((y - model.predict(X)) ** 2) == pytest.approx(best)
        assert len(set(model.get_support()[2:5])) == 1


@pytest.mark.bounds
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("start", ["empty", "full"])
def test_no_single_move_improves_on_where_stepwise_stops(seed, start):
    X, y, options, expanded, units, allowed = hierarchy_case(seed)
    scores = {m[2]: bic(*m[:2], 90) for m in every_model(expanded, y, units, allowed=allowed)}
    chosen = () if start == "empty" else tuple(range(len(units)))
    trace = [scores[chosen]]
    while True:
        chosen = min((c for c in scores if len(set(c) ^ set(chosen)) == 1), key=scores.get)
        if scores[chosen] >= trace[-1] - 1e-9:
            break
        trace.append(scores[chosen])
    assert_allclose(ps.Stepwise(start=start, **options).fit(X, y).moves_["bic"], trace)


@each_search
def test_products_do_not_depend_on_the_origin_or_the_storage(search):
    X, y = draw(80, 4, density=0.7)
    y = y + X @ [3, 3, 0, 3] + X[:, 0] * X[:, 3] + X[:, 1] ** 2
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = search(interactions="quadratic").fit(frame, y)
    assert {"a:d", "b^2", "a", "b", "d"} <= set(model.summary().index)
    assert_allclose(model.path_.predict(frame)[:, model.point_], model.predict(frame))
    for other in (X + np.array([1e9, 5, 0, -70]), sparse.csr_array(X)):
        fit = search(interactions="quadratic").fit(other, y)
        assert_allclose(fit.predict(other), model.predict(frame), atol=1e-4)
    named = search(interactions=[("d", "a")]).fit(frame, y)
    assert named.path_.names(range(named.path_.n_terms)) == ["a", "b", "c", "d", "a:d"]


def test_the_columns_of_a_product_are_selected_though_their_slopes_are_zero():
    X = np.array(list(itertools.product([-1.0, 1.0], repeat=3)) * 3)
    model = ps.BestSubset(interactions=True).fit(X, X[:, 0] * X[:, 2])
    assert_array_equal(model.selected_, [0, 2])
    assert_allclose(model.predict(X), X[:, 0] * X[:, 2])


@each_search
@pytest.mark.parametrize(
    "groups",
    [
        [0, 1, 2, 3, 4, 4, 4, 7, 8, 9],
        [None] * 4 + ["lipids"] * 3 + [None] * 3,
        [["s1", "s2", "s3"]],
        {"lipids": [4, 5, 6]},
    ],
    ids=str,
)
def test_every_way_to_give_groups_and_kept_columns(search, groups):
    model = search(keep="age", feature_groups=groups, criterion="aic").fit(*real_data("diabetes"))
    assert list(model.selected_) == ["age", "sex", "bmi", "bp", "s1", "s2", "s3", "s5"]


@pytest.mark.parametrize(
    "make",
    [
        ps.BestSubset,
        lambda *size, **options: ps.Stepwise(*size, direction="forward", **options),
        lambda *size, **options: ps.Stepwise(*size, direction="backward", **options),
    ],
)
def test_cross_validation_repeats_the_search_in_each_fold(make):
    X, y = draw(45, 8, correlation=0.7)
    folds = list(KFold(5).split(X))
    model = make(criterion="cv1se", cv=folds).fit(X, y)
    tuning = model.tuning_
    assert sorted(tuning.grid) == list(range(9))
    for size, score in zip(tuning.grid, tuning.score, strict=True):
        errors = [(make(int(size)).fit(X[a], y[a]).predict(X[b]) - y[b]) ** 2 for a, b in folds]
        assert score == pytest.approx(np.mean(errors))
    close = tuning.score <= tuning.score.min() + tuning.se[tuning.best]
    assert model.size_ == tuning.grid[close].min() == model.selected_.size


@each_search
def test_given_folds_mean_cross_validation_unless_a_criterion_is_named(base, search):
    expected = search(criterion="cv", cv=4).fit(*base).tuning_
    assert_array_equal(search(cv=4).fit(*base).tuning_.score, expected.score)
    for model in (search(), search(criterion="bic", cv=4)):
        assert model.fit(*base).tuning_.criterion == "bic"


@pytest.mark.parametrize("start", ["empty", "full"])
def test_turning_back_finds_what_one_direction_misses(start):
    X, y = draw(45, 12, seed=6, correlation=0.9)
    path = ps.Stepwise(start=start, criterion="cv").fit(X, y).path_
    one_way = ps.Stepwise(direction="forward" if start == "empty" else "backward", criterion="cv")
    ratio = path.mse / one_way.fit(X, y).path_.mse
    assert ratio.max() <= 1 + 1e-12
    assert ratio.min() < 0.99
    best = ps.BestSubset(12).fit(X, y).path_.mse
    assert (path.mse >= best[path.grid] * (1 - 1e-12)).all()


def test_cross_validation_goes_on_past_its_first_sizes():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((600, 120))
    model = ps.Stepwise(criterion="cv").fit(X, X[:, :90].sum(axis=1) + rng.standard_normal(600))
    assert set(range(90)) <= set(model.selected_)


@each_search
@pytest.mark.parametrize("seed", range(4))
def test_far_more_columns_than_rows(search, seed):
    rng = np.random.default_rng(seed)
    X, noise = rng.standard_normal((60, 800)), rng.standard_normal(60)
    model = search().fit(X, X[:, [3, 50, 700]] @ [3, -2, 2] + noise)
    assert model.tuning_.criterion == "ebic"
    assert {3, 50, 700} <= set(model.selected_)
    assert model.size_ <= 5
    assert search().fit(X, noise).size_ <= 1


def test_it_says_what_it_could_not_prove():
    X, y = draw(40, 600)
    pair, many = ps.BestSubset(2).fit(X, y), ps.BestSubset(6).fit(X, y)
    assert pair.proved_optimal_
    assert not many.proved_optimal_
    assert_array_equal(many.table_["proved"], many.table_["size"] <= 2)
    assert many.path_.mse[-1] <= ps.Stepwise(6, direction="forward").fit(X, y).path_.mse[-1] * (
        1 + 1e-12
    )


def test_a_search_that_is_cut_short_returns_its_best(monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((400, 300)), rng.standard_normal(400)
    greedy = ps.Stepwise(criterion="aic", direction="forward").fit(X, y).tuning_.score.min()
    model = ps.BestSubset(criterion="aic", time_limit=0.05).fit(X, y)
    assert not model.proved_optimal_
    assert model.tuning_.score.min() <= greedy + 1e-9
    monkeypatch.setattr(subsets, "DEFAULT_SECONDS", 0.05)
    with pytest.warns(ConvergenceWarning, match="time_limit"):
        model = ps.BestSubset(criterion="aic").fit(X, y)
    assert not model.proved_optimal_
    assert not model.converged_


@pytest.mark.parametrize("criterion", ["bic", "cp", "adjr2"])
def test_bounding_on_the_criterion_finds_the_winner_of_the_whole_table(monkeypatch, criterion):
    X, y = draw(70, 26, correlation=0.8)
    y = y + 2 * X[:, 5:].sum(axis=1) / X[:, 5:].sum(axis=1).std()
    expected = ps.BestSubset(criterion=criterion).fit(X, y)
    monkeypatch.setattr("parsimon.solvers.subsets.best.EASY", 0)
    monkeypatch.setattr("parsimon.solvers.subsets.search.Search.swap", lambda *arguments: None)
    model = ps.BestSubset(criterion=criterion).fit(X, y)
    assert model.proved_optimal_
    assert not model.table_["proved"].all()
    assert_array_equal(model.selected_, expected.selected_)


@cases("ols_longley*")
@pytest.mark.parametrize("model", [ps.BestSubset(6), ps.Stepwise(6), ps.Lars(6)], ids=repr)
def test_longley_keeps_ten_digits(case, model, held):
    X, y = real_data("longley")
    model.fit(held(X.to_numpy()), y)
    assert_allclose(model.coef_, case["expected"]["coef"], rtol=1e-10)
    assert_allclose(model.intercept_, case["expected"]["intercept"], rtol=1e-10)


@each_search
def test_a_polynomial_is_refined_from_the_rows(held, search):
    X = np.arange(21.0)[:, None] ** np.arange(1, 8)
    coef = [Fraction(1, 8**k) for k in range(7)]
    y = np.array([float(1 + sum(int(x) * b for x, b in zip(row, coef, strict=True))) for row in X])
    assert_allclose(search(keep=range(7)).fit(held(X), y).coef_, np.array(coef, float), rtol=1e-9)


def test_backward_keeps_everything_that_matters(base):
    X, _ = base
    model = ps.Stepwise(direction="backward").fit(X, 9 * X.sum(axis=1) + np.sin(np.arange(60)))
    assert (model.size_, len(model.moves_)) == (6, 1)


def test_backward_stays_right_after_dropping_near_copies():
    X, y = draw(80, 12)
    X[:, 6:] = X[:, :6] + 1e-4 * X[:, 6:]
    path = ps.Stepwise(0, direction="backward").fit(X, y).path_
    for before, mse in zip(path.coef[:-1], path.mse[1:], strict=True):
        kept = set(before.nonzero()[0])
        assert mse == pytest.approx(min(least_squares(X, y, list(kept - {j}))[0] for j in kept))


@each_search
@pytest.mark.parametrize("criterion", ["aic", "bic", "cp", "adjr2", "cv"])
def test_an_exact_fit_takes_its_one_column(base, search, criterion):
    X, _ = base
    assert_array_equal(search(criterion=criterion).fit(X, 3 * X[:, 4]).selected_, [4])


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (ps.Stepwise(direction="backward"), "needs at least 8 rows"),
        (ps.Stepwise(start="full"), "needs at least 8 rows"),
        (ps.Stepwise(direction="forward", start="full"), "start"),
        (ps.Stepwise(direction="up"), "direction"),
        (ps.BestSubset(criterion="cp"), "noise"),
        (ps.BestSubset(7), "size is 7"),
        (ps.BestSubset(1.5), "size"),
        (ps.BestSubset(1, keep=[0, 1]), "keep holds 2"),
        (ps.BestSubset(keep="age"), "keep has 'age'"),
        (ps.BestSubset(keep=[6]), "keep has 6"),
        (ps.BestSubset(feature_groups=[0, 1]), "feature_groups"),
        (ps.BestSubset(feature_groups=[[0, 1], [1, 2]]), "two groups"),
        (ps.BestSubset(interactions="all"), "interactions"),
        (ps.BestSubset(interactions=[(0, 1, 2)]), "pairs"),
        (ps.BestSubset(n_best=0), "n_best"),
        (ps.BestSubset(time_limit=0), "time_limit"),
    ],
    ids=str,
)
def test_what_cannot_run_names_the_cause(base, model, message):
    X, y = base
    with pytest.raises(ValueError, match=message):
        model.fit(X[:7], y[:7])


def test_too_many_products_are_refused():
    with pytest.raises(ValueError, match="name the pairs"):
        ps.Stepwise(interactions=True).fit(*draw(20, 4000))
