"""``parsimon reduce``: a few new columns in place of many."""

from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import parsimon
from parsimon.cli import options as o

if TYPE_CHECKING:
    from pandas import Series

    from parsimon import Reduction
    from parsimon.cli.source import Source

_SHOWN = 6  # components


@o.reads_table()
def reduce(
    source: Source,
    method: Literal["pca", "fa", "ica", "lpp", "tsne", "pls"] = "pca",
    n_components: Annotated[int | None, o.parameter("Chosen when left out.")] = None,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="What pls predicts. It is not reduced.")
    ] = None,
    color: Annotated[
        str | None, typer.Option(metavar="COL", help="Colour the rows by it. It is not reduced.")
    ] = None,
    output: o.Output = None,
    plot: o.Plot = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Replace many columns by a few components."""
    from parsimon.cli import answers, outputs
    from parsimon.cli.terminal import gathering_warnings, stage
    from parsimon.runtime.records import records
    from parsimon.tables import columns, encode
    from parsimon.tables.write import beside, write_csv

    if method == "pls" and target is None:
        raise ValueError("--method pls needs --target.")
    outputs.check([source.file], output=output, plot=plot)
    table = source.whole()
    names = list(table.columns)
    aside = [columns.find(names, name) for name in (target, color) if name]
    predicted = columns.find(names, target) if method == "pls" and target else None
    left_out = [*source.hints.ignore, *(name for name in aside if name != predicted)]
    data = encode(table, predicted, replace(source.hints, ignore=left_out, derives=False))
    with gathering_warnings() as caught, stage("Reducing", compiles=True):
        y = data.y if predicted else None
        found = parsimon.reduce(data.X, method, n_components, y=y, random_state=seed)
    if found.loadings is not None:
        found.loadings.index = data.terms
    table = table.iloc[data.rows]
    if output:
        kept = [name for name in names if name in data.identifiers + data.dates + aside]
        write_csv([beside(found.scores, table[kept])], output)
    if plot:
        outputs.save_picture(plot, _panels(found, table[aside[-1]] if aside else None))

    answer: dict[str, Any] = {
        "method": method,
        "rows_used": len(table),
        "rule": found.rule,
        "n_components": found.n_components,
        "notes": data.notes,
        "warnings": caught,
    }
    if found.loadings is not None and found.explained is not None:
        answer["explained"] = found.explained.to_dict()
        answer["loadings"] = records(found.loadings.rename_axis("term"))
    (answers.print_json if as_json else _print)(answer)


def _panels(found: Reduction, color: Series | None) -> list[Any]:
    from pandas import Series

    from parsimon import plot
    from parsimon.tables.cells import levels
    from parsimon.tables.cells.column import Column

    if color is not None and color.dtype.kind not in "fiu":
        color = Series(levels.by_row(Column.of(color)), color.index, name=color.name)
    linear = [] if found.loadings is None else [(plot.scree, found), (plot.loadings, found)]
    return [*linear, (partial(plot.scores, color=color), found)]


def _print(answer: dict[str, Any]) -> None:
    from parsimon.cli import answers

    with answers.framed(answer):
        answers.say(
            f"Components by {answer['method']} from {answer['rows_used']:,} rows: "
            f"{answer['n_components']:,}, {answer['rule']}.",
            "bold",
        )
        if "loadings" not in answer:
            answers.say("t-SNE has no loadings. Write its scores with --output, or use --plot.")
            return
        names = list(answer["explained"])[:_SHOWN]
        rows = sorted(answer["loadings"], key=lambda row: -max(abs(row[name]) for name in names))
        cells = [[row["term"], *(f"{row[name]:.2f}" for name in names)] for row in rows]
        shares = ["(variance)", *(f"{answer['explained'][name]:.1%}" for name in names)]
        answers.tabulate(["loading", *names], cells, "weaker columns", shares)
