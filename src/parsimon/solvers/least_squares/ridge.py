"""Ridge regression for all alphas from one decomposition, with exact leave-one-out.

With unpenalized columns projected out, ridge is ``(M + alpha I) x = b`` for a symmetric M: the
products of the columns, or those of the rows, whichever is smaller.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from parsimon.designs import Design, Problem
from parsimon.matrices import RowMatrix
from parsimon.runtime.arrays import EPS, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.least_squares.spectrum import (
    graded_spectrum,
    shifted_solve,
    spectrum,
    whitener,
)
from parsimon.solvers.options import Grid

LARGEST_SYSTEM = 15_000
RIDGE_RATIO = 1e-8  # the last alpha of an automatic grid, over the first

# Rounding in M is relative to its largest entry. That is harmless unless the columns differ
# this much in their squares, and alpha is as far below the largest.
_GRADED = 1e7


def ridge_system(
    problem: Problem, penalty_factor: Floats, smallest_alpha: float
) -> RidgeSystem | None:
    """The better form for alphas down to the smallest, or None if it is too large to decompose."""
    live = problem.matrix.norm > 0
    free, penalized = (
        np.flatnonzero(live & (penalty_factor == 0)),
        np.flatnonzero(live & (penalty_factor > 0)),
    )
    squares = problem.matrix.norm[penalized] ** 2 / penalty_factor[penalized]
    is_graded = bool(squares.size and squares.max() > _GRADED * max(squares.min(), smallest_alpha))
    n_columns = free.size + penalized.size
    if (
        isinstance(problem.matrix, RowMatrix)
        and n_columns >= problem.matrix.n_rows - 1
        and not is_graded
    ):
        fits = problem.matrix.n_rows <= LARGEST_SYSTEM
        return _ByRows(problem, penalty_factor, free, penalized) if fits else None
    if n_columns > (max(problem.matrix.n_rows, 2_000) if is_graded else LARGEST_SYSTEM):
        return None
    return _ByColumns(problem, penalty_factor, free, penalized, is_graded)


class RidgeSystem(ABC):
    _matrix: Floats
    _rhs: Floats
    _free_rank: int

    def __init__(
        self, problem: Problem, penalty_factor: Floats, free: Ints, penalized: Ints
    ) -> None:
        self._problem, self._free, self._penalized = problem, free, penalized
        self._penalty_factor = penalty_factor[penalized]

    @property
    @abstractmethod
    def _spectrum(self) -> tuple[Floats, Floats]:
        """Eigenvalues of M, exactly zero on its null space, and their vectors."""

    @abstractmethod
    def _interpret(self, x: Floats, alphas: Floats) -> tuple[Floats, Floats, Floats]:
        """For solutions in rows: coefficients on all columns, MSE, and the squared gradient."""

    @abstractmethod
    def _left_out(self, design: Design, alphas: Floats) -> Floats:
        """`_press` of all rows."""

    def alphas(self, grid: Grid) -> Floats:
        """An automatic grid starts at 100 times the largest eigenvalue."""
        return grid.below(100 * (self._spectrum[0].max(initial=0.0) or 1.0), RIDGE_RATIO)

    def by_gcv(self, n: float) -> tuple[float, Floats]:
        """The alpha of the grid that generalized cross-validation prefers, and its fit on Z."""
        alphas = self.alphas(Grid())
        x, df = self._solve(alphas)
        coef, mse, _ = self._interpret(x, alphas)
        spare = np.maximum(n - np.asarray(df) - self._problem.matrix.scaling.fit_intercept, 1e-9)
        best = (mse / spare**2).argmin()
        return alphas[best], coef[best].copy()

    def path(self, alphas: Floats, tol: float) -> CoefPath:
        problem = self._problem
        x, df = self._solve(alphas)
        coef, mse, gradient = self._interpret(x, alphas)
        null = problem.null_deviance or 1.0
        # Without a penalty there is no dual bound, and the normal equations are the certificate.
        gap = gradient / (null * np.where(alphas > 0, alphas, self._matrix.trace() or 1.0))
        index = np.flatnonzero(problem.matrix.norm)
        return CoefPath.of(
            problem,
            index,
            coef if index.size == problem.matrix.n_columns else coef[:, index],
            df,
            mse=mse,
            alphas=alphas,
            dual_gap=gap,
            n_iter=np.ones(alphas.size, np.int64),
            converged=bool(gap.max() <= tol),
        )

    def _solve(self, alphas: Floats) -> tuple[Floats, Floats | Callable[[], Floats]]:
        is_decomposed = "_spectrum" in vars(self)
        # One alpha needs only a Cholesky factor, provided that it lifts M clear of rounding.
        if alphas.size == 1 and not is_decomposed and alphas[0] > 1e-7 * self._matrix.trace() > 0:
            x, trace = shifted_solve(self._matrix, self._rhs, alphas[0])
            return x[None], partial(_plus, self._free_rank, trace)
        values, vectors = self._spectrum
        inverse = 1 / np.where(values > 0, values + alphas[:, None], np.inf)
        return (inverse * (self._rhs @ vectors)) @ vectors.T, self._free_rank + inverse @ values

    def leave_one_out(self, design: Design, alphas: Floats) -> tuple[Floats, Floats]:
        """The mean squared error of refits without each row, and its standard error.

        The refits keep the column scales, and alpha times the total weight.
        """
        mean, square, share, count = self._left_out(design, alphas)
        with np.errstate(invalid="ignore"):
            mean, square = mean / share, square / share
            variance = np.maximum(square - mean**2, 0.0) / np.maximum(count - 1, 1)
        return np.nan_to_num(mean, nan=np.inf, posinf=np.inf), np.sqrt(np.nan_to_num(variance))


def _plus(rank: int, trace: Callable[[], float]) -> Floats:
    return np.array([rank + trace()])


def _press(residuals: Floats, slack: Floats, root: Floats) -> Floats:
    """Sums for `RidgeSystem.leave_one_out`, from residuals and one less the leverages.

    A row that alone determines an unpenalized coefficient has no refit, and is left out.
    """
    is_defined = slack > 1e-13
    usable = is_defined.any(axis=1)
    errors = np.divide(residuals, slack, out=np.full_like(slack, np.inf), where=is_defined)
    errors[~usable] = 0.0
    errors *= errors
    share, ones = root**2, np.ones(slack.shape[1])
    fourth = np.einsum("i,ij,ij->j", 1 / share, errors, errors)
    return np.array([errors.sum(axis=0), fourth, share[usable].sum() * ones, usable.sum() * ones])


class _ByColumns(RidgeSystem):
    """x is the penalized coefficients, each times the root of its penalty factor."""

    def __init__(
        self, problem: Problem, penalty_factor: Floats, free: Ints, penalized: Ints, is_graded: bool
    ) -> None:
        super().__init__(problem, penalty_factor, free, penalized)
        self._is_graded, self._scale = is_graded, self._penalty_factor**-0.5
        gram = problem.matrix.gram(np.arange(problem.matrix.n_columns))
        self._whitener = whitener(gram[np.ix_(free, free)])
        self._free_rank = self._whitener.shape[1]
        self._cross = self._whitener.T @ gram[np.ix_(free, penalized)] * self._scale
        self._free_rhs = problem.Xty[free] @ self._whitener
        if penalized.size < problem.matrix.n_columns:
            gram = gram[np.ix_(penalized, penalized)]
        self._matrix = gram * self._scale * self._scale[:, None]
        self._squares = self._matrix.diagonal().copy()
        if free.size:
            self._matrix -= self._cross.T @ self._cross
        self._rhs = problem.Xty[penalized] * self._scale - self._free_rhs @ self._cross

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        if self._is_graded:
            return graded_spectrum(self._matrix, self._squares)
        return spectrum(self._matrix, self._squares.max(initial=0.0))

    def _lift(self, x: Floats, free: Floats) -> Floats:
        """Coefficients on all columns, with ``free`` in whitened terms before adjusting for x."""
        coef = np.zeros((len(x), self._problem.matrix.n_columns))
        coef[:, self._penalized] = x * self._scale
        coef[:, self._free] = (free - x @ self._cross.T) @ self._whitener.T
        return coef

    def _interpret(self, x: Floats, alphas: Floats) -> tuple[Floats, Floats, Floats]:
        corr = self._rhs - x @ self._matrix
        explained = self._free_rhs @ self._free_rhs + np.einsum("ij,ij->i", x, self._rhs + corr)
        gradient = np.abs(corr - alphas[:, None] * x)
        rounding = 1e-12 * np.sqrt(self._squares * self._problem.null_deviance)
        gradient = (np.maximum(gradient - rounding, 0.0) ** 2).sum(axis=1)
        mse = np.maximum(self._problem.null_deviance - explained, 0.0)
        return self._lift(x, self._free_rhs), mse, gradient

    def _left_out(self, design: Design, alphas: Floats) -> Floats:
        values, vectors = self._spectrum
        values, vectors = values[values > 0], vectors[:, values > 0]
        rank = self._free_rank
        # Directions whose fitted values are orthogonal, with what a unit of each costs.
        directions = np.vstack(
            [
                self._lift(np.zeros((rank, len(vectors))), np.eye(rank)),
                self._lift(vectors.T, np.zeros(rank)),
            ]
        )
        inverse = np.vstack([np.ones((rank, alphas.size)), 1 / (values[:, None] + alphas)])
        amounts = inverse * (directions @ self._problem.Xty)[:, None]
        has_intercept = self._problem.matrix.scaling.fit_intercept

        def press(Z: Floats, y: Floats, root: Floats) -> Floats:
            scores = Z @ directions.T
            slack = (1 - has_intercept * root**2)[:, None] - scores**2 @ inverse
            return _press(y[:, None] - scores @ amounts, slack, root)

        return design.total(press)


class _ByRows(RidgeSystem):
    """x is the residual over alpha, and the penalized coefficients are ``Z'x / factor``."""

    def __init__(
        self, problem: Problem, penalty_factor: Floats, free: Ints, penalized: Ints
    ) -> None:
        super().__init__(problem, penalty_factor, free, penalized)
        assert isinstance(problem.matrix, RowMatrix)
        self._root = problem.matrix.root
        columns = problem.matrix.dense_columns(free)
        self._whitener = whitener(columns.T @ columns)
        self._free_rank = self._whitener.shape[1]
        basis = columns @ self._whitener
        if problem.matrix.scaling.fit_intercept:
            basis = np.column_stack([basis, self._root])
        self._basis = basis
        matrix = problem.matrix.row_gram(penalized, 1 / self._penalty_factor)
        self._scale = matrix.diagonal().max() or 1.0
        self._cross = matrix @ basis
        half = self._cross - basis @ (basis.T @ self._cross) / 2
        matrix -= np.hstack([half, basis]) @ np.hstack([basis, half]).T
        self._matrix = matrix
        self._rhs = problem.response.values - basis @ (problem.response.values @ basis)

    @cached_property
    def _spectrum(self) -> tuple[Floats, Floats]:
        # A negative shift sets the projected directions apart from the rest of the null space.
        shifted = self._matrix - (self._scale * self._basis) @ self._basis.T
        values, vectors = spectrum(shifted, self._scale)
        return values[self._basis.shape[1] :], vectors[:, self._basis.shape[1] :]

    def _interpret(self, x: Floats, alphas: Floats) -> tuple[Floats, Floats, Floats]:
        problem, rank = self._problem, self._free_rank
        coef = problem.matrix.transpose_times(x)
        if not (self._penalty_factor == 1).all():
            coef[:, self._penalized] /= self._penalty_factor
        free = problem.response.values @ self._basis - x @ self._cross
        coef[:, self._free] = free[:, :rank] @ self._whitener.T
        residuals = self._rhs - x @ self._matrix
        error = residuals - alphas[:, None] * x
        gradient = np.abs(np.einsum("ij,ij->i", error @ self._matrix, error))
        rounding = EPS * self._matrix.trace() * np.einsum("ij,ij->i", error, error)
        mse = np.einsum("ij,ij->i", residuals, residuals)
        return coef, mse, np.maximum(gradient - 10 * rounding, 0.0)

    def _left_out(self, design: Design, alphas: Floats) -> Floats:
        # Both terms are sums over what is not fitted, so neither cancels as leverages near one.
        values, vectors = self._spectrum
        unfitted = 1 / (values[:, None] + np.maximum(alphas, EPS * self._scale))
        unfitted /= unfitted.max(axis=0, initial=0.0)
        residuals = vectors @ (unfitted * (self._rhs @ vectors)[:, None])
        return _press(residuals, vectors**2 @ unfitted, self._root)
