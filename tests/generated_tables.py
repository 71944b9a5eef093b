"""Seeded tables with every kind of column and target, and the forms that people keep them in."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

from parsimon.tables import Hints, ReadOptions, encode, frame_of, read_table
from parsimon.tables.encode import encode_any
from parsimon.tables.pieces import pieces_of
from parsimon.tables.streamed import encode_lazily

TARGETS = {
    "number": lambda score: score.round(3),
    "zero-one": lambda score: (score > 0).astype("Int64"),
    "boolean": lambda score: (score > 0).astype("boolean"),
    "labels": lambda score: score.gt(0).map({True: "yes", False: "None"}),
    "signs": lambda score: score.gt(0).map({True: "+", False: "-"}),
}
WHOLE = ["csv", "semicolons", "workbook", "parquet", "pandas", "polars", "lazy", "arrow"]
STREAMED = ["streamed csv", "streamed semicolons", "streamed parquet", "dask"]


def generated(seed, target="number", n=150):
    """A table, and the numbers behind its text. Blanks are anywhere, and often in a run."""
    rng = np.random.default_rng(seed)
    money = rng.uniform(-500, 40_000, n).round(2)
    table = pd.DataFrame(
        {
            "PolicyNo": pd.array(2**53 + rng.permutation(n), "Int64"),
            "x": rng.normal(10, 1, n).round(4),
            "count": pd.array(rng.poisson(3, n), "Int64"),
            "price": [f"${v:,.2f}" if v >= 0 else f"(${-v:,.2f})" for v in money],
            "zone": rng.choice(["EU", "NA", "None", "-"], n),
            "gene": rng.choice(["AA", "Aa", "aa"], n, p=[0.6, 0.3, 0.1]),
            "postcode": np.sort(rng.choice(["01002", "10001", "94110"], n))[::-1],
            "size": np.sort(rng.choice(["1", "2", "3 or more"], n)),
            "member": pd.array(rng.random(n) < 0.5, "boolean"),
            "when": np.datetime64("2021-01-01") + rng.integers(0, 900, n).astype("m8[D]"),
            "name": [f'the {k}" one' for k in range(n)],
            "nothing": np.nan,
        }
    )
    score = table["x"] - 10 + (table["zone"] == "NA") + money / 20_000 - 1.2
    table["y"] = TARGETS[target](score + rng.normal(0, 0.5, n))
    table.loc[rng.choice(n, 4, replace=False), "x"] = -999.0
    for name in table:
        is_blank = rng.random(n) < rng.choice([0, 0.02, 0.15])
        is_blank[: rng.choice([0, 0, 30])] = True
        table[name] = table[name].mask(is_blank)
    return table, money


def held(table, form, folder):
    """The table as a file or a frame."""
    kind = form.removeprefix("streamed ")
    if kind == "csv":
        table.to_csv(path := folder / "t.csv", index=False)
    elif kind == "semicolons":
        price = table["price"].str.translate(str.maketrans(",.", ".,"))
        path = folder / "t.txt"
        table.assign(price=price).to_csv(
            path, index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
        )
    elif kind == "workbook":  # A spreadsheet rounds long numbers, unless they are text.
        table.astype({"PolicyNo": "string"}).to_excel(path := folder / "t.xlsx", index=False)
    elif kind == "parquet":
        table.to_parquet(path := folder / "t.parquet", index=False, row_group_size=25)
    else:
        return {
            "pandas": lambda: table,
            "polars": lambda: pl.from_pandas(table),
            "lazy": lambda: pl.from_pandas(table).lazy(),
            "arrow": lambda: pa.Table.from_pandas(table, preserve_index=False),
            "dask": lambda: dd.from_pandas(table, chunksize=25),
        }[kind]()
    return path


def in_pieces(path, target, hints=None):
    from dask import delayed

    pieces = pieces_of(path, ReadOptions())

    def read(text):
        return [delayed(piece.read)(tuple(text)) for piece in pieces]

    return encode_lazily(read, target, hints or Hints())


def encoded(table, form, folder):
    source = held(table, form, folder)
    if form == "dask":
        return encode_lazily(lambda text: source.to_delayed(), "y", Hints())
    if form in STREAMED:
        return in_pieces(source, "y")
    return encode(read_table(source) if hasattr(source, "suffix") else frame_of(source), "y")


def matrix(data):
    """The terms and y, by name."""
    both = np.column_stack([np.asarray(data.X), np.asarray(data.y)])
    return pd.DataFrame(both, columns=[*data.terms, "(y)"])


def read_column(cells, name="x", **hints):
    """How one column is understood, and its terms."""
    data = encode_any(pd.DataFrame({name: cells}), None, Hints(**hints))
    return data.readings[0], pd.DataFrame(np.asarray(data.X), columns=data.terms)
