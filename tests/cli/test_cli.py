"""``parsimon fit`` as a user runs it."""

import gzip
import json
import re
import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import AUTO_MPG, TESTS, draw, real_data
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

import parsimon as ps
from parsimon.estimators.registry import METHODS

CARS = AUTO_MPG.read_text()
ORIGIN = {"feature_groups": [[7, 8]]}


@pytest.fixture
def answer(run):
    def answer(content, *options, target="mpg"):
        status, out, error = run(content, "--target", target, "--json", *options)
        assert status == 0, error
        return json.loads(out)

    return answer


def cars():
    return pd.read_csv(AUTO_MPG)


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (["--method", "lasso"], ps.Lasso(**ORIGIN)),
        (["--method", "lasso", "--alpha", "0.5"], ps.Lasso(alpha=0.5, **ORIGIN)),
        (["--criterion", "bic"], ps.Lasso(criterion="bic", **ORIGIN)),
        (["--method", "elastic-net", "--l1-ratio", "0.8"], ps.ElasticNet(l1_ratio=0.8, **ORIGIN)),
        (["--method", "ridge"], ps.Ridge()),
        (["--method", "best-subset", "--keep", "Cylinders"], ps.BestSubset(keep=0, **ORIGIN)),
        (["--method", "backward", "--size", "5"], ps.Stepwise(5, direction="backward", **ORIGIN)),
        (["--method", "lars-lasso", "--criterion", "cp"], ps.Lars(method="lasso", criterion="cp")),
        (["--method", "l2boost", "--n-steps", "40"], ps.L2Boost(40)),
    ],
)
def test_it_equals_the_estimator_on_a_table_prepared_by_hand(answer, options, model):
    X = cars().drop(columns="name")
    y, origin = X.pop("mpg"), X.pop("origin")
    raw = X.assign(**{f"origin={o}": origin == o for o in ("europe", "japan")})
    raw.insert(3, "horsepower is missing", raw["horsepower"].isna())
    X = raw.fillna(raw.median())
    expected = dict(model.fit(X, y).summary()["coefficient"])
    result = answer(CARS, *options)
    assert result["intercept"] == pytest.approx(expected.pop("(intercept)"))
    assert result["coefficients"] == pytest.approx(expected)
    assert set(result["selected"]) == {re.split("=| is ", term)[0] for term in expected}
    assert result["rows_used"] == 398
    predicted = cross_val_predict(
        make_pipeline(SimpleImputer(strategy="median"), model),
        raw,
        y,
        cv=KFold(10, shuffle=True, random_state=0),
    )
    assert_allclose(result["held_out"]["rmse"], np.sqrt(np.mean((predicted - y) ** 2)))


@pytest.mark.parametrize("method", METHODS)
def test_every_method_prints_and_draws_its_answer(run, answer, tmp_path, method):
    picture = tmp_path / "fit.png"
    options = ["--method", method, *["--n-resamples", "8"] * (method == "bolasso")]
    status, out, _ = run(CARS, "--target", "mpg", *options, "--plot", str(picture))
    assert (status, picture.read_bytes()[1:4]) == (0, b"PNG")
    assert METHODS[method].title in out
    result = answer(CARS, *options)
    assert {"weight", "model_year"} <= set(result["selected"])
    assert result["held_out"]["rmse"] < 3.7


def births():
    table = pd.read_csv(TESTS / "data/birthwt.csv")
    race = np.select([table.pop("race_black") == 1, table.pop("race_other") == 1], ["b", "o"], "w")
    return table.assign(race=race)


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ((0, 1), ["0", "1"]),
        ((9, 10), ["9", "10"]),
        (("no", "Yes"), ["no", "Yes"]),
        ((False, True), ["False", "True"]),
    ],
)
def test_two_values_are_classes(answer, labels, classes):
    table = births()
    X, y = real_data("birthwt")
    expected = ps.LogisticLasso(0.02, feature_groups=[[2, 3]]).fit(X, y)
    table["low"] = np.array(labels)[table["low"]]
    result = answer(table.to_csv(index=False), "--alpha", "0.02", target="low")
    assert (result["family"], result["classes"]) == ("binomial", classes)
    assert "binomial" in result["notes"][-1]
    assert result["coefficients"]["race=b"] == pytest.approx(expected.coef_[2])
    assert 0.6 < result["held_out"]["auc"] < 0.8


def test_a_factor_enters_whole_whichever_level_is_the_base(answer):
    table = cars().dropna().groupby("origin").head(60)
    renamed = table.replace({"origin": {"europe": "west"}})
    first, second = (answer(t.to_csv(index=False), "--alpha", "0.03") for t in (table, renamed))
    assert {"origin=japan", "origin=usa"} <= set(first["coefficients"])
    assert second["coefficients"]["origin=west"] == pytest.approx(
        -first["coefficients"]["origin=japan"]
    )
    assert first["held_out"] == pytest.approx(second["held_out"])


def test_it_says_why_a_separable_path_ends(answer):
    table = pd.DataFrame({"x": np.r_[-20:-10, 10:20], "y": np.arange(20) // 10})
    result = answer(table.to_csv(index=False), "--criterion", "bic", target="y")
    assert result["notes"][-1].startswith("The path ends early. It explains over 99.9%")


def test_counts_are_poisson_only_when_asked(answer):
    text = (TESTS / "data/biochemists.csv").read_text()
    assert answer(text, target="art")["family"] == "gaussian"
    result = answer(text, "--family", "poisson", target="art")
    expected = ps.PoissonLasso().fit(*real_data("biochemists"))
    assert result["coefficients"]["ment"] == pytest.approx(expected.coef_[4])


def test_one_class_of_many_against_the_rest(run, answer):
    status, _, error = run(CARS, "--target", "origin")
    assert status == 1
    assert "not 3 (europe, japan, usa)" in error
    result = answer(CARS, "--positive", "USA", target="origin")
    assert result["classes"] == ["the rest", "usa"]
    assert result["coefficients"]["displacement"] > 0
    _, _, error = run(CARS, "--target", "origin", "--positive", "usa", "--method", "lars")
    assert "no binomial form" in error


def test_products_in_the_json_reproduce_the_fit(answer):
    table = cars().dropna().drop(columns=["name", "origin"])
    result = answer(table.to_csv(index=False), "--method", "stepwise", "--interactions")
    fitted = result["intercept"]
    for term, value in result["coefficients"].items():
        names = term.split(":")
        centers = [result["centers"][name] for name in names] if len(names) > 1 else 0
        fitted += value * (table[names] - centers).prod(axis=1)
    assert result["centers"]
    assert 1 - (table["mpg"] - fitted).var() / table["mpg"].var() == pytest.approx(
        result["moves"][-1]["r2"]
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--method lars --alpha 1", "--alpha applies only to"),
        ("--method forward --direction both", "--direction applies only to --method stepwise."),
        ("--method stepwise --keep name", "no predictor 'name'"),
        ("--method stepwise --size 2 --criterion aic", "not both"),
        ("--plot table.csv", ".png"),
        ("--plot nowhere/fit.png", "no folder"),
    ],
)
def test_an_option_that_does_not_fit_is_named(run, options, message):
    status, out, error = run(CARS, "--target", "mpg", *options.split())
    assert (status, out, error.count("\n")) == (1, "", 1)
    assert message in error


def test_it_says_what_it_did_to_the_table(run):
    table = cars().assign(car_id=range(398), blank=np.nan)
    table.loc[:4, "mpg"] = table.loc[10:15, "origin"] = None
    status, out, _ = run(table.to_csv(index=False), "--target", "mpg")
    assert status == 0
    for line in [
        "Dropped rows without a target: 5 of 398.",
        "with the median: horsepower (6 with 92).",
        "a level of their own: origin (6).",
        "Treated as a factor: origin (4 levels, against usa).",
        "Left out as an identifier: name, car_id.",
        "Left out as empty: blank.",
        "from 393 rows",
        "Held-out error",
    ]:
        assert line in out


def shouting():
    table = cars()
    table.loc[::7, "origin"] = table["origin"].str.upper() + " "
    table.loc[1, "origin"], table.loc[2, "origin"] = "usa.", "\uff55sa"
    return table.to_csv(index=False)


def thousands_points():
    weight = cars()["weight"].map(lambda pounds: f"{pounds:,}".replace(",", "."))
    return cars().assign(weight=weight).to_csv(index=False, sep=";", decimal=",")


SAVED_AS = {
    "bom and crlf": lambda: "\ufeff" + CARS.replace("\n", "\r\n"),
    "gzip": lambda: gzip.compress(CARS.encode()),
    "tabs": lambda: cars().to_csv(index=False, sep="\t"),
    "decimal commas": lambda: cars().to_csv(index=False, sep=";", decimal=","),
    "title and blank rows": lambda: "Cars,,\n\n" + CARS + "\n,,,,,,,,\n",
    "spaces": lambda: CARS.replace(",", " , "),
    "question marks": lambda: cars().to_csv(index=False, na_rep="?"),
    "pandas index": lambda: cars().to_csv(),
    "R row names": lambda: cars().to_csv(index_label=False),
    "trailing commas": lambda: CARS.replace("\n", ",\n").replace("name,", "name"),
    "levels typed carelessly": shouting,
    "thousands points": thousands_points,
    "quoted decimal commas": lambda: cars().to_csv(index=False, decimal=",", na_rep="?"),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_result(answer, form):
    clean = answer(CARS, "--alpha", "0.1")["coefficients"]
    assert answer(SAVED_AS[form](), "--alpha", "0.1")["coefficients"] == pytest.approx(clean)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (CARS, ["--target", "mpgg"], "Did you mean 'mpg'"),
        (CARS, ["--target", "origin"], "must hold numbers"),
        (CARS, [], "--target"),
        (CARS, ["--target", "mpg", "--method", "magic"], "--method"),
        (CARS, ["--target", "mpg", "--alpha", "-1"], "alpha"),
        (CARS, ["--target", "mpg", "--alpha", "x"], "--alpha"),
        (CARS, ["--target", "mpg", "--criterion", "x"], "criterion"),
        (CARS, ["--target", "mpg", "--l1-ratio", "1"], "elastic-net"),
        (CARS, ["--target", "mpg", "--ignore", "mpg"], "cannot be ignored"),
        (CARS.replace(",3504,", ",heavy,"), ["--target", "mpg"], "row 2 has 'heavy'"),
        (CARS.replace(",3504,", ',"3,504",'), ["--target", "mpg"], "row 2 has '3,504'"),
        (CARS.replace(",3504,", ",inf,"), ["--target", "mpg"], "infinite value in row 2"),
        (CARS.replace(",3693,", ",3,693,"), ["--target", "mpg"], "line 3"),
        (CARS.replace("weight", "mpg"), ["--target", "mpg"], "more than one column"),
        (CARS.encode("utf-16"), ["--target", "mpg"], "UTF-8"),
        (gzip.compress(CARS.encode())[:900], ["--target", "mpg"], "Cannot read"),
        ("", ["--target", "y"], "needs a header"),
        ("x,y\n", ["--target", "y"], "needs a header"),
        ("x,y\n1,2\n2,\n", ["--target", "y"], "3 are needed"),
        ("x,y\na,1\nb,2\nc,4\n", ["--target", "y"], "No column is left"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mistake_gets_one_line_that_names_it(run, content, options, cause):
    status, out, error = run(content, *options)
    assert (status > 0, out, error.count("\n")) == (True, "", 1)
    assert cause in error


def test_names_from_the_file_stay_text(run):
    table = cars().rename(columns={"weight": "[bold]kg:smile:\x1b[2J"})
    out = run(table.to_csv(index=False), "--target", "mpg")[1]
    assert "[bold]kg:smile:\\x1b[2J" in out
    assert "\x1b" not in out


def test_a_factor_with_many_levels_and_one_of_numbers(answer):
    rng = np.random.default_rng(0)
    shop = rng.integers(200, size=2000)
    table = pd.DataFrame({"shop": shop, "y": 9.0 * (shop == 17) + rng.normal(0, 0.1, 2000)})
    result = answer(table.to_csv(index=False), "--factor", "shop", "--alpha", "0.01", target="y")
    assert len(result["coefficients"]) == 199
    assert next(iter(result["coefficients"])) == "shop=17"


def test_held_out_error_claims_no_skill_on_noise(answer):
    gains = []
    for seed in range(4):
        table = pd.DataFrame(draw(30, 100, seed)[0]).add_prefix("x")
        table["y"] = np.random.default_rng(seed + 50).standard_normal(30)
        error = answer(table.to_csv(index=False), target="y")["held_out"]
        gains.append(error["baseline_rmse"] - error["rmse"])
    assert np.mean(gains) <= 0


def test_the_module_runs_as_a_program(tmp_path):
    command = [sys.executable, "-m", "parsimon", "fit", "--target", "mpg"]
    assert "weight" in subprocess.check_output([*command, AUTO_MPG], text=True)
    missing = subprocess.run([*command, tmp_path / "none.csv"], capture_output=True, text=True)
    assert missing.returncode == 1
    assert missing.stderr.startswith("Error: Cannot read")


@pytest.mark.parametrize(
    ("command", "key", "options", "expected"),
    [
        ("intervals", "intervals", ["--level", "0.9"], partial(ps.intervals, level=0.9)),
        ("drop", "drop_test", ["--eliminate"], partial(ps.drop_test, eliminate=True)),
        (
            "drop",
            "drop_test",
            ["--method", "forward", "--n-resamples", "20", "--column", "Weight"],
            partial(
                ps.drop_test, estimator=ps.Stepwise(direction="forward"), n_resamples=20, columns=2
            ),
        ),
        (
            "importance",
            "importance",
            ["--n-estimators", "9"],
            partial(ps.forest_importance, n_estimators=9),
        ),
    ],
)
def test_an_analysis_prints_and_draws_what_its_function_returns(
    run, tmp_path, command, key, options, expected
):
    table, picture = cars()[["mpg", "cylinders", "acceleration", "weight"]], tmp_path / "a.svg"
    given = table.to_csv(index=False), "--target", "mpg", *options
    status, out, _ = run(*given, "--plot", str(picture), command=command)
    assert (status, "weight" in out, "weight" in picture.read_text()) == (0, True, True)
    found = pd.DataFrame(json.loads(run(*given, "--json", command=command)[1])[key])
    wanted = expected(table.iloc[:, 1:], table["mpg"]).select_dtypes(float)
    assert_allclose(found.set_index("term").loc[wanted.index, wanted.columns], wanted)


@pytest.mark.parametrize("command", ["intervals", "drop", "importance"])
def test_an_analysis_takes_classes_and_factors(run, command):
    options = ["--n-resamples", "20"] * (command == "drop")
    status, out, _ = run(births().to_csv(index=False), "--target", "low", *options, command=command)
    assert (status, "race" in out) == (0, True)


def test_q_is_a_count_for_stability_and_a_power_for_the_bridge(run, answer):
    result = answer(CARS, "--method", "stability", "--q", "2", "--n-resamples", "5")
    assert (result["q"], result["bound"]) == (2, pytest.approx(2**2 / (0.5 * 8)))
    assert "whole number" in run(CARS, "--target", "mpg", "--method", "stability", "--q", "2.5")[2]
    lasso, bridge, root = (
        answer(CARS, "--alpha", "0.3", *options)["coefficients"]
        for options in ([], ["--method", "bridge", "--q", "1"], ["--method", "bridge", "--q", ".5"])
    )
    assert bridge == pytest.approx(lasso)
    assert root != pytest.approx(lasso)
