"""``parsimon lags``: which past values matter."""

from typing import Annotated

import typer

from parsimon.cli import options as o


def lags(
    file: o.File,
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
    factor: o.Factor = None,
    ignore: o.Ignore = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = "utf-8",
    plot: o.Plot = None,
    as_json: o.Json = False,
) -> None:
    """Select the lags of a time series and of its predictors, and forecast it."""
    from parsimon.cli import answers, forecasting, outputs
    from parsimon.cli.source import Source
    from parsimon.tables.series import time_series

    outputs.check([file], plot=plot)
    table = Source(file, sheet, encoding).whole()
    series = time_series(table, target, time, known or [], factor or [], ignore or [])
    answer = forecasting.fit_lags(series, max_lag, horizon, selector, plot)
    (answers.print_json if as_json else forecasting.print_lags)(answer)
