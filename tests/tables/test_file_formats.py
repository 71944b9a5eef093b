"""The files of people's tools give the clean table."""

import bz2
import gzip
import lzma
import zipfile
from compression import zstd
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pandas as pd
import pytest
from generated_tables import in_pieces, matrix
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

from parsimon.runtime import threads
from parsimon.tables import ReadOptions, encode, pieces, read_table
from parsimon.tables.formats import scanning
from parsimon.tables.pieces import read_folder

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "a": RNG.normal(size=60).round(2),
        "group": RNG.choice(["old town", "port", "NA"], 60, p=[0.5, 0.3, 0.2]),
        "y": RNG.normal(size=60).round(2),
    }
)
CSV = TABLE.to_csv(index=False)
CLEAN = matrix(encode(TABLE, "y"))


def assert_clean(path, **options):
    table = read_table(path, ReadOptions(**options))
    assert_frame_equal(matrix(encode(table, "y")), CLEAN)
    return table


def written(tmp_path, content, name="t.csv"):
    (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    ("suffix", "codec"), [("gz", gzip), ("bz2", bz2), ("xz", lzma), ("zst", zstd)]
)
def test_a_compressed_file(tmp_path, suffix, codec):
    assert_clean(written(tmp_path, codec.compress(CSV.encode()), f"t.csv.{suffix}"))
    with pytest.raises(ValueError, match="Cannot read"):
        read_table(written(tmp_path, CSV, f"t.csv.{suffix}"))


def test_a_zip_with_one_table(tmp_path):
    TABLE.to_excel(tmp_path / "t.xlsx", index=False)
    for name in (written(tmp_path, CSV), tmp_path / "t.xlsx"):
        with zipfile.ZipFile(path := tmp_path / "t.zip", "w") as archive:
            archive.write(name, f"data/{name.name}")
            archive.writestr("__MACOSX/._t.csv", "x")
            archive.writestr("README.txt", "x")
        assert_clean(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("more.csv", CSV)
    with pytest.raises(ValueError, match="holds 2 files"):
        read_table(path)


QUOTED = TABLE.assign(group='"' + TABLE["group"] + '"')


@pytest.mark.parametrize(
    "text",
    [
        TABLE.to_csv(index=False, sep="|"),
        TABLE.to_csv(index=False, sep=" "),
        TABLE.to_csv(index_label=False, sep=" "),
        QUOTED.to_string(index=False),
        "A survey\n\n" + QUOTED.to_string(index=False),
        CSV.replace("\n", "\nm,,kg\n", 1),
        CSV.replace("\n", "\n(m),(text),[kg/m2]\n", 1),
        CSV.replace("\n", "\nCode:,1,50\n", 1),
        TABLE[:20].to_csv(index=False) + "\n" + TABLE[20:].to_csv(index=False),
        f"```csv\n{CSV}```\n",
    ],
    ids=lambda text: repr(text[:24]),
)
def test_text_as_it_is_kept(tmp_path, text):
    assert_clean(written(tmp_path, text))


def test_a_short_row_among_spaces_is_refused(tmp_path):
    text = "a b y\n" + "1 2 3\n" * 50 + "1   3\n"
    with pytest.raises(ValueError, match="row 52 has 2 values"):
        read_table(written(tmp_path, text))


@pytest.mark.parametrize("form", [{}, {"sep": ";", "decimal": ","}, {"sep": " "}], ids=str)
def test_no_header(tmp_path, form):
    path = written(tmp_path, "\ufeff" + TABLE.to_csv(index=False, header=False, **form))
    data = encode(read_table(path, ReadOptions(header=False)), "3")
    assert (data.target, data.terms[0]) == ("V3", "V1")
    assert_allclose(matrix(data), CLEAN)
    with pytest.raises(ValueError, match="--no-header"):
        encode(read_table(path), "y")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
def test_variables_in_rows(tmp_path, suffix):
    turned = TABLE.set_axis([f"s{k}" for k in range(60)]).T.rename_axis("gene")
    path = tmp_path / f"t.{suffix}"
    {"csv": turned.to_csv, "xlsx": turned.to_excel, "parquet": turned.astype(str).to_parquet}[
        suffix
    ](path)
    assert assert_clean(path, transpose=True)["gene"].iloc[0] == "s0"


def test_arff(tmp_path):
    head = "% A note\n@relation t\n@attribute a real\n@attribute group {'old town',port,NA}\n"
    rows = TABLE.replace("old town", "'old town'").to_csv(index=False, header=False)
    assert_clean(written(tmp_path, f"{head}@attribute y real\n@data\n{rows}1,?,?\n", "t.arff"))


@pytest.mark.parametrize("name", ["t.libsvm", "a1a"])
def test_libsvm(tmp_path, name):
    table = read_table(written(tmp_path, "1 1:0.5 3:2\n-1 2:4\n1 3:7\n", name))
    assert table.to_dict("list") == {
        "x1": [0.5, 0, 0],
        "x2": [0, 4, 0],
        "x3": [2, 0, 7],
        "y": [1, -1, 1],
    }


CODED = pd.DataFrame({"sex": [1, 2, 2, 1.0], "age": [30, 41, 97, 52.0], "pay": [5, 6, 7, 8.0]})
LABELS = {"sex": {1: "male", 2: "female"}, "age": {97: "Refused", 52: "52 or older"}}


def assert_labelled(table):
    assert table["sex"].tolist() == ["male", "female", "female", "male"]
    assert table["sex"].cat.categories.tolist() == ["male", "female"]
    assert_allclose(table[["age", "pay"]], [[30, 5], [41, 6], [np.nan, 7], [52, np.nan]])
    assert table.attrs["notes"] == ["Took labelled codes as missing: 97 (Refused) in age."]


def test_stata(tmp_path):
    CODED.to_stata(path := tmp_path / "t.dta", write_index=False, value_labels=LABELS, version=118)
    missing_a = (0x7FE0010000000000).to_bytes(8, "little")  # Stata's .a
    path.write_bytes(path.read_bytes().replace(np.float64(8).tobytes(), missing_a))
    assert_labelled(read_table(path))


def test_spss(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    path = tmp_path / "t.sav"
    pyreadstat.write_sav(CODED, path, variable_value_labels=LABELS, missing_ranges={"pay": [8]})
    assert_labelled(read_table(path))


def test_sas(tmp_path, monkeypatch):
    """The file has the coded table and a town; ReadStat wrote it, but cannot write a catalogue."""
    path = Path(__file__).with_name("survey.sas7bdat").copy_into(tmp_path)
    table = read_table(path)
    assert table["town"].tolist()[:3] == ["Genève", "Zug", "Zug"]
    assert_allclose(table[list(CODED)], CODED.replace(8, np.nan))

    pyreadstat = pytest.importorskip("pyreadstat")
    catalogue = SimpleNamespace(value_labels={"labels0": LABELS["sex"], "labels1": LABELS["age"]})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda file: (None, catalogue))
    (tmp_path / "formats.sas7bcat").touch()
    assert_labelled(read_table(path))


def test_sas_transport(tmp_path):
    pyreadstat = pytest.importorskip("pyreadstat")
    table = TABLE.assign(a=TABLE["a"].mask(TABLE.index < 3, 0.0))
    pyreadstat.write_xport(table, path := tmp_path / "t.xpt", file_format_version=5)
    found = read_table(path).reset_index(drop=True)
    assert (found["a"][:3] == 0).all()
    assert_frame_equal(found, table, check_dtype=False)


@pytest.mark.parametrize("suffix", [".dta", ".sas7bdat", ".arff", ".libsvm", ".zip", ".rds"])
def test_a_file_that_is_not_what_its_name_says(tmp_path, suffix):
    with pytest.raises(ValueError, match=f"t{suffix}") as caught:
        read_table(written(tmp_path, CSV, f"t{suffix}"))
    assert "--encoding" not in str(caught.value)


def test_merged_cells_are_filled_and_hidden_sheets_ignored(tmp_path):
    ordered = TABLE.sort_values("group", kind="stable")
    ordered.to_excel(path := tmp_path / "t.xlsx", index=False, startrow=1)
    book = openpyxl.load_workbook(path)
    sheet, row = book.active, 3
    sheet["A1"], sheet["A63"] = "A title", "Source: a survey"
    for count in ordered["group"].value_counts().sort_index():
        sheet.merge_cells(f"B{row}:B{row + count - 1}")
        row += count
    for cells in ("A1:C1", "A63:C63"):
        sheet.merge_cells(cells)
    for state in ("hidden", "veryHidden"):
        book.copy_worksheet(sheet).sheet_state = state
    book.save(path)
    assert_frame_equal(matrix(encode(read_table(path), "y")), matrix(encode(ordered, "y")))


def test_a_null_partition_is_missing(tmp_path):
    table = TABLE.assign(k=pd.array([1, 2, None] * 20, "Int64"))
    table.to_parquet(folder := tmp_path / "t", partition_cols=["k"])
    for data in (encode(read_folder(folder, ReadOptions()), "y"), in_pieces(folder, "y")):
        assert matrix(data)["k is missing"].sum() == 20


def test_a_delta_table_is_refused(tmp_path):
    (tmp_path / "_delta_log").mkdir()
    TABLE.to_parquet(tmp_path / "part-0.parquet")
    with pytest.raises(ValueError, match="Delta table"):
        read_folder(tmp_path, ReadOptions())


@pytest.mark.parametrize("cell", ['"', '"big', '5" disk', '"Rex" the dog'])
@pytest.mark.parametrize("every", [2, 7, 60])
def test_a_bare_quote_loses_no_row(tmp_path, monkeypatch, cell, every):
    monkeypatch.setattr(pieces, "PIECE_BYTES", 200)
    rows = [f"{k % 5}\t{cell if k % every == 1 else 'plain'}\t{k}" for k in range(60)]
    text = "\n".join(["a\tnote\ty", *rows])
    path = written(tmp_path, text, "t.tsv")
    assert read_table(path)["y"].tolist() == list(range(60))
    assert np.asarray(in_pieces(path, "y").y).tolist() == list(range(60))
    with_commas = written(tmp_path, text.replace("\t", ","))
    if cell in ('"', '"big'):
        with pytest.raises(ValueError, match="quote in row 3"):
            read_table(with_commas)
    else:
        assert np.asarray(in_pieces(with_commas, "y").y).tolist() == list(range(60))


@pytest.mark.parametrize("sep", [",", "\t"])
def test_a_quoted_cell_may_have_lines_and_separators(tmp_path, sep):
    table = TABLE.assign(note="one, two, three, four\nfive")
    assert len(read_table(written(tmp_path, table.to_csv(index=False, sep=sep)))) == 60


@pytest.mark.parametrize(
    ("heading", "is_mean", "n_rows"),
    [("Average", True, 60), ("Average", False, 61), ("Sum", False, 60)],
)
def test_a_last_row_is_a_summary_or_a_level(tmp_path, heading, is_mean, n_rows):
    table = TABLE[["group", "a", "y"]]
    a, y = table[["a", "y"]].mean().round(2) if is_mean else (1, 1)
    text = table.to_csv(index=False) + f"{heading},{a},{y}\n"
    assert len(read_table(written(tmp_path, text))) == n_rows


def test_a_large_file_that_changes_far_down(tmp_path):
    """pandas parses it in blocks, and gives each block's columns their own types."""
    n = 400_000
    rows = [f"{k % 3 + 1},{k % 50 + 10},{'a' if k < 9 else '1.50'},{k / 8}" for k in range(n)]
    text = "\r\n".join(["A title", "size,code,mark,y", *rows, *["3 or more,07,1.5,0"] * 9])
    table = read_table(written(tmp_path, text))
    assert table.index[[0, -1]].tolist() == [3, n + 11]
    assert table.iloc[[n - 1, n]].to_numpy().tolist() == [
        ["1", "59", "1.50", (n - 1) / 8],
        ["3 or more", "07", "1.5", 0],
    ]


@pytest.mark.parametrize("n_threads", [1, 2, 7])
def test_parts_of_a_file_are_scanned_once_each(tmp_path, monkeypatch, n_threads):
    monkeypatch.setattr(threads, "count", lambda work: n_threads)
    monkeypatch.setattr(scanning, "_BLOCK", 16)
    for n in range(20, 40):
        path = written(tmp_path, "a,b\n" + "".join(f"{k}.05,0{k}\n" for k in range(n)))
        assert scanning.scan_file(path, 4, ",", False) == (n, False, n, {1})
