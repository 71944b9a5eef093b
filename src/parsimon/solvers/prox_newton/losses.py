"""The loss on a working set, in the two forms that the Newton loop can use."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from parsimon.designs import Problem
from parsimon.designs.problem import Outcomes, Tile, Tiles
from parsimon.families.base import Family
from parsimon.matrices import Packed, RowMatrix, Scan, Thresholds
from parsimon.matrices.gather import gather
from parsimon.matrices.grouped import GroupedMatrix
from parsimon.runtime import row_loops, threads
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints
from parsimon.runtime.products import WIDTH, add_product, mirror, padded, thin_product
from parsimon.solvers.prox_newton import local
from parsimon.solvers.prox_newton.local import FAR, LEAST_CURVATURE, LocalRows
from parsimon.solvers.quadratic.descent import Gathered
from parsimon.solvers.subsolver import Residuals

_TILE_ENTRIES = 200_000
_RUNS = 8  # of tiles. A fixed number, so that sums do not depend on the threads.
_STRIP_ENTRIES = 16_000  # of linear predictors, to stay in cache through a family's deviance


def local_rows(
    packed: Packed, family: Family, y: Floats, offset: Floats, root: Floats
) -> LocalRows:
    loop = row_loops.address(family.row_derivatives)
    eta, residual, curvature, spare = np.empty((4, y.size))
    columns = np.arange(2 * packed.mean.size + 1)
    work = eta, residual, curvature, spare, columns
    return LocalRows(packed, loop, family.parameter, y, offset, root, 1 / root, *work)


class LocalLoss(Gathered):
    """Its columns are packed, and the loop reads its ``rows`` without returning."""

    def __init__(self, problem: Problem, columns: Ints) -> None:
        super().__init__(problem.matrix, columns)
        assert isinstance(problem.rows, Outcomes)
        y, self._weights, offset = problem.rows
        self._family = problem.family
        y, offset = self._family.recentred(y, offset + problem.intercept)
        self.rows = local_rows(self.packed, self._family, y, offset, np.sqrt(self._weights))
        self.means = self.packed.mean

    def measure(self, models: Floats, thresholds: Thresholds | None) -> Residuals:
        """Without thresholds no column is left out."""
        matrix, rows, columns = self._matrix, self.rows, self.packed.columns()
        coef, intercepts = models[:, :-1], models[:, -1].copy()
        eta, residuals = np.zeros((2, len(coef), matrix.n_rows))
        sums, deviance = np.empty((len(coef), 2)), np.empty(len(coef))

        def fit(span: slice) -> None:
            add_product(coef, columns[:, span], eta[:, span])

        def judge(span: slice) -> None:
            local.residuals(rows, intercepts[span], eta[span], residuals[span], sums[span])
            deviance[span] = self._family.deviance(rows.y, eta[span]) @ self._weights

        if self.packed.is_dense:
            threads.share(fit, matrix.n_rows, columns.size, WIDTH)
        else:
            eta += coef @ columns
        threads.run(judge, threads.spans(len(eta), -(-eta.size // _STRIP_ENTRIES)), 4 * eta.size)
        if self.packed.is_dense and self.index.size == matrix.n_columns:
            scan = Scan.whole(self.index, residuals @ columns.T)
        elif thresholds is None:
            scan = Scan.whole(self.index, matrix.transpose_times(residuals))
        else:
            scan = matrix.screen(
                residuals, self.index, lambda own: thin_product(columns, own.T).T, thresholds
            )
        return Residuals(scan, deviance, 2 * sums[:, 1], sums[:, 0])


class Derivatives(NamedTuple):
    """What one pass gives: gradients of all models, Hessians of some, and the steps' far rows."""

    neg_grad: Floats
    hessians: Floats
    centers: Floats
    n_far: Floats


class _Columns(NamedTuple):
    """What a tile needs to make its rows of Z, with a column of ones after them, and their eta."""

    index: Ints  # type: ignore[assignment]
    center: Floats
    scale: Floats
    family: Family
    intercept: float

    def fit(self, tile: Tile, models: Floats) -> tuple[Floats, Floats, Floats]:
        """Z, y, and the linear predictors."""
        n, m = tile.rows.size, self.index.size
        Z = padded(n, m + 1, start=m)
        gather(tile.X, tile.rows, self.index, self.center, self.scale, np.ones(n), Z)
        Z[:, m] = 1.0
        y, offset = self.family.recentred(tile.outcomes.y, tile.outcomes.offset + self.intercept)
        return Z, y, np.add(thin_product(Z[:, : m + 1], models.T).T, offset, order="C")


class TiledLoss(Gathered):
    """It reads X where it lies, a tile of rows at a time, in one pass for each round."""

    def __init__(self, problem: Problem, columns: Ints) -> None:
        super().__init__(problem.matrix, columns)
        self._problem = problem
        self._tiles = problem.rows if isinstance(problem.rows, Tiles) else _tiles_of(problem)
        nothing = np.empty(0)
        self.rows = local_rows(
            Packed.dense(np.empty((0, 0)), False), problem.family, *[nothing] * 3
        )
        self.means = np.zeros(columns.size)

    def derivatives(self, models: Floats, anchors: Ints, steps: Floats, far: float) -> Derivatives:
        """``anchors`` are the models that need a Hessian, and ``far`` is a move in eta."""
        columns, mix = self._columns(self.index)
        least = LEAST_CURVATURE * self._problem.null_variance
        given = _unmixed(models, mix), anchors, _unmixed(steps, mix), FAR * far, least
        sums = self._tiles.total(partial(_derivatives, columns, *given))
        side = columns.index.size + 1
        ends = np.cumsum([len(models) * side, len(steps), anchors.size])
        neg_grad, n_far, norms, hessians = np.split(sums, ends)
        hessians = hessians.reshape(-1, side, side)
        if mix is not None:
            hessians = np.array([_mixed(_mixed(own, mix).T, mix) for own in hessians])
            hessians = hessians.reshape(-1, self.index.size + 1, self.index.size + 1)
        total = hessians[:, -1, -1:]
        means = hessians[:, -1, :-1] / total * self._matrix.scaling.fit_intercept
        hessians = hessians[:, :-1, :-1] - means[:, :, None] * hessians[:, None, -1, :-1]
        # A sum of the tiles' highest curvatures is too coarse, so their 16-norm stands in.
        highest = norms[:, None] ** (1 / 16) * self._problem.null_variance
        centers = np.hstack([means, total, highest])
        return Derivatives(_mixed(neg_grad.reshape(-1, side), mix), hessians, centers, n_far)

    def measure(self, models: Floats, thresholds: Thresholds | None) -> Residuals:
        whole = np.zeros((len(models), self._matrix.n_columns + 1))
        whole[:, np.append(self.index, -1)] = models
        columns, mix = self._columns(np.arange(self._matrix.n_columns))
        sums = self._tiles.total(partial(_measures, columns, _unmixed(whole, mix)))
        neg_grad = _mixed(sums[:, :-2], mix)
        scan = Scan.whole(self.index, neg_grad[:, :-1].copy())
        return Residuals(scan, sums[:, -2].copy(), 2 * sums[:, -1], neg_grad[:, -1])

    def _columns(self, index: Ints) -> tuple[_Columns, AnyMatrix | None]:
        matrix, problem = self._matrix, self._problem
        sources, mix = matrix.sources(index)
        scales = matrix.center[sources], matrix.inverse_scale[sources]
        return _Columns(
            self._tiles.columns[sources], *scales, problem.family, problem.intercept
        ), mix


def _derivatives(
    columns: _Columns,
    models: Floats,
    anchors: Ints,
    steps: Floats,
    far: float,
    least: float,
    tile: Tile,
) -> Floats:
    Z, y, eta = columns.fit(tile, models)
    weights, side = tile.outcomes.weights, models.shape[1]
    neg_grad, curvature = columns.family.derivatives(y, eta)
    gradients = padded(len(models), side)
    add_product(neg_grad * weights, Z, gradients)
    curvature = np.maximum(curvature[anchors], least)
    norms = np.minimum(curvature.max(axis=1) / (least / LEAST_CURVATURE), 1e18) ** 16
    parts = [gradients[:, :side], (np.abs(Z[:, :side] @ steps.T) > far).sum(axis=0), norms]
    for row in curvature:
        hessian = padded(side, side)
        add_product((Z[:, :side] * (weights * row)[:, None]).T, Z, hessian, lower=True)
        parts.append(mirror(hessian)[:, :side])
    return np.concatenate(parts, axis=None)


@np.errstate(all="ignore")
def _measures(columns: _Columns, models: Floats, tile: Tile) -> Floats:
    """For each model its negative gradient, deviance and Pearson's statistic."""
    Z, y, eta = columns.fit(tile, models)
    weights, side = tile.outcomes.weights, models.shape[1]
    neg_grad, curvature = columns.family.derivatives(y, eta)
    sums = padded(len(models), side + 2)
    add_product(neg_grad * weights, Z, sums[:, : Z.shape[1]])
    sums[:, side] = columns.family.deviance(y, eta) @ weights
    sums[:, side + 1] = (neg_grad**2 / curvature) @ weights
    return sums[:, : side + 2]


def _unmixed(models: Floats, mix: AnyMatrix | None) -> Floats:
    """The same models on the `Matrix.sources`; the last column is the intercept."""
    return models if mix is None else np.column_stack([models[:, :-1] @ mix.T, models[:, -1]])


def _mixed(gradients: Floats, mix: AnyMatrix | None) -> Floats:
    """The transpose of `_unmixed`."""
    if mix is None:
        return gradients
    return np.column_stack([gradients[:, :-1] @ mix, gradients[:, -1]])


def dense_rows(problem: Problem) -> RowMatrix | None:
    """The matrix that has the rows of a problem, if they are an array in memory."""
    matrix = problem.matrix.base if isinstance(problem.matrix, GroupedMatrix) else problem.matrix
    return matrix if isinstance(matrix, RowMatrix) and isinstance(matrix.X, np.ndarray) else None


def _tiles_of(problem: Problem) -> Tiles:
    """Those of a problem with `dense_rows`, summed on threads."""
    matrix, outcomes = dense_rows(problem), problem.rows
    assert matrix is not None
    assert isinstance(outcomes, Outcomes)
    tiles = [
        Tile(matrix.X, matrix.rows[span], Outcomes._make(field[span] for field in outcomes))
        for span in threads.spans(matrix.n_rows, matrix.n_rows // _tile_rows(matrix.n_columns))
    ]

    def total(function: Callable[[Tile], Floats]) -> Floats:
        def run(span: slice) -> Floats:
            return sum(map(function, tiles[span]))  # type: ignore[return-value]

        return np.add.reduce(threads.run(run, threads.spans(len(tiles), _RUNS), matrix.X.size))

    return Tiles(total, np.arange(matrix.n_columns))


def _tile_rows(n_columns: int) -> int:
    """Enough to outweigh Python's own work and the adding up of Hessians, and no more."""
    return max(_TILE_ENTRIES // (n_columns + 40), 1_024)
