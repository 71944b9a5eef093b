"""``parsimon lags``: from time series to the answer, and that in words."""

from pathlib import Path
from typing import Any

import parsimon
from parsimon.cli import answers, outputs
from parsimon.cli.terminal import gathering_warnings, stage
from parsimon.tables.series import TimeSeries

_NEARLY_A_TREND = 0.95


def fit_lags(
    series: TimeSeries, max_lag: int, horizon: int, selector: str, picture: Path | None
) -> dict[str, Any]:
    """What ``--json`` prints."""
    X, y, future, known, notes = series
    with gathering_warnings() as caught, stage("Selecting lags", compiles=True):
        model = parsimon.ADL(max_lag, horizon=horizon, selector=selector, known=known).fit(X, y)
        tested = model.backtest(X, y)
    try:
        forecast = model.forecast(future).tolist()
    except ValueError:
        forecast = None
        notes.append(
            "For a forecast, add rows with the coming values of the columns that it needs."
        )
    if model.persistence_ > _NEARLY_A_TREND:
        caught.append(
            f"{y.name} seems to trend, which makes spurious lags likely; use its changes."
        )
    if picture:
        outputs.save_picture(picture, [(parsimon.plot.forecasts, tested)])
    errors = tested.sub(tested["actual"], axis=0).pow(2).mean() ** 0.5
    summary = model.summary().iloc[1:]
    return {
        "max_lag": max_lag,
        "horizon": horizon,
        "selector": selector,
        "target": y.name,
        "rows_used": len(y) - max_lag,
        "selected": model.selected_.tolist(),
        "lags": model.lags_,
        "coefficients": summary["coefficient"].to_dict(),
        "per_sd": summary["per_sd"].to_dict(),
        "intercept": model.intercept_,
        "proved_optimal": getattr(model, "proved_optimal_", None),
        "long_run": None if model.long_run_ is None else model.long_run_.to_dict(),
        "forecast": forecast,
        "held_out": {
            "rows": len(tested),
            "rmse": errors["forecast"],
            "last_rmse": errors["last"],
            "mean_rmse": errors["mean"],
        },
        "notes": notes,
        "warnings": caught,
    }


def print_lags(answer: dict[str, Any]) -> None:
    target, held_out = answer["target"], answer["held_out"]
    with answers.framed(answer):
        answers.say(
            f"Selection by {answer['selector']} keeps {len(answer['selected']):,} lags for "
            f"{target} at horizon {answer['horizon']}, from {answer['rows_used']:,} rows.",
            "bold",
        )
        answers.tabulate_model(answer)
        if answer["proved_optimal"] is False:
            answers.say("These are the best orders found, but they are not proved to be the best.")
        if answer["long_run"] is None:
            answers.say(f"The model is not stable, so {target} has no long-run level.")
        elif any(answer["long_run"].values()):
            rows = [[name, f"{value:.4g}"] for name, value in answer["long_run"].items() if value]
            answers.tabulate(["a lasting rise of 1 in", "long-run effect"], rows, "more columns")
        answers.say(
            f"Error on the last {held_out['rows']:,} rows, each forecast from earlier ones (RMSE): "
            f"{held_out['rmse']:.4g}, against {held_out['last_rmse']:.4g} for the last known value "
            f"and {held_out['mean_rmse']:.4g} for the mean."
        )
        if answer["forecast"]:
            values = ", ".join(f"{value:.6g}" for value in answer["forecast"])
            answers.say(f"Forecast after the last complete row: {values}.")
