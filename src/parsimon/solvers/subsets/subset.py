"""A least-squares fit that units enter and leave, which knows what every such move would do."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve_triangular

from parsimon.designs import Problem
from parsimon.matrices.gram_rows import GramRows
from parsimon.runtime.arrays import DEPENDENT, Bools, Floats, Ints
from parsimon.runtime.jit import kernel
from parsimon.solvers.coef_path import CoefPath, actions_between
from parsimon.solvers.least_squares.ols import PivotedCholesky, error_floor
from parsimon.solvers.quadratic import cholesky
from parsimon.solvers.subsets.terms import Layout, Terms, add_outer, inverse_form

RESOLVED = 1e-13
"""The least squared pivot, as a share of its column's square, that stands clear of rounding in G.

It is below `DEPENDENT`, since y may follow the small difference of two columns, such as two times.
"""

_MOST_CANCELLED = 1e5  # Past this loss in the updated inverse, it is built again.
# Rows with a value for each column. A peak is the largest that its diagonal entry of H has been.
_CORR, _COEF, _PEAK, _ZEROS = range(4)


class Fit(NamedTuple):
    columns: Ints
    coef: Floats
    mse: float


class Subset:
    """It starts with the forced units. ``size`` counts the independent columns that are in.

    Entering gains ``corr' R^-1 corr``, with R a unit's block of G after projecting out the model.
    Leaving costs ``coef' H^-1 coef``, with H its block of the inverse of the model's part of G.
    """

    def __init__(self, problem: Problem, terms: Terms) -> None:
        self.problem = problem
        self.terms = terms
        self.floor = error_floor(problem)
        self.layout, self._blocks = _lay_out(problem, terms)
        self.widths = np.diff(self.layout.starts)
        self._gram = GramRows(problem.matrix)
        self._least = RESOLVED * problem.matrix.norm**2
        self.is_in = np.append(terms.is_forced, True)  # The last entry is the absent parent.
        self._chol = self._inner = np.empty((0, 0))
        self._order = self._columns = np.empty(0, np.int64)
        self._rebuild()

    def _rebuild(self) -> None:
        self.size = 0
        self.mse = max(self.problem.null_deviance, self.floor)
        self._vectors: Floats = np.zeros((4, self.problem.matrix.n_columns))
        self.corr, self._coef = self._vectors[_CORR], self._vectors[_COEF]
        self.corr[:] = self.problem.Xty
        self._residual = self._blocks.copy()
        self._inverse = np.zeros(self._blocks.size)
        self._is_aliased = False
        self._shift(self._members(), enter=True)

    def _members(self) -> Ints:
        members = self.layout.members
        return members[self.is_in[self.terms.label[members]]]

    @property
    def columns(self) -> Ints:
        return self._columns[: self.size]

    def fit(self) -> Fit:
        return Fit(self.columns.copy(), self._coef[self.columns], self.mse)

    def residual_gram(self, columns: Ints) -> Floats:
        """G on the increasing ``columns``, after projecting out the model."""
        both = np.union1d(columns, self.columns)
        gram = self.problem.matrix.gram(both)
        outside = both.searchsorted(columns)
        inside = both.searchsorted(self.columns)
        root = np.tril(self._chol[self._order[: self.size], : self.size])
        cross = solve_triangular(
            root, gram[np.ix_(inside, outside)], lower=True, check_finite=False
        )
        return gram[np.ix_(outside, outside)] - cross.T @ cross

    def toggle(self, term: int) -> None:
        self.is_in[term] = enter = not self.is_in[term]
        self._shift(self.layout.columns(term), enter)
        if self._is_aliased and not enter:  # Columns that were dependent may be so no longer.
            self._is_aliased = False
            self._shift(np.setdiff1d(self._members(), self.columns), enter=True)

    def become(self, terms: Iterable[int]) -> None:
        """Hold these units and the forced ones."""
        wanted = np.append(self.terms.is_forced, True)
        wanted[list(terms)] = True
        for term in np.flatnonzero(self.is_in & ~wanted).tolist():
            self.toggle(term)
        label = self.terms.label
        members = self.layout.members
        entering = members[(wanted & ~self.is_in)[label[members]]]
        self.is_in = wanted
        self._shift(entering, enter=True)

    def moves(self, adds: bool = True, drops: bool = True) -> tuple[Floats, Ints]:
        """The error and the size after toggling each unit; the error is infinite if it may not."""
        mse, size = np.empty(self.widths.size), np.empty(self.widths.size, np.int64)
        state = self._residual, self._inverse, self._vectors, self._least
        rules = self.terms.parents, self.terms.is_forced, self.is_in, adds, drops
        _score(self.layout, *rules, *state, self.mse, self.size, self.floor, mse, size)
        if drops and self._is_aliased:  # What a unit leaves behind, another may take over.
            for term in np.flatnonzero(self.is_in[:-1] & (mse < np.inf)).tolist():
                self.toggle(term)
                mse[term], size[term] = self.mse, self.size
                self.toggle(term)
        return mse, size

    def _shift(self, columns: Ints, enter: bool) -> None:
        if columns.size == 0:
            return
        gram = self._gram
        expected = self.size + columns.size
        if enter and not gram.is_whole and gram.slot[columns].min() < 0:
            spread = np.maximum(self._residual[: self.corr.size], self._least + 1e-300)
            gram.fetch(np.append(self.columns, columns), self.corr**2 / spread)
        if enter and expected > self._order.size:
            self._reserve(min(2 * expected + 64, self.corr.size))
        self.size, explained, cancelled = _shift(
            columns,
            enter,
            gram.rows,
            gram.slot,
            self.problem.Xty,
            self.layout,
            self._residual,
            self._inverse,
            self._vectors,
            self._inner,
            self._chol,
            self._order,
            self._columns,
            self.size,
        )
        self.mse = max(self.problem.null_deviance - explained, self.floor)
        self._is_aliased |= enter and self.size < expected
        if cancelled > _MOST_CANCELLED:
            self._rebuild()

    def _reserve(self, capacity: int) -> None:
        old = self._order.size
        chol = np.empty((capacity, capacity))
        chol[:old, :old] = self._chol
        self._chol = chol
        self._inner = np.empty((capacity, capacity))
        self._order = np.append(self._order, np.arange(old, capacity))
        self._columns = np.append(self._columns, np.arange(old, capacity))


def fine_factor(gram: Floats, norm: Floats) -> PivotedCholesky:
    """A factor that keeps pivots down to `RESOLVED`, and so overstates them by a fixed ratio."""
    return PivotedCholesky.of(gram, norm * (RESOLVED / DEPENDENT) ** 0.5)


def _lay_out(problem: Problem, terms: Terms) -> tuple[Layout, Floats]:
    """The units without columns that add nothing to their own unit, and their blocks of G."""
    is_used = problem.matrix.norm > 0
    n_terms = len(terms.parents)
    layout = Layout.of(terms.label, n_terms, is_used)
    blocks = []
    for term in layout.wide:
        columns = layout.columns(term)
        gram = problem.matrix.gram(columns)
        kept = np.sort(fine_factor(gram, problem.matrix.norm[columns]).kept)
        is_used[np.delete(columns, kept)] = False
        blocks.append(gram[np.ix_(kept, kept)])
    if blocks:
        layout = Layout.of(terms.label, n_terms, is_used)
    return layout, layout.pack(problem.matrix.norm**2, blocks)


def path_through(problem: Problem, fits: Sequence[Fit]) -> CoefPath:
    sizes = np.array([fit.columns.size for fit in fits])
    columns, places = np.unique(np.concatenate([fit.columns for fit in fits]), return_inverse=True)
    coef, is_in = np.zeros((sizes.size, columns.size)), np.zeros((sizes.size, columns.size), bool)
    points = np.arange(sizes.size).repeat(sizes)
    coef[points, places] = np.concatenate([fit.coef for fit in fits])
    is_in[points, places] = True
    return CoefPath.of(
        problem,
        columns,
        coef,
        sizes.astype(float),
        mse=np.minimum([fit.mse for fit in fits], problem.null_deviance),
        parameter="size",
        grid=sizes,
        actions=actions_between(columns, is_in),
    )


@kernel
def _shift(
    moved: Ints,
    enter: bool,
    rows: Floats,
    slot: Ints,
    Xty: Floats,
    layout: Layout,
    residual: Floats,
    inverse: Floats,
    vectors: Floats,
    inner: Floats,
    chol: Floats,
    order: Ints,
    columns: Ints,
    size: int,
) -> tuple[int, float, float]:
    """Move columns in or out; return the size, the error explained, and the worst cancellation.

    Column ``columns[i]`` has the row ``order[i]`` of the factor; the free rows follow. Either way
    a move is one rank-one update, from the moved column's part of the larger model's inverse.
    """
    corr = vectors[_CORR]
    coef = vectors[_COEF]
    peak = vectors[_PEAK]
    work = np.zeros((4, order.size))
    spread = np.empty((2, corr.size))
    solved = work[0]
    no_ridge = work[1]
    rotations = work[2:]
    along = spread[0]
    across = spread[1]
    for j in moved:
        place = 0
        while place < size and columns[place] != j:
            place += 1
        if enter:
            seat = order[size]
            columns[size] = j
            for i in range(size + 1):
                inner[seat, order[i]] = rows[slot[j], columns[i]]
            size = cholesky.append(inner, no_ridge, chol, order, size, cholesky.ONE, RESOLVED)
        if place == size:
            continue
        for i in range(size):
            solved[i] = i == place
        cholesky.solve(chol, order, size, solved)
        for k in range(corr.size):
            along[k] = across[k] = 0.0
        amount = 0.0
        for i in range(size):
            row = slot[columns[i]]
            value = solved[i]
            along[columns[i]] = value
            amount += value * Xty[columns[i]]
            for k in range(corr.size):
                across[k] += value * rows[row, k]
        scale = (1.0 if enter else -1.0) / solved[place]
        add_outer(layout, inverse, along, scale)
        add_outer(layout, residual, across, -scale)
        for k in range(corr.size):
            corr[k] -= scale * amount * across[k]
        if not enter:
            seat = order[place]
            cholesky.remove(chol, order, size, place, rotations)
            size -= 1
            order[size] = seat
            coef[j] = 0.0
            for i in range(place, size):
                columns[i] = columns[i + 1]

    for i in range(size):
        solved[i] = Xty[columns[i]]
    cholesky.solve(chol, order, size, solved)
    explained, cancelled = 0.0, 1.0
    for i in range(size):
        j = columns[i]
        coef[j] = solved[i]
        peak[j] = max(peak[j], inverse[j])
        explained += solved[i] * Xty[j]
        cancelled = max(cancelled, peak[j] / max(inverse[j], 1e-300))
    return size, explained, cancelled


@kernel
def _score(
    layout: Layout,
    parents: Ints,
    is_forced: Bools,
    is_in: Bools,
    adds: bool,
    drops: bool,
    residual: Floats,
    inverse: Floats,
    vectors: Floats,
    least: Floats,
    mse: float,
    size: int,
    floor: float,
    new_mse: Floats,
    new_size: Ints,
) -> None:
    corr, coef = vectors[_CORR], vectors[_COEF]
    members, starts = layout.members, layout.starts
    for term in range(new_mse.size):
        new_mse[term] = np.inf
        new_size[term] = size
        width = starts[term + 1] - starts[term]
        if is_in[term] and drops and width and not is_forced[term]:
            j = members[starts[term]]
            cost = coef[j] ** 2 / max(inverse[j], 1e-300)
            if width > 1:
                cost, _ = inverse_form(layout, inverse, coef, vectors[_ZEROS], term)
            new_mse[term] = mse + cost
            new_size[term] = max(size - width, 0)
        elif (
            not is_in[term]
            and adds
            and width
            and is_in[parents[term, 0]]
            and is_in[parents[term, 1]]
        ):
            j = members[starts[term]]
            gain = corr[j] ** 2 / residual[j]
            rank = 1 if residual[j] > least[j] else 0
            if width > 1:
                gain, rank = inverse_form(layout, residual, corr, least, term)
            if rank:
                new_mse[term] = max(mse - gain, floor)
                new_size[term] = size + rank
    for term in range(new_mse.size):
        for side in range(2):
            if is_in[term] and parents[term, side] < new_mse.size:
                new_mse[parents[term, side]] = np.inf
