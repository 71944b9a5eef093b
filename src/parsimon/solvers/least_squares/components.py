"""Regression on a few combinations of the columns: partial least squares and principal components.

Both need only products with G. On wide data they work on Z Z' instead, where a vector u stands
for the combination Z'u.
"""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import LinearOperator, eigsh

from parsimon.designs import Fold, Problem
from parsimon.matrices import RowMatrix
from parsimon.runtime.arrays import EPS, Floats, Ints
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Stepped

_LARGEST_MATRIX = 3_000


class Components(NamedTuple):
    """A row for each component, on the predictors of Z. Its scores are ``Z @ rotation``."""

    rotations: Floats
    loadings: Floats
    weights: Floats
    y_loadings: Floats
    variances: Floats  # of the scores


class Projections(NamedTuple):
    """For each response its path, and the unit that it was fitted in. Components come on demand."""

    paths: list[CoefPath]
    units: Floats
    components: Callable[[], Components]


class _Space:
    """Combinations of the first ``p`` columns, as rows. Any others are the responses."""

    def __init__(self, problem: Problem, p: int, n_products: int) -> None:
        self._problem, self._p = problem, p
        matrix, n = problem.matrix, problem.matrix.n_rows
        columns, responses = np.arange(p), np.arange(p, problem.matrix.n_columns)
        self.trace = float(problem.matrix.norm[:p] @ problem.matrix.norm[:p])
        self.matrix: Floats | None = None
        # A pass over X costs as much as some 30 rows of a Gram matrix.
        is_small = min(n, p) <= min(60 * n_products, _LARGEST_MATRIX)
        self.is_dual = isinstance(matrix, RowMatrix) and n < p and is_small
        if isinstance(matrix, RowMatrix) and self.is_dual:
            y = problem.response.values
            self.matrix = matrix.centred_row_gram(columns)
            self.targets = matrix.dense_columns(responses).T if responses.size else y[None]
        else:
            targets = problem.matrix.gram_rows(responses) if responses.size else problem.Xty[None]
            self.targets = targets[:, :p]
            if problem.matrix.has_gram or is_small:
                self.matrix = problem.matrix.gram(columns)
            else:
                self._block = problem.matrix.take(columns)
        self.size = self.targets.shape[1]

    def apply(self, vector: Floats) -> Floats:
        """G times it."""
        if self.matrix is not None:
            return self.matrix @ vector
        return self._problem.matrix.transpose_times(self._block.times(vector[None]))[0, : self._p]

    def lower(self, rows: Floats) -> Floats:
        """Vectors whose dot products are the inner products with these."""
        return rows @ self.matrix if self.is_dual and self.matrix is not None else rows

    def on_columns(self, rows: Floats) -> Floats:
        if not self.is_dual:
            return rows
        if len(rows) == 0:
            return np.empty((0, self._p))
        return self._problem.matrix.transpose_times(rows)[:, : self._p]


@dataclass(frozen=True, kw_only=True)
class _OnComponents(Stepped):
    """Several responses are the last columns of the problem, whose own y is then zero.

    The path is that of the first response, and its ``details`` are `Projections`.
    """

    n_responses: int = 0

    @abstractmethod
    def _extract(self, space: _Space, count: int, y_square: float) -> Components: ...

    def _products(self, count: int) -> int:
        return count

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        p = problem.matrix.n_columns - self.n_responses
        has_mean = problem.matrix.scaling.fit_intercept
        columns = problem.matrix.norm[:p].nonzero()[0]
        count = min(self._limit(like), columns.size, problem.matrix.n_rows - has_mean)
        squares = (
            problem.matrix.norm[p:] ** 2 if self.n_responses else np.array([problem.null_deviance])
        )
        space = _Space(problem, p, self._products(count))
        found = self._extract(space, count, squares.sum())
        rotations = space.on_columns(found.rotations)
        steps = np.arange(len(found.variances) + 1)
        paths = []
        scales = problem.matrix.inverse_scale[p:]
        units = 1 / np.where(scales, scales, 1.0)
        used = rotations if columns.size == p else rotations[:, columns]
        for k, slopes in enumerate(found.y_loadings.T):
            coef = np.tri(steps.size, slopes.size, -1) * slopes @ used
            mse = np.maximum(squares[k] - np.append(0, slopes**2 * found.variances).cumsum(), 0)
            fields = {"parameter": "n_components", "grid": steps, "mse": mse}
            path = CoefPath.of(problem, columns, coef, steps.astype(float), **fields)
            paths.append(path)
            if self.n_responses:
                unit = units[k]
                path.values = path.values * unit
                path.mse = mse * unit**2
                path.n_features = p
                path.intercept = path.intercept * unit + problem.matrix.center[p + k]

        def components() -> Components:
            loadings, weights = map(space.on_columns, (found.loadings, found.weights))
            return found._replace(rotations=rotations, loadings=loadings, weights=weights)

        return replace(paths[0], details=Projections(paths, units, components))

    def loss(self, fold: Fold, fit: CoefPath) -> Floats:
        """With several responses, their mean error on the scale on which they were fitted."""
        if not self.n_responses:
            return super().loss(fold, fit)
        paths, units, _ = fit.details_as(Projections)
        errors = []
        for k, path in enumerate(paths):
            index: Ints = np.append(path.columns, path.n_features + k)
            slopes = np.column_stack([path.values, np.full(len(path), -1.0)])
            errors.append(fold.loss(index, slopes, path.intercept) / units[k] ** 2)
        return np.asarray(np.mean(errors, axis=0))


class PartialLeastSquares(_OnComponents):
    """The kernel form of NIPALS (Dayal and MacGregor 1997), which deflates only Z'Y."""

    def _extract(self, space: _Space, count: int, y_square: float) -> Components:
        rotations, loadings, weights = np.empty((3, count, space.size))
        left = space.targets.copy()
        lower = space.lower
        slopes, variances = np.empty((count, len(left))), np.empty(count)
        rounding = (100 * EPS) ** 2 * space.trace * y_square
        for k in range(count):
            lowered = lower(left)
            cross = lowered @ left.T
            mix = np.linalg.eigh(cross)[1][:, -1] if len(left) > 1 else np.ones(1)
            mix *= np.sign(mix[np.abs(mix).argmax()])
            square = mix @ cross @ mix
            noise = 10 * EPS * space.trace * np.vdot(left, left) if space.is_dual else 0.0
            if not square > rounding + noise:  # Nothing that is left covaries with y.
                count = k
                break
            rotation = weights[k] = mix @ left / square**0.5
            for _ in range(2):  # The second pass removes what rounding left of earlier scores.
                rotation = rotation - loadings[:k] @ lower(rotation) @ rotations[:k]
            product = space.apply(rotation)
            variances[k] = product @ lower(rotation)
            if not variances[k] > 10 * EPS * space.trace * (rotation @ lower(rotation)):
                count = k
                break
            rotations[k] = rotation
            loadings[k] = product / variances[k]
            slopes[k] = lowered @ rotation / variances[k]
            left -= slopes[k, :, None] * product
        return Components(
            *(part[:count] for part in (rotations, loadings, weights, slopes, variances))
        )


class PrincipalComponents(_OnComponents):
    def _products(self, count: int) -> int:
        return 10 * count + 20

    def _extract(self, space: _Space, count: int, y_square: float) -> Components:
        size = space.size
        if count == 0:
            values, vectors = np.empty(0), np.empty((size, 0))
        elif space.matrix is None and count < size - 1:
            start = np.random.default_rng(0).standard_normal(size)
            values, vectors = eigsh(
                LinearOperator((size, size), space.apply, dtype=float), count, v0=start
            )
        else:
            matrix = space.matrix
            if matrix is None:
                matrix = np.array([space.apply(axis) for axis in np.eye(size)])
            values, vectors = linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
        order = np.flatnonzero(values > 10 * EPS * space.trace)[::-1]
        values = values[order]
        axes = vectors.T[order]
        axes /= np.sqrt(values[:, None]) if space.is_dual else 1.0
        slopes = space.lower(axes) @ space.targets.T / values[:, None]
        return Components(axes, axes, axes, slopes, values)
