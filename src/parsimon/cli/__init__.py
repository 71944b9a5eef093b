"""The command line."""

import atexit
import gc
import sys
from typing import Annotated

import typer

import parsimon
from parsimon.cli.commands import fit, lags, reduce, select, sureness
from parsimon.runtime.text import plain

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


for _command in (
    select.select,
    select.predict,
    fit.fit,
    sureness.intervals,
    sureness.drop,
    sureness.importance,
    reduce.reduce,
    lags.lags,
):
    app.command()(_command)


def main() -> None:
    """Run a command. Whatever the user can mend ends in one line on standard error."""
    # The libraries make a million objects that last. Searching them for garbage, while they load
    # and again at exit, would take a quarter of a short command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(app(prog_name="parsimon", standalone_mode=False))
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except ValueError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory for this table.", 1)


def _fail(message: str, status: int) -> None:
    print("Error:", plain(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)
