"""The rows as `select` divides them: into blocks, which make up folds and resamples."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from parsimon.designs import MemoryDesign
from parsimon.designs.blocks import Blocks, MomentBlocks, RowBlocks
from parsimon.designs.streamed import StreamedDesign
from parsimon.runtime.arrays import Ints
from parsimon.tables.gaps import Gaps, imputed_from
from parsimon.tuning import Folds
from parsimon.tuning.folds import PERIOD

_MANY_ROWS, _MANY_CELLS = 5_000, 2_000_000
_MOMENT_ENTRIES = 30_000_000  # for the moments of all blocks together


def _plan(n_units: int, n_rows: int, n_terms: int) -> tuple[int, int]:
    """The numbers of folds and of blocks. On large tables five folds are precise enough."""
    is_small = n_rows < _MANY_ROWS and n_rows * n_terms < _MANY_CELLS
    n_blocks = 500 if n_rows < _MANY_ROWS else int(np.clip(_MOMENT_ENTRIES // n_terms**2, 20, 100))
    return min(n_units, 10 if is_small else 5), min(n_units, n_blocks)


def _deal(
    design: MemoryDesign, n_terms: int, is_ordered: bool, random_state: Any
) -> tuple[Ints, Ints]:
    """Each row's block, and each block's fold."""
    unit = design.clusters
    n_units = int(unit.max()) + 1
    n_folds, n_blocks = _plan(n_units, design.n_rows, n_terms)
    if is_ordered:  # Early folds only teach, so there are ten on any table.
        return unit * n_blocks // n_units, np.arange(n_blocks) * min(10, n_blocks) // n_blocks
    parts = Folds.make(design, n_folds, random_state).parts or []
    block = np.empty(design.n_rows, np.int64)
    fold: list[int] = []
    for k, part in enumerate(parts):
        places = design.rows.searchsorted(part)
        own_units, within = np.unique(unit[places], return_inverse=True)
        count = min(own_units.size, math.ceil(n_blocks / len(parts)))
        order = np.random.default_rng(k + 1).permutation(own_units.size)
        block[places] = len(fold) + order[within] % count
        fold += [k] * count
    return block, np.array(fold)


@dataclass
class Sample:
    """``fold`` is by block. If ``is_ordered``, both follow time."""

    blocks: Blocks
    fold: Ints
    is_ordered: bool
    n_rows: int
    evidence: float  # independent rows for each unit of weight

    def taught_by(self, counts: Ints) -> Blocks:
        """The blocks, prepared with nothing that was learned outside these."""
        return self.blocks


def streamed_sample(design: StreamedDesign, random_state: Any) -> Sample:
    skeleton = design.skeleton(PERIOD if design.n_rows > PERIOD else None)
    check_size(skeleton, "rows")
    block, fold = _deal(skeleton, design.n_features, False, random_state)
    design.deal(block.astype(np.uint16))
    return Sample(design, fold, is_ordered=False, n_rows=design.n_rows, evidence=1.0)


class TableSample(Sample):
    """A design in memory, whose ``row_groups`` are times if it ``is_ordered``."""

    def __init__(
        self, design: MemoryDesign, gaps: Gaps, is_ordered: bool, random_state: Any
    ) -> None:
        unit, n = design.clusters, design.n_rows
        self._block, fold = _deal(design, design.n_features, is_ordered, random_state)
        self.design, self._gaps = design, gaps
        self.by_row = RowBlocks(design, self._block)
        blocks: Blocks = self.by_row
        if design.is_reduced and n >= _MANY_ROWS:
            order = design.rows[self._block.argsort(kind="stable")]
            cuts = np.bincount(self._block).cumsum()[:-1]
            blocks = MomentBlocks(design.moments_of(np.split(order, cuts)))
        # A group counts once, and unequal weights count for less than their sum (Kish 1965).
        weights = np.ones(n) if design.weights is None else design.weights[design.rows]
        shares = weights if is_ordered else np.bincount(unit, weights)
        super().__init__(blocks, fold, is_ordered, n, float(shares.sum() / (shares @ shares)))

    def rows_taught_by(self, counts: Ints) -> RowBlocks:
        if not self._gaps:
            return self.by_row
        X = imputed_from(self.design.X, self._gaps, self.by_row.rows(counts))
        return RowBlocks(self.design.weighted(self.design.weights, X), self._block)

    def taught_by(self, counts: Ints) -> Blocks:
        return self.rows_taught_by(counts) if self._gaps else self.blocks


def check_size(design: MemoryDesign, what: str) -> None:
    """``what`` names the design's units: rows, groups or times."""
    count, least = int(design.clusters.max()) + 1, 10 if what == "rows" else 5
    if count < least:
        raise ValueError(f"Choosing and testing a model needs {least} {what}; there are {count}.")
    if design.family.is_classification:
        share = np.bincount(design.clusters, design.y[design.rows]) / np.bincount(design.clusters)
        if (rare := min((share > 0).sum(), (share < 1).sum())) < 3:
            raise ValueError(f"One class has only {rare} {what}, and testing a model needs 3.")
