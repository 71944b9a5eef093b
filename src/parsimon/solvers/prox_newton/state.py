"""What the proximal Newton loop keeps between calls, as the arrays that a kernel can take.

A vector of coefficients ends with the intercept, which is counted from that of the null model.
"""

from typing import NamedTuple

import numpy as np

from parsimon.matrices import Packed
from parsimon.penalties.groups import Sweep
from parsimon.penalties.shapes import Shape
from parsimon.runtime.arrays import Floats, Ints

BUSY = -1
"""The status of a point that is still moving."""

POINT = np.dtype(
    [
        ("status", np.int64),
        ("n_iter", np.int64),  # Newton steps and sweeps
        ("rounds", np.int64),  # Newton steps alone
        ("n_before", np.int64),  # the points just before it that lie on one smooth curve with it
        ("length", float),  # the share of its step that is on trial
        ("decrement", float),  # what the linearized objective loses over the whole step
        ("size", float),  # that of the last whole step, in units of eta
        ("rate", float),  # that size over the one before
        ("is_suspect", np.int64),  # whether the step may be one toward infinity,
        ("n_far", np.int64),  # and if so, how many rows it moves far
        ("plateaus", np.int64),  # the steps that moved rows far for no gain
    ]
)

PROGRESS = np.dtype(
    [
        ("first", np.int64),  # The block of points that move together is first:stop.
        ("stop", np.int64),
        ("n_busy", np.int64),
        ("chol_size", np.int64),
        ("waste", float),  # the rounds that a stale Hessian has cost
        ("loaded", float),  # where among the anchors the model's Hessian is from
    ]
)


class Settings(NamedTuple):
    """The penalty on the working set, the scale of the loss, and how hard to work."""

    l1: float
    l2: float
    shape: Shape
    sweep: Sweep
    norm: Floats
    has_intercept: bool
    y_norm: float
    null_variance: float
    eta_scale: float
    tol: float
    settled: float  # the error to leave in a coefficient, as a share of eta_scale
    max_iter: int
    exact_support: int
    hessian_price: float  # in rounds


class Iterates(NamedTuple):
    """The first four have a row for each point, and the next four for each point of the block.

    The penalty factors have only one row if all points share it.
    """

    alphas: Floats
    penalty_factors: Floats
    coef: Floats
    points: np.ndarray
    neg_grad: Floats
    step: Floats
    trial: Floats
    trial_neg_grad: Floats
    progress: np.ndarray


class Model(NamedTuple):
    """Least squares with the curvature of the loss, from which the intercept is solved out.

    ``packed`` is its Gram matrix ``gram``, or else its columns; either way it views ``data``.
    ``center`` has the means of the columns under the curvature, and then the mean and the
    highest curvature. Where rows are summed over in passes, the points ``anchors`` have the
    ``hessians`` and ``centers`` that these are blended from. An anchor of -1 is unused.
    """

    packed: Packed
    data: Floats
    gram: Floats
    center: Floats
    state: Floats
    diagonal: Floats
    anchors: Ints
    hessians: Floats
    centers: Floats


class Factorization(NamedTuple):
    """The storage of the active-set solver."""

    chol: Floats
    ridge: Floats
    order: Ints
    scratch: Floats
