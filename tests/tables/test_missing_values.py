"""Codes for missing values, and being missing as a term."""

import numpy as np
import pandas as pd
import pytest
from generated_tables import read_column
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import parsimon as ps
from parsimon.tables import encode
from parsimon.tables.gaps import imputed_from

RNG = np.random.default_rng(0)
NEAR_10, SKEWED = RNG.normal(10, 1, 100).round(2), RNG.exponential(200, 100).round()
SIGNED, SCALE = RNG.normal(0, 8, 100).round(1), RNG.integers(1, 6, 100)


@pytest.mark.parametrize(
    ("rest", "extra", "codes"),
    [
        (NEAR_10, [-999] * 3, ["-999"]),
        (NEAR_10, [-1] * 2, ["-1"]),
        (NEAR_10, [99, 99, 999, 999], ["99", "999"]),
        (NEAR_10, [999.9] * 2, ["999.9"]),
        (SKEWED, [-200] * 9, ["-200"]),
        (SIGNED, [-99] * 2, ["-99"]),
        (SCALE, [-9, -9, -8, -8], ["-9", "-8"]),
        (SCALE % 2, [9] * 4, ["9"]),
        (NEAR_10, [-999], []),  # It is not repeated.
        (NEAR_10, [0] * 30, []),
        (NEAR_10, [500] * 30, []),
        (NEAR_10, [-37] * 30, []),
        (SIGNED, [-200] * 3, []),  # Others are negative too.
        (SKEWED, [999] * 3, []),
        (SCALE, [9] * 3, []),
        (SCALE % 2, [-1] * 30, []),
        (np.ones(50), [-1] * 50, []),
        (RNG.integers(18, 90, 100), [99] * 2, []),
    ],
)
@pytest.mark.parametrize("held", [float, str])
def test_a_code_is_conventional_repeated_and_far_off(rest, extra, codes, held):
    cells = np.append(rest, extra).astype(held)
    reading, terms = read_column(cells)
    assert list(reading.codes) == codes
    assert_array_equal(terms["x"][len(rest) :], [np.median(rest)] * len(extra) if codes else extra)
    assert_array_equal(read_column(cells, missing=["none"])[1]["x"], cells.astype(float))


def test_named_codes_hold_everywhere_or_in_one_column():
    table = pd.DataFrame({"a": NEAR_10, "b": SCALE, "c": RNG.choice(["u", "v", "refused"], 100)})
    table["y"] = np.where(np.arange(100) < 7, 77, NEAR_10 + SCALE)
    answer = ps.select(table, "y", missing={"b": 5, "c": "refused", "y": [77]}, keep="c")
    assert answer.answer["rows_used"] == 93
    assert "b is missing" in answer.coefficients
    assert "refused" not in "".join(answer.coefficients.index)
    coded, blank = table.assign(b=5, c="refused"), table.assign(b=np.nan, c=None)
    assert_array_equal(answer.predict(coded), answer.predict(blank))
    assert ps.select(table, "y", missing=77).answer["rows_used"] == 93


def test_a_code_in_the_target_drops_its_rows_and_leaves_two_classes():
    data = encode(pd.DataFrame({"x": NEAR_10, "y": np.r_[[-200] * 4, SCALE[4:] % 2]}), "y")
    assert (data.family.name, data.y.size) == ("binomial", 96)
    assert "Took codes in the target 'y' as missing: -200 in 4 rows." in data.notes


def test_being_missing_can_be_the_signal():
    rng = np.random.default_rng(1)
    is_missing = rng.random(1500) < 0.2
    income = np.where(is_missing, np.nan, rng.normal(100, 20, 1500))
    bad = rng.random(1500) < np.where(is_missing, 0.57, 0.25)
    answer = ps.select({"income": income, "age": rng.normal(40, 9, 1500), "bad": bad}, "bad")
    assert answer.selected == ["income"]
    assert answer.coefficients.index.tolist() == ["income is missing"]
    chances = answer.predict_proba({"income": [np.nan, 90]})[:, 1]
    assert_allclose(chances, [bad[is_missing].mean(), bad[~is_missing].mean()], atol=0.005)


def test_one_blank_makes_no_term():
    assert read_column([*NEAR_10, np.nan])[1].columns.tolist() == ["x"]


@pytest.mark.parametrize("held", [np.asarray, sparse.csc_array])
def test_a_fold_fills_and_judges_by_its_own_rows(held):
    # Beside all the values -10 is far below the middle, but not beside those from 0 to 60.
    x = np.r_[0, 50, 51, 52, 60, np.linspace(1, 2, 30), -10, -10, np.nan, np.nan]
    data = encode(pd.DataFrame({"x": x}), None)
    assert data.X[-4:].tolist() == [[np.median(x[:35]), 1]] * 4

    def seen_from(train):
        return sparse.csc_array(imputed_from(held(data.X), data.gaps, train)).toarray()[-4:]

    assert_allclose(seen_from(np.arange(5, 16)), [[x[10], 1]] * 4)
    assert_allclose(seen_from(np.r_[0:5, 35]), [[-10, 0], [-10, 0], [50.5, 1], [50.5, 1]])
