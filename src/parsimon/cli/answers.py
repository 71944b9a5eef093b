"""An answer as text or as JSON."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Column, Table

from parsimon.estimators.registry import METHODS, SETTINGS
from parsimon.runtime.text import plain

_MOST_ROWS = 60
_SCALES = {"gaussian": "coefficient", "binomial": "log odds", "poisson": "log mean"}


def print_json(answer: dict[str, Any]) -> None:
    for line in answer["notes"] + answer["warnings"]:
        print(plain(line), file=sys.stderr)
    print(json.dumps(answer, indent=2, allow_nan=False))


def print_fit(answer: dict[str, Any]) -> None:
    for note in answer["notes"]:
        _say(note, "dim")
    if answer["notes"]:
        _say("")
    _say(
        f"{METHODS[answer['method']].title} keeps {len(answer['selected']):,} of "
        f"{answer['columns_offered']:,} columns for {answer['target']}, "
        f"from {answer['rows_used']:,} rows.",
        "bold",
    )
    terms = [
        (term, f"{value:.6g}", f"{answer['per_sd'][term]:.3g}")
        for term, value in answer["coefficients"].items()
    ]
    intercept = ("(intercept)", f"{answer['intercept']:.6g}", "")
    _tabulate(["term", _SCALES[answer["family"]], "per sd"], terms, "weaker terms", intercept)
    _print_details(answer)

    settings = ", ".join(f"{name} {answer[name]:.6g}" for name in SETTINGS if name in answer)
    how = (
        f"tuned by {answer['criterion']}" if answer["criterion"] else "as given or by its own rule"
    )
    if "key_regressors" not in answer:
        _say(f"{settings}, {how}.")
    if "proved_optimal" in answer:
        _say(
            "No other subset is better: the search proved it."
            if answer["proved_optimal"]
            else "This is the best subset found, but it is not proved to be the best of all."
        )
    held_out, measure = answer["held_out"], "RMSE" if answer["family"] == "gaussian" else "deviance"
    _say(
        f"Held-out error ({measure}, {held_out['folds']} folds): {held_out[measure.lower()]:.4g} "
        f"+/- {held_out['se']:.2g}, against {held_out['baseline_' + measure.lower()]:.4g} for the "
        "mean alone."
    )
    if "auc" in held_out:
        _say(f"Held-out AUC {held_out['auc']:.3f}, and accuracy {held_out['accuracy']:.1%}.")
    for warning in answer["warnings"]:
        print("Warning:", plain(warning), file=sys.stderr)


def _print_details(answer: dict[str, Any]) -> None:
    criterion = answer["criterion"]
    if centers := answer.get("centers"):
        values = ", ".join(f"{name} - {value:.6g}" for name, value in centers.items())
        _say(f"Products are of centred columns: {values}.")
    if moves := answer.get("moves"):
        keys = ["size", "r2", criterion] if criterion else ["size", "r2"]
        words = [
            " ".join(
                f"{sign} {move[key]}" for sign, key in (("+", "add"), ("-", "drop")) if move[key]
            )
            for move in moves
        ]
        rows = [
            [text or "start", *_numbers(move, keys)]
            for text, move in zip(words, moves, strict=True)
        ]
        _tabulate(["move", *keys], rows, "later moves")
    if table := answer.get("table"):
        keys = ["size", "r2", criterion if criterion in table[0] else "bic"]
        close = [model for model in table if abs(model["size"] - answer["size"]) <= 1]
        rows = [
            [", ".join(model["columns"]) or "(none)", *_numbers(model, keys)] for model in close
        ]
        _tabulate(["best subsets near that size", *keys], rows, "more subsets")
    if table := answer.get("intervals"):
        keys = ["lower", "upper", "ess", "r_hat"]
        rows = [[row["term"], *_numbers(row, keys, 5)] for row in table]
        _tabulate(["95% interval", *keys], rows, "more intervals")
        _say(f"Kept, since an interval excludes zero: {', '.join(answer['selected']) or 'none'}.")
    if table := answer.get("key_regressors"):
        keys = ["standardized", "adjr2_change", "vif"]
        rows = [[row["term"], *_numbers(row, keys, 4)] for row in table]
        _tabulate(["column", "standardized", "adj. R2 if dropped", "VIF"], rows, "weaker columns")


def _numbers(row: dict[str, Any], keys: Iterable[str], digits: int = 6) -> list[str]:
    return ["-" if row[key] is None else f"{row[key]:.{digits}g}" for key in keys]


def _console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def _say(text: str, style: str | None = None) -> None:
    _console().print(plain(text), style=style, soft_wrap=True)


def _tabulate(
    titles: list[str], rows: Sequence[Sequence[str]], rest: str, *footer: Sequence[str]
) -> None:
    """A column of text and then numbers; ``rest`` describes the rows that do not fit."""
    numbers = (Column(title, justify="right", no_wrap=True) for title in titles[1:])
    table = Table(Column(titles[0], overflow="fold"), *numbers, box=box.SIMPLE_HEAD, pad_edge=False)
    for row in (*rows[:_MOST_ROWS], *footer):
        table.add_row(*map(plain, row))
    _console().print(table)
    if len(rows) > _MOST_ROWS:
        _say(f"{len(rows) - _MOST_ROWS:,} {rest} are not shown; --json prints them all.")
