"""Running scikit-learn's OpenMP code on all its threads, without the hang after a fork.

GNU OpenMP keeps a pool for each thread that calls it, and a forked child waits for ever on the pool
that it inherits. A new thread has none, and takes its own away when it ends.
"""

import ctypes
import multiprocessing
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future

from threadpoolctl import ThreadpoolController

_IMPORTED_IN = os.getpid()


def safe_after_fork[Result](job: Callable[[], Result]) -> Result:
    """``job``, on a new thread only in a child, since a second pool makes OpenMP slow to wake."""
    is_child = os.getpid() != _IMPORTED_IN or multiprocessing.parent_process() is not None
    return on_a_new_thread(job) if is_child else job()


def on_a_new_thread[Result](job: Callable[[], Result]) -> Result:
    """``job``, under this thread's limit on OpenMP. Ctrl-C stops it."""
    libraries = ThreadpoolController().select(user_api="openmp")
    limits = libraries.info()
    outcome: Future[Result] = Future()

    def run() -> None:
        try:
            with libraries.limit(limits=limits):
                outcome.set_result(job())
        except Exception as error:
            outcome.set_exception(error)

    thread = threading.Thread(target=run, name="parsimon-openmp")
    try:
        thread.start()
        return outcome.result()
    finally:
        if thread.ident is not None:
            if not outcome.done():  # Signals reach only the main thread.
                ident, stop = ctypes.c_ulong(thread.ident), ctypes.py_object(SystemExit)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ident, stop)
            thread.join()
