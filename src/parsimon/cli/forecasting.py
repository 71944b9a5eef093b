"""``parsimon lags``: from a file to the answer, and that in words."""

import re
from typing import Any

import numpy as np
import pandas as pd

import parsimon
from parsimon.cli import answers, files
from parsimon.cli.terminal import gathering_warnings, stage
from parsimon.tables import columns, encode
from parsimon.tables.time import even_order

_TIME_NAME = re.compile(r"(?i)t|time(stamp)?|date(time)?|period|year|quarter|month|week|day")
_DATE = r"(?i)\d{1,4}[-/.]\d\d?[-/.]\d{2,4}|\d{4}-\d\d|\d{4}\W?Q[1-4]"
_NEARLY_A_TREND = 0.95


def lags_of_file(options: dict[str, Any]) -> dict[str, Any]:
    files.check_outputs([options["file"]], plot=options["plot"])
    X, y, future, known, notes = _series(files.read(options), options)
    settings = {name: options[name] for name in ("max_lag", "horizon", "selector")}
    with gathering_warnings() as caught, stage("Selecting lags", compiles=True):
        model = parsimon.ADL(**settings, known=known).fit(X, y)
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
    if options["plot"]:
        files.save_picture(options["plot"], [(parsimon.plot.forecasts, tested)])
    errors = tested.drop(columns="actual").sub(tested["actual"], axis=0).pow(2).mean() ** 0.5
    summary = model.summary().iloc[1:]
    return settings | {
        "target": y.name,
        "rows_used": len(y) - options["max_lag"],
        "selected": model.selected_.tolist(),
        "lags": model.lags_,
        "coefficients": summary["coefficient"].to_dict(),
        "per_sd": summary["per_sd"].to_dict(),
        "intercept": model.intercept_,
        "proved_optimal": getattr(model, "proved_optimal_", None),
        "long_run": None if model.long_run_ is None else model.long_run_.to_dict(),
        "forecast": forecast,
        "held_out": {"rows": len(tested), "rmse": errors["forecast"]}
        | {f"{name}_rmse": errors[name] for name in ("last", "mean")},
        "notes": notes,
        "warnings": caught,
    }


def _series(
    table: pd.DataFrame, options: dict[str, Any]
) -> tuple[Any, pd.Series, Any, Any, list[str]]:
    """X and y in time order, X after the last y, the known terms, and notes."""
    names, notes = list(table.columns), list(table.attrs.get("notes", []))
    target = columns.find(names, options["target"])
    table = table.drop(columns=[columns.find(names, name) for name in options["ignore"] or []])
    if target not in table:
        raise ValueError(f"The target {target!r} cannot be ignored.")
    time = (
        columns.find(list(table.columns), options["time"])
        if options["time"]
        else _time_column(table, target)
    )
    if time == target:
        raise ValueError(f"{target!r} cannot be both the target and the time.")
    if time:
        table = table.iloc[even_order(table[time])].drop(columns=time)
    notes.append(f"Rows are in the order of {time or 'the file, earliest first'}.")
    y = pd.Series(columns.numbers_only(table[target]), table.index, name=target)
    table.attrs = {}
    data = encode(table, None, options["factor"] or [])
    notes += [note for note in data.notes if "median" not in note.partition(":")[0]]
    values = data.X if isinstance(data.X, np.ndarray) else data.X.toarray()
    for j, rows in data.gaps.items():  # A median would bring the future into the past.
        values[rows, j] = np.nan
    X = pd.DataFrame(values, table.index, data.terms).drop(columns=target, errors="ignore")
    known = [data.terms[j] for name in options["known"] or [] for j in data.positions(name)]
    is_whole = (y.notna() & X.notna().all(axis=1)).to_numpy()
    start, stop = int(is_whole.argmax()), len(y) - int(is_whole[::-1].argmax())
    if not is_whole[start:stop].all():
        row = pd.concat([y, X], axis=1).iloc[start + is_whole[start:stop].argmin()]
        raise ValueError(
            f"{row.isna().idxmax()!r} is missing in row {row.name}; lags need unbroken series, so "
            "fill it in or name the column with --ignore."
        )
    if start or stop < len(y):
        notes.append(f"Left out incomplete rows: the first {start} and the last {len(y) - stop}.")
    future = X.iloc[stop:] if stop < len(y) and X.shape[1] else None
    return X.iloc[start:stop] if X.shape[1] else None, y.iloc[start:stop], future, known, notes


def _time_column(table: pd.DataFrame, target: str) -> str | None:
    """The first that holds dates, or is named for time and has no value twice."""
    for name, column in table.drop(columns=target).items():
        is_text = column.dtype.kind not in "fiub"
        if is_text and columns.as_text(column).dropna().str.match(_DATE).mean() > 0.5:
            return str(name)
        if (
            _TIME_NAME.fullmatch(str(name))
            and column.nunique() > 0.9 * len(column)
            and (is_text or not (column % 0.25).any())
        ):
            return str(name)
    return None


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
        elif effects := [
            [name, f"{value:.4g}"] for name, value in answer["long_run"].items() if value
        ]:
            answers.tabulate(["a lasting rise of 1 in", "long-run effect"], effects, "more columns")
        answers.say(
            f"Error on the last {held_out['rows']:,} rows, each forecast from earlier ones (RMSE): "
            f"{held_out['rmse']:.4g}, against {held_out['last_rmse']:.4g} for the last known value "
            f"and {held_out['mean_rmse']:.4g} for the mean."
        )
        if answer["forecast"]:
            values = ", ".join(f"{value:.6g}" for value in answer["forecast"])
            answers.say(f"Forecast after the last complete row: {values}.")
