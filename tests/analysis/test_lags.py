"""ADL against statsmodels, and its respect for time."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import TESTS
from scipy import signal
from statsmodels.tsa.ardl import ARDL, ardl_select_order

import parsimon as ps
from parsimon.solvers.subsets import orders
from parsimon.tables.time import even_order

MACRO = pd.read_csv(TESTS.parent / "examples/us_macro.csv")


def series(n=200, width=2, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, width))).add_prefix("x")
    drive = signal.lfilter([0.3, 0.8, -0.3], [1], X["x0"]) + rng.standard_normal(n)
    return X, pd.Series(signal.lfilter([1], [1, -0.5, 0.2], 1 + drive), name="sales")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("horizon", "criterion"), [(0, "bic"), (1, "bic"), (1, "aic")])
def test_orders_and_coefficients_equal_statsmodels(seed, horizon, criterion):
    X, y = series(seed=seed)
    model = ps.ADL(3, horizon=horizon, selector=criterion).fit(X, y)
    options = {"causal": horizon == 1, "hold_back": 3}
    best = ardl_select_order(y, 3, X, 3, ic=criterion, **options)
    assert {k: v for k, v in model.lags_.items() if v} == {"sales": best.ar_lags, **best.dl_lags}
    fit = ARDL(y, best.ar_lags, X[list(best.dl_lags)], best.dl_lags, **options).fit()
    assert_allclose(model.summary()["coefficient"], fit.params)
    assert_allclose(model.predict(X, y)[3:], fit.fittedvalues)


def test_pruning_loses_no_optimum(monkeypatch):
    X, y = series(width=6)
    pruned = ps.ADL(4, selector="aic").fit(X, y)
    search = orders._search
    monkeypatch.setattr(orders, "_search", lambda *given: search(*given[:3], np.inf, 10**9))
    assert pruned.proved_optimal_
    assert pruned.lags_ == ps.ADL(4, selector="aic").fit(X, y).lags_


@pytest.mark.parametrize("selector", ["bic", "lasso", ps.Ridge(), ps.BestSubset()], ids=str)
@pytest.mark.parametrize("horizon", [1, 3])
@pytest.mark.filterwarnings("ignore:The best alpha is at an end")
def test_later_data_changes_no_forecast(selector, horizon):
    X, y = series()
    y += 5 * np.sin(y.index / 9)
    model, t = ps.ADL(4, horizon=horizon, selector=selector).fit(X, y), 150
    later_X, later_y = X.copy(), y.copy()
    later_X.iloc[t + 1 :], later_y.iloc[t + 1 :] = 9.0, -9.0
    before, after = model.predict(X, y), model.predict(later_X, later_y)
    assert_array_equal(before[: t + horizon + 1], after[: t + horizon + 1])
    assert (before != after)[t + horizon + 1 :].any()
    before, after = (model.backtest(*data)["forecast"] for data in [(X, y), (later_X, later_y)])
    assert_array_equal(before.loc[: t + horizon], after.loc[: t + horizon])
    early = model.fit(X[:-horizon], y[:-horizon])
    assert_allclose(early.forecast(), early.predict(X, y)[-horizon:])


def test_free_lags_are_tuned_only_on_later_rows():
    X, y = series()
    model = ps.ADL(4, horizon=2, selector=ps.Lasso(cv=10)).fit(X, y)
    for train, test in model.selector_.cv.split(np.arange(196)):
        assert test.min() - train.max() == 2
    lagged = pd.DataFrame(
        {f"{c.name}[t-{k}]": c.shift(k) for c in (y, X.x0, X.x1) for k in (2, 3, 4)}
    )
    assert model.terms_ == list(lagged)
    assert_allclose(model.coef_, ps.Lasso(model.selector_.alpha_).fit(lagged[4:], y[4:]).coef_)


@pytest.mark.parametrize(
    ("selector", "criterion"),
    [("best-subset", "bic"), ("stepwise", "bic"), (ps.Stepwise(cv=3), "cv"), ("ridge", "cv")],
    ids=str,
)
def test_a_selector_with_a_rule_of_its_own_keeps_it(selector, criterion):
    assert ps.ADL(selector=selector).fit(*series()).selector_.tuning_.criterion == criterion


def test_the_long_run_effect_is_where_y_settles():
    model = ps.ADL(3, known="x0").fit(*series(20_000))
    assert model.long_run_.to_dict() == {"x0": pytest.approx(0.8 / 0.7, abs=0.05), "x1": 0}
    with pytest.raises(ValueError, match="'x0'"):
        model.forecast()
    high, low = (model.forecast(pd.DataFrame({"x0": [x]})) for x in (1, 0))
    assert high - low == pytest.approx(0.3, abs=0.03)
    explosive = signal.lfilter([1], [1, -1.05], np.random.default_rng(0).standard_normal(100))
    assert ps.ADL(2).fit(None, explosive).long_run_ is None


@pytest.mark.parametrize(
    "times",
    [
        np.arange(1990, 2020),
        1990 + np.arange(30) / 12,
        pd.period_range("1999Q1", periods=30, freq="Q"),
        pd.period_range("1999Q1", periods=30, freq="Q").astype(str),
        pd.date_range("2019-01-31", periods=30, freq="ME").strftime("%d.%m.%Y"),
        pd.date_range("2019-01-01", periods=30, freq="MS").strftime("%Y%m").astype(int),
        pd.date_range("2019-01-01", periods=30, freq="MS").strftime("%b %Y"),
        pd.date_range("2019-01-01", periods=30, freq="B").strftime("%m/%d/%y"),
        pd.date_range("2021-03-27 12:00", periods=30, freq="h", tz="Europe/Paris").astype(str),
    ],
    ids=lambda times: str(times[1]),
)
def test_times_are_ordered_and_their_faults_named(times):
    column = pd.Series(times, name="when")
    shuffled = column.sample(frac=1, random_state=0)
    assert_array_equal(shuffled.index[even_order(shuffled)], np.arange(30))
    with pytest.raises(ValueError, match="gap"):
        even_order(column.drop(16))
    with pytest.raises(ValueError, match="repeated"):
        even_order(pd.concat([column, column[3:4]]))


def test_ambiguous_dates_are_refused():
    with pytest.raises(ValueError, match="ambiguous: row 1 has '01/02/2019'"):
        even_order(pd.Series(pd.date_range("2019", periods=30, freq="MS").strftime("%d/%m/%Y")))


def test_an_index_of_dates_orders_the_rows():
    X, y = series()
    y.index = X.index = pd.date_range("2020", periods=200)
    model = ps.ADL().fit(X[::-1], y[::-1])
    assert_allclose(model.predict(X[::-1], y[::-1])[::-1], ps.ADL().fit(X, y).predict(X, y))


@pytest.mark.parametrize("options", [[], ["--time", "Quarter"]])
def test_the_command_orders_a_shuffled_file(run, tmp_path, options):
    given = MACRO.sample(frac=1, random_state=0).to_csv(index=False), "--target", "gdp", *options
    answer = json.loads(run(*given, "--json", command="lags")[1])
    model = ps.ADL().fit(MACRO.iloc[:, 2:], MACRO["gdp"])
    assert answer["coefficients"] == pytest.approx(model.summary()["coefficient"][1:].to_dict())
    assert answer["forecast"] == pytest.approx(model.forecast())
    assert answer["held_out"]["rmse"] < answer["held_out"]["mean_rmse"]
    assert "consumption[t-2]" in run(*given, "--plot", str(tmp_path / "a.png"), command="lags")[1]


def test_the_command_forecasts_from_known_values_and_fills_no_hole(run):
    table = MACRO.assign(gdp=MACRO["gdp"].where(MACRO.index < 201))
    options = "--target", "gdp", "--known", "investment", "--json"
    answer = json.loads(run(table.to_csv(index=False), *options, command="lags")[1])
    assert "investment[t]" in answer["selected"]
    assert answer["forecast"][0] == pytest.approx(MACRO["gdp"].iloc[-1], abs=2)
    table.loc[50, "income"] = np.nan
    assert (
        "'income' is missing in row 52"
        in run(table.to_csv(index=False), *options, command="lags")[2]
    )


@pytest.mark.parametrize("seed", range(5))
def test_more_lags_than_rows_leave_half_of_the_rows_spare(seed):
    assert ps.ADL(2).fit(*series(10, 12, seed)).selected_.size <= 4


def test_the_future_needs_every_fitted_column():
    X, y = series()
    model = ps.ADL(3, known=0).fit(X.to_numpy(), y)
    assert model.forecast([[1, 0]]) - model.forecast([[0, 1]]) == pytest.approx(
        model.coef_[model.terms_.index("x0[t]")]
    )
    with pytest.raises(ValueError, match="future has 1 columns, but 2"):
        model.forecast([[1.0]])
    with pytest.raises(ValueError, match="X is None, but 2"):
        model.predict(None, y)


@pytest.mark.parametrize(
    ("labels", "frame"), [([0, 1], pd.DataFrame), (["a", "b"], pl.DataFrame)], ids=str
)
def test_the_future_is_matched_by_label(labels, frame):
    X, y = series()
    model = ps.ADL(3, known=0).fit(X.set_axis(labels, axis=1), y)
    backward = frame({labels[1]: [0.0], labels[0]: [1.0]})
    assert model.forecast(backward) == model.forecast([[1, 0]]) != model.forecast([[0, 1]])


@pytest.mark.parametrize("option", ["--factor", "--ignore"])
def test_the_target_is_no_predictor_of_its_own_present(run, option):
    table = MACRO.assign(gdp=MACRO["gdp"].round()).to_csv(index=False)
    status, _, error = run(
        table, "--target", "gdp", "--horizon", "0", option, "gdp", command="lags"
    )
    assert (status, "cannot be ignored or made a factor" in error) == (1, True)
