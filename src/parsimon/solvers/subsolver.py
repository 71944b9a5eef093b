"""What the working-set loop asks of an algorithm: a block of alphas, solved on some columns."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem
from parsimon.matrices import Scan
from parsimon.penalties.penalty import Penalty
from parsimon.runtime.arrays import ROUNDING, Floats, Ints
from parsimon.solvers.options import SolverOptions
from parsimon.solvers.quadratic.descent import WarmStart, WorkingSet
from parsimon.solvers.quadratic.gram_set import GramSet

BLOCK_POINTS = 12
FEW_COLUMNS = 500
_SPARE = 128  # Columns that may join however small the support.


class Start(NamedTuple):
    """Where a path starts: a fit, and the correlations of all columns with its residual."""

    coef: Floats
    intercept: float  # less that of the null model
    corr: Floats


class BlockSolution(NamedTuple):
    """Points that are right on a working set, and not yet checked beyond it."""

    working_set: WorkingSet
    alphas: Floats
    coef: Floats
    n_iter: Ints
    status: Ints
    intercept: Floats | None = None  # if it is not the null model's


class Residuals(NamedTuple):
    """What the KKT check needs of each point's negative gradient r, whose curvature is h."""

    scan: Scan
    deviance: Floats
    pearson: Floats  # so large that ``(1 - s)**2 * pearson / 2`` bounds the `Family`'s D(s)
    bias: Floats | None = None  # the mean of r, if the intercept was not solved for exactly


class Screening(NamedTuple):
    """How boldly the working set is guessed, by a sequential strong rule."""

    margin: float = 0.96  # A column joins if it is heading for this share of its threshold,
    hover: float = 0.9  # or is now past this share, where any turn of the path could bring it in.
    foresight: float = 1.0  # how far to trust the trend of a correlation


class Subsolver(ABC):
    """It keeps the position on the path: ``coef`` on all columns, at ``alpha``.

    The methods that are not abstract suit convex least squares.
    """

    screening = Screening()

    def __init__(
        self, problem: Problem, penalty: Penalty, options: SolverOptions, start: Start
    ) -> None:
        self.problem, self.matrix = problem, problem.matrix
        self.penalty = penalty.on(problem.matrix)
        self.is_convex = penalty.is_convex
        self.options = options
        self.start = start
        self.coef = start.coef.copy()
        self.n_points = BLOCK_POINTS  # in the next block, at most
        self._gram_set = GramSet(problem, self.penalty)
        self._last: tuple[Ints, WarmStart] | None = None

    @cached_property
    def alpha_max(self) -> float:
        return alpha_max(self.problem, self.penalty, self.start)

    @cached_property
    def alpha(self) -> float:
        return self.alpha_max

    @cached_property
    def takes_all(self) -> bool:
        """Guessing saves nothing if G is small and at hand, or if no column can stay out."""
        is_ridge = self.penalty.l1 == 0 and self.penalty.limits is None
        return is_ridge or (self.matrix.has_gram and self.matrix.n_columns <= FEW_COLUMNS)

    def room(self, support: int) -> int:
        """How many columns may join. Correlated ones all near the threshold, yet few arrive."""
        return _SPARE + support // 2

    @abstractmethod
    def solve(self, columns: Ints, alphas: Floats) -> BlockSolution:
        """Points on these columns, at some leading ``alphas``; perhaps none."""

    def measure(self, solution: BlockSolution) -> Residuals:
        blocks, thresholds = solution.working_set.blocks, self.penalty.thresholds(solution.alphas)
        scan, mse = self.matrix.scan(self.problem.response, blocks, solution.coef, thresholds)
        return Residuals(scan, mse, mse)

    def n_accurate(self, solution: BlockSolution, gap: Floats) -> int:
        """How many of the leading points with these gaps it could not improve by trying again."""
        return gap.size

    def move(self, solution: BlockSolution, n_good: int) -> None:
        """Start next from the first spoiled point, or else from the last."""
        self.coef.fill(0.0)
        self.coef[solution.working_set.index] = solution.coef[min(n_good, solution.alphas.size - 1)]
        self._last = solution.working_set.index, WarmStart(solution.alphas, solution.coef)

    def warm_start(self, index: Ints) -> WarmStart:
        """The last points that were tried, right or spoiled, on these columns."""
        if self._last is None or self.penalty.schedule:
            return WarmStart(np.array([self.alpha]), self.coef[None, index])
        tried, (alphas, coef) = self._last
        _, old, new = np.intersect1d(tried, index, assume_unique=True, return_indices=True)
        warm_start = WarmStart(alphas, np.zeros((alphas.size, index.size)))
        warm_start.coef[:, new] = coef[:, old]
        return warm_start

    def gram_set(self, columns: Ints) -> GramSet:
        """One with these columns, begun afresh if too many others weigh it down."""
        size = self._gram_set.size_with(columns)
        # Rebuilding costs columns**2 products, and a check 2 * BLOCK_POINTS * n_columns.
        is_cheap = columns.size**2 < 2 * BLOCK_POINTS * self.matrix.n_columns
        if size > (self._gram_set.capacity if is_cheap else 2 * columns.size):
            self._gram_set = GramSet(self.problem, self.penalty)
        self._gram_set.include(columns)
        return self._gram_set


def alpha_max(problem: Problem, penalty: Penalty, start: Start) -> float:
    """The alpha at which the first penalized column enters; zero if there is no such point."""
    rounding = ROUNDING * problem.y_norm * problem.matrix.norm
    return penalty.on(problem.matrix).alpha_max(start.corr, rounding)
