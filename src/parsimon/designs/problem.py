"""The least-squares problem that a solver sees, whatever holds the data."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from parsimon.runtime import threads
from parsimon.runtime.arrays import Floats, Ints, Matrix, read_only


class Scaling(NamedTuple):
    """How columns are prepared for the penalty. Those that are ``dropped`` become zero."""

    standardize: bool = True
    fit_intercept: bool = True
    dropped: tuple[int, ...] = ()

    def within(self, index: Ints) -> "Scaling":
        """For a problem on only these columns."""
        places = np.isin(index, self.dropped).nonzero()[0].tolist() if self.dropped else ()
        return self._replace(dropped=tuple(places))


class Packed(NamedTuple):
    """A block laid out for coordinate descent, which keeps ``state - sum(b_j * column_j)``.

    Column j is ``data[indptr[j]:indptr[j + 1]]``, at the places ``indices`` or, if there are
    none, its first entries at all places. For columns of Z the state is the residual, and
    ``offset`` is the mean that a sparse column still carries. For columns of a Gram matrix it is
    the correlations.
    """

    data: Floats
    indices: np.ndarray
    indptr: Ints
    offset: Floats
    state: Floats
    is_gram: bool

    @classmethod
    def dense(cls, columns: Floats, state: Floats, is_gram: bool) -> "Packed":
        count, length = columns.shape
        data, indices = read_only(columns.ravel()), read_only(np.empty(0, np.uint32))
        return cls(data, indices, np.arange(count + 1) * length, np.zeros(count), state, is_gram)

    @classmethod
    def of_sparse(cls, columns: Matrix, offset: Floats, state: Floats) -> "Packed":
        return cls(*kernel_arrays(columns), offset, state, is_gram=False)

    @property
    def is_dense(self) -> bool:
        return self.data.size > self.indices.size

    def columns(self) -> Matrix:
        """A view with a row for each column, without the offsets."""
        if self.is_dense:
            return self.data.reshape(self.offset.size, -1)
        stored = self.data, self.indices.view(np.int32), self.indptr
        return sparse.csr_array(stored, (self.offset.size, self.state.size))


def kernel_arrays(matrix: Matrix) -> tuple[Floats, np.ndarray, Ints]:
    # Unsigned indices spare kernels a test for negative ones, and 32 bits halve the traffic.
    indices = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
    return read_only(matrix.data), read_only(indices), matrix.indptr.astype(np.int64)


class Block(ABC):
    """Some columns of Z, held so that products with them are fast."""

    index: Ints

    @abstractmethod
    def gram(self, other: Self) -> Floats:
        """The rows of G for these columns, at the columns of ``other``."""

    @abstractmethod
    def times(self, coef: Floats) -> Floats:
        """For each row of ``coef``, what it takes from y; only `Problem.correlate` reads it."""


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
    target : Z'Wy.
    null_mse, y_norm : y'Wy, and its root.
    groups : each column's group, if a penalty takes some together.
    unit : the curvature of the loss at the empty model.
    has_gram : whether all of G is at hand.
    """

    groups: Ints | None = None
    unit = 1.0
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
        self.null_mse, self.y_norm = float(square[p]), float(square[p]) ** 0.5

    def _adopt(self, other: "Problem") -> None:
        """Start as the same problem as one that this one wraps."""
        names = "n_columns n_rows n_obs scaling center y_center sd inverse_scale norm target"
        for name in (*names.split(), "null_mse", "y_norm", "groups", "has_gram"):
            setattr(self, name, getattr(other, name))

    def _set_target(self, covariance: Floats, mean: Floats) -> None:
        """From the covariances with y, and the means, of the columns of X and then y."""
        if not self.scaling.fit_intercept:
            covariance = covariance + mean * mean[-1]
        self.target = covariance[:-1] * self.inverse_scale

    @property
    @abstractmethod
    def column_cost(self) -> float:
        """The array entries that one product with one column reads."""

    @abstractmethod
    def take(self, index: Ints) -> Block: ...

    @abstractmethod
    def pack(self, index: Ints) -> Packed: ...

    @abstractmethod
    def correlate(self, blocks: Sequence[Block], coef: Floats) -> tuple[Floats, Floats]:
        """Z'Wr over all columns, and r'Wr, for the residual r of each row of ``coef``.

        The columns of ``coef`` are those of ``blocks``, side by side.
        """

    def scan(self, blocks: Sequence[Block], coef: Floats, least: Floats) -> tuple[Floats, Floats]:
        """`correlate`, but outside ``blocks`` a size below a row's ``least`` may become zero."""
        return self.correlate(blocks, coef)

    @abstractmethod
    def gram_rows(self, index: Ints) -> Floats:
        """The rows ``index`` of G."""

    @abstractmethod
    def restricted(self, index: Ints) -> "Problem":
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


def combine(blocks: Sequence[Block], coef: Floats, column_cost: float) -> Floats:
    """The sum of `Block.times` over blocks whose columns lie side by side in ``coef``."""
    if len(blocks) == 1:
        return blocks[0].times(coef)
    stops = list(accumulate(block.index.size for block in blocks))

    def part(k: int) -> Floats:
        return blocks[k].times(coef[:, stops[k] - blocks[k].index.size : stops[k]])

    total, *others = threads.run(part, range(len(blocks)), stops[-1] * column_cost / 2)
    for other in others:
        total += other
    return total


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
