"""The commands. Each imports its heavy parts when it runs, so that ``--help`` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import parsimon

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _print_version(asked: bool) -> None:
    if asked:
        print(parsimon.__version__)
        raise typer.Exit


@app.callback(invoke_without_command=True)
def _parsimon(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the columns of a table that matter."""
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with a header row.")],
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    method: Annotated[
        Literal["lasso", "elastic-net", "ridge"], typer.Option(help="The penalty.")
    ] = "lasso",
    alpha: Annotated[
        float | None, typer.Option(help="Penalty strength. Tuned when left out.")
    ] = None,
    l1_ratio: Annotated[
        float | None, typer.Option(help="The elastic net's L1 share.  [default: 0.5]")
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            help="What tunes alpha: cv, cv1se, loo, aic, bic, ebic, cp, gcv or adjr2.  "
            "[default: cv, or loo for ridge]"
        ),
    ] = None,
    factor: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Treat a column as levels. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Leave a column out. Repeatable.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Shuffles the folds.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Fit one method, and print the columns it keeps and its held-out error."""
    from parsimon.cli import fitting, terminal

    given = {"alpha": alpha, "l1_ratio": l1_ratio, "criterion": criterion, "random_state": seed}
    settings = {name: value for name, value in given.items() if value is not None}
    answer = fitting.fit_file(file, target, method, settings, factor or [], ignore or [])
    (terminal.print_json if as_json else terminal.print_fit)(answer)


def main() -> None:
    """Run a command. Whatever the user can mend ends in one line on standard error."""
    try:
        sys.exit(app(prog_name="parsimon", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except ValueError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory for this table.", 1)


def _fail(message: str, status: int) -> None:
    from parsimon.cli.terminal import plain

    print("Error:", plain(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)
