"""The answer of ``parsimon fit`` in words and tables."""

from typing import Any

from parsimon.cli.answers import cells, framed, say, tabulate, tabulate_model, tabulate_records
from parsimon.estimators.registry import METHODS, SETTINGS
from parsimon.report import words

_RARE = 0.25  # Terms that are picked less often are left to --json.
_WILD = 2  # times the error of the empty model


def print_fit(answer: dict[str, Any]) -> None:
    with framed(answer):
        say(
            f"{METHODS[answer['method']].title} keeps {len(answer['selected']):,} of "
            f"{answer['columns_offered']:,} columns for {answer['target']}, "
            f"from {answer['rows_used']:,} rows.",
            "bold",
        )
        tabulate_model(answer)
        for key, show in _DETAILS.items():
            if answer.get(key):
                show(answer)
        _print_settings(answer)
        _print_error(answer)


def _print_settings(answer: dict[str, Any]) -> None:
    if "bound" in answer:
        say(
            f"Each half-sample picked {answer['q']:,} columns. On average at most "
            f"{answer['bound']:.2g} are kept by chance."
        )
    elif "key_regressors" not in answer:
        settings = ", ".join(f"{name} {answer[name]:.6g}" for name in SETTINGS if name in answer)
        criterion = answer["criterion"]
        how = f"tuned by {criterion}" if criterion else "as given or by its own rule"
        say(f"{settings}, {how}.")
    if "proved_optimal" in answer:
        say(
            "No other subset is better: the search proved it."
            if answer["proved_optimal"]
            else "This is the best subset found, but it is not proved to be the best of all."
        )


def _print_error(answer: dict[str, Any]) -> None:
    held_out = answer["held_out"]
    error, baseline = words.errors(answer)
    say(
        f"Held-out error ({words.measure(answer)}, {held_out['folds']} folds): {error:.4g} "
        f"+/- {held_out['se']:.2g}, against {baseline:.4g} for {words.empty_model(answer)}."
    )
    if error > _WILD * baseline:
        say(
            "That is far worse than no model: some held-out rows were predicted wildly. Look for "
            "extreme values with `parsimon describe`.",
            "yellow",
        )
    if "auc" in held_out:
        say(f"Held-out AUC {held_out['auc']:.3f}, and accuracy {held_out['accuracy']:.1%}.")


def _print_centers(answer: dict[str, Any]) -> None:
    values = ", ".join(f"{name} - {value:.6g}" for name, value in answer["centers"].items())
    say(f"Products are of centred columns: {values}.")


def _print_moves(answer: dict[str, Any]) -> None:
    keys = ["size", "r2", answer["criterion"]] if answer["criterion"] else ["size", "r2"]
    rows = []
    for move in answer["moves"]:
        changes = [
            f"{sign} {name}" for sign, name in [("+", move["add"]), ("-", move["drop"])] if name
        ]
        rows.append([" ".join(changes) or "start", *cells(move, keys)])
    tabulate(["move", *keys], rows, "later moves")


def _print_subsets(answer: dict[str, Any]) -> None:
    table, criterion = answer["table"], answer["criterion"]
    keys = ["size", "r2", criterion if criterion in table[0] else "bic"]
    close = [model for model in table if abs(model["size"] - answer["size"]) <= 1]
    rows = [[", ".join(model["columns"]) or "(none)", *cells(model, keys)] for model in close]
    tabulate(["best subsets near that size", *keys], rows, "more subsets")


def _print_intervals(answer: dict[str, Any]) -> None:
    keys = ["lower", "upper", "ess", "r_hat"]
    rows = [[row["term"], *cells(row, keys, 5)] for row in answer["intervals"]]
    tabulate(["95% interval", *keys], rows, "more intervals")
    say(f"Kept, since an interval excludes zero: {', '.join(answer['selected']) or 'none'}.")


def _print_frequencies(answer: dict[str, Any]) -> None:
    table = answer["frequencies"]
    often = [row for row in table if row["cluster_frequency"] >= _RARE]
    tabulate_records(often, "term", ["frequency", "cluster", "cluster_frequency"], "rarer terms")
    for cluster in dict.fromkeys(row["cluster"] for row in table if row["split"]):
        say(f"{cluster} and its near duplicates split the vote: one of them matters.")


def _print_key_regressors(answer: dict[str, Any]) -> None:
    keys = ["standardized", "adjr2_change", "vif"]
    rows = [[row["term"], *cells(row, keys, 4)] for row in answer["key_regressors"]]
    tabulate(["column", "standardized", "adj. R2 if dropped", "VIF"], rows, "weaker columns")


_DETAILS = {
    "centers": _print_centers,
    "moves": _print_moves,
    "table": _print_subsets,
    "intervals": _print_intervals,
    "frequencies": _print_frequencies,
    "key_regressors": _print_key_regressors,
}
