"""A large CSV file or a folder of Parquet files, as pieces that can be read anywhere."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from parsimon.tables import read
from parsimon.tables.formats import layout, packed, parquet, scanning
from parsimon.tables.formats.delimited import Delimited, Span
from parsimon.tables.formats.head import SPACES
from parsimon.tables.formats.options import ReadOptions, check_size

PIECE_BYTES = 32_000_000


@dataclass(frozen=True)
class TextPiece:
    source: Delimited

    def read(self, text: Collection[str] = ()) -> pd.DataFrame:
        """Its rows, under their numbers in the file, with these columns as they were typed."""
        source, options = self.source, self.source.options
        with packed.reading(source.path, options.encoding):
            return replace(source, options=replace(options, text=[*options.text, *text])).read()


@dataclass(frozen=True)
class ParquetPiece:
    path: Path
    groups: list[int]
    first_row: int
    constants: dict[str, str | None]
    every_row: bool

    def read(self, text: Collection[str] = ()) -> pd.DataFrame:
        table = parquet.read_parquet(self.path, self.groups, self.first_row)
        table = table if self.every_row else layout.without_empty(table)
        return table.assign(**self.constants)


type Piece = TextPiece | ParquetPiece


def _is_parquet(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in parquet.SUFFIXES


def can_split(path: Path, options: ReadOptions) -> bool:
    """A compressed file or a workbook can only be read from its start."""
    if options.transpose or _is_parquet(path):
        return not options.transpose
    with packed.reading(path, options.encoding), path.open("rb") as file:
        is_text = not packed.is_packed(path) and read.format_of(path) == ".csv"
        # Cuts are found among bytes, so line ends and quotes must be spelt as in ASCII.
        has_plain_marks = 'a\n"'.encode(options.encoding).endswith(b'a\n"')
        if not (is_text and has_plain_marks and b"\n" in file.read(PIECE_BYTES)):
            return False
        return Delimited.head_of(path, options).separator != SPACES


def pieces_of(path: Path, options: ReadOptions) -> list[Piece]:
    path = path.absolute()  # Workers have other working folders.
    if not can_split(path, options):
        raise ValueError(f"{path} cannot be read in pieces; save it as plain CSV or as Parquet.")
    read.check_options(path, ".parquet" if _is_parquet(path) else ".csv", options)
    if _is_parquet(path):
        return _parquet_pieces(path, options)
    with packed.reading(path, options.encoding):
        text = Delimited.of(path, options)
        return [TextPiece(replace(text, span=span)) for span in _spans(path, text.head.separator)]


def read_folder(path: Path, options: ReadOptions) -> pd.DataFrame:
    """All of a folder of Parquet files, as one table."""
    tables: list[pd.DataFrame] = []
    cells = 0
    for piece in pieces_of(path, options):
        tables.append(piece.read())
        cells += tables[-1].size
        check_size(path, cells, "cells")
        if odd := set(tables[0].columns) ^ set(tables[-1].columns):
            raise ValueError(f"Column {min(odd)!r} is missing from a part of the table.")
    table = pd.concat(tables)
    for name in tables[0].select_dtypes("category"):  # Each file lists only its own levels.
        table[name] = table[name].astype("category")
    return table


def _spans(path: Path, separator: str) -> list[Span]:
    """Cuts at line ends that are outside quotes, and before any footer."""
    spans: list[Span] = []
    size = path.stat().st_size
    start, row = 0, 1
    with path.open("rb") as file:
        while size - start > 1.5 * PIECE_BYTES:
            file.seek(start)
            block = file.read(PIECE_BYTES) + file.readline()
            ends = scanning.outside_quotes(block, separator, "\n")
            stop, n_rows = int(ends[-1]) + 1 if ends.size else len(block), ends.size
            if stop < len(block) / 2 or n_rows == 0:  # A bare quote is never closed.
                stop, n_rows = len(block), block.count(b"\n")
            spans.append(Span(start, start + stop, row, is_last=False))
            start, row = start + stop, row + n_rows
    return [*spans, Span(start, size, row, is_last=True)]


def _parquet_pieces(path: Path, options: ReadOptions) -> list[Piece]:
    """Each is some row groups of one file."""
    pieces: list[Piece] = []
    row = 1
    for file in parquet.files_in(path):
        constants = parquet.partitions(file, path)
        with parquet.reading(file) as opened:
            shape = opened.metadata
        room = 0
        for k in range(shape.num_row_groups):
            if room <= 0:
                pieces.append(piece := ParquetPiece(file, [], row, constants, options.every_row))
                room = PIECE_BYTES
            piece.groups.append(k)
            count = shape.row_group(k).num_rows
            row += count
            room -= 8 * count * shape.num_columns
    if not pieces:
        raise ValueError(f"{path} holds no rows in files that end in .parquet.")
    return pieces
