"""When a command reads its table in pieces, and on whose machines."""

import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd

from parsimon.cli.terminal import stage
from parsimon.tables import Encoded
from parsimon.tables.pieces import Piece, can_split, pieces_of
from parsimon.tables.write import beside

LARGE_BYTES = 1_000_000_000
_CONNECT_SECONDS = 5


def is_wanted(options: dict[str, Any]) -> bool:
    """If asked or needed; or if the file is large, and nothing stands in the way."""
    file, asked = options["file"], options.get("stream")
    if options.get("scheduler") and asked is False:
        raise ValueError("--scheduler streams the table, so it does not go with --no-stream.")
    if asked or options.get("scheduler") or ("stream" in options and file.is_dir()):
        return True
    needs_rows = any(options.get(name) for name in ("weights", "groups", "time"))
    if "stream" not in options or asked is False or needs_rows or not file.is_file():
        return False
    return (
        file.stat().st_size > LARGE_BYTES
        and bool(find_spec("distributed"))
        and can_split(file, options["encoding"])
    )


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Work inside runs on that scheduler. Without one it runs on threads, and opens no port."""
    if address is None:
        yield
        return
    from parsimon.runtime.chunks import need_dask

    need_dask()
    from distributed import Client

    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot reach a Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
        except TimeoutError:
            raise ValueError(f"The scheduler at {address} has no workers.") from None
        yield


def _pieces(options: dict[str, Any]) -> list[Piece]:
    from parsimon.runtime.chunks import need_dask

    need_dask()
    return pieces_of(options["file"], options["encoding"])


def read_encoded(options: dict[str, Any]) -> Encoded:
    with stage("Reading"):
        pieces = _pieces(options)
        from dask import delayed

        from parsimon.tables.streamed import encode_lazily

        frames, lists = (
            [delayed(piece.read)() for piece in pieces],
            (options["factor"] or [], options["ignore"] or []),
        )
        data = encode_lazily(
            frames, options["target"], *lists, options["family"], options["positive"]
        )
        data.notes.insert(0, f"Read in {len(pieces):,} pieces, none of which stays in memory.")
        return data if data.family == "gaussian" else _parsed_once(data, bool(options["scheduler"]))


def _parsed_once(data: Encoded, on_cluster: bool) -> Encoded:
    """Classes and counts take many passes, so the workers or a nameless file keep the numbers."""
    import dask

    if on_cluster:
        X, y = dask.persist(data.X, data.y)
        return replace(data, X=X, y=y)
    try:
        with tempfile.TemporaryFile() as file:
            shape = data.y.size, data.X.shape[1] + 1
            if hasattr(os, "posix_fallocate"):  # A full disk would otherwise kill the process.
                os.posix_fallocate(file.fileno(), 0, 8 * shape[0] * shape[1])
            both = np.memmap(file, float, "w+", shape=shape)
    except OSError as error:
        raise ValueError(
            f"Cannot write to {tempfile.gettempdir()}: {error.strerror}; set TMPDIR."
        ) from None
    arrays: Any = [data.X, data.y]
    dask.array.store(arrays, [both[:, :-1], both[:, -1]], lock=False)
    return replace(data, X=both[:, :-1], y=both[:, -1])


def predictions(model: Any, options: dict[str, Any], notes: set[str]) -> Iterator[pd.DataFrame]:
    """The output for each piece, in order, from a few pieces at a time."""
    pieces = _pieces(options)
    from dask import compute, delayed

    names = model.identifiers_in(pieces[0].read(keep_empty=True))

    def predict(piece: Piece) -> tuple[pd.DataFrame, list[str]]:
        table = piece.read(True, names)
        found, remarks = model.predictions(table)
        return beside(found, table[names]), [
            f"From row {table.index[0]:,}: {line}" for line in remarks
        ]

    tasks, step = [delayed(partial(predict, piece))() for piece in pieces], 8
    for start in range(0, len(tasks), step):
        for table, remarks in compute(*tasks[start : start + step]):
            notes.update(remarks[: max(20 - len(notes), 0)])
            yield table
