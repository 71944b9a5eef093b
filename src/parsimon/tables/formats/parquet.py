"""Parquet files, alone or as a folder."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd

from parsimon.tables.formats import layout, packed
from parsimon.tables.formats.options import check_size

SUFFIXES = (".parquet", ".pq")

_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# Such tables keep the files of rows that were overwritten, and only their logs say which.
_LOGS = {"Delta": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json"}


@contextmanager
def reading(path: Path) -> Iterator[Any]:
    """Yield the open file."""
    if not find_spec("pyarrow"):
        raise ValueError("Parquet needs pyarrow: pip install 'parsimon[parquet]'.")
    from pyarrow import ArrowException, parquet

    try:
        with packed.opened(path) as file:
            yield parquet.ParquetFile(file if packed.is_packed(path) else path)
    except (ArrowException, OSError) as error:
        raise ValueError(f"{path} is not a Parquet file that can be read: {error}") from None


def read_parquet(
    path: Path, groups: Sequence[int] | None = None, first_row: int = 1
) -> pd.DataFrame:
    """All of a file, or some groups of its rows. An index that says something becomes a column."""
    with reading(path) as file:
        from pyarrow import types

        if groups is None:
            check_size(path, file.metadata.num_rows * file.metadata.num_columns, "cells")
        arrow = file.read() if groups is None else file.read_row_groups(groups)
        table = arrow.to_pandas(date_as_object=False)
    for name, own in zip(arrow.column_names, arrow.columns, strict=True):
        if own.null_count and types.is_int64(own.type) and name in table:  # Floats would round.
            table[name] = pd.arrays.IntegerArray(
                own.fill_null(0).to_numpy(), own.is_null().to_numpy()
            )
    is_nameless = table.index.names in ([None], ["__null_dask_index__"])
    table = table.reset_index(drop=is_nameless and table.index.dtype.kind == "i")
    names = [str(name).strip() for name in table.columns]
    return layout.named(table.set_axis(range(first_row, first_row + len(table))), names, str(path))


def files_in(path: Path) -> list[Path]:
    """In the order of their numbers, and without those that writers hide by a prefix."""
    if path.is_file():
        return [path]
    for kind, log in _LOGS.items():
        if any(path.rglob(log)) or any(path.parent.glob(log)):
            raise ValueError(
                f"{path} is a {kind} table, whose folder also keeps rows that were replaced or "
                "deleted. Read it with its own library, and save the rows as plain Parquet."
            )
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and file.suffix.lower() in SUFFIXES
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda k: k[0].zfill(20), str(file)))


def partitions(file: Path, folder: Path) -> dict[str, str | None]:
    """The columns that a file has from folders named column=value."""
    pairs = (part.partition("=") for part in file.relative_to(folder).parts[:-1])
    return {
        unquote(name): None if value == _NULL_PARTITION else unquote(value)
        for name, mark, value in pairs
        if mark
    }
