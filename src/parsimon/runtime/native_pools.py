"""Holds the thread pools of BLAS and OpenMP to one thread, while our own threads work.

After a threaded call BLAS's workers spin for a while, on the cores that ours need next. And once
GNU OpenMP has started a pool, it hangs in a forked child.
"""

import os
import threading
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

Limits = list[tuple[Any, int]]
"""Libraries, each with a number of threads."""


@cache
def _libraries(per_thread: bool) -> list[Any]:
    """Those in which a limit binds only the thread that set it, or else all the others."""
    loaded = ThreadpoolController().lib_controllers
    return [library for library in loaded if _is_per_thread(library) == per_thread]


def _is_per_thread(library: Any) -> bool:
    layer = getattr(library, "threading_layer", None)
    return library.internal_api in ("openmp", "mkl") or layer == "openmp"


@cache
def _no_libraries() -> ThreadpoolController:
    return ThreadpoolController().select(filepath=[])


def _set(limits: Limits) -> None:
    for library, n_threads in limits:
        library.set_num_threads(n_threads)
    # For OpenBLAS, threadpoolctl now ignores all other threads until this one leaves a block.
    with _no_libraries().limit():
        pass


def _make_serial(per_thread: bool) -> Limits:
    """Return the limits that this replaced."""
    before = [(library, library.num_threads) for library in _libraries(per_thread)]
    _set([(library, 1) for library, _ in before])
    return before


class _ThisThread(threading.local):
    depth = 0
    before: Limits


class _Serial:
    """A limit on the whole process lasts until its last user leaves, on whichever thread."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0  # threads
        self._here = _ThisThread()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(
                before=self._lock.acquire,
                after_in_parent=self._lock.release,
                after_in_child=self._forget_other_threads,
            )

    def __enter__(self) -> None:
        if self._here.depth == 0:
            with self._lock:
                if self._users == 0:
                    self._before = _make_serial(per_thread=False)
                self._users += 1
                self._here.before = _make_serial(per_thread=True)
        self._here.depth += 1

    def __exit__(self, *error: object) -> None:
        self._here.depth -= 1
        if self._here.depth == 0:
            with self._lock:
                self._users -= 1
                _set(self._here.before + (self._before if self._users == 0 else []))

    def _forget_other_threads(self) -> None:
        if self._users and not self._here.depth:
            _set(self._before)
        self._users = min(self._here.depth, 1)
        self._lock.release()


serial_blas = _Serial()
