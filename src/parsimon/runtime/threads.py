"""Threads for kernels and products that release the GIL.

joblib's would do, but it polls for results every 10 ms, which is longer than many whole fits.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import joblib
from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a thread costs about as much as touching this many array entries.
_WORK_PER_THREAD = 300_000

_n_jobs: ContextVar[int] = ContextVar("n_jobs", default=-1)
_turn: ContextVar["threading.Lock | None"] = ContextVar("turn", default=None)
_cpu_count = cache(joblib.cpu_count)
_controller = cache(ThreadpoolController)


@contextmanager
def limit(n_jobs: int | None) -> Iterator[None]:
    """Use at most ``n_jobs`` threads inside; -1 or None is all cores, -2 all but one."""
    token = _n_jobs.set(-1 if n_jobs is None else n_jobs)
    try:
        yield
    finally:
        _n_jobs.reset(token)


def count(work: float) -> int:
    """How many threads a job that touches ``work`` array entries deserves."""
    if work < 2 * _WORK_PER_THREAD:
        return 1
    n_jobs = _n_jobs.get()
    allowed = n_jobs if n_jobs > 0 else _cpu_count() + 1 + n_jobs
    return max(1, min(allowed, int(work // _WORK_PER_THREAD)))


def spans(size: int, parts: int, unit: int = 1) -> list[slice]:
    """Cut ``range(size)`` into at most ``parts`` even slices, at multiples of ``unit``."""
    parts = min(parts, size // unit)
    if parts <= 1:
        return [slice(0, size)]
    cuts = [size // unit * k // parts * unit for k in range(parts)] + [size]
    return [slice(start, stop) for start, stop in pairwise(cuts)]


def run(function: Callable[[Item], Result], items: Sequence[Item], work: float) -> list[Result]:
    """``function`` of each item, in order. Calls nested inside it stay on their thread."""
    n_threads = min(count(work), len(items))
    if n_threads <= 1:
        turn = _turn.get() if work >= _WORK_PER_THREAD else None
        if turn is None:
            return [function(item) for item in items]
        token = _turn.set(None)
        turn.release()
        try:
            return [function(item) for item in items]
        finally:
            turn.acquire()
            _turn.reset(token)
    results: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))

    def drain() -> None:
        with limit(1):
            try:
                for k in pending:
                    results[k] = function(items[k])
            finally:
                list(pending)  # After an error or Ctrl-C, leave the others nothing to start.

    with serial_blas:
        helpers = [_pool(os.getpid()).submit(drain) for _ in range(n_threads - 1)]
        drain()
        for helper in helpers:
            if not helper.cancel():  # One that never started was waiting behind another fit.
                helper.result()
    return results


def in_turns(function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """``function``, run by one thread at a time except inside a large `run`.

    NumPy lets go of the GIL in every short operation, and handing it to a waiting thread costs
    more than they do. So work that is mostly such operations is faster if no thread waits for it.
    """
    turn = threading.Lock()

    def in_turn(item: Item) -> Result:
        with turn:
            token = _turn.set(turn)
            try:
                return function(item)
            finally:
                _turn.reset(token)

    return in_turn


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """A pool for each process, since a fork inherits no threads."""
    return ThreadPoolExecutor(_cpu_count(), thread_name_prefix="parsimon")


class _SerialBlas:
    """Holds BLAS to one thread until its last user leaves, as the setting is process-wide."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._limiter = _controller().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *error: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._limiter.restore_original_limits()


serial_blas = _SerialBlas()
"""After a threaded call BLAS's workers spin for a while, on the cores that ours need next."""
