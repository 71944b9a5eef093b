"""The Dantzig selector: the least ``sum(|b|)`` whose correlations all stay within alpha.

A parametric simplex follows the path, and each point is certified by its dual. Ties can stall a
simplex, so a point that fails goes to a linear-programming solver.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg
from scipy.optimize import linprog

from parsimon.designs import Problem
from parsimon.matrices.gram_rows import GramRows
from parsimon.penalties.penalty import Penalty
from parsimon.runtime import progress
from parsimon.runtime.arrays import ROUNDING, Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.coef_path import CoefPath
from parsimon.solvers.methods import Method
from parsimon.solvers.options import Grid, SolverOptions, usual_ratio
from parsimon.solvers.penalized.reweighted import second_stage

_TOL = SolverOptions().tol
# The two sides of the simplex: columns with a coefficient, and those whose constraint is tight.
_SUPPORT, _TIGHT = 0, 1
_AXIS = ("col", "row")  # of the factor, for each side


class Vertex(NamedTuple):
    """The coefficients on their columns, and the dual variables on the tight constraints."""

    columns: Ints
    coef: Floats
    tight: Ints
    dual: Floats


class Checked(NamedTuple):
    """Points on their ``columns``. A gap is the larger of the relative duality gap and the
    relative breach of a constraint.
    """

    columns: Ints
    coef: Floats
    mse: Floats
    gap: Floats
    faults: Floats  # how far each column is from its two constraints, at the last point


@dataclass(frozen=True)
class Selector(Method):
    """With ``phi``, each point is fitted again on its own columns at that share of its alpha."""

    grid: Grid
    phi: float = 1.0

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        grid = self.grid if like is None else Grid(like.alphas)
        alphas = grid.below(np.abs(problem.Xty).max(), usual_ratio(problem.matrix))
        columns, coef, mse, gap, _ = _certified(problem, alphas)
        if 0 < self.phi < 1:
            for point, row in enumerate(coef):
                if (kept := row.nonzero()[0]).size:
                    part = problem.restricted(columns[kept])
                    again = _certified(part, self.phi * alphas[point : point + 1])
                    row[kept] = 0.0
                    row[kept[again.columns]] = again.coef[0]
                    mse[point] = again.mse[0]
                    gap[point] = max(gap[point], again.gap[0])
        converged = bool(gap.max() <= _TOL)
        path = CoefPath.of(
            problem, columns, coef, mse=mse, alphas=alphas, dual_gap=gap, converged=converged
        )
        if self.phi == 0:
            return second_stage(problem, path, Penalty.lasso(path.n_features), SolverOptions(), 0.0)
        return path


def _certified(problem: Problem, alphas: Floats) -> Checked:
    """A point for each alpha, on only the columns that are used."""
    vertices = []
    simplex = _Simplex(problem).follow(alphas)
    with progress.task(alphas.size) as advance:
        for alpha in alphas:
            vertices.append(next(simplex, None) or _program(problem, alpha))
            advance(1)
    found = _check(problem, alphas, vertices)
    if found.gap.max() > _TOL:
        for point in np.flatnonzero(found.gap > _TOL):
            vertices[point] = _program(problem, alphas[point])
        found = _check(problem, alphas, vertices)
    used = found.coef.any(axis=0)
    return found._replace(columns=found.columns[used], coef=found.coef[:, used])


def _check(problem: Problem, alphas: Floats, vertices: list[Vertex]) -> Checked:
    named = [part for vertex in vertices for part in (vertex.columns, vertex.tight)]
    columns = np.unique(np.concatenate([[0], *named]))  # A block cannot be empty.
    coef, dual = np.zeros((2, alphas.size, columns.size))
    for point, vertex in enumerate(vertices):
        coef[point, columns.searchsorted(vertex.columns)] = vertex.coef
        dual[point, columns.searchsorted(vertex.tight)] = vertex.dual
    blocks = [problem.matrix.take(columns)]
    y_norm = problem.y_norm or 1.0
    corr, mse = problem.correlate(blocks, coef)
    noise = ROUNDING * (y_norm + np.abs(coef) @ problem.matrix.norm[columns])
    breach = np.abs(corr) - alphas[:, None] - noise[:, None] * problem.matrix.norm
    breach /= np.abs(problem.Xty).max() or 1.0
    # On the scale of y, the products with the dual survive being taken from the target.
    scale = y_norm / (np.abs(dual) @ problem.matrix.norm[columns] + 1e-100 * y_norm)[:, None]
    load = np.abs(problem.Xty - problem.correlate(blocks, scale * dual)[0]) / scale
    bound = dual @ problem.Xty[columns] - alphas * np.abs(dual).sum(axis=1)
    size = np.abs(coef).sum(axis=1)
    gap = (size - bound / np.maximum(load.max(axis=1), 1)) / np.maximum(size, 1e5 * noise)
    gap = np.maximum(gap, breach.max(axis=1)).clip(0)
    return Checked(columns, coef, mse, gap, np.maximum(breach[-1], load[-1] - 1))


class _Simplex:
    """The support and the tight constraints, with a QR factor of G on the latter by the former."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._gram = GramRows(problem.matrix)
        self._sets: list[list[int]] = [[], []]
        self._signs = np.zeros((2, problem.matrix.n_columns))
        self._corr = problem.Xty.copy()
        self._q = np.empty((0, 0))
        self._r = np.empty((0, 0))

    def follow(self, alphas: Floats) -> Iterator[Vertex]:
        """A vertex for each alpha, unless it stalls."""
        problem, signs = self._problem, self._signs
        columns, tight = self._sets
        alpha = max(alphas[0], np.abs(problem.Xty).max())
        point = idle = 0
        zeros, load = np.zeros((2, problem.matrix.n_columns))
        while idle < 100 + 2 * len(columns):
            support, active = np.array(columns, np.int64), np.array(tight, np.int64)
            own, bound = signs[_SUPPORT, support], signs[_TIGHT, active]
            sides = np.column_stack([problem.Xty[active] - alpha * bound, bound])
            coef, direction = self._solve(self._q.T @ sides).T.copy()
            dual = self._q @ self._solve(own, transposed=True)
            step, event, sign = self._ratio(
                _SUPPORT, support, coef, direction, problem.Xty, alpha, self._corr
            )
            while alphas[point] >= alpha - step:
                at = coef + (alpha - alphas[point]) * direction
                is_nonzero = at * own > ROUNDING * np.abs(at).sum()
                yield Vertex(support, np.where(is_nonzero, at, 0.0), active, dual)
                point += 1
                if point == alphas.size:
                    return
            idle = 0 if step > ROUNDING * alpha else idle + 1
            alpha -= step

            # With a row more or a column less, the dual is free to move along one direction.
            if sign:
                self._enter(_TIGHT, event, sign)
                dual = np.append(dual, 0.0)
                direction = self._q[:, -1] * np.sign(self._q[-1, -1] * sign)
            else:
                slope = -signs[_SUPPORT, event] * self._gram.rows[self._gram.slot[event], active]
                self._leave(_SUPPORT, event)
                direction = self._q[:, -1] * np.sign(slope @ self._q[:, -1])
            step, event, sign = self._ratio(
                _TIGHT, np.array(tight), dual, direction, zeros, 1.0, load
            )
            if not np.isfinite(step):
                return
            if sign:
                self._enter(_SUPPORT, event, -sign)
            else:
                self._leave(_TIGHT, event)

    def _solve(self, rhs: Floats, transposed: bool = False) -> Floats:
        return linalg.lapack.dtrtrs(self._r, rhs, trans=transposed)[0] if len(rhs) else rhs

    def _ratio(
        self,
        side: int,
        index: Ints,
        value: Floats,
        direction: Floats,
        base: Floats,
        bound: float,
        out: Floats,
    ) -> tuple[float, int, float]:
        gram = self._gram
        norm = self._problem.matrix.norm
        signs = self._signs
        return _first_event(
            gram.rows,
            gram.slot,
            norm,
            index,
            value,
            direction,
            base,
            bound,
            1 - side,
            signs[side],
            signs[1 - side],
            out,
        )

    def _enter(self, side: int, j: int, sign: float) -> None:
        gram = self._gram
        columns, tight = self._sets
        self._sets[side].append(j)
        self._signs[side, j] = sign
        if gram.slot[j] < 0:
            gram.fetch(np.array(columns + tight), np.abs(self._corr))
        if len(columns) < 3:  # SciPy updates no empty factor.
            self._refactor()
            return
        new = gram.rows[gram.slot[j], self._sets[1 - side]]
        place = len(self._sets[side]) - 1
        self._q, self._r = linalg.qr_insert(
            self._q, self._r, new, place, _AXIS[side], check_finite=False
        )

    def _leave(self, side: int, j: int) -> None:
        place = self._sets[side].index(j)
        self._signs[side, j] = 0.0
        del self._sets[side][place]
        if len(self._sets[_SUPPORT]) < 3:
            self._refactor()
            return
        self._q, self._r = linalg.qr_delete(
            self._q, self._r, place, 1, _AXIS[side], overwrite_qr=True, check_finite=False
        )

    def _refactor(self) -> None:
        gram = self._gram
        columns, tight = self._sets
        self._q, self._r = np.linalg.qr(gram.rows[gram.slot[tight]][:, columns], "complete")


@kernel
def _first_event(
    rows: Floats,
    slot: Ints,
    norm: Floats,
    index: Ints,
    value: Floats,
    direction: Floats,
    base: Floats,
    bound: float,
    fall: int,
    own_signs: Floats,
    other_signs: Floats,
    out: Floats,
) -> tuple[float, int, float]:
    """How far ``value`` can go along ``direction``, who stops it, and with what sign.

    Either an entry reaches zero, which has the sign zero, or an entry of ``base - G value`` that
    is not yet bound meets ``bound - fall * step``. The primal and the dual step are both this.
    """
    change = np.zeros(out.size)
    noise = 0.0
    step = np.inf
    event = -1
    sign = 0.0
    for j in range(out.size):
        out[j] = base[j]
    for i in range(index.size):
        row = slot[index[i]]
        at = value[i]
        along = direction[i]
        noise += 10 * ROUNDING * abs(along) * norm[index[i]]
        for j in range(out.size):
            out[j] -= at * rows[row, j]
            change[j] -= along * rows[row, j]
    for i in range(index.size):
        speed = -own_signs[index[i]] * direction[i]
        room = max(own_signs[index[i]] * value[i], 0.0)
        if speed * norm[index[i]] > noise and room < step * speed:
            step = room / speed
            event = index[i]
    for j in range(out.size):
        for side in (1.0, -1.0):
            speed = side * change[j] + fall
            room = max(bound - side * out[j], 0.0)
            if room < step * speed and speed > noise * norm[j] and other_signs[j] == 0:
                step = room / speed
                event = j
                sign = side
    return step, event, sign


def _program(problem: Problem, alpha: float) -> Vertex:
    """One alpha by HiGHS, on a set of columns that grows until no other is at fault."""
    unit = np.abs(problem.Xty).max() or 1.0
    chosen: Bools = np.zeros(problem.matrix.n_columns, bool)
    faults = np.abs(problem.Xty) / unit
    while True:
        worst = np.argsort(np.where(chosen, np.inf, -faults))[: 50 + chosen.sum() // 2]
        chosen[worst] = True
        index = chosen.nonzero()[0]
        gram = problem.matrix.gram(index)
        Xty = problem.Xty[index] / unit
        result = linprog(
            np.ones(2 * index.size),
            np.block([[gram, -gram], [-gram, gram]]),
            np.concatenate([alpha / unit + Xty, alpha / unit - Xty]),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if result.x is None:
            raise ValueError(
                f"The Dantzig selector has no answer at alpha={alpha:g}: {result.message}"
            )
        coef, dual = (np.subtract(*np.split(x, 2)) for x in (result.x, result.ineqlin.marginals))
        vertex = Vertex(index, coef * unit, index, dual)
        faults = _check(problem, np.array([alpha]), [vertex]).faults
        if not (faults[~chosen] > _TOL / 100).any():
            return vertex
