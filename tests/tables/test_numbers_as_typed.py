"""Numbers as people type them."""

import numpy as np
import pandas as pd
import pytest
from generated_tables import read_column
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import parsimon as ps
from parsimon.tables import encode, read_table


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["$16,100.00", "$5.50", "-$3.00", "$ -"], [16100, 5.5, -3, 0], "$"),
        (["(1,200)", "350", "1,250,000"], [-1200, 350, 1250000], ""),
        (["($1,200)", "$(7)", "8"], [-1200, -7, 8], "$"),
        (["35,000", "42,000", "120,000"], [35000, 42000, 120000], ""),
        (["5 528,85", "12,5", "1\u202f000"], [5528.85, 12.5, 1000], ""),
        (["1.234,5 €", "2.000 €", "7 €"], [1234.5, 2000, 7], "€"),
        (["CHF 1'200.50", "CHF 3", "CHF 12\u2019000"], [1200.5, 3, 12000], "CHF"),
        (["₹12,34,567", "₹1,200", "₹5"], [1234567, 1200, 5], "₹"),
        (["67.4%", "5 %", "-0.5%", "0"], [0.674, 0.05, -0.005, 0], "%"),
        (["USD 10,000", "USD 250", "USD 1,500"], [10000, 250, 1500], "USD"),
        (["50000 kr", "120 kr", "7 kr"], [50000, 120, 7], "kr"),
        (["12 kg", "7.5kg", "80 kg"], [12, 7.5, 80], "kg"),
        (["1 year", "2 years", "10 Years"], [1, 2, 10], "year"),
        (["85 m2", "120 m2", "64.5 m2"], [85, 120, 64.5], "m2"),
        (["\uff11\uff12", "\uff13\uff0e\uff15", "\u22124"], [12, 3.5, -4], ""),
        (["1.5e3", "2E-2", "+.5", "7-"], [1500, 0.02, 0.5, -7], ""),
        (["0,125", "3,504", "1,000"], [0.125, 3.504, 1], ""),
        (["1:02:03", "0:45", "1 days 00:00:01.5"], [3723, 2700, 86401.5], "h:mm:ss"),
        (["9:30 AM", "12:15 am", "1:00 PM"], [34200, 900, 46800], "h:mm:ss"),
        (pd.to_timedelta([90, 3600, 5], unit="s"), [90, 3600, 5], "h:mm:ss"),
        (["TRUE", "false", "True"], [1, 0, 1], ""),
        ([3.504, "12,5", 7], [3.504, 12.5, 7], ""),
    ],
    ids=str,
)
def test_a_column_that_agrees_is_numbers(cells, values, unit):
    reading, terms = read_column(cells)
    assert_array_equal(terms["x"], values)
    assert reading.step.unit == unit


@given(st.lists(st.floats(-1e30, 1e30), min_size=3, max_size=20, unique=True))
def test_text_gives_the_float_that_python_does(values):
    assert_array_equal(read_column(list(map(repr, values)), missing=["none"])[1]["x"], values)


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=3, max_size=20, unique=True),
    st.sampled_from([",.", ".,", " ,", "'.", "\u00a0,"]),
    st.sampled_from(["{}", "${}", "{} €", "EUR {}", "{} kg"]),
)
def test_any_marks_and_unit_give_the_number(cents, marks, form):
    spell = str.maketrans(",.", marks)
    cells = [form.format(f"{c / 100:,.2f}".translate(spell)) for c in cents]
    assert_array_equal(read_column(cells, missing=["none"])[1]["x"], np.array(cents) / 100)


MANY = [str(k + 0.5) for k in range(20)]


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["3,504", "3,693", "4,341"], "row 0 has '3,504'.*--decimal"),
        (["3693", "3,504", "4341.5"], "row 1 has '3,504'.*--decimal"),
        (["1,5", "2.25", "1.250"], "row 2 has '1.250'.*--decimal"),
        (["$5", "$7", "€6"], "mixes currencies: row 2 has '€6'.*in one"),
        ([f"{k} kg" for k in range(1, 20)] + ["500 g"], "mixes units: row 19 has '500 g'"),
        ([*MANY, "5k"], "row 20 has '5k'"),
        ([*MANY, "50%"], "row 20 has '50%'"),
        ([*MANY, "<0.1"], "row 20 has '<0.1'.*--missing"),
        (["<0.1"] * 30 + MANY, "row 0 has '<0.1'"),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_what_is_in_doubt_names_the_row_the_value_and_the_way_out(cells, cause):
    with pytest.raises(ValueError, match=cause):
        read_column(cells)


def test_the_ways_out_work():
    cells = ["3,504", "3,693", "4,341"]
    assert read_column(cells, decimal=".")[1]["x"][0] == 3504
    assert read_column(cells, decimal=",")[1]["x"][0] == 3.504
    assert read_column([*MANY, "<0.1"], missing=["<0.1"])[0].n_missing == 1


@pytest.mark.parametrize(("other", "first"), [("0.5", 3504), (0.5, 3504), ("0,5", 3.504)])
def test_another_column_settles_the_decimal_mark(other, first):
    table = pd.DataFrame({"x": ["3,504", "3,693", "4,341"], "z": [other, other, type(other)(1)]})
    assert encode(table, None).X[0, 0] == first


def test_a_decimal_comma_far_down_a_file_settles_its_points(tmp_path):
    rows = [f"{k + 1}.250;{k % 7}" for k in range(900)] + ["3.000;0,5"]
    (path := tmp_path / "t.csv").write_text("\n".join(["a;b", *rows]))
    assert_allclose(encode(read_table(path), None).X[[0, -1]], [[1250, 0], [3000, 0.5]])


@pytest.mark.parametrize(
    "cells",
    [
        ["1st", "2nd", "3rd"],
        ["1", "2", "3+"],
        ["Q1", "Q2", "Q3"],
        ["<5", "5-10", "11"],
        ["1a", "1b"],
    ],
    ids=str,
)
def test_labels_with_digits_are_levels(cells):
    assert read_column(cells * 5)[0].kind == "factor"


@pytest.mark.parametrize("dress", ["{}", "{} kg", "${}"])
def test_a_word_for_nothing_is_missing_among_numbers(dress):
    words = ["NA", "None", "-", "?", "#DIV/0!", " n/a "]
    reading, terms = read_column([dress.format(k) for k in range(1, 10)] + words)
    assert (reading.n_missing, terms["x"].tolist()[9:]) == (6, [5] * 6)


def test_a_percentage_that_lost_its_sign_is_refused():
    rate = np.linspace(1, 40, 60).round(1)
    answer = ps.select(pd.DataFrame({"rate": [f"{x}%" for x in rate], "y": np.sqrt(rate)}), "y")
    typed = answer.predict(pd.DataFrame({"rate": ["28%"]}))
    assert answer.predict(pd.DataFrame({"rate": [0.28]})) == pytest.approx(typed)
    for cells in ([0.28, 28], ["28%", "28"]):
        with pytest.raises(ValueError, match="fitted in %, but row 1 has '28'"):
            answer.predict(pd.DataFrame({"rate": cells}))
    with pytest.warns(UserWarning, match="rate"):
        answer.predict(pd.DataFrame({"rate": ["2800%"]}))
