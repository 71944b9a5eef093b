"""The table that a command reads, whole or in pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from parsimon.cli import streaming
from parsimon.cli.terminal import stage
from parsimon.tables import Encoded, encode, read_table
from parsimon.tables.pieces import Piece, can_split, pieces_of, read_folder
from parsimon.tables.read import check_sheet, labels

LARGE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Source:
    """The fields are the options of the same names. A ``stream`` of None leaves it to the size."""

    file: Path
    sheet: str | None
    encoding: str
    stream: bool | None = False
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.scheduler and self.stream is False:
            raise ValueError("--scheduler streams the table, so it does not go with --no-stream.")

    @property
    def must_stream(self) -> bool:
        return bool(self.stream or self.scheduler or (self.stream is None and self.file.is_dir()))

    @cached_property
    def is_streamed(self) -> bool:
        """If it must be; or if the file is large, and nothing stands in the way."""
        return self.must_stream or (
            self.stream is None
            and self.file.is_file()
            and self.file.stat().st_size > LARGE_BYTES
            and bool(find_spec("distributed"))
            and can_split(self.file, self.encoding)
        )

    def whole(self, keep_empty: bool = False) -> pd.DataFrame:
        with stage("Reading"):
            if self.file.is_dir():
                check_sheet(self.file, self.sheet)
                return read_folder(self.file)
            return read_table(self.file, self.sheet, self.encoding, keep_empty)

    def labels(self, table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
        """These columns of the `whole` table, as they were typed."""
        return labels(table, names, self.file, self.encoding)

    def pieces(self) -> list[Piece]:
        from parsimon.runtime.chunks import need_dask

        need_dask()
        pieces = pieces_of(self.file, self.encoding)
        check_sheet(self.file, self.sheet)
        return pieces

    def encoded(
        self,
        target: str,
        factors: list[str] | None,
        ignore: list[str] | None,
        family: str | None,
        positive: str | None,
    ) -> Encoded:
        roles = target, factors or [], ignore or [], family, positive
        if not self.is_streamed:
            return encode(self.whole(), *roles)
        with stage("Reading"):
            pieces = self.pieces()
            from dask import delayed

            from parsimon.tables.streamed import encode_lazily

            data = encode_lazily([delayed(piece.read)() for piece in pieces], *roles)
            data.notes.insert(0, f"Read in {len(pieces):,} pieces, none of which stays in memory.")
            if data.family == "gaussian":
                return data
            return streaming.parsed_once(data, on_cluster=bool(self.scheduler))
