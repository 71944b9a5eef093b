"""Rows in blocks, from which any number of training sets, test sets and resamples are made."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from parsimon.designs.design import Loss
from parsimon.designs.memory import MemoryDesign
from parsimon.designs.problem import Problem
from parsimon.matrices import MomentMatrix, Moments, Scaling
from parsimon.runtime.arrays import Ints


class Blocks(Protocol):
    """``counts`` says how often each block is taken."""

    def problem_of(self, counts: Ints) -> Problem: ...

    def test(self, counts: Ints) -> tuple[float, Loss]:
        """The weight of those rows, and the function that gives the error on them."""


class RowBlocks:
    def __init__(self, design: MemoryDesign, block: Ints) -> None:
        """``block`` numbers each of the design's rows."""
        self.design, self._block = design, block

    def rows(self, counts: Ints) -> Ints:
        return self.design.rows.repeat(counts[self._block])

    def problem_of(self, counts: Ints) -> Problem:
        return self.design.on(self.rows(counts))

    def test(self, counts: Ints) -> tuple[float, Loss]:
        held_out = self.design.held_out(self.rows(counts))
        return held_out.weight, held_out.deviance


class MomentBlocks:
    """After one pass over tall data, nothing depends on the number of rows."""

    def __init__(self, moments: Sequence[Moments]) -> None:
        self._moments = moments

    def merged(self, counts: Ints) -> Moments:
        return Moments.merge(
            [self._moments[k] for k in np.arange(counts.size).repeat(counts).tolist()]
        )

    def problem_of(self, counts: Ints) -> Problem:
        return Problem.least_squares(*MomentMatrix.prepare(self.merged(counts), Scaling()))

    def test(self, counts: Ints) -> tuple[float, Loss]:
        moments = self.merged(counts)
        return moments.weight, moments.mse
