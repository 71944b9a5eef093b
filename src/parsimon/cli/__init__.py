"""The commands. Each imports its heavy parts when it runs, so that ``--help`` is quick."""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias

import typer

import parsimon
from parsimon.estimators.registry import METHODS
from parsimon.runtime.text import plain

_MethodName: TypeAlias = Literal[*METHODS]  # type: ignore[valid-type]
_OWN_OPTIONS = {
    "file",
    "target",
    "method",
    "factor",
    "ignore",
    "family",
    "positive",
    "plot",
    "seed",
    "as_json",
}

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


def _parameter(help: str, **settings: Any) -> Any:
    """An option that is passed to the estimator under the same name, if it is given."""
    return typer.Option(help=help, show_default=False, **settings)


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV file with a header row.")],
    target: Annotated[str, typer.Option(metavar="COL", help="The column to predict.")],
    method: Annotated[
        _MethodName, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")
    ] = "lasso",
    family: Annotated[
        Literal["gaussian", "binomial", "poisson"] | None,
        typer.Option(help="By default binomial for a target with two values, else gaussian."),
    ] = None,
    positive: Annotated[
        str | None, typer.Option(metavar="CLASS", help="The class to predict, against the rest.")
    ] = None,
    criterion: Annotated[
        str | None,
        _parameter("What tunes it: cv, cv1se, loo, aic, bic, ebic, cp, gcv, adjr2 or auc."),
    ] = None,
    alpha: Annotated[float | None, _parameter("Penalty strength. Tuned when left out.")] = None,
    size: Annotated[int | None, _parameter("Terms in a subset. Tuned when left out.")] = None,
    n_steps: Annotated[
        int | None, _parameter("Steps of a greedy path. Tuned when left out.")
    ] = None,
    l1_ratio: Annotated[float | None, _parameter("The elastic net's L1 share.")] = None,
    gamma: Annotated[float | None, _parameter("For scad, mcp or adaptive-lasso.")] = None,
    pilot: Annotated[str | None, _parameter("For adaptive-lasso: ols, ridge or marginal.")] = None,
    phi: Annotated[float | None, _parameter("The share of alpha in a second stage.")] = None,
    q: Annotated[float | None, _parameter("The bridge's power.")] = None,
    refit: Annotated[str | None, _parameter("For dantzig: gauss or double.")] = None,
    lam: Annotated[float | None, _parameter("The Bayesian lasso's prior rate.")] = None,
    n_draws: Annotated[int | None, _parameter("The Bayesian lasso's draws.")] = None,
    learning_rate: Annotated[float | None, _parameter("The step of stagewise or l2boost.")] = None,
    direction: Annotated[str | None, _parameter("For stepwise: both, forward or backward.")] = None,
    start: Annotated[str | None, _parameter("Where stepwise starts: empty or full.")] = None,
    keep: Annotated[
        list[str] | None, _parameter("Force a column into a subset. Repeatable.", metavar="COL")
    ] = None,
    interactions: Annotated[
        bool | None, typer.Option("--interactions", help="Offer subsets products of two columns.")
    ] = None,
    n_best: Annotated[int | None, _parameter("Best subsets to list for each size.")] = None,
    time_limit: Annotated[float | None, _parameter("Seconds for a best-subset search.")] = None,
    factor: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Treat a column as levels. Repeatable.")
    ] = None,
    ignore: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Leave a column out. Repeatable.")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Draw the fit to a .png, .svg or .pdf file.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Shuffles the folds.")] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Fit one method, and print the columns it keeps and its held-out error."""
    given = {name: value for name, value in locals().items() if name not in _OWN_OPTIONS}
    settings = {name: value for name, value in given.items() if value is not None}
    from parsimon.cli import answers, fitting

    settings["random_state"] = seed
    reading = {
        "factors": factor or [],
        "ignore": ignore or [],
        "family": family,
        "positive": positive,
    }
    answer = fitting.fit_file(file, target, method, settings, reading, plot)
    (answers.print_json if as_json else answers.print_fit)(answer)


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
    print("Error:", plain(" ".join(message.split())), file=sys.stderr)
    sys.exit(status)
