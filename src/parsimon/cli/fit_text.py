"""The answer of ``parsimon fit`` in words and tables."""

from typing import Any

from parsimon.cli.answers import cells, framed, say, tabulate, tabulate_model, tabulate_records
from parsimon.estimators.registry import METHODS, SETTINGS
from parsimon.report.words import measure as measure_of


def print_fit(answer: dict[str, Any]) -> None:
    with framed(answer):
        _print_fit(answer)


def _print_fit(answer: dict[str, Any]) -> None:
    say(
        f"{METHODS[answer['method']].title} keeps {len(answer['selected']):,} of "
        f"{answer['columns_offered']:,} columns for {answer['target']}, "
        f"from {answer['rows_used']:,} rows.",
        "bold",
    )
    tabulate_model(answer)
    _print_details(answer)

    settings = ", ".join(f"{name} {answer[name]:.6g}" for name in SETTINGS if name in answer)
    how = (
        f"tuned by {answer['criterion']}" if answer["criterion"] else "as given or by its own rule"
    )
    if "bound" in answer:
        say(
            f"Each half-sample picked {answer['q']:,} columns. On average at most "
            f"{answer['bound']:.2g} are kept by chance."
        )
    elif "key_regressors" not in answer:
        say(f"{settings}, {how}.")
    if "proved_optimal" in answer:
        say(
            "No other subset is better: the search proved it."
            if answer["proved_optimal"]
            else "This is the best subset found, but it is not proved to be the best of all."
        )
    held_out, measure = answer["held_out"], measure_of(answer)
    say(
        f"Held-out error ({measure}, {held_out['folds']} folds): {held_out[measure.lower()]:.4g} "
        f"+/- {held_out['se']:.2g}, against {held_out['baseline_' + measure.lower()]:.4g} for the "
        "mean alone."
    )
    if "auc" in held_out:
        say(f"Held-out AUC {held_out['auc']:.3f}, and accuracy {held_out['accuracy']:.1%}.")


def _print_details(answer: dict[str, Any]) -> None:
    criterion = answer["criterion"]
    if centers := answer.get("centers"):
        values = ", ".join(f"{name} - {value:.6g}" for name, value in centers.items())
        say(f"Products are of centred columns: {values}.")
    if moves := answer.get("moves"):
        keys = ["size", "r2", criterion] if criterion else ["size", "r2"]
        words = [
            " ".join(
                f"{sign} {move[key]}" for sign, key in (("+", "add"), ("-", "drop")) if move[key]
            )
            for move in moves
        ]
        rows = [
            [text or "start", *cells(move, keys)] for text, move in zip(words, moves, strict=True)
        ]
        tabulate(["move", *keys], rows, "later moves")
    if table := answer.get("table"):
        keys = ["size", "r2", criterion if criterion in table[0] else "bic"]
        close = [model for model in table if abs(model["size"] - answer["size"]) <= 1]
        rows = [[", ".join(model["columns"]) or "(none)", *cells(model, keys)] for model in close]
        tabulate(["best subsets near that size", *keys], rows, "more subsets")
    if table := answer.get("intervals"):
        keys = ["lower", "upper", "ess", "r_hat"]
        rows = [[row["term"], *cells(row, keys, 5)] for row in table]
        tabulate(["95% interval", *keys], rows, "more intervals")
        say(f"Kept, since an interval excludes zero: {', '.join(answer['selected']) or 'none'}.")
    if table := answer.get("frequencies"):
        often = [row for row in table if row["cluster_frequency"] >= 0.25]
        tabulate_records(
            often, "term", ["frequency", "cluster", "cluster_frequency"], "rarer terms"
        )
        for cluster in dict.fromkeys(row["cluster"] for row in table if row["split"]):
            say(f"{cluster} and its near duplicates split the vote: one of them matters.")
    if table := answer.get("key_regressors"):
        keys = ["standardized", "adjr2_change", "vif"]
        rows = [[row["term"], *cells(row, keys, 4)] for row in table]
        tabulate(["column", "standardized", "adj. R2 if dropped", "VIF"], rows, "weaker columns")
