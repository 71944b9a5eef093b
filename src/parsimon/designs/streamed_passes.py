"""What a worker does with one chunk of tall data."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import assert_all_finite

from parsimon.designs.problem import Outcomes, Tile
from parsimon.families.base import Family
from parsimon.matrices import Moments
from parsimon.runtime import inputs, threads
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import Chunk, as_floats

ONE_BLOCK = np.zeros(1, np.uint8)

_TILE_ROWS = 2_048
_GOLDEN = (5**0.5 - 1) / 2  # Its multiples fall evenly between whole numbers, with no period.


class FoldAssigner(NamedTuple):
    """Row i, counted among those of positive weight, is in block ``pattern[i % len(pattern)]``."""

    starts: Ints  # by chunk
    pattern: np.ndarray
    positive: Any  # the label that counts as one, if y is classes
    subtracts_offset: bool

    def assign(self, chunk: Chunk) -> tuple[Tile, np.ndarray]:
        """A chunk's rows of positive weight, checked and as numbers; and their blocks."""
        given, n = chunk.vectors, len(chunk.vectors["y"])
        X = np.zeros((n, 1)) if chunk.X is None else as_floats(chunk.X, "X")
        y = as_floats(given["y"] if self.positive is None else given["y"] == self.positive, "y")
        assert_all_finite(y, input_name="y")
        weights = as_floats(given.get("sample_weight", np.ones(n)), "sample_weight")
        offset = as_floats(given.get("offset", np.zeros(n)), "offset")
        if self.subtracts_offset:
            y, offset = y - offset, np.zeros(n)
        tile = Tile(X, np.arange(n), Outcomes(y, weights, offset))
        if not weights.all():
            assert_all_finite(X, input_name="X")
            tile = _part(tile, weights > 0)
        turned = np.roll(self.pattern, -self.starts[chunk.number])
        return tile, np.resize(turned, tile.rows.size)


def _part(tile: Tile, places: Any) -> Tile:
    return Tile(tile.X, tile.rows[places], Outcomes._make(own[places] for own in tile.outcomes))


def block_moments(chunk: Chunk, assigner: FoldAssigner) -> dict[int, Moments]:
    (X, rows, outcomes), block = assigner.assign(chunk)
    y = np.zeros(len(X))
    y[rows] = outcomes.y
    is_weighted = "sample_weight" in chunk.vectors
    found = {}
    for k, at in enumerate(np.split(block.argsort(kind="stable"), np.bincount(block).cumsum())):
        if at.size:
            found[k] = Moments.of(X, y, rows[at], outcomes.weights[at] if is_weighted else None)
            if not np.isfinite(found[k].shift).all():
                assert_all_finite(X, input_name="X")
    return found


def merge_moments(first: dict[int, Moments], second: dict[int, Moments]) -> dict[int, Moments]:
    return first | {k: Moments.merge([first[k], m]) if k in first else m for k, m in second.items()}


class Summing(NamedTuple):
    """A function to add up over tiles, whose rows are weighted by their blocks' ``shares``."""

    assigner: FoldAssigner
    shares: Floats
    constant: float | None  # what stands in for a y that has one value
    function: Callable[[Tile], Any]


def sum_over_tiles(chunk: Chunk, job: Summing) -> Any:
    (X, rows, (y, weights, offset)), block = job.assigner.assign(chunk)
    y = y if job.constant is None else np.full(y.size, job.constant)
    weights = weights * job.shares[block]
    whole, used = Tile(X, rows, Outcomes(y, weights, offset)), weights.nonzero()[0]
    spans = threads.spans(used.size, -(-used.size // _TILE_ROWS)) if used.size else []
    return sum(job.function(_part(whole, used[span])) for span in spans)


def sample_rows(chunk: Chunk, shared: tuple[FoldAssigner, float]) -> list[Floats]:
    """This share of the rows, however they are cut into chunks: X, the outcomes and the block."""
    assigner, share = shared
    tile, block = assigner.assign(chunk)
    is_drawn = (assigner.starts[chunk.number] + np.arange(block.size)) * _GOLDEN % 1 < share
    X, rows, outcomes = _part(tile, is_drawn)
    return [np.column_stack([X[rows], *outcomes, block[is_drawn]])]


def survey(chunk: Chunk, shared: tuple[Family, Ints]) -> tuple[list[int], list[np.ndarray]]:
    """Check a chunk's vectors. Returns its rows that count, and their extreme values of y."""
    family, first_rows = shared
    given = chunk.vectors
    y = np.asarray(given["y"])
    if y.size and "offset" in given:
        inputs.vector(given["offset"], "offset")
    if y.size and not family.is_classification:
        y = inputs.vector(y, "y")
        family.check(y, first_rows[chunk.number])
    if y.size and "sample_weight" in given:
        y = y[inputs.non_negative(given["sample_weight"], "sample_weight") > 0]
    values = inputs.labels(y)
    # Two from each end show a third class, a proportion, and whether y has only one value.
    return [y.size], [values[:2], values[-2:]]
