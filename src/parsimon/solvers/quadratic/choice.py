"""The one rule that chooses how to solve penalized least squares on a working set."""

from enum import Enum, auto

from parsimon.designs import Problem
from parsimon.matrices import Matrix
from parsimon.runtime.lanes import LANES

_SWEEP_COST = 5_000  # Measured: where descent and the factor break even.
_LARGEST_GRAM = 8_000  # columns
_SMALL_HESSIAN = 500  # columns; with so few, a Hessian is cheaper than reweighting them each step


class Algorithm(Enum):
    ACTIVE_SET = auto()  # Newton steps for fixed signs, on a Cholesky factor
    GRAM_SWEEPS = auto()  # coordinate descent on the Gram matrix
    COLUMN_SWEEPS = auto()  # coordinate descent on the columns themselves


def choose(
    problem: Problem, n_columns: int, support: int, solver: str = "auto", n_alphas: int = 1
) -> Algorithm:
    """For a working set of ``n_columns``, of which ``support`` are not zero."""
    matrix = problem.matrix
    if not can_factor(n_columns) or is_sweep_cheap(matrix, support, n_alphas):
        return Algorithm.COLUMN_SWEEPS
    if matrix.groups is None and solver != "cd":
        return Algorithm.ACTIVE_SET
    # A step on a column reads it twice, and a step on the Gram matrix reads one row.
    most = max(2 * matrix.column_cost, 0 if problem.family.is_quadratic else _SMALL_HESSIAN)
    return Algorithm.GRAM_SWEEPS if n_columns <= most else Algorithm.COLUMN_SWEEPS


def can_factor(n_columns: int) -> bool:
    return n_columns <= _LARGEST_GRAM


def is_sweep_cheap(matrix: Matrix, support: int, n_alphas: int = 1) -> bool:
    """A Newton step costs ``support**2``; a sweep ``support * column_cost``, many times.

    On sparse columns a sweep serves an alpha in each lane. Dense ones fill the lanes already.
    """
    is_sparse = not matrix.has_gram and 2 * matrix.column_cost < matrix.n_rows
    shared = min(n_alphas, LANES) if is_sparse else 1
    return support**2 * shared > _SWEEP_COST * matrix.column_cost
