"""What the user sees: answers on standard output, everything else on standard error."""

import json
import sys
import time
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn
from rich.table import Column, Table

from parsimon.runtime import progress

_MOST_ROWS = 60
_QUIET_SECONDS = 3  # between lines of progress where there is no terminal to redraw


def plain(text: str) -> str:
    """Text from a file, with anything that would steer a terminal spelt out."""
    return "".join(
        character.encode("unicode_escape").decode()
        if unicodedata.category(character) == "Cc"
        or unicodedata.bidirectional(character) in ("LRO", "RLO", "LRE", "RLE", "LRI", "RLI", "FSI")
        else character
        for character in text
    )


@cache
def _console(stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


@contextmanager
def stage(label: str, compiles: bool = False) -> Iterator[None]:
    """Show the progress of the work inside: a bar on a terminal, else a line now and then."""
    console = _console(stderr=True)
    columns = TextColumn(label), BarColumn(), TimeElapsedColumn()
    bar = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    task, last_line = bar.add_task(label, total=None), time.monotonic()

    def report(steps: int, total: int) -> None:
        nonlocal last_line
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
    _console(stderr=True).print("Compiling the solver, which takes a few seconds and is kept.")


def print_json(answer: dict[str, Any]) -> None:
    for line in answer["notes"] + answer["warnings"]:
        print(plain(line), file=sys.stderr)
    print(json.dumps(answer, indent=2, allow_nan=False))


def print_fit(answer: dict[str, Any]) -> None:
    console, held_out = _console(), answer["held_out"]

    def say(text: str = "", style: str | None = None) -> None:
        console.print(plain(text), style=style, soft_wrap=True)

    for note in answer["notes"]:
        say(note, "dim")
    if answer["notes"]:
        say()
    say(
        f"{answer['method'].capitalize()} keeps {len(answer['selected']):,} of "
        f"{answer['columns_offered']:,} columns for {answer['target']}, "
        f"from {answer['rows_used']:,} rows.",
        "bold",
    )
    numbers = (Column(title, justify="right", no_wrap=True) for title in ("coefficient", "per sd"))
    table = Table(Column("term", overflow="fold"), *numbers, box=box.SIMPLE_HEAD, pad_edge=False)
    terms = list(answer["coefficients"].items())
    for term, value in terms[:_MOST_ROWS]:
        table.add_row(plain(term), f"{value:.6g}", f"{answer['per_sd'][term]:.3g}")
    table.add_row("(intercept)", f"{answer['intercept']:.6g}", "")
    console.print(table)
    if len(terms) > _MOST_ROWS:
        say(f"{len(terms) - _MOST_ROWS:,} weaker terms are not shown; --json prints them all.")
    mix = f", l1_ratio {answer['l1_ratio']:.6g}" if "l1_ratio" in answer else ""
    how = f"tuned by {answer['criterion']}" if answer["criterion"] else "as given"
    say(f"alpha {answer['alpha']:.6g}{mix}, {how}.")
    say(
        f"Held-out error (RMSE, {held_out['folds']} folds): {held_out['rmse']:.4g} "
        f"+/- {held_out['se']:.2g}, against {held_out['baseline_rmse']:.4g} for the mean alone."
    )
    for warning in answer["warnings"]:
        print("Warning:", plain(warning), file=sys.stderr)
