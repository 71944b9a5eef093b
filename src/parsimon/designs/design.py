"""The user's data, held once. A fit, a fold or a resample is a weighting of its rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from parsimon.designs.held_out import HeldOut
from parsimon.designs.interactions import Interactions
from parsimon.designs.problem import LEAST_SQUARES, Problem
from parsimon.families.base import Family
from parsimon.matrices import Matrix, Response, Scaling
from parsimon.matrices.grouped import GroupedMatrix
from parsimon.runtime.arrays import Floats, Ints
from parsimon.runtime.chunks import not_in_memory

if TYPE_CHECKING:
    from parsimon.designs.memory import MemoryDesign

type Loss = Callable[[Ints, Floats, Floats], Floats]
"""The errors of models that come as their columns, a row of slopes for each, and intercepts."""

type Pilot = Callable[[HeldOut, Callable[[Family], Problem]], Family]
"""Estimates a family's parameter from some rows, given a function that poses their problem."""


class Splits(Protocol):
    """Pairs of train and test rows. A row that is named twice has twice its weight."""

    @property
    def parts(self) -> Sequence[Ints] | None:
        """The test rows, if they partition the rows and each fold trains on all the others."""

    def __len__(self) -> int: ...

    def __getitem__(self, k: int) -> tuple[Ints, Ints]: ...


class Fold(NamedTuple):
    """A problem to fit, with the weight and the error function of the rows held out from it."""

    problem: Problem
    weight: float
    loss: Loss
    train: Callable[[], Ints]


@dataclass(frozen=True, eq=False, kw_only=True)
class Design(ABC):
    """X with its outcomes, and how they are to be fitted.

    Attributes
    ----------
    n_features : the leading columns, which are the user's. ``names`` are theirs, if they have any.
    classes : the labels that 0 and 1 stand for.
    groups : each column's, if penalties take some together.
    row_groups : each row's, if some must stay together.
    shared : what has been learned in passes over X, which every `twin` shares.
    """

    X: Any
    n_features: int
    scaling: Scaling = Scaling()  # noqa: RUF009
    family: Family = LEAST_SQUARES
    pilot: Pilot | None = None
    has_offset: bool = False
    names: np.ndarray | None = None
    classes: np.ndarray | None = None
    groups: Ints | None = None
    row_groups: Ints | None = None
    interactions: Interactions | None = None
    shared: dict[Any, Any] = field(default_factory=dict)

    @property
    @abstractmethod
    def problem(self) -> Problem:
        """The problem on all rows."""

    @property
    @abstractmethod
    def n_rows(self) -> int:
        """Those of positive weight."""

    @property
    @abstractmethod
    def n_obs(self) -> float:
        """The sum of the weights."""

    @property
    @abstractmethod
    def y_moments(self) -> tuple[float, float]:
        """The weighted mean and standard deviation of y, which need no pass over X."""

    @property
    def n_distinct(self) -> int:
        """The rows that differ, as far as that can be told."""
        return self.n_rows

    @abstractmethod
    def folds(self, splits: Splits, by_auc: bool = False) -> Callable[[int], Fold]:
        """A function that builds fold k. Call this before `problem`, to share a pass with it."""

    @abstractmethod
    def total(
        self, function: Callable[[Floats, Floats, Floats], Floats], index: Ints | None = None
    ) -> Floats:
        """The sum of ``function(Z, y, root)`` over tiles of rows, weighted as in `RowMatrix`."""

    def in_memory(self, what: str = "This method") -> MemoryDesign:
        """This design, for work that needs its rows one by one."""
        raise not_in_memory(what)

    def twin(self, scaling: Scaling, groups: Ints | None = None) -> Self:
        """This design for another fit, which repeats no pass over X that it can share."""
        if scaling == self.scaling and groups is None and self.groups is None:
            return self
        return replace(self, scaling=scaling, groups=groups)

    @property
    def column_names(self) -> list[str]:
        return [f"x{j}" for j in range(self.n_features)] if self.names is None else list(self.names)

    def _grouped(self, matrix: Matrix, response: Response) -> tuple[Matrix, Response]:
        if self.groups is None:
            return matrix, response
        return GroupedMatrix.prepare(matrix, response, self.groups)

    def _least_squares(self, matrix: Matrix, response: Response) -> Problem:
        return Problem.least_squares(*self._grouped(matrix, response))
