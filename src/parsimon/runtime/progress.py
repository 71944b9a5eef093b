"""Lets long work report how far it is, without knowing who listens."""

import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from contextvars import ContextVar
from typing import Any

Listener = Callable[[float], None]
"""Called with the share of the work that was just done, from any thread."""

_QUIET_SECONDS = 2  # before a bar appears

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Bar:
    """A listener that draws on standard error once the work has proved long."""

    def __init__(self, label: str = "Fitting") -> None:
        self.label = label
        self.share = 0.0
        self._start = time.monotonic()
        self._bar: Any = None
        self._lock = threading.Lock()

    def __call__(self, share: float) -> None:
        with self._lock:
            if self.share >= 0.999:  # Tuning has started again, on a longer path.
                self.share = 0.0
            self.share += share
            if time.monotonic() - self._start > _QUIET_SECONDS:
                self.show()

    def show(self) -> None:
        if self._bar is None:
            from rich.console import Console
            from rich.progress import Progress

            self._bar = Progress(console=Console(stderr=True), transient=True)
            self._bar.add_task(self.label, total=1)
            self._bar.start()
            self._bar.console.show_cursor()  # A process that is killed could not show it again.
        self._bar.update(self._bar.task_ids[0], completed=self.share)

    def close(self) -> None:
        if self._bar:
            self._bar.stop()


def has_screen() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


@contextmanager
def shown() -> Iterator[None]:
    """Draw a bar for long work inside, if someone can see it and nobody else is listening."""
    if _listener.get() or not has_screen():
        yield
        return
    with closing(Bar()) as bar, reporting_to(bar):
        yield


def _ignore(share: float) -> None:
    pass


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    with _listener.set(listener):
        yield


@contextmanager
def task(total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each number of steps made. Tasks inside it stay silent."""
    listener = _listener.get()
    if listener is None:
        yield lambda steps: None
        return
    with reporting_to(_ignore):
        yield lambda steps: listener(steps / total)


@contextmanager
def part(share: float) -> Iterator[None]:
    """The work inside is this share of the whole, however much of it reports."""
    listener, left = _listener.get(), share
    if listener is None:
        yield
        return

    def report(done: float) -> None:
        nonlocal left
        step = min(done * share, left)
        left -= step
        listener(step)

    with reporting_to(report):
        yield
    report(1.0)
