"""Questions that need a process of their own. Each function returns what went wrong."""

import os
import pkgutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import numba
import numpy as np
from battery import MODELS, answer, data_for, name_of
from numba.extending import is_jitted
from oracles import draw
from threadpoolctl import threadpool_info, threadpool_limits

import parsimon as ps
from parsimon.analysis.reduction import PREFIXES
from parsimon.runtime import jit, threads
from parsimon.runtime.openmp import on_a_new_thread


def kernels():
    """Those of every module, all of which this imports."""
    modules = pkgutil.walk_packages(ps.__path__, "parsimon.")
    loaded = [import_module(module.name) for module in modules if "__main__" not in module.name]
    return {value for module in loaded for value in vars(module).values() if is_jitted(value)}


def holds_in_a_child(check):
    """False too if the child hangs or dies."""
    if (child := os.fork()) == 0:
        try:
            signal.alarm(20)
            os._exit(0 if check() else 1)
        finally:
            os._exit(2)
    return os.waitpid(child, 0)[1] == 0


def files_written():
    """A list that from now on gains each path that is made, changed or opened to write."""
    written = []

    def note(name, arguments):
        opens_to_write = name == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
        is_write = opens_to_write or name in ("os.mkdir", "os.rename", "os.remove")
        if is_write and not isinstance(arguments[0], int):
            written.append(Path(os.fsdecode(arguments[0])))

    sys.addaudithook(note)
    return written


def faults_of_each_estimator():
    """Fit on threads, fork and fit again. Nothing may be written but the kernels' cache."""
    sys.dont_write_bytecode = True
    caches = {Path(kernel.stats.cache_path) for kernel in kernels()}
    threads._WORK_PER_THREAD = 2_000  # So that small data starts every pool.
    written, faults = files_written(), []
    for model in MODELS:
        for shape in [(1200, 20), (30, 36)]:
            X, y = data_for(model, *shape)
            written.clear()
            parent = answer(model, X, y)
            strays = [path for path in written if not caches & {path, path.parent}]
            faults += [f"{name_of(model)} wrote {path}" for path in strays]
            if not holds_in_a_child(lambda: np.array_equal(answer(model, X, y), parent)):  # noqa: B023
                faults.append(f"{name_of(model)} on {shape} hung or differed after a fork")
    return faults


def faults_of_each_reduction():
    X, y = draw(60, 20)

    def scores(method):
        return ps.reduce(X, method, 2, y=y if method == "pls" else None).scores

    faults = []
    for method in PREFIXES:
        parent = scores(method)
        if not holds_in_a_child(lambda: scores(method).equals(parent)):  # noqa: B023
            faults.append(f"{method} hung or differed after a fork")
    return faults


def interrupt_a_job_on_a_new_thread():
    """Print the threads that are left."""

    def endless():
        time.sleep(0.05)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        while True:
            time.sleep(0.01)

    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        on_a_new_thread(endless)
    except KeyboardInterrupt:
        print(threading.active_count())


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


@contextmanager
def held_by_another_thread(context):
    """That thread lives on after it lets go, as those of a pool do."""
    with ThreadPoolExecutor(1) as other:
        other.submit(context.__enter__).result()
        yield lambda: other.submit(context.__exit__, None, None, None).result()


def faults_of_overlapping_fits():
    faults = [] if blas_threads() == {2} else ["BLAS did not start with two threads"]
    with held_by_another_thread(threads.serial_blas) as let_go:
        if not holds_in_a_child(lambda: blas_threads() == {2}):
            faults.append("a child kept the limit of a thread that it does not have")
        with threads.serial_blas:
            let_go()
            if blas_threads() != {1}:
                faults.append("the first to leave lifted the limit")
        if blas_threads() != {2}:
            faults.append("the last to leave did not lift the limit")
        with threadpool_limits(1):
            if blas_threads() != {1}:
                faults.append("others can no longer set a limit")
    return faults


def faults_of_a_fork_while_compiling():
    is_compiling = threading.Event()

    def linger():
        is_compiling.set()
        time.sleep(0.2)

    def first():
        with jit.on_compile(linger):
            numba.njit(lambda: 1)()

    threading.Thread(target=first).start()
    is_compiling.wait()
    return [] if holds_in_a_child(numba.njit(lambda: True)) else ["the child could not compile"]


def fit_once_the_main_thread_has_ended():
    X, y = draw(100, 6000)
    expected = ps.Lasso(n_jobs=2).fit(X, y).coef_

    def late():
        threading.main_thread().join()
        print(np.array_equal(ps.Lasso(n_jobs=2).fit(X, y).coef_, expected))

    threading.Thread(target=late).start()
