"""Data that is read a chunk of rows at a time: a memory map, or a Dask array or frame."""

from collections.abc import Callable, Sequence
from functools import reduce
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats

Result = TypeVar("Result")

_FAN_IN = 4
_LOCAL_ENTRIES = 1_000_000


def is_lazy(data: Any) -> bool:
    return hasattr(data, "__dask_graph__")


def need_dask() -> None:
    if not (find_spec("dask") and find_spec("distributed")):
        raise ValueError("Streaming needs Dask: pip install 'parsimon[dask]'.")


def not_in_memory(what: str) -> ValueError:
    return ValueError(
        f"{what} needs the rows in memory, and these are read in chunks. Use another method, or "
        "load the data or a sample of it."
    )


def as_array(data: Any, with_lengths: bool = True) -> Any:
    """A Dask array from a Dask collection. Counting a frame's rows takes a pass over one column."""
    if not hasattr(data, "to_dask_array"):
        is_unknown = with_lengths and np.isnan(data.shape).any()
        return data.copy().compute_chunk_sizes() if is_unknown else data
    first = data[data.columns[0]] if data.ndim == 2 else data
    return data.to_dask_array(
        lengths=[*first.map_partitions(len).compute()] if with_lengths else None
    )


def as_floats(block: Any, name: str) -> Floats:
    """One chunk as contiguous float64."""
    try:
        block = np.asarray(block.toarray() if sparse.issparse(block) else block, float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers, none of them missing: {error}.") from None
    return block if block.flags.forc else np.ascontiguousarray(block)


def by_rows(X: Any) -> Any:
    """A Dask array whose chunks are whole rows."""
    return (
        X if X.numblocks[1] == 1 else X.rechunk({1: -1} if np.isnan(X.shape[0]) else ("auto", -1))
    )


class Chunk(NamedTuple):
    """Some rows of X and of vectors beside it; the vectors are as the user gave them."""

    number: int
    X: Any
    vectors: dict[str, Any]


class Chunks:
    """X and the vectors beside it, cut into the same chunks of rows."""

    def __init__(self, X: Any, vectors: dict[str, Any]) -> None:
        self.is_lazy, (n, p) = is_lazy(X), X.shape
        vectors = {k: as_array(v) if is_lazy(v) else np.asarray(v) for k, v in vectors.items()}
        for name, vector in vectors.items():
            if vector.shape not in ((), (n,), (n, 1)):
                raise ValueError(f"{name} must have one value for each of the {n} rows of X.")
        self.X = by_rows(X) if self.is_lazy else X
        step = max(_LOCAL_ENTRIES // p, p)
        self.lengths = (
            self.X.chunks[0] if self.is_lazy else np.diff([*range(0, n, step), n]).tolist()
        )
        self.vectors = {
            name: vector.reshape(-1) if vector.ndim else np.broadcast_to(vector, n)
            for name, vector in vectors.items()
        }

    def _pieces(self, array: Any) -> Sequence[Any]:
        if not self.is_lazy:
            return np.split(np.asarray(array), np.cumsum(self.lengths)[:-1])
        from dask import array as da

        if array is not self.X:
            array = da.asarray(array).rechunk((self.lengths,))
        # Fusing each array's graph alone would hide the work that X and y share.
        return list(array.to_delayed(optimize_graph=False).ravel())

    def reduce(
        self,
        function: Callable[[Chunk, Any], Result],
        combine: Callable[[Result, Result], Result],
        shared: Any = None,
        reads_x: bool = True,
    ) -> Result:
        """``function(chunk, shared)`` where each chunk is, combined in a fixed order."""
        count, names = len(self.lengths), list(self.vectors)
        parts = [self._pieces(self.X) if reads_x else [None] * count]
        parts += map(self._pieces, self.vectors.values())

        def apply(number: int, shared: Any, X: Any, *vectors: Any) -> Result:
            with threads.limit(1), threads.serial_blas:
                return function(Chunk(number, X, dict(zip(names, vectors, strict=True))), shared)

        if not self.is_lazy:

            def run(span: slice) -> Result:
                numbers = range(count)[span]
                return reduce(
                    combine, (apply(k, shared, *(part[k] for part in parts)) for k in numbers)
                )

            return reduce(combine, threads.run(run, threads.spans(count, 8), self.X.size))
        from dask import delayed

        task, merge = delayed(apply), delayed(lambda *results: reduce(combine, results))
        shared = delayed(_Opaque(shared), traverse=False).value
        tasks = [task(k, shared, *pieces) for k, pieces in enumerate(zip(*parts, strict=True))]
        while len(tasks) > 1:
            tasks = [merge(*tasks[k : k + _FAN_IN]) for k in range(0, len(tasks), _FAN_IN)]
        return tasks[0].compute()


class _Opaque:
    """A value that Dask sends to each worker once, without looking inside."""

    def __init__(self, value: Any) -> None:
        self.value = value


def map_rows(
    function: Callable[..., np.ndarray], X: Any, columns: Any, like: np.ndarray, offset: Any = None
) -> Any:
    """A lazy array of ``function(rows, offset)``, where the rows have only these columns.

    ``like`` is its result for no rows.
    """
    from dask import array as da

    columns = columns if len(columns) else [0]
    X = X[:, columns] if isinstance(X, da.Array) else X[list(X.columns[columns])]
    X, extra = by_rows(as_array(X, with_lengths=np.ndim(offset) > 0)), [offset, None]
    if np.ndim(offset):
        offset = as_array(offset) if is_lazy(offset) else da.asarray(np.asarray(offset))
        extra = [offset.rechunk(X.chunks[:1]), "i"]

    def apply(block: Any, offset: Any) -> np.ndarray:
        rows = as_floats(block, "X")
        if not np.isfinite(rows).all():
            raise ValueError("Input X contains NaN or infinity.")
        return function(rows, offset)

    axes = {"k": like.shape[1]} if like.ndim == 2 else {}
    options = {"new_axes": axes, "concatenate": True, "meta": like, "align_arrays": False}
    return da.blockwise(apply, "i" + "".join(axes), X, "ij", *extra, **options)
