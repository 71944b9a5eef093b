"""X and the vectors beside it pair up by position. Here it is made sure that they may."""

from functools import partial
from tempfile import TemporaryFile
from typing import Any

import numpy as np

from parsimon.runtime import containers
from parsimon.runtime.chunks import as_floats, is_lazy

_PLAIN = frozenset({np.ndarray, type(None)})
# Dask's names for the tasks that leave rows in the order in which they happened to arrive
_ON_DISK = ("diskshuffle",)
_BETWEEN_WORKERS = ("p2pshuffle", "hashjoinp2p")


def aligned(X: Any, **vectors: Any) -> tuple[Any, dict[str, Any]]:
    """X and the vectors as `containers.readable` gives them, if their rows are in one order.

    Beside any vector, Dask collections become arrays of known length.
    """
    if type(X) is np.ndarray and _PLAIN.issuperset(map(type, vectors.values())):
        return X, vectors
    given = {"X": X} | vectors
    found = {name: containers.readable(data, name) for name, data in given.items()}
    if is_lazy(found["X"]):
        containers.check_numeric(found["X"])
    by_row = {name: data for name, data in found.items() if _has_rows(data)}
    check_order(**given)
    if len(by_row) > 1 and any(map(is_lazy, by_row.values())):
        found |= _in_step(by_row)
    X = found.pop("X")
    return X, found if is_lazy(X) else computed(found)


def computed(vectors: dict[str, Any]) -> dict[str, Any]:
    """These in memory, from one pass."""
    lazy = {name: vector for name, vector in vectors.items() if is_lazy(vector)}
    if not lazy:
        return vectors
    from dask import compute

    return vectors | {name: containers.readable(v, name) for name, v in compute(lazy)[0].items()}


def _has_rows(data: Any) -> bool:
    return is_lazy(data) or isinstance(data, list | tuple) or len(getattr(data, "shape", ())) > 0


def check_order(**given: Any) -> None:
    """Refuse rows in memory whose labels are those of the first that has any, in another order."""
    indexes = [(name, containers.row_labels(data)) for name, data in given.items()]
    indexes = [(name, index) for name, index in indexes if index is not None]
    for name, index in indexes[1:]:
        first, own = indexes[0]
        if len(index) == len(own) and not index.equals(own):
            ours, theirs = own.append(index).factorize(use_na_sentinel=False)[0].reshape(2, -1)
            if (ours != theirs).any() and (np.sort(ours) == np.sort(theirs)).all():
                raise _reordered(name, first)


def _reordered(name: str, first: str) -> ValueError:
    return ValueError(
        f"The index of {name} has the labels of {first} in another order, so their rows are not "
        f"aligned. Give {name}.loc[{first}.index] to match them by label, or {name}.to_numpy() "
        "to match them by position."
    )


def _in_step(given: dict[str, Any]) -> dict[str, Any]:
    """The Dask collections among these as arrays, whose rows are the same in every pass."""
    from dask import compute, delayed, persist

    # Optimizing would give each frame a shuffle of its own, and merge its files in its own way.
    parts = {
        name: data.to_delayed(optimize_graph=False)
        for name, data in given.items()
        if hasattr(data, "to_dask_array")
    }
    shuffles = {
        name: _shuffles(parts[name][0] if name in parts else data) for name, data in given.items()
    }
    first = next(iter(given))
    for name in given:
        if shuffles[name] != shuffles[first]:
            raise ValueError(
                f"{first} and {name} do not come from the same shuffle, and Dask's order of rows "
                "after a merge, sort or shuffle differs from run to run. Give both as columns of "
                "one Dask frame, or persist() that frame first."
            )
    (sums,) = compute({name: list(map(delayed(_index_sums), own)) for name, own in parts.items()})
    if parts and not shuffles[first]:
        _check_lazy_order(given, sums)
    arrays = {}
    for name, data in given.items():
        if name in parts:
            arrays[name] = _joined(data, parts[name], [n for n, _, _ in sums[name]], name)
        elif is_lazy(data):
            is_unknown = np.isnan(data.shape).any()
            arrays[name] = data.copy().compute_chunk_sizes() if is_unknown else data
    if any(name.startswith(_BETWEEN_WORKERS) for name in shuffles[first]):
        return dict(zip(arrays, persist(*arrays.values(), optimize_graph=False), strict=True))
    return _stored(arrays) if shuffles[first] else arrays


def _shuffles(data: Any) -> set[str]:
    """Those that it depends on, and that would order its rows anew in each pass."""
    keys = data.__dask_graph__() if is_lazy(data) else ()
    names = {key[0] for key in keys if isinstance(key, tuple)}
    return {name for name in names if str(name).startswith(_ON_DISK + _BETWEEN_WORKERS)}


def _index_sums(rows: Any) -> tuple[int, int, int]:
    """The number of labels, the sum of their hashes, and that sum weighted by position."""
    from pandas.util import hash_pandas_object

    hashes = hash_pandas_object(rows.index).to_numpy()
    return hashes.size, int(hashes.sum()), int(hashes @ np.arange(hashes.size, dtype=np.uint64))


def _check_lazy_order(given: dict[str, Any], sums: dict[str, list[tuple[int, int, int]]]) -> None:
    """`check_order` from the `_index_sums` of each partition."""
    digests = {}
    for name, data in given.items():
        if name in sums or hasattr(data, "iloc"):
            start = labels = order = 0
            for count, total, weighted in sums.get(name) or [_index_sums(data)]:
                labels += total
                order += weighted + start * total
                start += count
            digests[name] = labels % 2**64, order % 2**64
    first = next(iter(digests))
    for name, (labels, order) in digests.items():
        if labels == digests[first][0] and order != digests[first][1]:
            raise _reordered(name, first)


def _joined(frame: Any, parts: list[Any], lengths: list[int], name: str) -> Any:
    """An array from a frame's partitions. X becomes numbers, and vectors keep their labels."""
    from dask import array as da
    from dask import delayed

    width = () if frame.ndim == 1 else (len(frame.columns),)
    kind = float if name == "X" else np.asarray(frame._meta).dtype
    convert = delayed(partial(as_floats, name=name) if name == "X" else np.asarray)
    blocks = [
        da.from_delayed(convert(part), (n, *width), kind)
        for part, n in zip(parts, lengths, strict=True)
    ]
    return da.concatenate(blocks)


def _stored(arrays: dict[str, Any]) -> dict[str, Any]:
    """Run a shuffle once for all passes. X goes to a temporary file, and vectors to memory."""
    from dask import array as da
    from dask import compute, delayed

    X = arrays["X"]
    with TemporaryFile() as file:  # The map keeps it until the map itself is collected.
        rows = np.memmap(file, float, "w+", shape=X.shape)
    written = da.store(X, rows, lock=False, compute=False)
    vectors = {name: array for name, array in arrays.items() if name != "X"}
    _, vectors = compute(written, vectors, scheduler="threads", optimize_graph=False)
    # da.from_array would copy the whole map into memory.
    parts = np.split(np.asarray(rows), np.cumsum(X.chunks[0])[:-1])
    blocks = [da.from_delayed(delayed(part), part.shape, float) for part in parts]
    return vectors | {"X": da.concatenate(blocks)}
