"""``parsimon describe``, and the options that say how a table is read."""

import json

import numpy as np
import pytest
from generated_tables import generated

import parsimon as ps

TABLE = generated(0)[0].drop(columns="nothing").assign(same=4, nothing=None)
CSV = TABLE.to_csv(index=False)
BLANK_TARGETS = (
    "treated,cured\n" + "1,yes\n" * 18 + "1,no\n0,yes\n" * 2 + "0,no\n" * 18 + "1,\n" * 20
)


def described(run, content, *options):
    answer = json.loads(run(content, "--json", *options, command="describe")[1])
    return {row["column"]: row for row in answer["description"]}


def test_describe_gives_each_kind_and_what_is_left_out(run):
    rows = described(run, CSV, "--ignore", "count")
    assert list(rows) == TABLE.columns.tolist()
    kinds = [rows[name]["kind"] for name in ("price", "postcode", "when", "PolicyNo", "nothing")]
    assert kinds == ["number", "factor", "date", "identifier", "empty"]
    assert {name: row["left_out"] for name, row in rows.items() if row["left_out"]} == {
        "PolicyNo": "an identifier",
        "count": "you asked",
        "name": "an identifier",
        "same": "constant",
        "nothing": "empty",
    }
    x = TABLE["x"].mask(TABLE["x"] == -999)
    assert rows["x"]["missing"] == pytest.approx(x.isna().mean())
    assert rows["x"]["values"] == f"{x.min():g} to {x.max():g}"
    assert rows["when"]["values"] == f"{TABLE['when'].min():%F} to {TABLE['when'].max():%F}"
    status, out, _ = run(CSV, command="describe")
    assert (status, "150 rows and 14 columns." in out, "postcode" in out) == (0, True, True)


def test_describe_names_every_column_that_a_fit_would_stop_at(run):
    rows = described(run, "a,b,c\n1,$1,1\n2,€2,2\nx,$3,3\n4,$4,5\n")
    assert [row["kind"] for row in rows.values()] == ["unreadable", "unreadable", "number"]
    assert "row 4 has 'x'" in rows["a"]["remarks"]


def test_the_answer_and_its_report_say_how_each_column_was_read(run):
    answer = ps.select(TABLE, "y")
    line = answer.answer["notes"][0]
    assert all(name in line for name in TABLE.columns.drop("y"))
    assert ("price (in $)" in line, line in repr(answer)) == (True, True)
    rows = described(run, CSV, "--target", "y")
    assert answer.answer["description"] == [rows[name] for name in TABLE.columns.drop("y")]
    assert f"<bdi>{rows['when']['values']}</bdi>" in answer.report()


@pytest.mark.parametrize("command", ["select", "fit", "intervals"])
def test_a_blank_class_is_no_class(run, command):
    options = ["--alpha", "1e-6"] * (command == "fit")
    answer = json.loads(
        run(BLANK_TARGETS, "--target", "cured", "--json", *options, command=command)[1]
    )
    slope = answer.get("coefficients") or {"treated": answer["intervals"][0]["estimate"]}
    assert answer["rows_used"] == 40
    assert slope["treated"] == pytest.approx(2 * np.log(9), rel=0.1)
    assert "Dropped rows without a target: 20 of 60." in answer["notes"]


@pytest.mark.parametrize("how", ["--stream", "--no-stream"])
@pytest.mark.parametrize("command", ["select", "fit"])
def test_the_options_reach_the_model(run, command, how):
    options = ["--target", "y", "--json", "--reference", "zone=None"]
    options += ["--missing", "none", "--missing", "count=0"]
    options += ["--keep", "zone", "--keep", "count", "--keep", "x", how]
    options += ["--method", "forward"] * (command == "fit")
    steps = {s["name"]: s for s in json.loads(run(CSV, *options, command=command)[1])["columns"]}
    assert (steps["zone"]["base"], steps["x"]["low"], steps["count"]["low"]) == ("None", -999, 1)


def test_lags_reads_money_and_dates_and_never_fills_a_code(run):
    days = np.datetime_as_string(np.datetime64("2020-01-01") + np.arange(40))
    sales = np.random.default_rng(0).uniform(1000, 2000, 40).round(2)

    def table(cell, values):
        return "day,y\n" + "".join(f"{d},{cell(v)}\n" for d, v in zip(days, values, strict=True))

    plain, money = (
        json.loads(run(table(cell, sales), "--target", "y", "--json", command="lags")[1])
        for cell in (str, '"${:,.2f}"'.format)
    )
    assert money["forecast"] == plain["forecast"] != []
    sales[[10, 20]] = -999
    assert "missing in row 12" in run(table(str, sales), "--target", "y", command="lags")[2]
