"""Tables as people save them give the clean table, or a message that names the cause."""

import gzip
import unicodedata
from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from oracles import AUTO_MPG

from parsimon.tables import ReadOptions, encode, read_table
from parsimon.tables.formats import options as limits

CARS = pd.read_csv(AUTO_MPG)[::3].reset_index(drop=True)
CLEAN = encode(CARS, "mpg")


def assert_clean(path, target="mpg", **options):
    data = encode(read_table(path, ReadOptions(**options)), target)
    assert data.terms == CLEAN.terms
    assert_allclose(np.column_stack([data.X, data.y]), np.column_stack([CLEAN.X, CLEAN.y]))


TITLES = ["", "Cars\n", "Cars, 1970; all\n\n", "Cars{0}{0}{0}\nBy:{0}UCI\n{0}{0}\n", "sep={0}\n"]
FOOTERS = ["", "\n\n", "{0}{0}{0}\n", "\nSource: a survey, 1983\n", "Total{0}5{0}6\n"]


@pytest.mark.parametrize(
    ("sep", "decimal"), [(",", "."), (";", ","), (";", "."), ("\t", ","), (",", ",")]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"], ids=repr)
@pytest.mark.parametrize("row_names", [None, "headed", "bare"])
def test_any_mix_of_habits_gives_the_clean_table(tmp_path, sep, decimal, end, row_names):
    text = CARS.to_csv(
        sep=sep,
        decimal=decimal,
        index=bool(row_names),
        index_label=False if row_names == "bare" else None,
        lineterminator="\n",
    )
    for k, (title, footer) in enumerate(product(TITLES, FOOTERS)):
        whole = title.format(sep) + text + footer.format(sep)
        content = whole.replace("\n", end).encode("utf-8-sig" if k % 2 else "utf-8")
        path = tmp_path / ("t.csv" if k % 3 else "t.CSV.gz")
        path.write_bytes(content if k % 3 else gzip.compress(content))
        assert_clean(path)


@pytest.mark.parametrize("place", [(0, 0), (3, 2)])
def test_a_workbook_gives_the_clean_table(tmp_path, place):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        pd.DataFrame({"Read me": ["The data are in the next sheet."]}).to_excel(book, index=False)
        CARS.to_excel(
            book, sheet_name="Cars", index=False, startrow=place[0], startcol=place[1], na_rep="n/a"
        )
        if place[0]:
            book.sheets["Cars"]["C1"] = "Cars of the seventies"
    assert_clean(path)


def test_several_sheets_need_a_choice(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "t.xlsx") as book:
        CARS[:5].to_excel(book, sheet_name="Old")
        CARS.to_excel(book, sheet_name="New")
    assert_clean(path, sheet="new")
    for sheet in (None, "Other"):
        with pytest.raises(ValueError, match="Old, New with --sheet"):
            read_table(path, ReadOptions(sheet))


def test_parquet_gives_the_clean_table(tmp_path):
    typed = CARS.astype({"origin": "category", "horsepower": "Float64", "cylinders": "int8"})
    typed.set_index("name").to_parquet(tmp_path / "t.parquet")
    assert_clean(tmp_path / "t.parquet")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding_must_be_named(tmp_path, encoding):
    CARS.rename(columns={"mpg": "économie"}).to_csv(path := tmp_path / "t.csv", encoding=encoding)
    assert_clean(path, unicodedata.normalize("NFD", "Économie"), encoding=encoding)
    with pytest.raises(ValueError, match="--encoding"):
        read_table(path)
    with pytest.raises(ValueError, match="no text encoding"):
        read_table(path, ReadOptions(encoding="klingon"))


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".csv.gz"])
def test_a_file_that_is_not_what_its_name_says_is_explained(tmp_path, suffix):
    (path := tmp_path / f"t{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match=path.name):
        read_table(path)


@pytest.mark.parametrize("row", [0, 2500, 4999])
def test_one_stray_word_is_named_wherever_it_is(tmp_path, row):
    table = pd.DataFrame({"a": np.arange(5000) % 7, "b": 1.5, "y": np.arange(5000.0)}).astype(
        object
    )
    table.iloc[row, 0] = "not measured"
    table.to_csv(tmp_path / "t.csv", index=False)
    with pytest.raises(ValueError, match=f"row {row + 2} has 'not measured'"):
        encode(read_table(tmp_path / "t.csv"), "y")


@pytest.mark.parametrize("what", ["bytes", "cells", "columns"])
def test_a_table_past_a_limit_is_refused(monkeypatch, what):
    monkeypatch.setattr(limits, f"MAX_{what.upper()}", 8)
    with pytest.raises(ValueError, match=f"over 8 {what}"):
        read_table(AUTO_MPG)


@pytest.mark.parametrize("above", [["good"] * 3, ["good", "average"] * 30])
def test_a_level_named_like_a_summary_is_a_row(tmp_path, above):
    pd.DataFrame({"grade": [*above, "average"], "a": 1, "b": 2}).to_csv(
        tmp_path / "t.csv", index=False
    )
    assert len(read_table(tmp_path / "t.csv")) == len(above) + 1
