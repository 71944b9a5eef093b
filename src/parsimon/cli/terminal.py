"""The terminal: answers go to standard output, and progress to standard error."""

import signal
import sys
import time
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cache

from parsimon.runtime import progress

_SECONDS_APART = 3


class _Lines(progress.Bar):
    """Progress where there is no terminal to redraw."""

    _last = 0.0

    def show(self) -> None:
        if time.monotonic() - self._last > _SECONDS_APART:
            self._last = time.monotonic()
            print(f"{self.label}: {self.share:.0%}", file=sys.stderr)


@contextmanager
def stage(label: str, compiles: bool = False) -> Iterator[None]:
    """Show the progress of the work inside: a bar on a terminal, else a line now and then.

    Ctrl-C ends the process at once, so the work must write no file.
    """
    with ExitStack() as stack:
        bar = progress.Bar(label) if progress.has_screen() else _Lines(label)
        stack.enter_context(closing(bar))
        # Python would see Ctrl-C only after a long parse or product has returned.
        stack.callback(signal.signal, signal.SIGINT, signal.getsignal(signal.SIGINT))
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        stack.enter_context(progress.reporting_to(bar))
        if compiles:
            from parsimon.runtime.jit import on_compile

            stack.enter_context(on_compile(_announce_compile))
        yield


@contextmanager
def gathering_warnings() -> Iterator[list[str]]:
    """Yield a list that afterwards holds each warning of the work inside, once."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        yield messages
    messages += dict.fromkeys(str(warning.message) for warning in caught)


@cache
def _announce_compile() -> None:
    print("Compiling the solver, which takes a few seconds and is kept.", file=sys.stderr)
