"""``parsimon lags``: which past values matter."""

from typing import TYPE_CHECKING, Annotated

import typer

from parsimon.cli import options as o

if TYPE_CHECKING:
    from parsimon.cli.source import Source


@o.reads_table()
def lags(
    source: Source,
    target: o.Target,
    max_lag: Annotated[int, typer.Option(metavar="L", help="The longest lag to try.")] = 4,
    horizon: Annotated[int, typer.Option(help="Steps ahead; 0 explains the present.")] = 1,
    selector: Annotated[
        str, typer.Option(metavar="NAME", help="bic, aic or ebic for orders, or a method of fit.")
    ] = "bic",
    time: o.Time = None,
    known: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Known in advance. Repeatable.")
    ] = None,
    plot: o.Plot = None,
    as_json: o.Json = False,
) -> None:
    """Select the lags of a time series and of its predictors, and forecast it."""
    from parsimon.cli import answers, forecasting, outputs
    from parsimon.tables.series import time_series

    outputs.check([source.file], plot=plot)
    table = source.whole()
    series = time_series(table, target, time, known or [], source.hints)
    answer = forecasting.fit_lags(series, max_lag, horizon, selector, plot)
    (answers.print_json if as_json else forecasting.print_lags)(answer)
