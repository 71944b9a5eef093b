"""A file becomes a frame with unique column names, indexed by the row numbers of the file."""

import csv
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from parsimon.tables import layout
from parsimon.tables.delimited import Delimited

MAX_BYTES = 20_000_000_000
MAX_CELLS = 1_000_000_000
MAX_COLUMNS = 1_000_000

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
PARQUET = (".parquet", ".pq")


def read_table(
    path: Path, sheet: str | None = None, encoding: str = "utf-8", keep_empty: bool = False
) -> pd.DataFrame:
    """The table in a CSV or TSV file, a workbook or a Parquet file, by the end of its name.

    With ``keep_empty``, a row of missing values stays if a later row has a value.
    """
    with reading(path, encoding):
        suffix = path.suffix.lower()
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a file.")
        check_sheet(path, sheet)
        check_size(path, path.stat().st_size, MAX_BYTES, "bytes")
        if suffix in PARQUET:
            table = _parquet(path)
            return table if keep_empty else without_empty(table, keep_empty)
        if suffix in WORKBOOKS:
            return without_empty(layout.without_footer(_workbook(path, sheet)), keep_empty)
        text = Delimited(path, encoding)
        check_size(path, text.width, MAX_COLUMNS, "columns")
        table = text.read(MAX_CELLS // text.width + 1)
        check_size(path, len(table) * text.width, MAX_CELLS, "cells")
        return without_empty(table, keep_empty, text)


def check_sheet(path: Path, sheet: str | None) -> None:
    if sheet is not None and path.suffix.lower() not in WORKBOOKS:
        raise ValueError(f"--sheet is for workbooks, and {path} is none.")


def frame_of(table: Any) -> pd.DataFrame:
    """A pandas or polars frame, or an array, as a pandas frame with unique text for names."""
    if hasattr(table, "__dask_graph__"):
        raise ValueError("This needs a table in memory; for a Dask frame, use map_partitions.")
    if hasattr(table, "columns") and not isinstance(table, pd.DataFrame):
        table = pd.DataFrame({name: table[name].to_numpy() for name in table.columns})
    elif not isinstance(table, pd.DataFrame | np.ndarray | Mapping):
        raise ValueError(f"The table must be a frame, not {type(table).__name__}.")
    table = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table)
    names = pd.Index([str(name).strip() for name in table.columns])
    if names.has_duplicates:
        raise ValueError(
            f"The table has more than one column named {names[names.duplicated()][0]!r}."
        )
    return table.set_axis(names, axis=1)


def without_empty(
    table: pd.DataFrame, keeps_gaps: bool, text: Delimited | None = None
) -> pd.DataFrame:
    """If it ``keeps_gaps``, a row of missing values goes only if it is blank or at the end."""
    if not table.iloc[:, 0].isna().any():
        return table
    is_empty = table.isna().all(axis=1)
    if keeps_gaps and is_empty.any():
        is_blank = is_empty & table.index.isin(text.empty_rows() if text else [])
        is_last = is_empty[::-1].cummin()[::-1]
        is_empty = is_blank | is_last if text is None or text.has_end else is_blank
    return table[~is_empty] if is_empty.any() else table


def labels(
    table: pd.DataFrame, names: Sequence[str], path: Path, encoding: str = "utf-8"
) -> pd.DataFrame:
    """These columns of the table that was read from ``path``, as they were typed there."""
    if not names or path.is_dir() or path.suffix.lower() in WORKBOOKS + PARQUET:
        return table[list(names)].convert_dtypes()
    with reading(path, encoding):
        return Delimited(path, encoding).verbatim(table, names)


@contextmanager
def reading(path: Path, encoding: str) -> Iterator[None]:
    """Turn whatever reading this file raises into a message."""
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding.upper()} text; give its --encoding, such as cp1252 or utf-16."
        ) from None
    except LookupError as error:
        if type(error) is not LookupError:  # A KeyError or an IndexError is no unknown codec.
            raise
        raise ValueError(f"There is no text encoding {encoding!r}.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}."
        ) from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise ValueError(f"{path} is not a regular table: {cause}.") from None


def check_size(path: Path, size: int, most: int, what: str) -> None:
    if size > most:
        raise ValueError(f"{path} has over {most:,} {what}, the limit for reading it whole.")


def _workbook(path: Path, sheet: str | None) -> pd.DataFrame:
    from python_calamine import CalamineError

    try:
        with pd.ExcelFile(path, engine="calamine") as book:
            names = list(map(str, book.sheet_names))
            asked = [n for n in names if sheet is None or n.casefold() == sheet.strip().casefold()]
            grids = (pd.read_excel(book, name, header=None, dtype=object) for name in asked)
            narrowest = 2 if len(asked) > 1 else 1  # Beside other sheets, one column is a remark.
            found = [grid for grid in grids if len(grid) > 1 and grid.shape[1] >= narrowest]
    except CalamineError as error:
        raise ValueError(f"{path} is not a workbook that can be read: {error}.") from None
    if len(found) != 1:
        where = f" in a sheet {sheet!r}" if sheet else ""
        fault = "several tables" if found else f"no table{where}"
        raise ValueError(f"{path} has {fault}; name one of {', '.join(names)} with --sheet.")
    grid = found[0].dropna(axis=1, how="all")
    head = grid.head(layout.HEAD_ROWS).fillna("").to_numpy()
    rows = [[str(cell).strip() for cell in row] for row in head]
    at = layout.find_header(rows) or 0
    body = grid.iloc[at + 1 :].set_axis(grid.index[at + 1 :] + 1).infer_objects()
    return layout.named(body, rows[at], str(path))


@contextmanager
def reading_parquet(path: Path) -> Iterator[None]:
    if not find_spec("pyarrow"):
        raise ValueError("Parquet needs pyarrow: pip install 'parsimon[parquet]'.")
    from pyarrow import ArrowException

    try:
        yield
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path} is not a Parquet file that can be read: {error}") from None


def _parquet(path: Path) -> pd.DataFrame:
    with reading_parquet(path):
        from pyarrow import parquet

        shape = parquet.read_metadata(path)
        check_size(path, shape.num_rows * shape.num_columns, MAX_CELLS, "cells")
        return from_parquet(pd.read_parquet(path), path, 1)


def from_parquet(table: pd.DataFrame, path: Path, first_row: int) -> pd.DataFrame:
    """An index that says something becomes a column."""
    is_nameless = table.index.names in ([None], ["__null_dask_index__"])
    table = table.reset_index(drop=is_nameless and table.index.dtype.kind == "i")
    names = [str(name).strip() for name in table.columns]
    return layout.named(table.set_axis(range(first_row, first_row + len(table))), names, str(path))
