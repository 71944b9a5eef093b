"""A file becomes a frame with unique column names, indexed by the row numbers of the file."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from parsimon.tables.formats import layout, packages, packed, parquet, workbook
from parsimon.tables.formats.delimited import Delimited
from parsimon.tables.formats.options import ReadOptions, check_size

PARQUET = parquet.SUFFIXES

_UNREAD = (
    *(".rds", ".rda", ".rdata", ".feather", ".arrow", ".json", ".jsonl", ".npy", ".npz", ".pkl"),
    *(".h5", ".hdf5", ".mat", ".db", ".sqlite", ".tar", ".tgz", ".7z", ".rar", ".pdf", ".numbers"),
)
_LIBSVM_ROW = re.compile(rb"[+-]?[\d.]+( \d+:[\d.eE+-]+){2,} *\r?\n?")


def format_of(path: Path) -> str:
    """The end of its name, inside any compression; but libsvm's files often have none."""
    suffix = packed.suffix_of(path)
    if suffix in _UNREAD:
        raise ValueError(
            f"{path} is a {suffix} file, which is not read; save it as {packed.KNOWN}."
        )
    if suffix in (*PARQUET, *workbook.SUFFIXES, *packages.SUFFIXES):
        return suffix
    with packed.opened(path) as file:
        return ".libsvm" if _LIBSVM_ROW.fullmatch(file.readline(1_000_000)) else ".csv"


def read_table(path: Path, options: ReadOptions | None = None) -> pd.DataFrame:
    """The table in a file. ``attrs["notes"]`` says which rows were left out."""
    options = options or ReadOptions()
    with packed.reading(path, options.encoding):
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a file.")
        check_size(path, path.stat().st_size, "bytes")
        suffix = format_of(path)
        check_options(path, suffix, options)
        if suffix == ".csv":
            return Delimited.of(path, options).read()
        if suffix in workbook.SUFFIXES:
            table = workbook.read_workbook(path, options)
        elif suffix in PARQUET:
            table = _finished(parquet.read_parquet(path), path, options)
        else:
            table = _finished(packages.read_package(path, suffix, options), path, options)
    if suffix not in PARQUET:  # Only Parquet tells whole numbers from floats.
        table.attrs["marks"] = []
    return table


def _finished(table: pd.DataFrame, path: Path, options: ReadOptions) -> pd.DataFrame:
    if options.transpose:
        grid = np.vstack([table.columns.to_numpy(object), table.to_numpy(object)])
        grid[pd.isna(grid)] = None
        return workbook.from_grid(grid, [], path, options)
    return table if options.every_row else layout.without_empty(table)


def check_options(path: Path, suffix: str, options: ReadOptions) -> None:
    if options.sheet is not None and suffix not in workbook.SUFFIXES:
        raise ValueError(f"--sheet is for workbooks, and {path} is none.")
    if not options.header and suffix not in (".csv", *workbook.SUFFIXES):
        raise ValueError(f"--no-header is for text and workbooks; {path} names its columns.")
