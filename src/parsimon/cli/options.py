"""The options that commands share."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from parsimon.estimators.registry import METHODS

MethodName = Literal[*METHODS]  # type: ignore[valid-type]

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="A table: CSV, TSV, a workbook or Parquet.")
]
Target = Annotated[str, typer.Option(metavar="COL", help="The column to predict.")]
Family = Annotated[
    Literal["gaussian", "binomial", "poisson"] | None,
    typer.Option(help="By default binomial for a target with two values, else gaussian."),
]
Positive = Annotated[
    str | None, typer.Option(metavar="CLASS", help="The class to predict, against the rest.")
]
Factor = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Treat a column as levels. Repeatable.")
]
Ignore = Annotated[
    list[str] | None, typer.Option(metavar="COL", help="Leave a column out. Repeatable.")
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="The sheet of a workbook.")]
Encoding = Annotated[str, typer.Option(metavar="NAME", help="That of a text file.")]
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
