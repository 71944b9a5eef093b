"""What an answer measures itself against, and which columns it says could replace its own."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from oracles import AUTO_MPG

import parsimon as ps

CARS = pd.read_csv(AUTO_MPG)
KEEP = ["weight", "model_year", "origin"]


def test_the_baseline_with_kept_columns_is_the_mean_alone():
    answer = ps.select(CARS, "mpg", keep=KEEP)
    sentence = "against 7.824 for the mean alone and 3.351 for only the columns that you keep."
    for text in (repr(answer), answer.report()):
        assert f"{sentence} That explains 81% of the variance." in text
    assert answer.comparison.loc[["forced", "empty"], "size"].tolist() == [3, 0]


@pytest.mark.parametrize(
    ("family", "way"),
    [
        *product(["gaussian", "binomial", "poisson"], ["gaps", "time"]),
        *product(["gaussian"], ["moments", "streamed"]),
    ],
)
def test_keeping_a_column_does_not_move_the_baseline(family, way):
    rng = np.random.default_rng(0)
    data = pd.DataFrame(rng.standard_normal((5000 if way == "moments" else 60, 2))).add_prefix("x")
    eta = data["x0"] + rng.standard_normal(len(data)) / 2
    data["y"] = {"gaussian": eta, "binomial": eta > 0, "poisson": np.exp(eta) // 1}[family]
    options = {"family": family}
    if way == "gaps":
        data.loc[::7, "x0"] = np.nan
    elif way == "time":
        data["year"] = 1900 + data.index
        options["time"] = "year"
    elif way == "streamed":
        import dask.dataframe as dd

        data = dd.from_pandas(data, npartitions=1)
    free = ps.select(data, "y", **options).comparison
    forced = ps.select(data, "y", keep="x0", **options).comparison
    assert "forced" not in free.index
    assert forced.loc["empty", "error"] == pytest.approx(free.loc["empty", "error"])
    assert forced.loc["forced", "error"] < 0.9 * forced.loc["empty", "error"]


def test_the_dense_model_has_the_same_baselines():
    rng = np.random.default_rng(1)
    data = pd.DataFrame(rng.standard_normal((120, 60))).add_prefix("x")
    data["y"] = data.sum(axis=1) + 8 * data["x0"] + 4 * rng.standard_normal(120)
    dense = ps.select(data, "y", keep="x0").dense
    assert dense.held_out["baseline_rmse"] == pytest.approx(data["y"].std(), rel=0.02)
    assert "for only the columns that you keep" in repr(dense)
    assert "beyond x0, which you asked to keep" in repr(dense)


def test_a_first_release_model_does_not_call_its_kept_columns_the_mean():
    answer = ps.select(CARS, "mpg", keep=KEEP).answer
    *rivals, forced, _ = answer["comparison"]
    answer["comparison"] = [*rivals, forced | {"method": "empty"}]
    answer["held_out"]["baseline_rmse"] = forced["error"] ** 0.5
    page = ps.Selection(answer).report()
    assert "against 3.351 for only the columns that you keep.<" in page
    assert "No columns" not in page


@pytest.mark.parametrize("levels", [("yes", "no"), ("no", "yes")])
def test_a_factor_has_the_stand_ins_of_its_closest_term(run, tmp_path, levels):
    rng = np.random.default_rng(0)
    site = np.repeat(["big", "mid", "small"], [100, 60, 40])
    is_small = site == "small"
    data = pd.DataFrame({"site": site, "depth": rng.normal(0, 0.25, 200) - is_small})
    data["coastal"] = np.where(is_small ^ (np.arange(200) % 50 == 0), *levels)
    data["y"] = 5 * (site == "mid") + is_small + rng.normal(0, 0.1, 200)
    coastal = abs(np.corrcoef(is_small, data["coastal"] == "yes")[0, 1])
    depth = abs(np.corrcoef(is_small, data["depth"])[0, 1])

    report = tmp_path / "report.html"
    options = "--target", "y", "--report", str(report)
    _, out, _ = run(data.to_csv(index=False), *options, command="select")
    assert out.index("site=mid") < out.index("site=small")  # The first term is not the closest.
    for text in (out, report.read_text("utf-8")):
        assert f"Stand-ins for site: coastal ({coastal:.2f}), depth ({depth:.2f})." in text


def test_the_closest_stand_ins_are_listed_whichever_term_they_follow():
    rng = np.random.default_rng(0)
    site = np.repeat(["a", "b", "c"], [100, 60, 40])
    data = pd.DataFrame({f"b{k}": rng.normal(site == "b", 0.27) for k in range(5)})
    data["c"] = rng.normal(site == "c", 0.15)
    data["y"] = rng.normal(5 * (site == "b") + 2 * (site == "c"), 0.1)
    found = ps.select(data.assign(site=site), "y").stand_ins["site"]
    assert len(found) == 5
    assert next(iter(found)) == "c"
    assert list(found.values()) == sorted(found.values(), reverse=True)


def test_under_the_lasso_each_level_has_its_own_frequency():
    rng = np.random.default_rng(0)
    level = rng.permutation(np.arange(400) % 40)
    y = np.isin(level, [3, 7, 11, 20]) * 1.3 + rng.standard_normal(400)
    answer = ps.select(pd.DataFrame({"site": [f"s{k}" for k in level], "y": y}), "y")
    assert answer.method != "subset"
    assert min(answer.answer["term_frequency"].values()) < answer.frequency["site"] - 0.1
