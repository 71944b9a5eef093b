"""``parsimon select`` and ``parsimon predict``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import parsimon
from parsimon.cli import options as o


def select(
    file: o.File,
    target: o.Target,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the answer as an HTML page.")
    ] = None,
    save: o.Save = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Always keep a column. Repeatable.")
    ] = None,
    ignore: o.Ignore = None,
    factor: o.Factor = None,
    weights: Annotated[
        str | None, typer.Option(metavar="COL", help="How much each row counts.")
    ] = None,
    groups: Annotated[
        str | None, typer.Option(metavar="COL", help="Rows with one value stay in one fold.")
    ] = None,
    time: o.Time = None,
    family: o.Family = None,
    positive: o.Positive = None,
    dense: Annotated[
        bool, typer.Option("--dense", help="Take the dense model, if one is clearly better.")
    ] = False,
    sheet: o.Sheet = None,
    encoding: o.Encoding = "utf-8",
    stream: o.Stream = None,
    scheduler: o.Scheduler = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Find which columns matter, what the model is, and how sure that is."""
    options = dict(locals())
    from parsimon.cli import answers, files, streaming
    from parsimon.cli.terminal import gathering_warnings, stage

    files.check_outputs([file], report=report, save=save)
    names = ["keep", "ignore", "weights", "groups", "time", "family", "positive"]
    settings: dict[str, Any] = {name: options[name] for name in names} | {
        "factors": factor,
        "random_state": seed,
    }
    with streaming.cluster(scheduler):
        table = (
            streaming.read_encoded(options) if streaming.is_wanted(options) else files.read(options)
        )
        with gathering_warnings() as caught, stage("Selecting", compiles=True):
            found = parsimon.select(table, target, **settings)
    found.answer["warnings"] += caught
    if dense and not found.dense:
        found.answer["notes"].append(
            "No dense model is clearly better, so --dense changes nothing."
        )
    found = (dense and found.dense) or found
    if save:
        found.save(save)
    if report:
        found.report(report)
    (answers.print_json if as_json else _print)(found.answer)


def _print(answer: dict[str, Any]) -> None:
    from parsimon.cli import answers
    from parsimon.report import words

    with answers.framed(answer | {"warnings": []}):
        answers.say(words.headline(answer), "bold")
        for line in words.cautions(answer):
            answers.say(line, "yellow")
        if terms := words.terms(answer):
            answers.tabulate_model(answer, [term.frequency for term in terms])
        for term in [term for term in terms if term.stand_ins][:10]:
            answers.say(f"Stand-ins for {term.name}: {term.stand_ins}.")
        for line in words.verdicts(answer):
            answers.say(line)


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")],
    file: o.File,
    output: o.Output = None,
    sheet: o.Sheet = None,
    encoding: o.Encoding = "utf-8",
    stream: o.Stream = None,
    scheduler: o.Scheduler = None,
) -> None:
    """Predict every row of a table with a saved model, as CSV."""
    options = dict(locals())
    from parsimon.cli import answers, files, streaming
    from parsimon.tables.write import write_csv

    files.check_outputs([model, file], output=output)
    found = parsimon.load(model)
    if streaming.is_wanted(options):
        remarks: set[str] = set()
        with streaming.cluster(scheduler):
            write_csv(streaming.predictions(found, options, remarks), output)
        answers.print_notes(sorted(remarks))
        return
    table = files.read(options, keep_empty=True)
    predictions, notes = found.predictions(table)
    answers.print_notes([*table.attrs.get("notes", []), *notes])
    files.write_beside(predictions, table, found.identifiers_in(table), options)
