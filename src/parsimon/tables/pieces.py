"""A large CSV file or a folder of Parquet files, as pieces that can be read anywhere."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from parsimon.tables import layout, read
from parsimon.tables.delimited import Delimited, Span

PIECE_BYTES = 32_000_000


@dataclass
class TextPiece:
    text: Delimited

    def read(self, keep_empty: bool = False, labels: Sequence[str] = ()) -> pd.DataFrame:
        """Its rows, under their numbers in the file; the ``labels`` stay as they were typed."""
        with read.reading(self.text.path, self.text.encoding):
            table = read.without_empty(self.text.read(None), keep_empty, self.text)
            if labels:
                places = table.columns.get_indexer(pd.Index(labels)).tolist()
                table[list(labels)] = self.text.verbatim(places).loc[table.index].to_numpy()
        return table


@dataclass
class ParquetPiece:
    path: Path
    groups: list[int]
    first_row: int
    constants: dict[str, str]  # from folders named column=value

    def read(self, keep_empty: bool = False, labels: Sequence[str] = ()) -> pd.DataFrame:
        from pyarrow import parquet

        with read.reading_parquet(self.path):
            table = parquet.ParquetFile(self.path).read_row_groups(self.groups).to_pandas()
        return read.from_parquet(table.assign(**self.constants), self.path, self.first_row)


Piece = TextPiece | ParquetPiece


def can_split(path: Path, encoding: str) -> bool:
    """A gzipped file or a workbook can only be read from its start."""
    if path.is_dir() or path.suffix.lower() in read.PARQUET:
        return True
    with read.reading(path, encoding):
        has_plain_ends = 'a\n"'.encode(encoding).endswith(b'a\n"')
        with path.open("rb") as file:
            is_text = path.suffix.lower() not in (".gz", *read.WORKBOOKS)
            return is_text and has_plain_ends and b"\n" in file.read(PIECE_BYTES)


def pieces_of(path: Path, encoding: str) -> list[Piece]:
    path = path.absolute()  # Workers have other working folders.
    if not can_split(path, encoding):
        raise ValueError(f"{path} cannot be read in pieces; save it as plain CSV or as Parquet.")
    if path.is_dir() or path.suffix.lower() in read.PARQUET:
        return _parquet_pieces(path)
    with read.reading(path, encoding):
        text = Delimited(path, encoding)
        text.read(max(1_000_000 // text.width, 100))  # which settles the decimal mark
        pieces: list[Piece] = []
        for span in _spans(path):
            pieces.append(TextPiece(part := copy(text)))
            part.span = span
    return pieces


def _spans(path: Path) -> list[Span]:
    """Cuts at line ends that are outside quotes, and before any footer."""
    spans, start, row, size = list[Span](), 0, 1, path.stat().st_size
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


def _parquet_pieces(path: Path) -> list[Piece]:
    read.need_pyarrow()
    from pyarrow import parquet

    def natural(file: Path) -> list[Any]:
        return [
            part.zfill(20) if part.isdigit() else part for part in layout.DIGITS.split(str(file))
        ]

    files = (
        [path]
        if path.is_file()
        else [
            file
            for file in sorted(path.rglob("*"), key=natural)
            if file.is_file()
            and file.suffix.lower() in read.PARQUET
            and not any(part.startswith((".", "_")) for part in file.relative_to(path).parts)
        ]
    )
    pieces, row = list[Piece](), 1
    for file in files:
        folders = file.relative_to(path).parts[:-1]
        constants = {
            key: unquote(value) for key, mark, value in (f.partition("=") for f in folders) if mark
        }
        with read.reading_parquet(file):
            shape, filled = parquet.read_metadata(file), PIECE_BYTES
        for k in range(shape.num_row_groups):
            if filled >= PIECE_BYTES:
                pieces.append(piece := ParquetPiece(file, [], row, constants))
                filled = 0
            piece.groups.append(k)
            count = shape.row_group(k).num_rows
            row, filled = row + count, filled + 8 * count * shape.num_columns
    if not pieces:
        raise ValueError(f"{path} holds no rows in files that end in .parquet.")
    return pieces
