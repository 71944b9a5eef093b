"""An answer in plain words, for the terminal, the page and the notebook alike."""

from typing import Any, NamedTuple

from parsimon import families
from parsimon.estimators.registry import METHODS
from parsimon.families.base import Family
from parsimon.tables import recipe
from parsimon.tables.columns import some

Answer = dict[str, Any]

_SHAKY = 0.7  # A column that is kept less often may be another sample's miss.
_TITLES = {name: entry.title for name, entry in METHODS.items()} | {
    "select": "The whole procedure",
    "subset": "A tested subset",
    "all-columns": "All columns, unpenalized",
    "forced": "Only the columns that you keep",
    "empty": "No columns",
}


class Term(NamedTuple):
    """A row of the model's table. Only a column's first term has the sentence on its stand-ins."""

    name: str
    column: str
    coefficient: float
    per_sd: float
    frequency: float | None
    stand_ins: str


def title(method: str) -> str:
    return _TITLES.get(method, method)


def family(answer: Answer) -> Family:
    return families.named(answer.get("family", "gaussian"))


def measure(answer: Answer) -> str:
    return "RMSE" if family(answer).is_quadratic else family(answer).measure


def empty_model(answer: Answer) -> str:
    return "the mean alone" if family(answer).null_predicts_mean else "a constant alone"


def errors(answer: Answer) -> tuple[float, float]:
    """The held-out `measure` of the model, and of the mean alone."""
    held_out = answer["held_out"]
    key = "rmse" if "rmse" in held_out else "deviance"
    return held_out[key], held_out[f"baseline_{key}"]


def comparison(answer: Answer) -> dict[str, dict[str, Any]]:
    """The rows of the comparison, by method."""
    rows = {row["method"]: row for row in answer.get("comparison", [])}
    if answer.get("forced") and "empty" in rows and "forced" not in rows:
        # In a model that 0.1.0 saved, the empty model has the forced columns.
        rows["forced"] = rows.pop("empty") | {"method": "forced"}
    return rows


def measured(answer: Answer, deviance: float) -> float:
    """A mean deviance as the answer's `measure`."""
    return float(max(deviance, 0) ** (0.5 if family(answer).is_quadratic else 1))


def terms(answer: Answer) -> list[Term]:
    steps = list(map(recipe.step_of, answer["columns"]))
    source = dict(zip(recipe.terms_of(steps), recipe.sources_of(steps), strict=True))
    frequency = answer.get("frequency", {})
    stand_ins = dict(answer.get("stand_ins", {}))
    rows = []
    for term, value in answer["coefficients"].items():
        column = source.get(term, term)
        others = ", ".join(f"{name} ({r:.2f})" for name, r in stand_ins.pop(column, {}).items())
        sentence = f"Stand-ins for {column}: {others}." if others else ""
        kept = answer.get("term_frequency", {}).get(term, frequency.get(column))
        rows.append(Term(term, column, value, answer["per_sd"][term], kept, sentence))
    return rows


def headline(answer: Answer) -> str:
    target, offered = answer["target"], answer["columns_offered"]
    forced = answer.get("forced", [])
    found = [name for name in answer["selected"] if name not in forced]
    beyond = f" beyond {some(forced)}, which you asked to keep" if forced else ""
    if not found and "dense" in answer:
        return f"No single column stands out for {target}{beyond}, but together they predict it."
    if not found:
        return (
            f"Nothing was found{beyond}: no {'other ' if forced else ''}column predicts {target} "
            f"better than chance would, in {answer['rows_used']:,} rows."
        )
    if answer["method"] != "subset":
        frequency = answer.get("frequency", {})
        firm = [name for name in found if frequency.get(name, 0) >= _SHAKY]
        surest = f"; the surest: {some(firm, 8)}" if firm else ""
        return (
            f"The model for {target} keeps {len(found):,} of {offered:,} columns{beyond}{surest}."
        )
    verb = "matters" if len(found) == 1 else "matter"
    return f"{len(found):,} of {offered:,} columns {verb} for {target}{beyond}: {some(found, 8)}."


def _accuracy(answer: Answer) -> str:
    error, baseline = errors(answer)
    is_squared = family(answer).is_quadratic
    share = 1 - (error / baseline) ** (2 if is_squared else 1) if baseline else 0.0
    rows = comparison(answer)
    knows_mean = "empty" in rows or "forced" not in rows
    baselines = [f"{baseline:.4g} for {empty_model(answer)}"] if knows_mean else []
    if "forced" in rows:
        own = measured(answer, rows["forced"]["error"])
        baselines.append(f"{own:.4g} for only the columns that you keep")
    line = (
        f"On rows that it never saw, the error ({measure(answer)}) is {error:.4g} +/- "
        f"{answer['held_out']['se']:.2g}, against {' and '.join(baselines)}."
    )
    if not knows_mean:
        return line
    if share >= 0.005:  # Neither 0% nor 100% is ever shown.
        percent = f"{min(share, 0.999):.1%}" if share > 0.99 else f"{share:.0%}"
        line += f" That explains {percent} of the {'variance' if is_squared else 'deviance'}."
    elif answer["selected"]:
        line += " So do not count on this model to predict."
    if "accuracy" in answer and answer["selected"]:
        line += f" The class is right for {answer['accuracy']:.0%} of them."
    return line


def verdicts(answer: Answer) -> list[str]:
    """How well it predicts, and how sure the columns are."""
    lines = [_accuracy(answer)]
    dated = (step["name"] for step in answer["columns"] if step["kind"] == "date")
    if trends := [name for name in dated if f"{name} (days)" in answer["coefficients"]]:
        lines.append(
            f"That is for dates among those in {some(trends)}. Later ones extend a straight trend, "
            "and may be further off."
        )
    if frequency := answer.get("frequency"):
        shaky = [name for name, kept in frequency.items() if kept < _SHAKY]
        # A sure column may have a part that is not, such as a date's month.
        parts = (t for t in terms(answer) if t.column not in shaky and (t.frequency or 1) < _SHAKY)
        is_whole = answer["method"] == "subset"
        shaky += dict.fromkeys(
            (is_whole and term.name.rpartition("=")[0]) or term.name for term in parts
        )
        least = min(frequency.values())
        share = "100%" if least == 1 else f"at least {least:.0%}"
        lines.append(
            f"Another sample might well not keep {some(shaky)}."
            if shaky
            else f"Every column is kept in {share} of resamples."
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
            f"{len(dense['selected']):,} columns has the error {errors(dense)[0]:.4g}. To use it, "
            "give --dense, or in Python take answer.dense."
        )
    return lines


def warnings(answer: Answer) -> list[str]:
    return [
        f"{name} all but equals {answer['target']}. If it is made from the target, or known only "
        "after it, ignore that column."
        for name in answer.get("look_alikes", [])
    ] + answer["warnings"]
