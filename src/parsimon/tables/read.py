"""Reading delimited text into a frame with unique column names."""

import csv
import gzip
import zlib
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd

from parsimon.tables import columns

_ENCODING = "utf-8-sig"
_SEPARATORS = ",;\t"
_HEAD_LINES = 20


def read_table(path: Path) -> pd.DataFrame:
    """The table in a CSV or TSV file, gzipped or not. Its index is the row numbers of the file.

    A column without a name is called ``(column k)``.
    """
    try:
        return _read(path)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as CSV in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"Cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None
    except (pd.errors.ParserError, csv.Error) as error:
        cause = str(error).removeprefix("Error tokenizing data. C error: ").strip()
        raise ValueError(f"{path} is not a regular table: {cause}.") from None


def _read(path: Path) -> pd.DataFrame:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a file.")
    with (gzip.open if path.suffix == ".gz" else open)(
        path, "rt", encoding=_ENCODING, newline=""
    ) as file:
        head = list(islice(file, _HEAD_LINES))
    separator, skipped, names, width = max(
        (_layout(head, separator) for separator in _SEPARATORS),
        key=lambda layout: (len(layout[2]) == layout[3] > 0, -layout[1], len(layout[2])),
    )
    if not width:
        raise ValueError(
            f"{path} needs a header and rows of data, in two or more columns "
            "separated by commas, semicolons or tabs."
        )

    def parse(decimal: str) -> pd.DataFrame:
        return pd.read_csv(
            path,
            sep=separator,
            decimal=decimal,
            encoding=_ENCODING,
            header=None,
            names=range(max(width, len(names))),
            skiprows=skipped + 1,
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )

    table = parse(decimal=".")
    # One column can settle what the others leave open: whether 3.504 is three or three thousand.
    if any(columns.has_decimal_commas(table[k]) for k in _text_columns(table)):
        table = parse(decimal=",")
        for k in _text_columns(table):
            table[k] = columns.with_decimal_points(table[k])
    table.index += skipped + 2
    if width == len(names) + 1 and table[width - 1].notna().any():
        names = ["", *names]  # R leaves its row names out of the header.
    elif table.iloc[:, len(names) :].notna().any(axis=None):
        raise ValueError(
            f"{path} has {len(names)} names in its header but {width} values in a row."
        )
    repeated = [name for name, count in Counter(names).items() if name and count > 1]
    if repeated:
        raise ValueError(f"{path} has more than one column named {repeated[0]!r}.")
    table = table.iloc[:, : len(names)]
    table.columns = pd.Index([name or f"(column {k + 1})" for k, name in enumerate(names)])
    return table.dropna(how="all")


def _text_columns(table: pd.DataFrame) -> list[int]:
    return [k for k, dtype in enumerate(table.dtypes) if not pd.api.types.is_numeric_dtype(dtype)]


def _layout(head: list[str], separator: str) -> tuple[str, int, list[str], int]:
    """The rows above the header, its names, and the width of the first row of data."""
    rows = csv.reader(head, delimiter=separator, skipinitialspace=True)
    for skipped, names in enumerate(rows):
        if sum(bool(name.strip()) for name in names) >= 2:  # A title has one cell.
            width = len(next((row for row in rows if any(row)), []))
            return separator, skipped, [name.strip() for name in names], width
    return separator, len(head), [], 0
