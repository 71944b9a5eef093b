"""What `select` takes, and that `predict` applies what the fit learned and guesses nothing."""

import io

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from oracles import TESTS

import parsimon as ps

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "grade": RNG.choice(["Poor", "Average", "Very good"], 90),
        "size": RNG.integers(900, 4000, 90),
        "rate": RNG.uniform(1, 9, 90).round(2),
    }
)
Y = TABLE["size"] / 500 + TABLE["rate"] + 3 * (TABLE["grade"] == "Poor") + RNG.normal(0, 0.1, 90)


@pytest.fixture(scope="module")
def answer():
    return ps.select(TABLE.assign(y=Y), "y")


@pytest.mark.parametrize(
    ("X", "y"),
    [
        (TABLE, Y),
        (TABLE, Y.to_numpy()[:, None]),
        (TABLE, Y.tolist()),
        (TABLE, Y.to_frame("price")),
        (TABLE.assign(price=Y), Y.rename("price")),
        (pl.from_pandas(TABLE), pl.Series("price", Y)),
        (pl.from_pandas(TABLE.assign(y=Y)).lazy(), "y"),
        (pa.Table.from_pandas(TABLE.assign(y=Y)), "y"),
        (dd.from_pandas(TABLE, npartitions=2), dd.from_pandas(Y, npartitions=2)),
    ],
)
def test_any_container_gives_the_answer(answer, X, y):
    assert ps.select(X, y).coefficients.to_dict() == pytest.approx(answer.coefficients.to_dict())


@pytest.mark.parametrize(
    ("y", "cause"),
    [(Y[::-1], "another order"), (Y[:5], "each of the 90 rows"), (["a", "b"], "one")],
)
def test_a_y_that_does_not_match_is_refused(y, cause):
    with pytest.raises(ValueError, match=cause):
        ps.select(TABLE, y)


def test_a_mask_is_missing_values():
    X = TABLE[["size", "rate"]].to_numpy()
    is_masked = RNG.random(X.shape) < 0.1
    y = np.ma.array(Y.to_numpy(), mask=np.arange(90) < 4)
    found = ps.select(np.ma.array(np.where(is_masked, 1e6, X), mask=is_masked), y)
    expected = ps.select(np.where(is_masked, np.nan, X)[4:], Y[4:].to_numpy())
    assert found.coefficients.to_dict() == pytest.approx(expected.coefficients.to_dict())
    assert found.selected


@pytest.mark.parametrize(
    "classes", [[0, 1], [0.0, 1.0], [False, True], ["0", "x"], [1.5, 2.5], pd.Categorical([3, 7])]
)
def test_classes_come_back_as_they_went_in(classes):
    y = pd.Series(classes).take((Y.median() < Y).astype(int)).reset_index(drop=True)
    found = ps.select(TABLE, y).predict(TABLE)
    assert found.dtype == y.to_numpy().dtype
    assert (found == y).mean() > 0.9


@pytest.mark.parametrize(
    "last", ["Average,1000,2", "Very good,,", "Total,1000,2", "NA,NA,NA", "no grade: ask,,"]
)
@pytest.mark.filterwarnings("ignore:.*not seen before")
def test_the_last_row_is_predicted_whatever_it_says(answer, tmp_path, last):
    (path := tmp_path / "t.csv").write_text("grade,size,rate\n" + "Poor,2000,3\n" * 30 + last)
    assert answer.predict(path).size == 31
    pd.read_csv(path, na_filter=False).to_excel(tmp_path / "t.xlsx", index=False)
    assert_allclose(answer.predict(tmp_path / "t.xlsx"), answer.predict(path))


def test_numbers_are_read_as_the_fit_saw_them(answer, tmp_path):
    table, new = tmp_path / "t.csv", tmp_path / "new.csv"
    TABLE.assign(y=Y).to_csv(table, index=False, sep=";", decimal=",")
    continental = ps.select(table, "y")
    expected = answer.predict({"grade": ["Poor"], "size": [1250], "rate": [2]})
    for others in ("", "Poor;950;2,5\n"):
        new.write_text(f"grade;size;rate\nPoor;1.250;2\n{others}")
        assert_allclose(continental.predict(new)[0], expected)
    with pytest.raises(ValueError, match=r"row 2 has '1\.250'.*saw decimal points"):
        answer.predict(new)
    assert_allclose(answer.as_written(decimal=",").predict(new)[0], expected)


def test_the_unit_is_the_one_that_the_fit_saw(answer):
    priced = ps.select(TABLE.assign(size=TABLE["size"].map("${:,}".format)), Y)
    assert_allclose(priced.predict(TABLE), answer.predict(TABLE))
    with pytest.raises(ValueError, match=r"fitted in \$, but row 0 has '€900'"):
        priced.predict(TABLE.assign(size="€900"))


@pytest.mark.parametrize("size", [9000, 2.5])
def test_a_value_far_outside_the_fit_is_warned_of(answer, size):
    with pytest.warns(UserWarning, match=f"size is far outside.*1 row: row 1 has {size}"):
        answer.predict({"grade": ["Poor"] * 2, "size": [4100, size], "rate": [2, 2]})


def test_written_identifiers_are_exact(run, tmp_path):
    table = TABLE.assign(id=pd.array([None, *range(2**53 + 1, 2**53 + 90)], "Int64"), y=Y)
    ps.select(table, "y").save(model := tmp_path / "m.json")
    table.to_parquet(path := tmp_path / "t.parquet")
    for content in (table.to_csv(index=False), path):
        out = run(content, command=["predict", str(model)])[1]
        found = pd.read_csv(io.StringIO(out), dtype=str)["id"]
        assert found[1:].tolist() == table["id"][1:].astype(str).tolist()


def test_a_stored_model_of_format_2_predicts_by_its_coefficients():
    model = ps.load(TESTS / "saved/policies-v2.json")
    new = pd.DataFrame({"x": [10.5, -999], "price": ["$1,250", "(20.00)"], "zone": ["NA", "EU"]})
    new["when"] = ["03/01/2022", "2022-01-08"]
    terms = pd.DataFrame({"x": [10.5, model.answer["columns"][0]["fill"]], "price": [1250, -20]})
    terms = terms.assign(**{"x is missing": [0, 1], "zone=NA": [1, 0], "zone=EU": [0, 1]})
    terms["when (weekday)=Mon"], terms["when (weekday)=Sat"] = [1, 0], [0, 1]
    origin = pd.Timestamp(model.answer["columns"][-1]["origin"], unit="s")
    terms["when (days)"] = (pd.to_datetime(["2022-01-03", "2022-01-08"]) - origin).days
    terms = terms.reindex(columns=model.coefficients.index, fill_value=0)
    assert_allclose(model.predict(new), terms @ model.coefficients + model.intercept)


@pytest.mark.parametrize(
    "cells", [["1,5", "2,25", "3"], ["1.5 kg", "2.25 kg", "3 kg"], ["1.5", "2.25", "3"]], ids=str
)
def test_a_file_of_one_column_is_not_split(tmp_path, cells):
    model = ps.select({"rate": TABLE["rate"].map("{} kg".format), "y": Y}, "y")
    (path := tmp_path / "t.csv").write_text("\n".join(["rate", *cells]))
    assert_allclose(model.predict(path), model.predict({"rate": [1.5, 2.25, 3]}))
    path.write_text("\n".join(["rate", "heavy", "1", "2", "3", "4"]))
    with pytest.raises(ValueError, match="row 2 has 'heavy'"):
        model.predict(path)
