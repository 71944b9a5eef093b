"""The least-squares problem that a solver sees, whatever holds the data."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Self

import numpy as np

from parsimon.matrices.packed import Packed
from parsimon.runtime.arrays import Floats, Ints


class Scaling(NamedTuple):
    """How columns are prepared for the penalty. Those that are ``dropped`` become zero."""

    standardize: bool = True
    fit_intercept: bool = True
    dropped: tuple[int, ...] = ()

    def within(self, index: Ints) -> Scaling:
        """For a problem on only these columns."""
        places = np.isin(index, self.dropped).nonzero()[0].tolist() if self.dropped else ()
        return self._replace(dropped=tuple(places))


class Thresholds(NamedTuple):
    """At point k, column j stays out while its correlation is within ``level[k] * factor[j]``."""

    level: Floats
    factor: Floats


class Scan(NamedTuple):
    """Correlations at some points, for a working set and every column that may pass its bound.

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
        """For each row of ``coef``, whose columns are those of the blocks, what it takes from y."""

    def times(self, coef: Floats) -> Floats:
        return self.total([self], coef)

    def transpose_times(self, vectors: Floats) -> Floats:
        """``vectors @ Z`` on these columns, for a problem whose `screen` asks for it."""
        raise NotImplementedError


class Problem(ABC):
    """Least squares under one weighting of the rows, on prepared columns Z.

    ``Z = (X - center) * inverse_scale``, and y is less ``y_center``. With weights W that sum
    to one, G is Z'WZ. A constant column of X is a zero column of Z. An ``index`` of columns
    must be increasing.

    Attributes
    ----------
    n_rows : the rows of positive weight.
    n_obs : the sum of the weights as given, which is n in every formula.
    norm : the root of the diagonal of G.
    sd : the standard deviations of the columns of X.
    Xty : Z'Wy.
    null_deviance, y_norm : y'Wy, and its root.
    groups : each column's group, if a penalty takes some together.
    null_variance : the curvature of the loss at the empty model.
    has_gram : whether all of G is at hand.
    """

    groups: Ints | None = None
    null_variance = 1.0
    has_gram = False

    def __init__(
        self, mean: Floats, variance: Floats, n_rows: int, n_obs: float, scaling: Scaling
    ) -> None:
        """``mean`` and ``variance`` describe the columns of X and then y."""
        self.n_columns = p = mean.size - 1
        self.n_rows, self.n_obs, self.scaling = n_rows, n_obs, scaling
        square = variance if scaling.fit_intercept else variance + mean**2
        center = mean if scaling.fit_intercept else np.zeros(p + 1)
        self.center, self.y_center = center[:p], float(center[p])
        self.sd, self.y_mean = np.sqrt(variance[:p]), float(mean[p])
        if scaling.standardize:
            self.inverse_scale = 1 / np.where(self.sd, self.sd, np.inf)
        else:
            self.inverse_scale = np.sign(square[:p])
        if scaling.dropped:
            self.inverse_scale[list(scaling.dropped)] = 0.0
        self.norm = np.sqrt(square[:p]) * self.inverse_scale
        self.null_deviance, self.y_norm = float(square[p]), float(square[p]) ** 0.5

    def _adopt(self, other: Problem) -> None:
        """Start as the same problem as one that this one wraps."""
        names = "n_columns n_rows n_obs scaling center y_center sd inverse_scale norm Xty"
        for name in (*names.split(), "null_deviance", "y_norm", "groups", "has_gram"):
            setattr(self, name, getattr(other, name))

    def _set_target(self, covariance: Floats, mean: Floats) -> None:
        """From the covariances with y, and the means, of the columns of X and then y."""
        if not self.scaling.fit_intercept:
            covariance = covariance + mean * mean[-1]
        self.Xty = covariance[:-1] * self.inverse_scale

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
    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        """Z'Wr over all columns, and r'Wr, for the residual r of each row of ``coef``.

        The columns of ``coef`` are those of ``blocks``, side by side.
        """

    def scan(
        self, blocks: Sequence[Block], coef: Floats, thresholds: Thresholds
    ) -> tuple[Scan, Floats]:
        """`correlate`, which may leave out columns that are sure to be within the bounds."""
        corr, mse = self.correlate(blocks, coef)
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
    def restricted(self, index: Ints) -> Problem:
        """The same problem on only these columns."""

    def transpose_times(self, vectors: Floats) -> Floats:
        """``vectors @ Z``, where the rows are still at hand."""
        raise NotImplementedError

    def gram(self, index: Ints) -> Floats:
        """G on the columns ``index``."""
        block = self.take(index)
        return block.gram(block)

    def to_user_units(self, index: Ints, coef: Floats) -> tuple[Ints, Floats, Floats]:
        """Columns of X, slopes and intercepts, from rows of coefficients on ``index`` of Z."""
        slopes = coef * self.inverse_scale[index]
        return index, slopes, self.y_center - slopes @ self.center[index]


def index_of(blocks: Sequence[Block]) -> Ints:
    return blocks[0].index if len(blocks) == 1 else np.concatenate([b.index for b in blocks])


def split(blocks: Sequence[Block], coef: Floats) -> list[Floats]:
    """Each block's columns of ``coef``."""
    stops = accumulate((block.index.size for block in blocks), initial=0)
    return [coef[:, start:stop] for start, stop in pairwise(stops)]


class NotFiniteError(ValueError):
    """X holds a NaN or an infinity, or values whose squares leave the range of float64."""


def check_moments(offset: Floats, variance: Floats) -> None:
    """Validate X from sums that are needed anyway, which saves a pass over it.

    ``offset`` is each mean less one value of its column, so it is zero for a constant.
    """
    if not variance.max() < 1e280 or (variance.min() < 1e-280 and offset[variance < 1e-280].any()):
        raise NotFiniteError(
            "X or y has a column whose spread is above 1e140 or below 1e-140; rescale it."
        )
