"""Lower and upper limits on each coefficient, between which zero always lies.

A kernel that is given None for its limits compiles without them.
"""

from typing import NamedTuple

import numpy as np

from parsimon.runtime.arrays import Bools, Floats, Ints
from parsimon.runtime.jit import inlined

_TOUCHING = 1 - 1e-12  # The share of a limit from which a coefficient is on it, but for rounding.


class Limits(NamedTuple):
    lower: Floats
    upper: Floats

    def scaled(self, inverse_scale: Floats) -> Limits:
        """On the coefficients of Z, from limits on the slopes."""
        divisor = np.where(inverse_scale, inverse_scale, 1.0)
        return Limits(self.lower / divisor, self.upper / divisor)

    def snap(self, columns: Ints, coef: Floats) -> Bools:
        """Put coefficients that touch a limit exactly on it, and say which they are."""
        lower, upper = self.lower[columns], self.upper[columns]
        is_low, is_high = coef <= _TOUCHING * lower, coef >= _TOUCHING * upper
        np.copyto(coef, lower + 0.0, where=is_low)
        np.copyto(coef, upper, where=is_high)
        return is_low | is_high


@inlined
def clip(limits: Limits | None, j: int, value: float) -> float:
    if limits is None:
        return value
    return min(max(value, limits.lower[j]), limits.upper[j])


@inlined
def can_rise(limits: Limits | None, j: int, value: float) -> bool:
    if limits is None:
        return True
    return value < _TOUCHING * limits.upper[j]


@inlined
def can_fall(limits: Limits | None, j: int, value: float) -> bool:
    if limits is None:
        return True
    return value > _TOUCHING * limits.lower[j]


@inlined
def pressure(limits: Limits | None, j: int, corr: float) -> float:
    """The size of a correlation that could move column j off zero."""
    if limits is None:
        return abs(corr)
    return max(corr * (limits.upper[j] > 0), -corr * (limits.lower[j] < 0))
