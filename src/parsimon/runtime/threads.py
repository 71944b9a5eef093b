"""Threads for kernels and products that release the GIL.

joblib's would do, but it polls for results every 10 ms, which is longer than many whole fits.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any

import joblib

from parsimon.runtime.native_pools import serial_blas as serial_blas

# Waking a thread costs about as much as touching this many array entries.
_WORK_PER_THREAD = 300_000

_n_jobs: ContextVar[int] = ContextVar("n_jobs", default=-1)
_turn: ContextVar[threading.Lock | None] = ContextVar("turn", default=None)
_cpu_count = cache(joblib.cpu_count)


@contextmanager
def limit(n_jobs: int | None) -> Iterator[None]:
    """Use at most ``n_jobs`` threads inside; -1 or None is all cores, -2 all but one."""
    with _n_jobs.set(-1 if n_jobs is None else n_jobs):
        yield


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


def run[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], work: float
) -> list[Result]:
    """``function`` of each item, in order. Calls nested inside it stay on their thread."""
    n_threads = min(count(work), len(items))
    if n_threads <= 1:
        turn = _turn.get()
        if turn is None or work < _WORK_PER_THREAD:
            return [function(item) for item in items]
        with _out_of_turn(turn):
            return [function(item) for item in items]
    results: list[Any] = [None] * len(items)
    pending = iter(range(len(items)))

    def drain() -> None:
        with limit(1), serial_blas:
            try:
                for k in pending:
                    results[k] = function(items[k])
            finally:
                list(pending)  # After an error or Ctrl-C, leave the others nothing to start.

    with serial_blas:
        helpers = _start(drain, n_threads - 1)
        drain()
        for helper in helpers:
            if not helper.cancel():  # One that never started was waiting behind another fit.
                helper.result()
    return results


def share[Result](
    function: Callable[[slice], Result], size: int, work: float, unit: int = 1
) -> list[Result]:
    """`run` on `spans` of ``range(size)``, one for each thread."""
    return run(function, spans(size, count(work), unit), work)


def in_turns[Item, Result](function: Callable[[Item], Result]) -> Callable[[Item], Result]:
    """``function``, run by one thread at a time except inside a large `run`.

    NumPy lets go of the GIL in every short operation, and handing it to a waiting thread costs
    more than they do. So work that is mostly such operations is faster if no thread waits for it.
    """
    turn = threading.Lock()

    def in_turn(item: Item) -> Result:
        with turn, _turn.set(turn):
            return function(item)

    return in_turn


@contextmanager
def _out_of_turn(turn: threading.Lock) -> Iterator[None]:
    turn.release()
    try:
        with _turn.set(None):
            yield
    finally:
        turn.acquire()


def _start(job: Callable[[], None], n_threads: int) -> list[Future[None]]:
    """``job`` on other threads; on none once the main thread has ended, which closes all pools."""
    started = []
    for _ in range(n_threads):
        try:
            started.append(_pool().submit(job))
        except RuntimeError as error:
            if "shutdown" not in str(error):
                raise
    return started


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_cpu_count(), thread_name_prefix="parsimon")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)  # A child inherits no threads.
