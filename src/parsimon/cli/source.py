"""The table that a command reads, whole or in pieces."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pandas as pd

from parsimon import families
from parsimon.cli import streaming
from parsimon.cli.terminal import stage
from parsimon.families.base import Family
from parsimon.tables import Encoded, Hints, ReadOptions, encode, read_table
from parsimon.tables.columns import counted
from parsimon.tables.pieces import Piece, can_split, pieces_of, read_folder

LARGE_BYTES = 1_000_000_000


@dataclass(frozen=True)
class Source:
    """A ``stream`` of None leaves that to the size."""

    file: Path
    options: ReadOptions
    hints: Hints
    stream: bool | None
    scheduler: str | None

    @classmethod
    def of(cls, file: Path, **given: Any) -> Source:
        """From the options that `reads_table` gives a command."""
        stream, scheduler = given.get("stream", False), given.get("scheduler")
        if scheduler and stream is False:
            raise ValueError("--scheduler streams the table, so it does not go with --no-stream.")
        hints = Hints(
            factors=given.get("factor") or (),
            ignore=given.get("ignore") or (),
            missing=given.get("missing") or (),
            reference=given.get("reference") or (),
            decimal=given["decimal"],
            date_order=given["date_order"],
        )
        options = ReadOptions(
            sheet=given["sheet"],
            encoding=given["encoding"],
            header=not given["no_header"],
            transpose=given["transpose"],
            decimal=given["decimal"],
            text=hints.text,
        )
        return cls(file, options, hints, stream, scheduler)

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
            and can_split(self.file, self.options)
        )

    def whole(self, text: Collection[str] = ()) -> pd.DataFrame:
        """These columns too stay as they were typed."""
        options = replace(self.options, text=[*self.options.text, *text])
        with stage("Reading"):
            return (read_folder if self.file.is_dir() else read_table)(self.file, options)

    def pieces(self) -> list[Piece]:
        from parsimon.runtime.chunks import need_dask

        need_dask()
        return pieces_of(self.file, self.options)

    def encoded(
        self,
        target: str,
        family: Family | str | None,
        positive: str | None,
        keep: Collection[str] | None = None,
    ) -> Encoded:
        named = None if family is None else families.named(family)
        hints = replace(self.hints, family=named, positive=positive, keep=keep or ())
        if not self.is_streamed:
            return encode(self.whole(), target, hints)
        with stage("Reading"):
            pieces = self.pieces()
            from dask import delayed

            from parsimon.tables.streamed import encode_lazily

            data = encode_lazily(
                lambda text: [delayed(piece.read)(tuple(text)) for piece in pieces], target, hints
            )
            data.notes.insert(0, f"Streamed in {counted(len(pieces), 'piece')}, never held whole.")
            if data.family.is_quadratic:
                return data
            return streaming.parsed_once(data, on_cluster=bool(self.scheduler))
