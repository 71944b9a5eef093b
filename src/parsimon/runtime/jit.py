"""The one way that this package compiles a loop."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
from numba.core import event
from numba.core.compiler_lock import global_compiler_lock

# Full fastmath would assume away NaN, which the input checks rely on seeing.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract"}}

# A child that was forked while another thread compiled or loaded a kernel would wait for it for
# ever, so a fork waits instead.
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel[Function: Callable[..., Any]](
    function: Function, signature: Any = None, **options: Any
) -> Function:
    """Compile on first call, or now for a signature, and cache on disk if a folder is writable.

    The cache does not notice an edit to a callee in another file; ``make test`` clears it.
    """
    options = _OPTIONS | options
    try:
        return cast(Function, numba.njit(signature, cache=True, **options)(function))
    except RuntimeError:  # Numba found no folder to write to.
        return cast(Function, numba.njit(signature, **options)(function))


def lean[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that allocates nothing, and so need not count references to its arrays."""
    return kernel(function, _nrt=False)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """`lean` for the inside of a hot loop, where a call would cost more than its work."""
    return kernel(function, _nrt=False, forceinline=True)


@contextmanager
def on_compile(notify: Callable[[], None]) -> Iterator[None]:
    """Call ``notify`` before each compile inside; loading from the cache is none."""

    class Listener(event.Listener):
        def on_start(self, started: Any) -> None:
            notify()

        def on_end(self, ended: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
