"""The exponential function, in a form that the compiler can vectorize."""

from math import factorial, log

import numpy as np

HIGHEST_LOG = 345.0
"""Arguments are clipped to this size, so that the square of a result is finite too."""

_LOG_2 = log(2)
_SERIES = tuple(1 / factorial(k) for k in range(12, -1, -1))


def exp(x: float) -> float:
    """``2**k * exp(x - k * log(2))``, where the second factor is near 1 and has a short series."""
    x = min(max(x, -HIGHEST_LOG), HIGHEST_LOG)
    k = np.int32(np.rint(x * (1 / _LOG_2)))
    rest = x - k * _LOG_2
    value = 0.0
    for term in _SERIES:
        value = value * rest + term
    power_of_two = np.int64((np.int64(k) + 1023) << 52).view(np.float64)
    return value * power_of_two
