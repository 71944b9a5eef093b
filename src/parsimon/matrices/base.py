"""The prepared columns that a solver sees, whatever holds the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from parsimon.matrices.packed import Packed
from parsimon.runtime.arrays import AnyMatrix, Floats, Ints


class Scaling(NamedTuple):
    """How columns are prepared for the penalty. Those that are ``dropped`` become zero."""

    standardize: bool = True
    fit_intercept: bool = True
    dropped: tuple[int, ...] = ()

    def within(self, index: Ints) -> Scaling:
        """For a matrix of only these columns."""
        places = np.isin(index, self.dropped).nonzero()[0].tolist() if self.dropped else ()
        return self._replace(dropped=tuple(places))


class Scales(NamedTuple):
    """For each column, the attributes of a `Matrix` that have these names."""

    center: Floats
    sd: Floats
    inverse_scale: Floats
    norm: Floats

    def within(self, index: Ints) -> Scales:
        return Scales._make(field[index] for field in self)


class Response(NamedTuple):
    """A vector v that least squares is to fit, as a matrix sees it.

    The pass that finds the `Scales` makes one on the way, which saves a second pass over X.
    """

    center: float  # what was taken off v
    square: float  # v'Wv
    Xty: Floats  # Z'Wv
    values: Floats  # v times the root of W; empty if the rows are not at hand


def standardize(
    mean: Floats, variance: Floats, covariance: Floats, values: Floats, scaling: Scaling
) -> tuple[Scales, Response]:
    """From the moments of the columns of X and then v, and their covariances with v."""
    p = mean.size - 1
    if scaling.fit_intercept:
        center, square = mean, variance
    else:
        center, square = np.zeros(p + 1), variance + mean**2
        covariance = covariance + mean * mean[p]
    sd = np.sqrt(variance[:p])
    inverse_scale = 1 / np.where(sd, sd, np.inf) if scaling.standardize else np.sign(square[:p])
    if scaling.dropped:
        inverse_scale[list(scaling.dropped)] = 0.0
    scales = Scales(center[:p], sd, inverse_scale, np.sqrt(square[:p]) * inverse_scale)
    Xty = covariance[:p] * inverse_scale
    return scales, Response(float(center[p]), float(square[p]), Xty, values)


class Thresholds(NamedTuple):
    """At point k, column j stays out up to the correlation ``l1[k] * penalty_factor[j]``."""

    l1: Floats
    penalty_factor: Floats


class Scan(NamedTuple):
    """Correlations at some points, for a working set and each column that may pass its threshold.

    ``places`` says where the working set is among those ``columns``. ``trend`` has all columns at
    the last two points, but perhaps only roughly.
    """

    columns: Ints | slice
    places: Ints
    corr: Floats
    trend: Floats

    @classmethod
    def whole(cls, index: Ints, corr: Floats) -> Scan:
        return cls(slice(None), index, corr, corr[-2:])

    @classmethod
    def of(cls, columns: Ints, places: Ints, corr: Floats, trend: Floats) -> Scan:
        """It completes ``trend`` from ``corr``."""
        trend[:, columns] = corr[-2:]
        return cls(columns, places, corr, trend)


class Block(ABC):
    """Some columns of Z, held so that products with them are fast."""

    index: Ints

    @abstractmethod
    def gram(self, other: Self) -> Floats:
        """The rows of G for these columns, at the columns of ``other``."""

    @classmethod
    @abstractmethod
    def total(cls, blocks: Sequence[Self], coef: Floats) -> Floats:
        """The fit of each row of ``coef``, whose columns are those of the blocks side by side."""

    def times(self, coef: Floats) -> Floats:
        return self.total([self], coef)

    def transpose_times(self, vectors: Floats) -> Floats:
        """``vectors @ Z`` on these columns, for a matrix whose `screen` asks for it."""
        raise NotImplementedError


class Matrix(ABC):
    """The prepared columns ``Z = (X - center) * inverse_scale``, under one weighting of the rows.

    With weights W that sum to one, G is Z'WZ. A constant column of X is a zero column of Z. An
    ``index`` of columns must be increasing.

    Attributes
    ----------
    n_rows : the rows of positive weight.
    n_obs : the sum of the weights as given, which is n in every formula.
    norm : the root of the diagonal of G.
    sd : the standard deviations of the columns of X.
    groups : each column's group, if a penalty takes some together.
    has_gram : whether all of G is at hand.
    """

    groups: Ints | None = None
    has_gram = False

    def __init__(self, scales: Scales, n_rows: int, n_obs: float, scaling: Scaling) -> None:
        self.scales = scales
        self.center, self.sd, self.inverse_scale, self.norm = scales
        self.n_rows, self.n_columns = n_rows, self.norm.size
        self.n_obs = n_obs
        self.scaling = scaling

    @property
    @abstractmethod
    def column_cost(self) -> float:
        """The array entries that one product with one column reads."""

    @abstractmethod
    def take(self, index: Ints) -> Block: ...

    @abstractmethod
    def pack(self, index: Ints) -> Packed: ...

    def unpack(self, index: Ints, packed: Packed) -> Block:
        """`take`, for columns that are already packed."""
        return self.take(index)

    @abstractmethod
    def correlate(
        self, response: Response, blocks: Sequence[Block], coef: Floats
    ) -> tuple[Floats, Floats]:
        """Z'Wr over all columns, and r'Wr, for the residual r of each row of ``coef``."""

    def scan(
        self, response: Response, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        """`correlate`, which may leave out columns that are sure to be within the thresholds."""
        corr, mse = self.correlate(response, blocks, coef)
        return Scan.whole(index_of(blocks), corr), mse

    def screen(
        self, vectors: Floats, index: Ints, own: Callable[[Floats], Floats], thresholds: Thresholds
    ) -> Scan:
        """`transpose_times` in the same way; ``own`` is that product on the columns ``index``."""
        return Scan.whole(index, self.transpose_times(vectors))

    @abstractmethod
    def gram_rows(self, index: Ints) -> Floats:
        """The rows ``index`` of G."""

    @abstractmethod
    def restricted(self, index: Ints) -> Matrix:
        """Only these columns."""

    def transpose_times(self, vectors: Floats) -> Floats:
        """``vectors @ Z``, where the rows are still at hand."""
        raise NotImplementedError

    def gram(self, index: Ints) -> Floats:
        """G on the columns ``index``."""
        block = self.take(index)
        return block.gram(block)

    def sources(self, index: Ints) -> tuple[Ints, AnyMatrix | None]:
        """The centred, scaled columns of X that these are made of, and how they are mixed."""
        return index, None

    def to_user_units(self, index: Ints, coef: Floats) -> tuple[Ints, Floats, Floats]:
        """For rows of coefficients on Z: the columns of X, the slopes, and the fits at X = 0."""
        columns, mix = self.sources(index)
        slopes = (coef if mix is None else coef @ mix.T) * self.inverse_scale[columns]
        return columns, slopes, -(slopes @ self.center[columns])


def index_of(blocks: Sequence[Block]) -> Ints:
    return blocks[0].index if len(blocks) == 1 else np.concatenate([b.index for b in blocks])


def split(blocks: Sequence[Block], coef: Floats) -> list[Floats]:
    """Each block's columns of ``coef``."""
    stops = accumulate((block.index.size for block in blocks), initial=0)
    return [coef[:, start:stop] for start, stop in pairwise(stops)]


class NotFiniteError(ValueError):
    """X holds a NaN or an infinity, or values whose squares leave the range of float64."""


def check_moments(shift: Floats, variance: Floats) -> None:
    """Validate X from sums that are needed anyway, which saves a pass over it.

    ``shift`` is each mean less one value of its column, so it is zero for a constant.
    """
    if not variance.max() < 1e280 or (variance.min() < 1e-280 and shift[variance < 1e-280].any()):
        raise NotFiniteError(
            "X or y has a column whose spread is above 1e140 or below 1e-140; rescale it."
        )
