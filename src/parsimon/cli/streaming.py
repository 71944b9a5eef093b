"""Work on a table in pieces, here or on the user's cluster."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from parsimon.tables import Encoded
from parsimon.tables.pieces import Piece
from parsimon.tables.write import beside

if TYPE_CHECKING:
    from parsimon import Selection

_PIECES_AT_ONCE = 8
_MOST_NOTES = 20


@contextmanager
def cluster(address: str | None) -> Iterator[None]:
    """Work inside runs on that scheduler. Without one it runs on threads, and opens no port."""
    if address is None:
        yield
        return
    from parsimon.runtime.chunks import need_dask

    need_dask()
    from parsimon.cli.cluster import connected

    with connected(address):
        yield


def parsed_once(data: Encoded, on_cluster: bool) -> Encoded:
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


def predictions(
    model: Selection, pieces: Sequence[Piece], notes: list[str]
) -> Iterator[pd.DataFrame]:
    """The output for each piece, in order. The first notes about them are added to ``notes``."""
    from dask import compute, delayed

    names = model.identifiers_in(pieces[0].read())

    def predict(piece: Piece) -> tuple[pd.DataFrame, list[str], list[str]]:
        table = piece.read()
        found, remarks = model.predictions(table)
        filled = [f"From row {table.index[0]:,}: {remark}" for remark in remarks]
        return beside(found, table[names]), filled, table.attrs.get("notes", [])

    tasks = [delayed(partial(predict, piece))() for piece in pieces]
    for start in range(0, len(tasks), _PIECES_AT_ONCE):
        for table, filled, footers in compute(*tasks[start : start + _PIECES_AT_ONCE]):
            notes += filled[: max(_MOST_NOTES - len(notes), 0)] + footers
            yield table
