"""What a solver is given: a matrix, a family, and the outcomes of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from parsimon import families
from parsimon.families.base import Family
from parsimon.matrices import Block, Matrix, Response
from parsimon.runtime.arrays import Floats, Ints

LEAST_SQUARES = families.named("gaussian")


class Outcomes(NamedTuple):
    """Of some rows. The weights of all rows of a problem sum to one."""

    y: Floats
    weights: Floats
    offset: Floats


class Tile(NamedTuple):
    """Some ``rows`` of an array in the user's units, with their outcomes."""

    X: Floats
    rows: Ints
    outcomes: Outcomes


class Tiles(NamedTuple):
    """Rows that are only summed over: ``total(function)`` adds up its values on all tiles.

    The matrix of the problem has the ``columns`` of their X.
    """

    total: Callable[[Callable[[Tile], Floats]], Floats]
    columns: Ints


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimize the family's weighted mean loss at ``eta = intercept + offset + Z b``.

    Attributes
    ----------
    response : the negative gradient of the null model, which has no columns. For least squares
        that is y less its mean, which is all that a solver needs of the rows.
    intercept, null_deviance : those of the null model.
    null_variance : the curvature of the loss where y is its own mean.
    rows : for any other family, the outcomes of the rows of the matrix, or tiles that have them.
    """

    matrix: Matrix
    family: Family
    response: Response
    intercept: float
    null_deviance: float
    null_variance: float = 1.0
    rows: Outcomes | Tiles | None = None

    @classmethod
    def least_squares(cls, matrix: Matrix, response: Response) -> Self:
        return cls(matrix, LEAST_SQUARES, response, response.center, response.square)

    @property
    def Xty(self) -> Floats:
        """The negative gradient in b at the null model."""
        return self.response.Xty

    @property
    def y_norm(self) -> float:
        """The root mean square of the `response`."""
        return float(self.response.square**0.5)

    @property
    def linear_part(self) -> Problem:
        """Least squares on the `response`."""
        if self.family.is_quadratic:
            return self
        return Problem.least_squares(self.matrix, self.response)

    @property
    def is_plain_least_squares(self) -> bool:
        """Without groups or a link, so that ridge has a closed form and the lasso has knots."""
        return self.matrix.groups is None and self.family.is_quadratic

    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        """`Matrix.correlate` for the `linear_part`."""
        return self.matrix.correlate(self.response, blocks, coef)

    def restricted(self, index: Ints) -> Problem:
        """The same problem on only these columns."""
        rows = self.rows
        if isinstance(rows, Tiles):
            rows = rows._replace(columns=rows.columns[index])
        response = self.response._replace(Xty=self.Xty[index])
        return replace(self, matrix=self.matrix.restricted(index), response=response, rows=rows)

    def to_user_units(
        self, index: Ints, coef: Floats, intercept: Floats | None = None
    ) -> tuple[Ints, Floats, Floats]:
        """Columns of X, slopes and intercepts, from rows of coefficients on ``index`` of Z."""
        columns, slopes, at_zero = self.matrix.to_user_units(index, coef)
        return columns, slopes, at_zero + (self.intercept if intercept is None else intercept)


def interior_mean(family: Family, mean: float, n_obs: float, n_rows: int) -> float:
    """If y has only a value that no finite eta predicts, as a fold can, half a row disagrees."""
    low, high = family.mean_range
    half_row = 0.5 / max(n_obs, n_rows + 1)
    if mean <= low:
        return low + half_row
    return high - half_row if mean >= high else mean


def null_intercept(
    family: Family,
    mean: float,
    has_offset: bool,
    total: Callable[[Callable[[Outcomes], Floats]], Floats],
) -> float:
    """For a y of this mean. ``total(function)`` adds up its values on all outcomes."""
    start = float(family.link(np.array(mean)))
    if has_offset:
        start -= float(total(lambda rows: rows.weights @ rows.offset))
    elif family.null_predicts_mean:
        return start

    def totals(intercept: float) -> Floats:
        def add_up(rows: Outcomes) -> Floats:
            neg_grad, curvature = family.derivatives(rows.y, intercept + rows.offset)
            return np.array([neg_grad, curvature, np.abs(neg_grad)]) @ rows.weights

        return total(add_up)

    return family.null_intercept(start, totals)


def null_variance(family: Family, mean: float) -> float:
    y = np.array([mean])
    return float(family.derivatives(y, family.link(y))[1][0])
