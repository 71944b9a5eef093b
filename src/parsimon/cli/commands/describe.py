"""``parsimon describe``: how each column of a table is understood."""

from typing import TYPE_CHECKING, Annotated

import typer

from parsimon.cli import options as o

if TYPE_CHECKING:
    from parsimon.cli.source import Source


@o.reads_table()
def describe(
    source: Source,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="Describe the rows that have this target.")
    ] = None,
    as_json: o.Json = False,
) -> None:
    """Print each column's kind, missing share and values, and what a fit would leave out."""
    from parsimon.cli import answers
    from parsimon.tables import columns, description
    from parsimon.tables.typed import describe

    answer = describe(source.whole(), target, source.hints)
    answer["warnings"] = []
    if as_json:
        answers.print_json(answer)
        return
    rows = answer["description"]
    with answers.framed(answer):
        size = columns.counted(answer["rows"], "row"), columns.counted(len(rows), "column")
        answers.say(f"{size[0]} and {size[1]}.", "bold")
        answers.tabulate_text(
            description.TITLES, list(map(description.cells, rows)), "more columns"
        )
