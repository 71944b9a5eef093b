"""The options that commands share."""

import inspect
from annotationlib import Format
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from parsimon import families
from parsimon.estimators.registry import METHODS

_FAMILIES = [name.replace("_", "-") for name in families.NAMES]

MethodName = Literal[*METHODS]  # type: ignore[valid-type]

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table: text, a workbook, Parquet, Stata and more.")
]
Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
Family = Annotated[
    Literal[*_FAMILIES, *families.NAMES] | None,  # type: ignore[valid-type]
    typer.Option(
        metavar="NAME",
        help=f"One of {', '.join(_FAMILIES)}. By default binomial for two values, else gaussian.",
    ),
]
Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The class to predict, against the rest.")
]
Plot = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Draw the answer to a .png, .svg or .pdf file.")
]
Output = Annotated[Path | None, typer.Option(metavar="FILE", help="Write the rows as CSV.")]
Save = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the model as JSON.")]
Stream = Annotated[
    bool | None, typer.Option(help="Read the table in pieces. By default, if it is over 1 GB.")
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Stream it on your Dask cluster.")
]
Time = Annotated[str | None, typer.Option(metavar="COL", help="The column that orders the rows.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="For folds and resamples.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]


def parameter(help: str, **settings: Any) -> Any:
    """An option that is passed on under the same name, if it is given."""
    return typer.Option(help=help, show_default=False, **settings)


def given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _repeatable(metavar: str, help: str) -> Any:
    return Annotated[list[str] | None, typer.Option(metavar=metavar, help=f"{help} Repeatable.")]


# Each has its type and its default.
_OF_COLUMNS = {
    "factor": (_repeatable("COL", "Treat a column as levels."), None),
    "ignore": (_repeatable("COL", "Leave a column out."), None),
    "missing": (
        _repeatable("CODE", "It means missing; or COL=CODE; or none, to guess none."),
        None,
    ),
    "reference": (_repeatable("COL=LEVEL", "The level that others are compared with."), None),
}
_OF_FILES = {
    "decimal": (
        Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark, if in doubt.")],
        None,
    ),
    "date_order": (
        Annotated[
            Literal["day-first", "month-first"] | None, typer.Option(help="That of 01/02/2024.")
        ],
        None,
    ),
    "no_header": (
        Annotated[bool, typer.Option("--no-header", help="Call the columns V1, V2 and so on.")],
        False,
    ),
    "transpose": (
        Annotated[bool, typer.Option("--transpose", help="Take the file's rows as columns.")],
        False,
    ),
    "sheet": (
        Annotated[str | None, typer.Option(metavar="NAME", help="That of a workbook.")],
        None,
    ),
    "encoding": (
        Annotated[str, typer.Option(metavar="NAME", help="That of a text file.")],
        "utf-8",
    ),
}
_OF_STREAMS = {"stream": (Stream, None), "scheduler": (Scheduler, None)}

type Command = Callable[..., None]


def reads_table(learns: bool = True, streams: bool = False) -> Callable[[Command], Command]:
    """A command's parameter ``source`` becomes FILE, and the options for reading that."""
    shared = (_OF_COLUMNS if learns else {}) | _OF_FILES | (_OF_STREAMS if streams else {})

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(file: Path, **given: Any) -> None:
            from parsimon.cli.source import Source

            source = Source.of(file, **{name: given.pop(name) for name in shared})
            command(source=source, **given)

        named = inspect.Parameter.KEYWORD_ONLY
        own = inspect.signature(command, annotation_format=Format.FORWARDREF).parameters.values()
        parameters = [
            p.replace(name="file", annotation=File) if p.name == "source" else p for p in own
        ]
        parameters += [
            inspect.Parameter(name, named, default=default, annotation=annotation)
            for name, (annotation, default) in shared.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate
