"""``parsimon select`` and ``parsimon predict``."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import parsimon
from parsimon.cli import options as o

if TYPE_CHECKING:
    from parsimon.cli.source import Source

_MOST_STAND_INS = 10  # lines


@o.reads_table(streams=True)
def select(
    source: Source,
    target: o.Target,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the answer as an HTML page.")
    ] = None,
    save: o.Save = None,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Always keep a column. Repeatable.")
    ] = None,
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
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Find which columns matter, what the model is, and how sure that is."""
    from parsimon.cli import answers, outputs, streaming
    from parsimon.cli.terminal import gathering_warnings, stage

    outputs.check([source.file], report=report, save=save)
    hints = source.hints
    is_streamed = source.must_stream if weights or groups or time else source.is_streamed
    with streaming.cluster(source.scheduler):
        table = (
            source.encoded(target, family, positive, keep)
            if is_streamed
            else source.whole([groups] if groups else [])
        )
        with gathering_warnings() as caught, stage("Selecting", compiles=True):
            found = parsimon.select(
                table,
                target,
                keep=keep,
                ignore=hints.ignore,
                factors=hints.factors,
                missing=hints.missing,
                reference=hints.reference,
                decimal=hints.decimal,
                date_order=hints.date_order,
                weights=weights,
                groups=groups,
                time=time,
                family=family,
                positive=positive,
                random_state=seed,
            )
    found.answer["warnings"] += caught
    if dense and found.dense:
        found = found.dense
    elif dense:
        note = "No dense model is clearly better, so --dense changes nothing."
        found.answer["notes"].append(note)
    try:
        if save:
            found.save(save)
        if report:
            found.report(report)
    finally:  # A full disk must not cost the answer.
        (answers.print_json if as_json else _print)(found.answer)


def _print(answer: dict[str, Any]) -> None:
    from parsimon.cli import answers
    from parsimon.report import words

    with answers.framed(answer | {"warnings": []}):
        answers.say(words.headline(answer), "bold")
        for line in words.warnings(answer):
            answers.say(line, "yellow")
        if terms := words.terms(answer):
            answers.tabulate_model(answer, [term.frequency for term in terms])
        for term in [term for term in terms if term.stand_ins][:_MOST_STAND_INS]:
            answers.say(term.stand_ins)
        for line in words.verdicts(answer):
            answers.say(line)


@o.reads_table(learns=False, streams=True)
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that --save wrote.")],
    source: Source,
    output: o.Output = None,
) -> None:
    """Predict every row of a table with a saved model, as CSV."""
    from parsimon.cli import answers, outputs, streaming
    from parsimon.tables.write import beside, write_csv

    outputs.check([model, source.file], output=output)
    found = parsimon.load(model).as_written(source.hints.decimal, source.hints.date_order)
    source = replace(source, options=found.reading(source.options))
    if source.is_streamed:
        notes: list[str] = []
        with streaming.cluster(source.scheduler):
            write_csv(streaming.predictions(found, source.pieces(), notes), output)
        answers.print_notes(notes)
        return
    table = source.whole()
    predictions, remarks = found.predictions(table)
    answers.print_notes([*table.attrs.get("notes", []), *map(str, remarks)])
    write_csv([beside(predictions, table[found.identifiers_in(table)])], output)
