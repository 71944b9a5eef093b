"""The command line."""

import atexit
import errno
import gc
import os
import sys
from typing import Annotated, NoReturn

import typer

import parsimon
from parsimon.cli.commands import describe, fit, inference, lags, reduce, select
from parsimon.runtime.text import plain

# Files that we write report these for themselves, so here they come from standard output.
_OUTPUT_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)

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
    describe.describe,
    fit.fit,
    inference.intervals,
    inference.drop,
    inference.importance,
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
    if sys.stdout is None:  # It is closed. Python would drop the answer; this fails to write it.
        sys.stdout = os.fdopen(os.open(os.devnull, os.O_RDONLY), "w")
    try:
        status = app(prog_name="parsimon", standalone_mode=False)
        print(end="", flush=True)
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except ValueError as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("There is not enough memory for this table.", 1)
    except BrokenPipeError:  # The reader has all that it wants, as with `head`.
        _finish_output()
        sys.exit(1)
    except OSError as error:
        if error.errno in _OUTPUT_ERRORS and error.filename is None:
            _fail(f"Cannot write to standard output: {error.strerror}.", 1)
        _fail(str(error), 1)
    sys.exit(status)


def _fail(message: str, status: int) -> NoReturn:
    _finish_output()
    print("Error:", plain(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)


def _finish_output() -> None:
    """Drop what standard output will not take, or Python would try again at exit and complain."""
    try:
        print(end="", flush=True)
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
