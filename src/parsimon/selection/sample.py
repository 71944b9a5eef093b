"""The rows as `select` divides them: into blocks, which make up folds and resamples."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from parsimon.designs import Design, Family
from parsimon.designs.blocks import Blocks, MomentBlocks, RowBlocks
from parsimon.designs.streamed import StreamedDesign
from parsimon.runtime.arrays import Ints
from parsimon.tables.encode import imputed_from
from parsimon.tuning import Folds
from parsimon.tuning.folds import PERIOD

_MANY_ROWS = 5_000


def _plan(n_units: int, n_rows: int, n_terms: int) -> tuple[int, int]:
    """The numbers of folds and of blocks. On large tables five folds are precise enough."""
    n_folds = min(n_units, 10 if n_rows < _MANY_ROWS and n_rows * n_terms < 2e6 else 5)
    most = 500 if n_rows < _MANY_ROWS else int(np.clip(3e7 // n_terms**2, 20, 100))
    return n_folds, min(n_units, most)


def _deal(design: Design, n_terms: int, is_ordered: bool, random_state: Any) -> tuple[Ints, Ints]:
    """Each row's block, and each block's fold."""
    unit = design.units
    n_folds, n_blocks = _plan(n_units := int(unit.max()) + 1, design.n_rows, n_terms)
    if is_ordered:
        return unit * n_blocks // n_units, np.arange(n_blocks) * min(10, n_blocks) // n_blocks
    block, sizes = np.empty(design.n_rows, np.int64), list[int]()
    parts = Folds.make(design, n_folds, random_state).parts or []
    for places in map(design.rows.searchsorted, parts):
        within = np.unique(unit[places], return_inverse=True)[1]
        sizes.append(min(within.max() + 1, -(-n_blocks // len(parts))))
        order = np.random.default_rng(len(sizes)).permutation(within.max() + 1)
        block[places] = sum(sizes[:-1]) + order[within] % sizes[-1]
    return block, np.arange(len(parts)).repeat(sizes)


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
    return Sample(design, fold, False, design.n_rows, 1.0)


class TableSample(Sample):
    """A design in memory, whose ``row_groups`` are times if it ``is_ordered``."""

    def __init__(
        self, design: Design, gaps: dict[int, Ints], is_ordered: bool, random_state: Any
    ) -> None:
        unit, n = design.units, design.n_rows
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


def check_size(design: Design, what: str) -> None:
    if (count := int(design.units.max()) + 1) < (least := 10 if what == "rows" else 5):
        raise ValueError(f"Choosing and testing a model needs {least} {what}; there are {count}.")
    if design.family is Family.BINOMIAL:
        share = np.bincount(design.units, design.y[design.rows]) / np.bincount(design.units)
        if (rare := min((share > 0).sum(), (share < 1).sum())) < 3:
            raise ValueError(f"One class has only {rare} {what}, and testing a model needs 3.")
