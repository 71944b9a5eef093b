"""Levels, codes, identifiers, and the classes of a target."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from generated_tables import in_pieces, read_column
from numpy.testing import assert_allclose

import parsimon as ps
from parsimon.tables import Hints, ReadOptions, encode, frame_of, pieces, read_table


def levels(cells, **options):
    step = read_column(cells, **options)[0].step
    return sorted([step.base, *step.levels])


def repeated(**counts):
    return [label for label, count in counts.items() for _ in range(count)]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (repeated(AA=81, Aa=16, aa=3), ["AA", "Aa", "aa"]),
        (repeated(CAT=40, Cat=30, dog=30), ["CAT", "Cat", "dog"]),
        (repeated(A=40, a=10, b=30), ["A", "a", "b"]),
        (repeated(north=40, North=4, NORTH=3, south=30), ["north", "south"]),
        (["São  Tomé", "Sa\u0303o Tome\u0301", " Rio", "Rio "] * 9, ["Rio", "São Tomé"]),
        (pd.Categorical(repeated(north=40, North=4, south=30)), ["North", "north", "south"]),
        (pd.Categorical(["NA", "None", "-"] * 9), ["-", "NA", "None"]),
        (["NA", "None", "EU", None] * 9, ["(missing)", "EU", "NA", "None"]),
        (["01002", "02139", "10001"] * 9, ["01002", "02139", "10001"]),
        (
            frame_of(pl.DataFrame({"x": ["1", "2"] * 9}, {"x": pl.Enum(["1", "2"])}))["x"],
            ["1", "2"],
        ),
    ],
)
def test_which_spellings_are_one_level(cells, expected):
    assert levels(cells) == expected


def test_a_merge_is_said():
    data = encode(pd.DataFrame({"x": repeated(north=40, North=4, south=30)}), None)
    assert "Merged stray spellings: x (North as north)." in data.notes


def test_codes_stay_as_they_were_typed(tmp_path):
    codes = ["250.1", "250.10", "038", "38", str(2**53), str(2**53 + 1), ""]
    rows = [f"{code},{3 * k + j / 100}" for k, code in enumerate(codes) for j in range(10)]
    (path := tmp_path / "t.csv").write_text("\n".join(["code,y", *rows]))
    answer = ps.select(path, "y", factors="code")
    assert_allclose(answer.predict(path), 3 * np.arange(7).repeat(10) + 0.045, atol=1e-6)
    with pytest.warns(UserWarning, match="'250.100'"):
        answer.predict({"code": ["250.100"]})


def test_a_leading_zero_anywhere_in_a_file_makes_a_code(tmp_path):
    rows = [f'"a, ""b""",5" disk,{k % 3 + 10},1.05,{k}' for k in range(30_000)]
    (path := tmp_path / "t.csv").write_text("\n".join(["s,t,code,x,y", *rows, 'a,b,"07",1.5,0']))
    table = read_table(path)
    assert (table["code"].iloc[-1], table["x"].dtype, table["y"].dtype) == ("07", float, int)


def test_no_one_row_makes_a_term():
    common = repeated(a=300, b=200)
    assert levels([*common, "c", "d"]) == ["a", "b"]
    reading, terms = read_column([*common, *"cdeffgg"])
    assert terms.sum().to_dict() == {"x=(other)": 7, "x=b": 200}
    assert reading.step.pooled == tuple("cdefg")
    assert read_column([*repeated(a=300), "b"])[0].reason == "all but constant"
    assert levels(list("abcdef") * 3) == list("abcdef")  # A small experiment keeps its levels.


def test_the_reference_is_the_base_and_changes_no_prediction():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": rng.choice([1, 2, 3], 200, p=[0.6, 0.2, 0.2])})
    table["y"] = table["g"] ** 2 + rng.normal(0, 0.1, 200)
    means = table.groupby("g")["y"].mean()
    answer = ps.select(table, "y", reference={"g": 3})
    assert answer.coefficients.to_dict() == pytest.approx(
        {"g=1": means[1] - means[3], "g=2": means[2] - means[3]}
    )
    with pytest.warns(UserWarning, match="taken as 1"):
        assert_allclose(answer.predict({"g": [1, 2, 3, 4]}), means[[1, 2, 3, 1]])
    with pytest.raises(ValueError, match="no level '7'; it has 1, "):
        ps.select(table, "y", reference={"g": 7})


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        *((name, "identifier") for name in ["pid", "PolicyNo", "account_number", "ID", "custid"]),
        *((name, "identifier") for name in ["Order #", "Unnamed: 0", "id_student", "SEQN"]),
        *((name, "number") for name in ["paid", "uric_acid", "number_of_rooms", "year", "price"]),
    ],
)
def test_unique_whole_numbers_label_rows_by_their_name(name, kind):
    values = np.arange(40) * 37 + 1000
    assert read_column(values, name)[0].kind == kind
    assert read_column(values.astype(str), name)[0].kind == kind
    assert read_column(values + 0.5, name)[0].kind == "number"
    assert read_column(values, name, keep=[name])[0].kind == "number"


def test_postcodes_that_have_lost_their_zeros_are_still_codes():
    assert levels([1002, 2139, 10001] * 9, name="Zip Code") == ["10001", "1002", "2139"]


def target(cells, **hints):
    return encode(pd.DataFrame({"x": np.arange(len(cells)) % 7, "y": cells}), "y", Hints(**hints))


@pytest.mark.parametrize(
    ("cells", "classes", "n_used"),
    [
        (["yes", "no", None, " "] * 5, ["no", "yes"], 10),
        (["yes", "no", "NA", "N/A", "NaN", "null", "?"] * 5, ["no", "yes"], 10),
        (["None", "Severe"] * 5, ["None", "Severe"], 10),
        (["NA", "EU"] * 5, ["EU", "NA"], 10),
        (["+", "-"] * 5, ["-", "+"], 10),
        (["Yes", "yes", "No"] * 5, ["No", "Yes"], 15),
        (["0", "1", "None"] * 5, ["0", "1"], 10),
        (["true", "FALSE", None] * 5, ["False", "True"], 10),
        (pd.Categorical(["low", "high"] * 5, ["low", "high"], ordered=True), ["low", "high"], 10),
        (pd.Categorical([10, 9] * 5), ["9", "10"], 10),
        (["<=50K", ">50K"] * 5, ["<=50K", ">50K"], 10),
    ],
)
def test_two_classes_and_the_rows_that_have_one(cells, classes, n_used):
    data = target(cells)
    assert (data.response.classes, data.y.size) == (classes, n_used)
    assert any("Dropped rows" in note for note in data.notes) == (n_used < len(cells))


def test_none_is_a_third_class():
    cells = ["None", "Mild", "Severe", None] * 5
    with pytest.raises(ValueError, match=r"not 3 \(Mild, None, Severe\)"):
        target(cells)
    assert target(cells, positive="none").y.tolist() == [1, 0, 0] * 5


def test_a_streamed_sum_keeps_what_the_rule_needs(tmp_path, monkeypatch):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200_000)
    monkeypatch.setattr("parsimon.tables.streamed._MOST_NUMBERS", 0)
    rng, n = np.random.default_rng(0), 30_000
    spend = np.where(rng.random(n) < 0.3, 0, rng.exponential(900, n))
    table = pd.DataFrame(
        {"row_id": range(n), "key": rng.integers(10**15, size=n).astype(str) + "z1"}
    )
    table["x"] = np.where(np.arange(n) % 9_000 == 5, -999, rng.normal(10, 1, n))
    table["spend"] = [f"${value:,.2f}" for value in spend]
    table["y"] = np.where(np.arange(n) % 10_000 == 7, -200, rng.exponential(1, n))
    table.to_csv(path := tmp_path / "t.csv", index=False)
    streamed, whole = in_pieces(path, "y"), encode(read_table(path, ReadOptions()), "y")
    assert (streamed.identifiers, streamed.y.size) == (["row_id", "key"], n - 3)
    assert streamed.recipe[0].missing == ("-999",)
    for found, expected in zip(streamed.recipe, whole.recipe, strict=True):
        assert found.fill == pytest.approx(expected.fill, rel=0.01)


def test_words_among_numbers_that_label():
    assert read_column([*map(str, range(100, 140)), "207a"] * 3, "subject")[0].kind == "factor"
    assert len(levels([*map(str, range(2, 11)), *"JQKA"] * 4)) == 13
    assert read_column(np.arange(40) ** 2, "number")[0].kind == "number"
    assert read_column(np.arange(40) * 500 + 30_000, "sales_to_date")[0].kind == "number"


def test_being_missing_is_never_the_base():
    assert read_column([*repeated(a=20, b=10), *[None] * 50])[0].step.base == "a"
