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
from parsimon.runtime import progress
from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.certificate import ROUNDING
from parsimon.solvers.elastic_net import automatic_grid
from parsimon.solvers.gram_rows import GramRows
from parsimon.solvers.methods import Method
from parsimon.solvers.path import CoefPath
from parsimon.solvers.penalty import Effort, Penalty
from parsimon.solvers.reweighted import second_stage

_TOL = Effort().tol


class Vertex(NamedTuple):
    """The coefficients on their columns, and the dual variables on the tight constraints."""

    columns: Ints
    coef: Floats
    tight: Ints
    dual: Floats


@dataclass(frozen=True)
class Selector(Method):
    """With ``phi``, each point is fitted again on its own columns at that share of its alpha."""

    alphas: Floats | None
    phi: float = 1.0

    def path(self, problem: Problem, like: CoefPath | None = None) -> CoefPath:
        alphas = self.alphas if like is None else like.alphas
        if alphas is None:
            alphas = automatic_grid(problem, np.abs(problem.target).max())
        columns, coef, mse, gap = _certified(problem, alphas)
        if 0 < self.phi < 1:
            for point, row in enumerate(coef):
                if (kept := row.nonzero()[0]).size:
                    part = problem.restricted(columns[kept])
                    used, again, *rest = _certified(part, self.phi * alphas[point : point + 1])
                    row[kept], mse[point], gap[point] = 0.0, rest[0][0], max(gap[point], rest[1][0])
                    row[kept[used]] = again[0]
        converged = bool(gap.max() <= _TOL)
        path = CoefPath.of(
            problem, columns, coef, mse=mse, alphas=alphas, dual_gap=gap, converged=converged
        )
        if self.phi == 0:
            return second_stage(
                problem, path, Penalty(1.0, 0.0, np.ones(path.n_features)), Effort(), 0.0
            )
        return path


def _certified(problem: Problem, alphas: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """The columns used, their coefficients at each alpha, the errors and the gaps."""
    vertices, simplex = [], _Simplex(problem).follow(alphas)
    with progress.task(alphas.size) as advance:
        for alpha in alphas:
            vertices.append(next(simplex, None) or _program(problem, alpha))
            advance(1)
    columns, coef, mse, gap, _ = _check(problem, alphas, vertices)
    if gap.max() > _TOL:
        for point in np.flatnonzero(gap > _TOL):
            vertices[point] = _program(problem, alphas[point])
        columns, coef, mse, gap, _ = _check(problem, alphas, vertices)
    used = coef.any(axis=0)
    return columns[used], coef[:, used], mse, gap


def _check(
    problem: Problem, alphas: Floats, vertices: list[Vertex]
) -> tuple[Ints, Floats, Floats, Floats, Floats]:
    """As `_certified`, and how far each column is from its two constraints at the last point.

    A gap is the larger of the relative duality gap and the relative breach of a constraint.
    """
    columns = np.unique(np.concatenate([[0], *(part for v in vertices for part in v[::2])]))
    coef, dual = np.zeros((2, alphas.size, columns.size))
    for point, vertex in enumerate(vertices):
        coef[point, columns.searchsorted(vertex.columns)] = vertex.coef
        dual[point, columns.searchsorted(vertex.tight)] = vertex.dual
    blocks, y_norm = [problem.take(columns)], problem.y_norm or 1.0
    corr, mse = problem.correlate(blocks, coef)
    noise = ROUNDING * (y_norm + np.abs(coef) @ problem.norm[columns])
    breach = np.abs(corr) - alphas[:, None] - noise[:, None] * problem.norm
    breach /= np.abs(problem.target).max() or 1.0
    # On the scale of y, the products with the dual survive being taken from the target.
    scale = y_norm / (np.abs(dual) @ problem.norm[columns] + 1e-100 * y_norm)[:, None]
    load = np.abs(problem.target - problem.correlate(blocks, scale * dual)[0]) / scale
    bound = dual @ problem.target[columns] - alphas * np.abs(dual).sum(axis=1)
    size = np.abs(coef).sum(axis=1)
    gap = (size - bound / np.maximum(load.max(axis=1), 1)) / np.maximum(size, 1e5 * noise)
    gap = np.maximum(gap, breach.max(axis=1)).clip(0)
    return columns, coef, mse, gap, np.maximum(breach[-1], load[-1] - 1)


class _Simplex:
    """The support and the tight constraints, with a QR factor of G on the latter by the former."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._gram = problem, GramRows(problem)
        self._sets: list[list[int]] = [[], []]
        self._signs = np.zeros((2, problem.n_columns))
        self._corr, self._q, self._r = problem.target.copy(), np.empty((0, 0)), np.empty((0, 0))

    def follow(self, alphas: Floats) -> Iterator[Vertex]:
        """A vertex for each alpha, unless it stalls."""
        problem, (columns, tight), signs = self._problem, self._sets, self._signs
        alpha, point, idle = max(alphas[0], np.abs(problem.target).max()), 0, 0
        zeros, load = np.zeros((2, problem.n_columns))
        while idle < 100 + 2 * len(columns):
            support, active = np.array(columns, np.int64), np.array(tight, np.int64)
            sides = np.column_stack(
                [problem.target[active] - alpha * signs[1, active], signs[1, active]]
            )
            coef, heading = self._solve(self._q.T @ sides, 0).T.copy()
            dual = self._q @ self._solve(signs[0, support], 1)
            step, event, sign = self._ratio(
                0, support, coef, heading, problem.target, alpha, self._corr
            )
            while alphas[point] >= alpha - step:
                at = coef + (alpha - alphas[point]) * heading
                yield Vertex(
                    support,
                    np.where(at * signs[0, support] > ROUNDING * np.abs(at).sum(), at, 0.0),
                    active,
                    dual,
                )
                if (point := point + 1) == alphas.size:
                    return
            alpha, idle = alpha - step, 0 if step > ROUNDING * alpha else idle + 1

            # With a row more or a column less, the dual is free to move along one direction.
            if sign:
                self._enter(1, event, sign)
                dual, heading = (
                    np.append(dual, 0.0),
                    self._q[:, -1] * np.sign(self._q[-1, -1] * sign),
                )
            else:
                pull = -signs[0, event] * self._gram.rows[self._gram.slot[event], active]
                self._leave(0, event)
                heading = self._q[:, -1] * np.sign(pull @ self._q[:, -1])
            step, event, sign = self._ratio(1, np.array(tight), dual, heading, zeros, 1.0, load)
            if not np.isfinite(step):
                return
            self._enter(0, event, -sign) if sign else self._leave(1, event)

    def _solve(self, rhs: Floats, transposed: int) -> Floats:
        return linalg.lapack.dtrtrs(self._r, rhs, trans=transposed)[0] if len(rhs) else rhs

    def _ratio(
        self,
        side: int,
        index: Ints,
        value: Floats,
        heading: Floats,
        base: Floats,
        bound: float,
        out: Floats,
    ) -> tuple[float, int, float]:
        gram, norm, signs = self._gram, self._problem.norm, self._signs
        return _first_event(
            gram.rows,
            gram.slot,
            norm,
            index,
            value,
            heading,
            base,
            bound,
            1 - side,
            signs[side],
            signs[1 - side],
            out,
        )

    def _enter(self, side: int, j: int, sign: float) -> None:
        gram, (columns, tight) = self._gram, self._sets
        self._sets[side].append(j)
        self._signs[side, j] = sign
        if gram.slot[j] < 0:
            gram.fetch(np.array(columns + tight), np.abs(self._corr))
        if len(columns) < 3:  # SciPy updates no empty factor.
            self._refactor()
            return
        new, which = gram.rows[gram.slot[j], self._sets[1 - side]], ("col", "row")[side]
        place = len(self._sets[side]) - 1
        self._q, self._r = linalg.qr_insert(self._q, self._r, new, place, which, check_finite=False)

    def _leave(self, side: int, j: int) -> None:
        place, self._signs[side, j] = self._sets[side].index(j), 0.0
        del self._sets[side][place]
        if len(self._sets[0]) < 3:
            self._refactor()
            return
        self._q, self._r = linalg.qr_delete(
            self._q, self._r, place, 1, ("col", "row")[side], overwrite_qr=True, check_finite=False
        )

    def _refactor(self) -> None:
        gram, (columns, tight) = self._gram, self._sets
        self._q, self._r = np.linalg.qr(gram.rows[gram.slot[tight]][:, columns], "complete")


@kernel
def _first_event(
    rows: Floats,
    slot: Ints,
    norm: Floats,
    index: Ints,
    value: Floats,
    heading: Floats,
    base: Floats,
    bound: float,
    fall: int,
    own_signs: Floats,
    other_signs: Floats,
    out: Floats,
) -> tuple[float, int, float]:
    """How far ``value`` can go along ``heading``, who stops it, and with what sign.

    Either an entry reaches zero, which has the sign zero, or an entry of ``base - G value`` that
    is not yet bound meets ``bound - fall * step``. The primal and the dual step are both this.
    """
    change, noise, step, event, sign = np.zeros(out.size), 0.0, np.inf, -1, 0.0
    for j in range(out.size):
        out[j] = base[j]
    for i in range(index.size):
        row, at, along = slot[index[i]], value[i], heading[i]
        noise += 10 * ROUNDING * abs(along) * norm[index[i]]
        for j in range(out.size):
            out[j] -= at * rows[row, j]
            change[j] -= along * rows[row, j]
    for i in range(index.size):
        speed = -own_signs[index[i]] * heading[i]
        room = max(own_signs[index[i]] * value[i], 0.0)
        if speed * norm[index[i]] > noise and room < step * speed:
            step, event = room / speed, index[i]
    for j in range(out.size):
        for side in (1.0, -1.0):
            speed, room = side * change[j] + fall, max(bound - side * out[j], 0.0)
            if room < step * speed and speed > noise * norm[j] and other_signs[j] == 0:
                step, event, sign = room / speed, j, side
    return step, event, sign


def _program(problem: Problem, alpha: float) -> Vertex:
    """One alpha by HiGHS, on a set of columns that grows until no other is at fault."""
    unit = np.abs(problem.target).max() or 1.0
    chosen: Bools = np.zeros(problem.n_columns, bool)
    faults = np.abs(problem.target) / unit
    while True:
        worst = np.argsort(np.where(chosen, np.inf, -faults))[: 50 + chosen.sum() // 2]
        chosen[worst] = True
        index = chosen.nonzero()[0]
        gram, target = problem.gram(index), problem.target[index] / unit
        result = linprog(
            np.ones(2 * index.size),
            np.block([[gram, -gram], [-gram, gram]]),
            np.concatenate([alpha / unit + target, alpha / unit - target]),
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if result.x is None:
            raise ValueError(
                f"The Dantzig selector has no answer at alpha={alpha:g}: {result.message}"
            )
        coef, dual = (np.subtract(*np.split(x, 2)) for x in (result.x, result.ineqlin.marginals))
        vertex = Vertex(index, coef * unit, index, dual)
        faults = _check(problem, np.array([alpha]), [vertex])[-1]
        if not (faults[~chosen] > _TOL / 100).any():
            return vertex
