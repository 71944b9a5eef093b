"""The terminal: answers go to standard output, and progress to standard error."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from parsimon.runtime import progress

_QUIET_SECONDS = 3  # between lines of progress where there is no terminal to redraw


@cache
def console_for(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def stage(label: str, compiles: bool = False) -> Iterator[None]:
    """Show the progress of the work inside: a bar on a terminal, else a line now and then."""
    console = console_for(stderr=True)
    columns = TextColumn(label), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, last_line = bar.add_task(label, total=None), time.monotonic()

    def report(steps: int, total: int) -> None:
        nonlocal last_line
        if bar.tasks[task].finished:  # Tuning may start again on a longer path.
            bar.reset(task)
        bar.update(task, advance=steps, total=total)
        if not console.is_terminal and time.monotonic() - last_line > _QUIET_SECONDS:
            last_line = time.monotonic()
            console.print(f"{label}: {bar.tasks[task].percentage:.0f}%")

    with ExitStack() as stack:
        if console.is_terminal:
            stack.enter_context(bar)
        if compiles:
            from parsimon.runtime.jit import on_compile

            stack.enter_context(on_compile(_announce_compile))
        stack.enter_context(progress.reporting_to(report))
        yield


@cache
def _announce_compile() -> None:
    console_for(stderr=True).print("Compiling the solver, which takes a few seconds and is kept.")
