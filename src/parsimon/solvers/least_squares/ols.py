"""Plain least squares on some columns, which may be dependent."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, orth

from parsimon.designs import Design, Problem
from parsimon.runtime.arrays import DEPENDENT, Floats, Ints
from parsimon.solvers.coef_path import CoefPath

ALIASED = 1e-6  # the weight in a null vector that is more than rounding
_SOUND = 1e-3  # With pivots above this, the normal equations keep about twelve digits.


def error_floor(problem: Problem) -> float:
    """The mean squared error below which a fit is exact, and differences are rounding."""
    return 1e-13 * (problem.null_deviance or 1.0)


class PivotedCholesky(NamedTuple):
    """The pivoted Cholesky factor of the independent columns ``kept`` of a Gram matrix."""

    kept: Ints
    rest: Ints
    root: Floats  # upper triangular, for columns divided by ``norm``
    norm: Floats

    @classmethod
    def of(cls, gram: Floats, norm: Floats | None = None) -> PivotedCholesky:
        """Dependence is judged against ``norm``, by default the root of the diagonal."""
        norm = np.sqrt(gram.diagonal()) if norm is None else norm
        scaled = gram / norm / norm[:, None]
        if not scaled.diagonal().max(initial=0.0) > DEPENDENT:
            return cls(np.arange(0), np.arange(norm.size), np.empty((0, 0)), np.empty(0))
        root, pivots, rank, _ = lapack.dpstrf(scaled.T, tol=DEPENDENT, overwrite_a=True)
        order = pivots.astype(np.int64) - 1
        return cls(order[:rank], order[rank:], root[:rank, :rank], norm[order[:rank]])

    @property
    def least_pivot(self) -> float:
        return float(self.root[-1, -1] ** 2) if self.kept.size else 1.0

    def solve(self, rhs: Floats) -> Floats:
        """A solution that is zero on the dependent columns; ``rhs`` may have several rows."""
        x = np.zeros(rhs.shape)
        if self.kept.size:
            solved = lapack.dpotrs(self.root, (rhs[..., self.kept] / self.norm).T)[0]
            x[..., self.kept] = solved.T / self.norm
        return x


def independent(gram: Floats) -> Ints:
    """Increasing columns that span the others."""
    return np.sort(PivotedCholesky.of(gram).kept)


def null_space(gram: Floats, chol: PivotedCholesky) -> Floats:
    """An orthonormal basis of the combinations of columns that are zero."""
    return orth(np.eye(len(gram))[:, chol.rest] - chol.solve(gram[chol.rest]).T)


def refined(design: Design, columns: Ints) -> tuple[Floats, float, PivotedCholesky]:
    """The coefficients on the increasing ``columns`` of Z, their error, and the factor.

    G squares the condition number, so a delicate fit is corrected from the rows themselves.
    """
    problem = design.problem
    chol = PivotedCholesky.of(problem.matrix.gram(columns))
    coef = chol.solve(problem.Xty[columns])
    mse = problem.null_deviance - float(coef @ problem.Xty[columns])

    def sums(Z: Floats, y: Floats, root: Floats) -> Floats:
        residual = y - Z @ coef
        return np.append(residual @ Z, residual @ residual)

    if min(chol.least_pivot, 100 * mse / (problem.null_deviance or 1.0)) < _SOUND:
        for _ in range(2):
            total = design.total(sums, columns)
            coef = coef + chol.solve(total[:-1])
            mse = float(total[-1])
    return coef, mse, chol


def refine_point(design: Design, path: CoefPath, point: int) -> None:
    """Bring a least-squares point of a path to full accuracy."""
    used = path.values[point].nonzero()[0]
    if used.size:
        coef, _, chol = refined(design, path.columns[used])
        if chol.rest.size == 0:
            _, slopes, intercept = design.problem.to_user_units(path.columns[used], coef)
            path.values[point, used], path.intercept[point] = slopes, intercept
