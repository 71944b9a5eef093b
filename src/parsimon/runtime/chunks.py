"""Data that is read a chunk of rows at a time: a memory map, or a Dask array or frame."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import reduce
from importlib.util import find_spec
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats

_FAN_IN = 4  # results that one task combines
_LOCAL_ENTRIES = 1_000_000  # in a chunk of a memory map
_LOCAL_RUNS = 8  # A fixed number, so that sums do not depend on the threads.


def is_lazy(data: Any) -> bool:
    """An xarray has Dask's methods even when it holds a NumPy array, and then has no chunks."""
    return hasattr(data, "__dask_graph__") and not (hasattr(data, "dims") and data.chunks is None)


def refuse_masked(data: Any, name: str) -> None:
    if np.ma.is_masked(data):
        raise ValueError(
            f"{name} has masked entries, which are missing values. Fill them, or drop their rows."
        )


def need_dask() -> None:
    if not (find_spec("dask") and find_spec("distributed")):
        raise ValueError("Streaming needs Dask: pip install 'parsimon[dask]'.")


def not_in_memory(what: str) -> ValueError:
    return ValueError(
        f"{what} needs the rows in memory, and these are read in chunks. Use another method, or "
        "load the data or a sample of it."
    )


def as_floats(block: Any, name: str) -> Floats:
    """One chunk as contiguous float64."""
    refuse_masked(block, name)
    try:
        block = np.asarray(block.toarray() if sparse.issparse(block) else block, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, none of them missing: {error}.") from None
    return block if block.flags.forc else np.ascontiguousarray(block)


def by_rows(X: Any) -> Any:
    """A Dask array whose chunks are whole rows."""
    if X.numblocks[1] == 1:
        return X
    return X.rechunk({1: -1} if np.isnan(X.shape[0]) else ("auto", -1))


def combined[Result](tasks: Sequence[Any], combine: Callable[[Result, Result], Result]) -> Result:
    """Compute delayed results, and combine them in order, in a tree so that few are held."""
    from dask import delayed

    merge = delayed(lambda *results: reduce(combine, results))
    while len(tasks) > 1:
        tasks = [merge(*tasks[k : k + _FAN_IN]) for k in range(0, len(tasks), _FAN_IN)]
    return tasks[0].compute()


class Chunk(NamedTuple):
    """Some rows of X and of vectors beside it; the vectors are as the user gave them."""

    number: int
    X: Any
    vectors: dict[str, Any]
    kept: Any  # see `Chunks.keeping`


class Chunks:
    """X and the vectors beside it, as `alignment.aligned` gives them, in the same chunks."""

    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        n, p = X.shape
        vectors = {k: v if is_lazy(v) else np.asarray(v) for k, v in vectors.items()}
        for name, vector in vectors.items():
            if vector.shape not in ((), (n,), (n, 1)):
                raise ValueError(f"{name} must have one value for each of the {n} rows of X.")
        self.vectors = {
            name: vector.reshape(-1) if vector.ndim else np.broadcast_to(vector, n)
            for name, vector in vectors.items()
        }
        if is_lazy(X):
            self.X = by_rows(X)
            self.lengths = list(self.X.chunks[0])
        else:
            self.X = X
            self.lengths = np.diff([*range(0, n, max(_LOCAL_ENTRIES // p, p)), n]).tolist()
        self._kept: Sequence[Any] = [None] * len(self.lengths)

    def reduce[Result](
        self,
        function: Callable[[Chunk, Any], Result],
        combine: Callable[[Result, Result], Result],
        shared: Any = None,
        reads_x: bool = True,
    ) -> Result:
        """``function(chunk, shared)`` where each chunk is, combined in a fixed order."""
        if is_lazy(self.X):
            return combined(self._tasks(function, shared, reads_x), combine)
        chunks = self._chunks(reads_x)

        def run(span: slice) -> Result:
            return reduce(combine, (_serially(function, shared, *chunk) for chunk in chunks[span]))

        spans = threads.spans(len(chunks), _LOCAL_RUNS)
        return reduce(combine, threads.run(run, spans, self.X.size))

    def keeping(self, function: Callable[[Chunk, Any], Any], shared: Any = None) -> Self:
        """These Dask chunks, each with ``function(chunk, shared)`` as its ``kept``.

        That is computed once, and stays on the workers.
        """
        from dask import persist

        twin = copy(self)
        twin._kept = persist(*self._tasks(function, shared, reads_x=True))
        return twin

    def _tasks(self, function: Callable[..., Any], shared: Any, reads_x: bool) -> list[Any]:
        from dask import delayed

        task = delayed(lambda *given: _serially(function, *given))
        shared = delayed(_Opaque(shared), traverse=False).value
        return [task(shared, *chunk) for chunk in self._chunks(reads_x)]

    def _chunks(self, reads_x: bool) -> list[Chunk]:
        """Those of a Dask array have delayed parts."""
        rows = self._pieces(self.X) if reads_x else [None] * len(self.lengths)
        vectors = {name: self._pieces(vector) for name, vector in self.vectors.items()}
        return [
            Chunk(k, X, {name: pieces[k] for name, pieces in vectors.items()}, self._kept[k])
            for k, X in enumerate(rows)
        ]

    def _pieces(self, array: Any) -> Sequence[Any]:
        if not is_lazy(self.X):
            return np.split(np.asarray(array), np.cumsum(self.lengths)[:-1])
        from dask import array as da

        if not is_lazy(array):
            array = da.from_array(array, (tuple(self.lengths),))
        elif array is not self.X:
            array = array.rechunk((self.lengths,))
        # Fusing each array's graph alone would hide the work that X and y share.
        return list(array.to_delayed(optimize_graph=False).ravel())


def _serially[Result](
    function: Callable[[Chunk, Any], Result], shared: Any, *fields: Any
) -> Result:
    """Chunks already run side by side, so each gets one thread."""
    with threads.limit(1), threads.serial_blas:
        return function(Chunk(*fields), shared)


class _Opaque:
    """A value that Dask sends to each worker once, without looking inside."""

    def __init__(self, value: Any) -> None:
        self.value = value


def map_rows(
    function: Callable[..., np.ndarray], X: Any, columns: Any, like: np.ndarray, offset: Any = None
) -> Any:
    """A lazy array of ``function(rows, offset)``, where the rows have only these columns.

    ``like`` is its result for no rows. X and the offset are as `alignment.aligned` gives them.
    """
    from dask import array as da

    columns = columns if len(columns) else [0]
    X = X[:, columns] if isinstance(X, da.Array) else X[list(X.columns[columns])].to_dask_array()
    X = by_rows(X)
    has_row_offsets = np.ndim(offset) > 0
    if has_row_offsets:
        offset = offset if is_lazy(offset) else da.asarray(np.asarray(offset))
        if offset.shape != X.shape[:1]:
            raise ValueError(f"offset must have one value for each of the {len(X)} rows of X.")
        offset = offset.rechunk(X.chunks[:1])

    def apply(block: Any, offset: Any) -> np.ndarray:
        rows = as_floats(block, "X")
        if not np.isfinite(rows).all():
            raise ValueError("Input X contains NaN or infinity.")
        return function(rows, as_floats(offset, "offset") if has_row_offsets else offset)

    new_axes = {"k": like.shape[1]} if like.ndim == 2 else {}
    return da.blockwise(
        apply,
        "ik" if new_axes else "i",
        *(X, "ij"),
        *(offset, "i" if has_row_offsets else None),
        new_axes=new_axes,
        concatenate=True,
        meta=like,
        align_arrays=False,
    )
