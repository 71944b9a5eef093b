"""Eight numbers that a kernel treats as one, so that one loop serves eight problems at once.

A kernel that starts from `part` compiles for plain numbers if it is given a vector, and for lanes
if it is given eight columns. Each entry of X that it reads then does eight times the work.
Arithmetic is lane by lane, a comparison gives ones and zeros, and ``if`` asks about any lane.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import intrinsic, lower_builtin, lower_cast, models, overload, register_model
from numba.np.arrayobj import populate_array

from parsimon.runtime.arrays import Floats, aligned

LANES = 8

_VECTOR = ir.VectorType(ir.DoubleType(), LANES)
_LOOSE = ["reassoc", "contract"]


def empty(size: int, count: int) -> Floats:
    """Room for ``count`` vectors side by side: a plain vector, or columns that fill whole lanes."""
    return np.empty(size) if count == 1 else aligned(size, -(-count // LANES) * LANES)


def across(rows: Floats) -> Floats:
    """These vectors in the form of `empty`. Spare lanes repeat the last."""
    out = empty(rows.shape[1], len(rows))
    columns = as_rows(out, None)
    columns[: len(rows)], columns[len(rows) :] = rows, rows[-1]
    return out


def as_rows(values: Floats, count: int | None) -> Floats:
    """A view of the first ``count`` vectors."""
    return values[None] if values.ndim == 1 else values.T[:count]


class _LanesType(types.Type):
    """Wherever it meets a plain number, that number fills every lane."""

    def unify(self, typing_context: Any, other: Any) -> Any:
        return self if isinstance(other, types.Number) else None

    def can_convert_from(self, typing_context: Any, other: Any) -> Any:
        return Conversion.safe if isinstance(other, types.Number) else None


_lanes = _LanesType("lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    """In memory it is a packed structure, which may lie at any address."""

    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)

    def get_data_type(self) -> Any:
        return ir.LiteralStructType([_VECTOR], packed=True)

    def as_data(self, builder: Any, value: Any) -> Any:
        return builder.insert_value(self.get_data_type()(ir.Undefined), value, 0)

    def from_data(self, builder: Any, value: Any) -> Any:
        return builder.extract_value(value, 0)


def broadcast(builder: Any, value: Any, count: int) -> Any:
    """LLVM's vector of ``count`` copies of a value."""
    first = builder.insert_element(
        ir.VectorType(value.type, count)(None), value, cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, count)(None))


@lower_cast(types.Number, _LanesType)
def _fill(context: Any, builder: Any, source: Any, target: Any, value: Any) -> Any:
    return broadcast(builder, context.cast(builder, value, source, types.float64), LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f64")
    return builder.call(function, values)


def _is_set(builder: Any, value: Any) -> Any:
    return builder.fcmp_unordered("!=", value, _VECTOR(None))


def _any_set(builder: Any, value: Any) -> Any:
    bits = builder.bitcast(_is_set(builder, value), ir.IntType(LANES))
    return builder.icmp_unsigned("!=", bits, bits.type(0))


def _define(functions: list[Any], emit: Callable[..., Any], result: Any = _lanes) -> None:
    """Let these functions take lanes, by the instructions that ``emit`` gives the builder."""

    class Rule(AbstractTemplate):
        def generic(self, operands: Any, keywords: Any) -> Any:
            return result(*[_lanes] * len(operands)) if _lanes in operands else None

    for function in functions:
        infer_global(function)(Rule)
        lower_builtin(function, *[_lanes] * (emit.__code__.co_argcount - 1))(
            lambda context, builder, signature, values: emit(builder, *values)
        )


def where(condition: Any, yes: Any, no: Any) -> Any:
    return yes if condition else no


def largest(value: Any) -> float:
    """The greatest lane."""
    return float(value)


def _for_numbers(function: Any) -> None:
    """Plain numbers run the function as it is written."""

    def implement(*operands: Any) -> Any:
        return None if _lanes in operands else function

    overload(function, jit_options={"forceinline": True}, strict=False)(implement)


_for_numbers(where)
_for_numbers(largest)
_define([operator.add, operator.iadd], lambda to, a, b: to.fadd(a, b, flags=_LOOSE))
_define([operator.sub, operator.isub], lambda to, a, b: to.fsub(a, b, flags=_LOOSE))
_define([operator.mul, operator.imul], lambda to, a, b: to.fmul(a, b, flags=_LOOSE))
_define([operator.truediv], lambda to, a, b: to.fdiv(a, b))
_define([operator.neg], lambda to, a: to.fneg(a))
_define([operator.ne], lambda to, a, b: to.uitofp(to.fcmp_unordered("!=", a, b), _VECTOR))
_define([operator.gt], lambda to, a, b: to.uitofp(to.fcmp_ordered(">", a, b), _VECTOR))
_define([max], lambda to, a, b: to.select(to.fcmp_ordered(">", b, a), b, a))
_define([min], lambda to, a, b: to.select(to.fcmp_ordered("<", b, a), b, a))
_define([abs], lambda to, a: _call(to, "fabs", _VECTOR, a))
_define([math.sqrt], lambda to, a: _call(to, "sqrt", _VECTOR, a))
_define([where], lambda to, condition, a, b: to.select(_is_set(to, condition), a, b))
_define([largest], lambda to, a: _call(to, "vector.reduce.fmax", _VECTOR.element, a), types.float64)
_define([bool], _any_set, types.boolean)


@intrinsic
def part(typing_context: Any, values: Any, number: Any) -> Any:
    """One set of lanes from an array in the form of `empty`; of a plain vector, all of it.

    The view does not keep the array alive, which spares hot loops the counting of references.
    """
    result = values if values.ndim == 1 else types.Array(_lanes, 1, "A")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(values)(context, builder, arguments[0])
        out = context.make_array(result)(context, builder)
        data = builder.gep(builder.bitcast(source.data, out.data.type), [arguments[1]])
        shape, strides = ([builder.extract_value(at, 0)] for at in (source.shape, source.strides))
        populate_array(out, data, shape, strides, context.get_abi_sizeof(data.type.pointee), None)
        return out._getvalue()

    return (result(values, types.intp), generate) if values.layout == "C" else None


@intrinsic
def lane(typing_context: Any, value: Any, place: Any) -> Any:
    """The number in one lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments) if value == _lanes else arguments[0]

    return types.float64(value, types.intp), generate


@intrinsic
def are_lanes(typing_context: Any, values: Any) -> Any:
    """Whether this result of `part` holds lanes; it is known while compiling."""
    return types.boolean(values), lambda *_: cgutils.bool_t(values.dtype == _lanes)


def zeros(like: Floats, size: int) -> Floats:
    """A vector of the same kind as a result of `part`."""
    return np.zeros(size)


@overload(zeros, strict=False)
def _zeros(like: Any, size: Any) -> Any:
    def of_lanes(like: Any, size: int) -> Any:
        spare = np.zeros((size + 1) * LANES)
        start = -np.int64(spare.ctypes.data) % 64 // 8  # Each entry then fills one cache line.
        return _regrouped(spare[start:], size)

    return of_lanes if like.dtype == _lanes else lambda like, size: np.zeros(size)


@intrinsic
def _regrouped(typing_context: Any, numbers: Any, size: Any) -> Any:
    """A vector's memory as so many lanes."""
    result = types.Array(_lanes, 1, "C")

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source = context.make_array(numbers)(context, builder, arguments[0])
        out, step = context.make_array(result)(context, builder), cgutils.intp_t(8 * LANES)
        data = builder.bitcast(source.data, out.data.type)
        populate_array(out, data, [arguments[1]], [step], step, source.meminfo)
        context.nrt.incref(builder, numbers, arguments[0])
        return out._getvalue()

    return result(numbers, types.intp), generate
