"""An answer in plain words, for the terminal, the page and the notebook alike."""

from typing import Any, NamedTuple

from parsimon.estimators.registry import METHODS
from parsimon.tables.columns import some

Answer = dict[str, Any]

SCALES = {"gaussian": "coefficient", "binomial": "log odds", "poisson": "log mean"}
SHAKY = 0.7  # A column that is kept less often may be another sample's miss.
_TITLES = {name: entry.title for name, entry in METHODS.items()} | {
    "select": "The whole procedure",
    "subset": "A tested subset",
    "all-columns": "All columns, unpenalized",
    "empty": "No columns",
}


class Term(NamedTuple):
    """A row of the model's table. Only a column's first term has the last two."""

    name: str
    coefficient: float
    per_sd: float
    frequency: float | None
    stand_ins: str


def title(method: str) -> str:
    return _TITLES.get(method, method)


def measure(answer: Answer) -> str:
    return "RMSE" if answer["family"] == "gaussian" else "deviance"


def terms(answer: Answer) -> list[Term]:
    source = {
        f"{step['name']}={level}": step["name"]
        for step in answer["columns"]
        for level in step.get("levels", ())
    }
    frequency, stand_ins, rows = (
        dict(answer.get("frequency", {})),
        dict(answer.get("stand_ins", {})),
        [],
    )
    for term, value in answer["coefficients"].items():
        column = source.get(term, term)
        others = ", ".join(f"{name} ({r:.2f})" for name, r in stand_ins.pop(column, {}).items())
        rows.append(Term(term, value, answer["per_sd"][term], frequency.get(column), others))
    return rows


def headline(answer: Answer) -> str:
    forced, target = answer.get("forced", []), answer["target"]
    found, offered = (
        [name for name in answer["selected"] if name not in forced],
        answer["columns_offered"],
    )
    beyond = f" beyond {some(forced)}, which you asked to keep" if forced else ""
    if not found and "dense" in answer:
        return f"No single column stands out for {target}{beyond}, but together they predict it."
    if not found:
        return (
            f"Nothing was found{beyond}: no column predicts {target} better than chance would, in "
            f"{answer['rows_used']:,} rows."
        )
    if answer["method"] != "subset":
        frequency = answer.get("frequency", {})
        firm = [name for name in found if frequency.get(name, 0) >= SHAKY]
        surest = f"; the surest: {some(firm, 8)}" if firm else ""
        return (
            f"The model for {target} keeps {len(found):,} of {offered:,} columns{beyond}{surest}."
        )
    verb = "matters" if len(found) == 1 else "matter"
    return f"{len(found):,} of {offered:,} columns {verb} for {target}{beyond}: {some(found, 8)}."


def _error(answer: Answer) -> float:
    return float(answer["held_out"].get("rmse", answer["held_out"].get("deviance")))


def verdicts(answer: Answer) -> list[str]:
    """How well it predicts, and how sure the columns are."""
    held_out, error = answer["held_out"], _error(answer)
    baseline = held_out.get("baseline_rmse", held_out.get("baseline_deviance"))
    share = 1 - (error / baseline if baseline else 1) ** (2 if "rmse" in held_out else 1)
    lines = [
        f"On rows that it never saw, the error ({measure(answer)}) is {error:.4g} +/- "
        f"{held_out['se']:.2g}, against {baseline:.4g} for the mean alone."
    ]
    if share >= 0.005:
        what = "variance" if "rmse" in held_out else "deviance"
        lines[0] += (
            f" That explains {min(share, 0.999):.{1 if share > 0.99 else 0}%} of the {what}."
        )
    elif answer["selected"]:
        lines[0] += " So do not count on this model to predict."
    if "accuracy" in answer and answer["selected"]:
        lines[0] += f" The class is right for {answer['accuracy']:.0%} of them."
    if frequency := answer.get("frequency"):
        shaky = [name for name, kept in frequency.items() if kept < SHAKY]
        lines.append(
            f"Another sample might well not keep {some(shaky)}."
            if shaky
            else f"Every column is kept in at least {min(frequency.values()):.0%} of resamples."
        )
    if runners_up := answer.get("runners_up"):
        names = [f"{name} ({kept:.0%})" for name, kept in runners_up.items()]
        lines.append(f"Left out, but kept in some resamples: {some(names)}.")
    if answer.get("frequency") is not None and answer["method"] != "subset":
        lines.append(
            "No short list predicts as well, so the model spreads its weight, and some of its "
            "columns may be there by chance."
        )
    if dense := answer.get("dense"):
        lines.append(
            f"A dense model predicts clearly better: {dense['method']} on "
            f"{len(dense['selected']):,} columns has the error {_error(dense):.4g}. To use it, "
            "give --dense, or in Python take answer.dense."
        )
    return lines


def cautions(answer: Answer) -> list[str]:
    return [
        f"{name} all but equals {answer['target']}. If it is made from the target, or known only "
        "after it, ignore that column."
        for name in answer.get("look_alikes", [])
    ] + answer["warnings"]
