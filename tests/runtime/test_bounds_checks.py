"""The run with bounds checks really has them, so that it can fail."""

import numba
import numpy as np
import pytest

from parsimon.runtime import jit


@pytest.mark.bounds
@pytest.mark.parametrize("decorator", [jit.kernel, jit.lean, jit.inlined])
def test_a_read_past_the_end_is_caught(request, decorator):
    if request.config.getoption("markexpr") != "bounds" and not numba.config.BOUNDSCHECK:
        pytest.skip("It is for `make bounds-test`.")

    @decorator
    def entry(values, index):
        return values[index]

    values = np.arange(4.0)[:3]  # The entry past its end is there to be read without harm.
    assert entry(values, 2) == 2
    with pytest.raises(IndexError):
        entry(values, 3)
