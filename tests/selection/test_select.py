"""`select` and `compare`: right answers, honest errors, and nothing learned from held-out rows."""

import json
import signal
import subprocess
import sys
from html.parser import HTMLParser

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from oracles import AUTO_MPG, real_data
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import parsimon as ps
from benchmarks.answers import Scene, selected
from parsimon.estimators import parameters
from parsimon.selection import sample
from parsimon.selection.candidates import Candidates
from parsimon.selection.procedure import Procedure
from parsimon.tables.gaps import Gap

CARS = pd.read_csv(AUTO_MPG)


def table(n=150, p=8, seed=0, slopes=(2, -1)):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.standard_normal((n, p))).add_prefix("x")
    return X.assign(y=X.iloc[:, : len(slopes)] @ np.array(slopes) + rng.standard_normal(n))


def test_the_cars_get_least_squares_on_three_columns():
    answer = ps.select(CARS, target="MPG")
    assert answer.selected == ["weight", "model_year", "origin"]
    X = pd.get_dummies(CARS[answer.selected], prefix_sep="=")[answer.coefficients.index]
    fit = LinearRegression().fit(X, CARS["mpg"])
    assert_allclose([answer.intercept, *answer.coefficients], [fit.intercept_, *fit.coef_])
    assert_allclose(answer.predict(CARS), fit.predict(X))
    assert answer.frequency.min() > 0.9
    correlation = CARS["weight"].corr(CARS["displacement"])
    assert answer.stand_ins["weight"]["displacement"] == pytest.approx(correlation)
    assert answer.dense is None
    for same in (AUTO_MPG, pl.from_pandas(CARS), CARS.set_axis([0] * 398)):
        assert_allclose(ps.select(same, "mpg").coefficients, answer.coefficients)


@pytest.mark.parametrize(
    "scene", [Scene(100, 10, 3, 0.35, 3.5), Scene(100, 300, 3, 0.35, 3.5)], ids=str
)
def test_few_true_columns_are_found_and_the_error_is_honest(scene):
    rows = []
    for seed in range(6):
        X, y, beta = scene.draw(seed)
        answer, coef = selected(X, y)
        rows.append([*scene.judge(beta, answer.intercept, coef), answer.held_out["rmse"] ** 2])
    wrong, error, reported = np.mean(rows, axis=0)
    assert wrong < 0.4
    assert reported == pytest.approx(error, rel=0.12)


@pytest.mark.parametrize("family", ["gaussian", "binomial", "poisson"])
def test_on_noise_nothing_is_found(family):
    data = table(80, 30, slopes=())
    data["y"] = {"gaussian": data.y, "binomial": data.y > 0, "poisson": np.exp(1.5 * data.y) // 1}[
        family
    ]
    answer = ps.select(data, "y", family=family)
    assert (answer.selected, answer.dense) == ([], None)
    assert "Nothing was found" in repr(answer)
    assert "Nothing was found" in answer.report()
    errors = answer.comparison["error"]
    assert errors["select"] > 0.999 * errors["empty"]
    assert len(set(answer.predict(data[["x3"]]))) == 1


def test_many_small_effects_get_many_columns_and_a_dense_offer():
    scene = Scene(150, 120, 120, 0.0, 4.0)
    X, y, beta = scene.draw(1)
    answer, coef = selected(X, y)
    assert len(answer.selected) > 20
    assert "dense model predicts clearly better" in repr(answer)
    dense = answer.dense.coefficients[[f"x{j}" for j in range(120)]].to_numpy()
    assert scene.variance(dense - beta) < scene.variance(coef - beta) < 0.8 * scene.variance(beta)


@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_fold_has_no_say_in_the_model_that_it_tests(is_ordered):
    data = table(60, 12, slopes=[0.4] * 6)

    def tested_by_fold_6(spoil):
        X, y = data.iloc[:, :-1].to_numpy(copy=True), data["y"].to_numpy(copy=True)
        X[spoil], y[spoil] = 100 * X[spoil] + 5, 50.0
        design = parameters.design(X, y, None)
        rows = sample.TableSample(design, {0: Gap(np.arange(0, 60, 4))}, is_ordered, 0)
        procedure = Procedure(rows, Candidates(np.arange(12), np.zeros(12, bool), 60, 1.0))
        procedure.train()
        train = next(train for train, test in procedure.outer if test == 6)
        path, point = procedure.trained[train].fits.locate(procedure.choose(train))
        curve = procedure.curve(train, "lasso").errors.ravel()
        return rows.by_row.rows(1 - procedure.counts(train)), [*path.point(point), *curve]

    unseen, before = tested_by_fold_6([])
    assert unseen.tolist() == list(range(36, 60)) if is_ordered else unseen.size == 6
    assert_allclose(tested_by_fold_6(unseen)[1], before, atol=1e-9)


def test_moments_give_the_answer_that_rows_do(monkeypatch):
    data = table(6000)
    by_moments = ps.select(data, "y")
    monkeypatch.setattr("parsimon.designs.memory._should_reduce", lambda *shape: False)
    by_rows = ps.select(data, "y")
    assert by_moments.held_out == pytest.approx(by_rows.held_out)
    assert by_moments.answer["runners_up"] == by_rows.answer["runners_up"]
    assert_allclose(by_moments.coefficients, by_rows.coefficients)


def test_columns_are_kept_ignored_and_weighted():
    data = table().assign(w=np.arange(150) % 3)
    answer = ps.select(data, "y", keep="x5", ignore=["x1"], weights="w")
    assert answer.selected == ["x0", "x5"]
    fit = LinearRegression().fit(data[answer.selected], data["y"], data["w"])
    assert_allclose(answer.coefficients, fit.coef_)
    scaled = ps.select(data.assign(w=1e6 * data["w"]), "y", keep="x5", ignore="x1", weights="w")
    assert scaled.held_out == pytest.approx(answer.held_out)


def test_copies_within_groups_are_no_evidence():
    data = table(30, 15, slopes=()).assign(patient=range(30))
    copies = data.loc[data.index.repeat(10)]
    assert ps.select(copies, "y", ignore="patient").selected
    assert not ps.select(copies, "y", groups="patient").selected


def test_time_order_exposes_a_relation_that_ended():
    data = table(300, slopes=()).assign(day=pd.date_range("2020", periods=300).astype(str))
    data["y"] += 3 * data["x0"] * (data.index < 100)
    shuffled = data.sample(frac=1, random_state=0)
    held_out = ps.select(shuffled, "y").held_out
    assert held_out["rmse"] < held_out["baseline_rmse"]
    held_out = ps.select(shuffled, "y", time="day").held_out
    assert held_out["rmse"] > held_out["baseline_rmse"]


@pytest.mark.parametrize(
    "leak", [lambda y: 2.3 * y + 1, np.exp, lambda y: (3 * y).round().astype(str) + "a"]
)
def test_a_column_that_all_but_equals_the_target_is_pointed_out(leak):
    data = table()
    assert not ps.select(data, "y").answer["look_alikes"]
    assert "copy all but equals y" in repr(ps.select(data.assign(copy=leak(data["y"])), "y"))


def test_separated_classes_get_a_finite_model_and_a_warning():
    data = table().assign(y=lambda data: np.where(data["x4"] > 0, "yes", "no"))
    answer = ps.select(data, "y")
    assert (answer.selected, answer.answer["look_alikes"]) == (["x4"], ["x4"])
    assert (answer.predict(data) == data["y"]).mean() > 0.98
    assert_allclose(answer.predict_proba(data)[:, 1] > 0.5, answer.predict(data) == "yes")


@pytest.mark.parametrize(
    ("data", "options", "cause"),
    [
        (table(9), {}, "needs 10 rows"),
        (table().assign(y=1.0), {}, "one value"),
        (table().assign(y=np.arange(150) < 2), {}, "only 2 rows"),
        (table(), {"weights": "x2"}, "negative in row"),
        (table(), {"keep": "x9"}, "no predictor 'x9'"),
        (table(), {"groups": "x1", "time": "x2"}, "not both"),
        ([1, 2], {}, "must be a frame"),
    ],
)
def test_what_cannot_be_done_is_explained(data, options, cause):
    with pytest.raises(ValueError, match=cause):
        ps.select(data, "y", **options)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.text += text


def test_names_stay_text_in_the_page_and_the_terminal(run, tmp_path):
    names = {
        "x0": "<script>a</script>",
        "x1": "$\\frac{$ [red]\x1b[2J 体重",
        "y": "</title><blink>",
    }
    content, report = table().rename(columns=names).to_csv(index=False), tmp_path / "a.html"
    status, out, _ = run(content, "--target", names["y"], "--report", str(report), command="select")
    assert (status, "\x1b" in out, "[red]\\x1b[2J 体重" in out) == (0, False, True)
    page = Page(report.read_text("utf-8"))
    assert not page.tags & {"script", "blink", "link"}
    assert all(name in page.text for name in (names["x0"], names["y"], "体重"))
    assert [link[:11] for link in page.links] == ["data:image/"] * 2
    fragment = Page(ps.select(tmp_path / "table.csv", names["y"])._repr_html_())
    assert (names["x0"] in fragment.text, "script" in fragment.tags) == (True, False)


@pytest.mark.skipif(sys.platform == "win32", reason="It sends a POSIX signal.")
def test_ctrl_c_stops_the_command_and_leaves_no_file(tmp_path):
    table(900, 900).to_csv(file := tmp_path / "table.csv", index=False)
    command = [sys.executable, "-m", "parsimon", "select", file, "--target", "y"]
    with subprocess.Popen(
        [*command, "--save", tmp_path / "m.json"], stderr=subprocess.PIPE
    ) as child:
        child.stderr.readline()
        child.send_signal(signal.SIGINT)
        assert b"Traceback" not in child.stderr.read()
    assert child.returncode == -signal.SIGINT
    assert list(tmp_path.iterdir()) == [file]


def test_the_command_prints_the_librarys_answer(run):
    options = "--target", "mpg", "--json", "--keep", "cylinders", "--seed", "3"
    answer = json.loads(run(AUTO_MPG.read_text(), *options, command="select")[1])
    expected = ps.select(CARS, "mpg", keep=["cylinders"], random_state=3)
    assert answer["coefficients"] == pytest.approx(expected.coefficients.to_dict())
    assert (answer["held_out"], answer["rows_used"]) == (pytest.approx(expected.held_out), 398)


def test_compare_equals_pipelines_that_impute_inside_each_fold():
    X, y = real_data("diabetes")
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    models, folds = {"ours": ps.Lasso(), "theirs": LinearRegression()}, KFold(2)
    found = ps.compare(X, y, models, cv=folds)
    assert found.index.tolist() == ["ours", "theirs", "all-columns", "empty"]
    for name, model in models.items():
        pipeline = make_pipeline(SimpleImputer(strategy="median", add_indicator=True), model)
        errors = -cross_val_score(pipeline, X, y, cv=folds, scoring="neg_mean_squared_error")
        assert_allclose(found.loc[name, ["error", "se"]], [errors.mean(), errors.std()])
    assert found.loc["all-columns", "error"] == pytest.approx(found.loc["theirs", "error"])
    assert found.loc["theirs", ["size", "stability"]].tolist() == [10, 1]


@pytest.mark.parametrize("target", [CARS["mpg"], CARS["mpg"].gt(25).map({True: "a", False: "b"})])
def test_compare_takes_text_and_counts_a_factor_once(target):
    found = ps.compare(CARS.drop(columns="mpg"), target, ["lasso", "ridge"], cv=3)
    assert found["size"].tolist()[1:] == [7, 7, 0]
    assert (found["error"][:-1] < found.loc["empty", "error"] / 2).all()


def test_compare_gives_groups_only_to_methods_that_select_whatever_their_titles():
    methods = {"shrunk": "ridge", "plain": ps.Ridge(), "ridge": "lasso"}
    methods["grouped"] = ps.Lasso(feature_groups=[[1, 2]])
    error = ps.compare(CARS[["weight", "origin"]], CARS["mpg"], methods, cv=3)["error"]
    assert_allclose(error[["shrunk", "ridge"]], error[["plain", "grouped"]], rtol=1e-10)


def test_compare_leaves_out_least_squares_where_there_is_none():
    data = table(30, 40)
    assert "all-columns" not in ps.compare(data.iloc[:, :-1], data["y"], cv=3).index
