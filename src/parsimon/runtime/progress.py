"""Lets long work report how far it is, without knowing who listens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[int, int], None]
"""Called with the steps just made and the total of their task, from any thread."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def reporting_to(listener: Listener | None) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def task(total: int) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each number of steps made. Tasks inside it stay silent."""
    listener = _listener.get()
    if listener is None:
        yield lambda steps: None
        return
    with reporting_to(None):
        yield lambda steps: listener(steps, total)
