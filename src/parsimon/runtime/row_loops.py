"""Calling a family's loop over rows by its address, so that one compiled solver serves them all."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, register_jitable

from parsimon.runtime.arrays import Floats, read_only
from parsimon.runtime.exponential import exp
from parsimon.runtime.jit import OPTIONS, callback, lean

_VECTOR = types.CPointer(types.float64)
_SIGNATURE = types.void(types.int64, _VECTOR, _VECTOR, types.float64, _VECTOR, _VECTOR)

register_jitable(forceinline=True, **OPTIONS)(exp)


@cache
def _compiled(loop: Callable[..., None]) -> Any:
    return callback(loop, _SIGNATURE)


def address(loop: Callable[..., None]) -> int:
    """Where the machine code of a `Family.row_derivatives` is, in this process."""
    return _compiled(loop).address


@intrinsic
def call(
    typing_context: Any, loop: Any, y: Any, eta: Any, parameter: Any, neg_grad: Any, curvature: Any
) -> Any:
    """Run the loop at an `address` over contiguous vectors."""

    def generate(context: Any, builder: Any, signature: Any, given: Any) -> None:
        y, eta, neg_grad, curvature = (
            context.make_array(signature.args[k])(context, builder, given[k]) for k in (1, 2, 4, 5)
        )
        values = [y.nitems, y.data, eta.data, given[3], neg_grad.data, curvature.data]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        builder.call(builder.inttoptr(given[0], kind.as_pointer()), values)

    if any(vector.layout != "C" for vector in (y, eta, neg_grad, curvature)):
        return None
    return types.void(types.int64, y, eta, types.float64, neg_grad, curvature), generate


def apply(loop: int, parameter: float, y: Floats, eta: Floats) -> tuple[Floats, Floats]:
    """The loop's two results, in the shape of ``eta``, whose last axis is that of ``y``."""
    neg_grad, curvature = results = np.empty((2, *eta.shape))
    fits = read_only(np.ascontiguousarray(eta, float).reshape(-1, y.size))
    y = read_only(np.ascontiguousarray(y, float))
    _apply(loop, parameter, y, fits, results.reshape(2, *fits.shape))
    return neg_grad, curvature


@lean
def _apply(loop: int, parameter: float, y: Floats, eta: Floats, results: Floats) -> None:
    for k in range(len(eta)):
        call(loop, y, eta[k], parameter, results[0, k], results[1, k])
