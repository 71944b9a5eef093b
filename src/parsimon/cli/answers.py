"""An answer as text or as JSON."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from parsimon.report.words import family
from parsimon.runtime.text import plain

_MOST_ROWS, _MOST_TEXT_ROWS = 60, 500


def print_notes(lines: Iterable[str]) -> None:
    for line in lines:
        print(plain(line), file=sys.stderr)


def print_json(answer: dict[str, Any]) -> None:
    print_notes(answer["notes"] + answer["warnings"])
    print(json.dumps(answer, indent=2, allow_nan=False))


@contextmanager
def framed(answer: dict[str, Any]) -> Iterator[None]:
    """Put an answer's notes before what is printed inside, and its warnings after."""
    for note in answer["notes"]:
        say(note, "dim")
    if answer["notes"]:
        say("")
    yield
    for warning in answer["warnings"]:
        print("Warning:", plain(warning), file=sys.stderr)


def cells(row: dict[str, Any], keys: Iterable[str], digits: int = 6) -> list[str]:
    def cell(value: Any) -> str:
        if value is None:
            return "-"
        return f"{value:.{digits}g}" if isinstance(value, float) else str(value)

    return [cell(row.get(key)) for key in keys]


def tabulate_records(rows: list[dict[str, Any]], name: str, keys: list[str], rest: str) -> None:
    tabulate([name, *keys], [cells(row, [name, *keys], 4) for row in rows], rest)


def tabulate_model(answer: dict[str, Any], frequencies: Sequence[float | None] = ()) -> None:
    rows = [
        [term, f"{value:.6g}", f"{answer['per_sd'][term]:.3g}"]
        for term, value in answer["coefficients"].items()
    ]
    titles = ["term", family(answer).effect, "per sd"]
    if any(share is not None for share in frequencies):
        titles.append("kept in resamples")
        rows = [[*row, f"{share:.0%}"] for row, share in zip(rows, frequencies, strict=True)]
    tabulate(titles, rows, "weaker terms", ("(intercept)", f"{answer['intercept']:.6g}"))


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def say(text: str, style: str | None = None) -> None:
    _console().print(plain(text), style=style, soft_wrap=True)


def tabulate(
    titles: list[str], rows: Sequence[Sequence[str]], rest: str, *footer: Sequence[str]
) -> None:
    """A column of text and then numbers; ``rest`` describes the rows that do not fit."""
    numbers = (Column(title, justify="right", no_wrap=True) for title in titles[1:])
    table = Table(
        Column(titles[0], overflow="fold"),
        *numbers,
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=len(titles) > 4,
    )
    _print_table(table, rows, _MOST_ROWS, rest, footer)


def tabulate_text(titles: list[str], rows: Sequence[Sequence[str]], rest: str) -> None:
    """Columns that are all text, and wrap."""
    columns = (Column(title, overflow="fold") for title in titles)
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    _print_table(table, rows, _MOST_TEXT_ROWS, rest, ())


def _print_table(
    table: Table,
    rows: Sequence[Sequence[str]],
    most: int,
    rest: str,
    footer: Iterable[Sequence[str]],
) -> None:
    for row in (*rows[:most], *footer):
        table.add_row(*map(plain, row))
    _console().print(table)
    if len(rows) > most:
        say(f"{len(rows) - most:,} {rest} are not shown; --json prints them all.")
