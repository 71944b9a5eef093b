"""A large CSV file or a folder of Parquet files, as pieces that can be read anywhere."""

import re
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pandas as pd

from parsimon.tables import read
from parsimon.tables.delimited import Delimited, Span

PIECE_BYTES = 32_000_000
_TRIAL_CELLS = 1_000_000  # read first, to settle the decimal mark


@dataclass
class TextPiece:
    text: Delimited

    def read(self, keep_empty: bool = False) -> pd.DataFrame:
        """Its rows, under their numbers in the file."""
        with read.reading(self.text.path, self.text.encoding):
            return read.without_empty(self.text.read(None), keep_empty, self.text)

    def labels(self, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """These columns of its table, as they were typed."""
        with read.reading(self.text.path, self.text.encoding):
            return self.text.verbatim(table, names)


@dataclass
class ParquetPiece:
    path: Path
    groups: list[int]
    first_row: int
    constants: dict[str, str]  # from folders named column=value

    def read(self, keep_empty: bool = False) -> pd.DataFrame:
        from pyarrow import parquet

        with read.reading_parquet(self.path):
            table = parquet.ParquetFile(self.path).read_row_groups(self.groups).to_pandas()
        return read.from_parquet(table.assign(**self.constants), self.path, self.first_row)

    def labels(self, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        return table[list(names)].convert_dtypes()


Piece = TextPiece | ParquetPiece


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in read.PARQUET


def can_split(path: Path, encoding: str) -> bool:
    """A gzipped file or a workbook can only be read from its start."""
    if _is_parquet(path):
        return True
    with read.reading(path, encoding), path.open("rb") as file:
        is_text = path.suffix.lower() not in (".gz", *read.WORKBOOKS)
        # Cuts are found among bytes, so line ends and quotes must be spelt as in ASCII.
        has_plain_marks = 'a\n"'.encode(encoding).endswith(b'a\n"')
        return is_text and has_plain_marks and b"\n" in file.read(PIECE_BYTES)


def pieces_of(path: Path, encoding: str) -> list[Piece]:
    path = path.absolute()  # Workers have other working folders.
    if not can_split(path, encoding):
        raise ValueError(f"{path} cannot be read in pieces; save it as plain CSV or as Parquet.")
    if _is_parquet(path):
        return _parquet_pieces(path)
    with read.reading(path, encoding):
        text = Delimited(path, encoding)
        text.read(max(_TRIAL_CELLS // text.width, 100))
        pieces: list[Piece] = []
        for span in _spans(path):
            pieces.append(TextPiece(part := copy(text)))
            part.span = span
    return pieces


def read_folder(path: Path) -> pd.DataFrame:
    """All of a folder of Parquet files, as one table."""
    tables: list[pd.DataFrame] = []
    cells = 0
    for piece in _parquet_pieces(path):
        tables.append(piece.read())
        cells += tables[-1].size
        read.check_size(path, cells, read.MAX_CELLS, "cells")
        if odd := set(tables[0].columns) ^ set(tables[-1].columns):
            raise ValueError(f"Column {min(odd)!r} is missing from a part of the table.")
    return pd.concat(tables)


def _spans(path: Path) -> list[Span]:
    """Cuts at line ends that are outside quotes, and before any footer."""
    spans: list[Span] = []
    size = path.stat().st_size
    start, row = 0, 1
    with path.open("rb") as file:
        while size - start > 1.5 * PIECE_BYTES:
            file.seek(start)
            block = file.read(PIECE_BYTES) + file.readline()
            codes = np.frombuffer(block, np.uint8)
            ends, quotes = (np.flatnonzero(codes == ord(mark)) for mark in '\n"')
            is_outside = quotes.searchsorted(ends) % 2 == 0
            ends = ends[is_outside] if is_outside.any() else ends
            if ends.size == 0:
                break
            spans.append(Span(start, start + int(ends[-1]) + 1, row, is_last=False))
            start, row = spans[-1].stop, row + ends.size
    return [*spans, Span(start, size, row, is_last=True)]


def _parquet_files(path: Path) -> list[Path]:
    """In the order of their numbers, and without those that writers hide by a prefix."""
    if path.is_file():
        return [path]
    files = [
        file
        for file in path.rglob("*")
        if file.is_file()
        and file.suffix.lower() in read.PARQUET
        and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
    ]
    return sorted(files, key=lambda file: re.sub(r"\d+", lambda k: k[0].zfill(20), str(file)))


def _parquet_pieces(path: Path) -> list[Piece]:
    """Each is some row groups of one file."""
    pieces: list[Piece] = []
    row = 1
    for file in _parquet_files(path):
        folders = (folder.partition("=") for folder in file.relative_to(path).parts[:-1])
        constants = {name: unquote(value) for name, mark, value in folders if mark}
        with read.reading_parquet(file):
            from pyarrow import parquet

            shape = parquet.read_metadata(file)
        room = 0
        for k in range(shape.num_row_groups):
            if room <= 0:
                pieces.append(piece := ParquetPiece(file, [], row, constants))
                room = PIECE_BYTES
            piece.groups.append(k)
            count = shape.row_group(k).num_rows
            row += count
            room -= 8 * count * shape.num_columns
    if not pieces:
        raise ValueError(f"{path} holds no rows in files that end in .parquet.")
    return pieces
