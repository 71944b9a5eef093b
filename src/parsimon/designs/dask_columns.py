"""The design of wide data in Dask: y and the weights are here, and X is on the workers."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from parsimon.designs.memory import MemoryDesign
from parsimon.matrices import Response, RowMatrix, Scaling, Weighting
from parsimon.matrices.dask_columns import DaskColumns
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import not_in_memory

_TELLING_COLUMNS = 64  # Rows that agree in so many, and in y, are taken for copies.


class DaskColumnsDesign(MemoryDesign):
    @property
    def is_reduced(self) -> bool:
        return False

    @cached_property
    def n_distinct(self) -> int:
        spaced = np.linspace(0, self.n_features - 1, _TELLING_COLUMNS).astype(int)
        some = self.X[:, np.unique(spaced)]
        return len(np.unique(np.column_stack([some, self.y])[self.rows], axis=0))

    def total(
        self, function: Callable[[Floats, Floats, Floats], Floats], index: Ints | None = None
    ) -> Floats:
        matrix = self.problem.matrix
        assert isinstance(matrix, RowMatrix)
        columns = np.arange(self.n_features) if index is None else index
        return function(matrix.dense_columns(columns), self.problem.response.values, matrix.root)

    def with_products(self, pairs: Ints) -> MemoryDesign:
        raise not_in_memory("interactions")

    def _prepare(
        self, weighting: Weighting, scaling: Scaling, vector: Floats
    ) -> tuple[RowMatrix, Response]:
        return DaskColumns.prepare(self.X, weighting, scaling, vector)
