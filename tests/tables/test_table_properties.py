"""What must hold of any table, whatever its columns, its blanks and its form."""

import warnings

import numpy as np
import pandas as pd
import pytest
from generated_tables import STREAMED, TARGETS, WHOLE, encoded, generated, held, matrix
from numpy.testing import assert_allclose, assert_array_equal
from pandas.testing import assert_frame_equal

import parsimon as ps
from parsimon.selection.saved import model_record
from parsimon.tables import encode, pieces

CASES = list(enumerate(TARGETS))


@pytest.fixture(autouse=True)
def small_pieces(monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 2_500)


def least_squares(data):
    """A model with every term, which the rows determine whatever their names and order."""
    X = np.column_stack([np.ones(data.y.size), data.X])
    intercept, *slopes = np.linalg.lstsq(X, data.y - 0.5)[0]
    record = model_record(data, data.terms, slopes, slopes, intercept)
    return ps.Selection(record | {"method": "subset", "held_out": {}})


def predicted(model, table):
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if model.family == "binomial":
            return model.predict_proba(table)[:, 1]
        return model.predict(table)


@pytest.mark.parametrize(("seed", "target"), CASES)
def test_the_terms_are_those_that_plain_code_makes(seed, target):
    table, money = generated(seed, target)
    found = matrix(encode(table, "y"))
    rows = table.assign(price=np.where(table["price"].isna(), np.nan, money))
    rows = rows.dropna(subset="y").reset_index(drop=True)
    rows["x"] = rows["x"].mask(rows["x"] == -999) if (rows["x"] == -999).sum() > 1 else rows["x"]
    rows["when (days)"] = (rows["when"] - rows["when"].min()).dt.days
    for name in ("x", "count", "price", "member", "when (days)"):
        values = rows[name].astype(float)
        assert_allclose(found.pop(name), values.fillna(values.median()))
        if values.isna().sum() >= 3:
            assert_array_equal(found.pop(f"{name.split()[0]} is missing"), values.isna())
    y = rows["y"].isin(["yes", "+"]) if target in ("labels", "signs") else rows["y"]
    assert_array_equal(found.pop("(y)"), y.astype(float))
    rows["when (month)"] = rows["when"].dt.strftime("%b")
    rows["when (weekday)"] = rows["when"].dt.strftime("%a")
    for term in found:
        name, level = term.split("=")
        assert_array_equal(found[term], rows[name].fillna("(missing)") == level)
    for name in ("zone", "gene", "postcode", "size"):
        sizes = rows[name].fillna("(missing)").value_counts()
        assert found.filter(like=f"{name}=").shape[1] == (sizes >= 3).sum() - 1


@pytest.mark.parametrize("form", WHOLE + STREAMED)
@pytest.mark.parametrize(("seed", "target"), CASES)
def test_every_form_gives_the_same_terms_whole_or_streamed(tmp_path, seed, target, form):
    table, _ = generated(seed, target)
    expected, found = encode(table, "y"), encoded(table, form, tmp_path)
    assert_frame_equal(matrix(found), matrix(expected))
    assert (found.identifiers, found.family) == (["PolicyNo", "name"], expected.family)
    assert found.response.classes == expected.response.classes
    assert found.response.class_type == expected.response.class_type
    if "semicolons" not in form:
        assert found.notes == expected.notes


@pytest.mark.parametrize("form", ["pandas", "csv", "streamed csv", "dask"])
@pytest.mark.parametrize(("seed", "target"), CASES)
def test_a_row_without_a_target_changes_nothing(tmp_path, seed, target, form):
    table, _ = generated(seed, target)
    others = generated(seed + 100, target, 60)[0].assign(zone="Mars", x=1e6, price="ask us")
    others["y"] = others["y"].mask(np.ones(60, bool))
    both = pd.concat([table, others]).sort_index(kind="stable").reset_index(drop=True)
    found, expected = encoded(both, form, tmp_path), encode(table.dropna(subset="y"), "y")
    assert_frame_equal(matrix(found), matrix(expected))
    assert found.recipe == expected.recipe


@pytest.mark.parametrize(("seed", "target"), CASES)
def test_names_and_order_change_no_prediction(seed, target):
    table, _ = generated(seed, target)
    table = table.dropna(subset="y")
    renamed = table.replace({"zone": {"EU": "zz", "NA": "b", "-": "a"}, "gene": {"AA": "wild"}})
    renamed = renamed.rename(columns={"x": "width", "when": "début"})
    shuffled = renamed.sample(frac=1, random_state=seed).iloc[:, ::-1]
    expected = predicted(least_squares(encode(table, "y")), table)
    assert expected.std() > 0.05
    assert_allclose(predicted(least_squares(encode(shuffled, "y")), renamed), expected, atol=1e-7)


@pytest.mark.parametrize(("seed", "target"), CASES)
def test_each_row_gets_its_own_prediction_in_any_form(tmp_path, seed, target):
    model = least_squares(encode(generated(seed, target)[0], "y"))
    new = generated(seed + 50, target, 40)[0].drop(columns="y")
    new.loc[39, new.columns != "name"] = None
    new.loc[39, "name"] = "Average"
    expected = [predicted(model, new.iloc[[k]])[0] for k in range(len(new))]
    for form in WHOLE:
        own = model.as_written(decimal=",") if form == "semicolons" else model
        assert_allclose(predicted(own, held(new, form, tmp_path)), expected, err_msg=form)


@pytest.mark.parametrize(("seed", "target"), CASES)
def test_a_saved_selection_predicts_in_the_type_of_its_target(tmp_path, seed, target):
    table = generated(seed, target)[0].dropna(subset="y")
    answer = ps.select(table, "y")
    answer.save(tmp_path / "m.json")
    again = ps.load(tmp_path / "m.json")
    assert again.answer == answer.answer
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        found, truth = again.predict(table), table["y"].to_numpy()
    assert found.dtype == truth.dtype
    if target == "number":
        assert np.corrcoef(found, truth)[0, 1] > 0.7
    else:
        assert (found == truth).mean() > 0.7
