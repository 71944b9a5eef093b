"""Dates become a trend and seasons."""

import numpy as np
import pandas as pd
import pytest
from generated_tables import read_column
from numpy.testing import assert_allclose, assert_array_equal

import parsimon as ps
from parsimon.tables import encode
from parsimon.tables.time import even_order

DAYS = pd.date_range("2019-03-05", periods=200, freq="5D")
HOURS = pd.date_range("2021-01-30 00:10", periods=400, freq="3h")


@pytest.mark.parametrize(
    "cells",
    [
        *map(DAYS.strftime, ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y/%m/%d"]),
        *map(DAYS.strftime, ["%m/%d/%y", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%a, %d %B %Y"]),
        *map(DAYS.strftime, ["%Y%m%d", "%Y年%m月%d日", "%Y-%m-%dT00:00:00Z", "%d%b%Y"]),
        DAYS.strftime("%Y%m%d").astype(int),
        (DAYS - pd.Timestamp("1899-12-30")).days,
        [f"{day:%B} {day.day}, {day.year}" for day in DAYS],
        [f"{day.month}/{day.day}/{day.year}" for day in DAYS],
        [f"{day.day}th {day:%b} {day.year}" for day in DAYS],
        DAYS.date,
        DAYS.to_period("D"),
        DAYS.tz_localize("Asia/Tokyo"),
    ],
    ids=lambda cells: str(cells[2]),
)
def test_any_form_gives_the_same_terms(cells):
    terms = read_column(cells, "date")[1]
    pd.testing.assert_frame_equal(terms, read_column(DAYS, "date")[1])
    assert_array_equal(terms["date (days)"], 5 * np.arange(200))
    assert_array_equal(terms["date (month)=Feb"], DAYS.month == 2)
    assert_array_equal(terms["date (weekday)=Sat"], DAYS.day_of_week == 5)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p", "%FT%T.000+05:30"])
def test_a_clock_gives_the_hour_on_the_wall(form):
    terms = read_column(HOURS.strftime(form))[1]
    assert_allclose(terms["x (days)"], np.arange(400) / 8)
    assert_array_equal(terms["x (hour)=15"], HOURS.hour == 15)


@pytest.mark.parametrize(
    ("dates", "seasons"),
    [
        (pd.date_range("2020", periods=10).repeat(9), []),
        (pd.date_range("2020", periods=60), ["weekday"]),
        (pd.date_range("2020", periods=800), ["month", "weekday"]),
        (pd.date_range("2020", periods=60, freq="MS"), ["month"]),
        (pd.date_range("2020", periods=150, freq="W"), ["month"]),
        (pd.date_range("2020", periods=15, freq="MS"), []),
        (pd.date_range("1950", periods=60, freq="YS"), []),
        (pd.date_range("2020", periods=100, freq="h"), ["hour"]),
    ],
)
def test_only_seasons_that_the_span_supports_are_offered(dates, seasons):
    assert [season.period for season in read_column(dates)[0].step.seasons] == seasons


def test_a_later_date_follows_the_trend_and_its_weekday():
    days = pd.date_range("2022", periods=330)
    truth = np.arange(330) / 30 + 4.0 * (days.day_of_week >= 5)
    noise = np.random.default_rng(0).normal(0, 0.2, 330)
    table = pd.DataFrame({"day": days.strftime("%d/%m/%Y"), "y": truth + noise})
    answer = ps.select(table[:300], "y")
    assert answer.selected == ["day"]
    assert "Later ones extend a straight trend" in repr(answer)
    assert_allclose(answer.predict(table[300:]), truth[300:], atol=0.15)
    # Alone, 01/11/2022 could be in January, but the fit saw that days come first.
    assert_allclose(answer.predict(table[304:305]), truth[304], atol=0.15)
    with pytest.raises(ValueError, match="day-first, but row 1 has '11/13/2022'"):
        answer.predict({"day": ["11/01/2022", "11/13/2022"]})
    with pytest.warns(UserWarning, match="row 0 has 2031-01-01"):
        answer.predict({"day": ["2031-01-01"]})


def test_the_order_of_day_and_month_is_never_guessed():
    cells = ["01/02/2024", "03/02/2024", "02/03/2024"]
    with pytest.raises(ValueError, match=r"row 0 has '01/02/2024'.*--date-order"):
        read_column(cells)
    assert read_column(cells, date_order="day-first")[1]["x (days)"].tolist() == [0, 2, 30]
    beside = pd.DataFrame({"x": cells, "z": ["01/13/2024", "01/14/2024", "01/15/2024"]})
    assert encode(beside, None).X[:, 0].tolist() == [0, 60, 32]
    with pytest.raises(ValueError, match="day first where row 0 has '13/01/2024'"):
        read_column(["13/01/2024", "01/13/2024", "01/01/2024"])


@pytest.mark.parametrize("stray", ["soon", "2020-02-30"])
def test_a_cell_that_is_no_date_is_named(stray):
    with pytest.raises(ValueError, match=f"row 200 has '{stray}'"):
        read_column([*DAYS.astype(str), stray])


def test_no_date_is_missing():
    reading, terms = read_column([*DAYS.astype(str), None, "NA", "9999-12-31", "0000-00-00"])
    assert (reading.step.span, terms["x is missing"].sum()) == (995, 4)


def test_seasons_of_a_sport_are_no_months():
    assert read_column([f"20{k:02}-{k + 1:02}" for k in range(5, 20)] * 4)[0].kind == "factor"


@pytest.mark.parametrize("start", ["1965", "1995", "1945", "2020"])
def test_two_digit_years_stay_together(start):
    months = pd.Series(pd.date_range(start, periods=96, freq="MS").strftime("%b-%y"))
    shuffled = months.sample(frac=1, random_state=0)
    assert_array_equal(shuffled.index[even_order(shuffled)], np.arange(96))
    assert read_column(months)[1]["x (days)"].is_monotonic_increasing


def test_an_ordered_factor_of_times_keeps_its_order():
    stages = pd.Categorical(["late", "early", "middle"], ["early", "middle", "late"], ordered=True)
    assert even_order(pd.Series(stages)).tolist() == [1, 2, 0]
