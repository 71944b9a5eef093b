"""``parsimon intervals``, ``drop`` and ``importance``: how sure each column is."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import parsimon
from parsimon.cli import options as o

if TYPE_CHECKING:
    from pandas import DataFrame

    from parsimon.cli.source import Source
    from parsimon.tables import Encoded


@o.reads_table()
def intervals(
    source: Source,
    target: o.Target,
    method: Literal["auto", "least-squares", "debiased", "bootstrap"] = "auto",
    level: Annotated[float, typer.Option(help="Of each interval.")] = 0.95,
    family: o.Family = None,
    positive: o.Positive = None,
    plot: o.Plot = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Give every coefficient a confidence interval."""
    from parsimon.cli import outputs

    outputs.check([source.file], plot=plot)
    data = source.encoded(target, family, positive)

    def analyse() -> tuple[DataFrame, str]:
        table = parsimon.intervals(
            data.X, data.y, level=level, method=method, family=data.family, random_state=seed
        ).set_axis(data.terms)
        strength = (table["estimate"].abs() / (table["upper"] - table["lower"])).fillna(-1)
        clear = ((table["lower"] > 0) | (table["upper"] < 0)).sum()
        title = (
            f"{level * 100:g}% intervals by {table.attrs['method']}: {clear:,} of {len(table):,} "
            f"exclude zero. If no column mattered, about {(1 - level) * len(table):,.1f} would."
        )
        return table.loc[strength.sort_values(ascending=False, kind="stable").index], title

    _run("intervals", analyse, ["estimate", "lower", "upper"], data, plot, as_json)


@o.reads_table()
def drop(
    source: Source,
    target: o.Target,
    method: Annotated[
        o.MethodName | None,
        typer.Option(metavar="NAME", help="The learner, as for fit. By default least squares."),
    ] = None,
    column: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Test only this column. Repeatable.")
    ] = None,
    eliminate: Annotated[
        bool, typer.Option("--eliminate", help="Drop columns one at a time while one is droppable.")
    ] = False,
    margin: Annotated[float | None, o.parameter("The share of the error that may be lost.")] = None,
    n_resamples: Annotated[int | None, o.parameter("Bootstrap samples.")] = None,
    family: o.Family = None,
    positive: o.Positive = None,
    plot: o.Plot = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Test whether held-out error gets worse without each column."""
    from parsimon.cli import outputs

    outputs.check([source.file], plot=plot)
    data = source.encoded(target, family, positive)

    def analyse() -> tuple[DataFrame, str]:
        from parsimon.cli.methods import configure

        learner = None
        if method:
            learner = configure(method, {"random_state": seed}, data)
        elif not data.family.is_quadratic:
            # So slight a penalty only keeps separated classes finite.
            learner = parsimon.Ridge(1 / data.y.size, family=data.family)
        table = parsimon.drop_test(
            data.X,
            data.y,
            learner,
            columns=column and [j for name in column for j in data.positions(name)],
            feature_groups=data.sources,
            eliminate=eliminate,
            random_state=seed,
            **o.given(margin=margin, n_resamples=n_resamples),
        )
        counts = table["verdict"].value_counts()
        title = f"Out-of-bag RMSE is {table['rmse_with'].iloc[0]:.4g} with all columns: "
        title += ", ".join(f"{n:,} {verdict}" for verdict, n in counts.items()) + "."
        if not eliminate and counts.get("droppable", 0) > 1:
            title += " Each is judged with all others present; --eliminate drops several safely."
        return table.sort_values("change", ascending=False), title

    shown = ["verdict", "rmse_without", "change", "se"] + (["dropped_at"] if eliminate else [])
    _run("drop_test", analyse, shown, data, plot, as_json)


@o.reads_table()
def importance(
    source: Source,
    target: o.Target,
    method: Literal["grouped", "marginal", "conditional"] = "grouped",
    n_estimators: Annotated[int, typer.Option(help="Trees.")] = 500,
    positive: o.Positive = None,
    plot: o.Plot = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Rank columns by what a random forest loses when they are shuffled."""
    from parsimon.cli import outputs

    outputs.check([source.file], plot=plot)
    data = source.encoded(target, None, positive)

    def analyse() -> tuple[DataFrame, str]:
        table = parsimon.forest_importance(
            data.X,
            data.y,
            method=method,
            feature_groups=data.sources,
            n_estimators=n_estimators,
            random_state=seed,
        )
        title = f"The forest's R2 out of bag is {table.attrs['r2']:.3f}. Importance is {method}."
        return table.sort_values("importance", ascending=False), title

    _run("importance", analyse, ["importance", "share"], data, plot, as_json)


def _run(
    name: str,
    analyse: Callable[[], tuple[DataFrame, str]],
    shown: list[str],
    data: Encoded,
    picture: Path | None,
    as_json: bool,
) -> None:
    """``analyse`` gives a table and its title. ``name`` is its key in JSON, and its plot."""
    from parsimon.cli import answers, outputs
    from parsimon.cli.terminal import gathering_warnings, stage
    from parsimon.runtime.records import records

    with gathering_warnings() as caught, stage("Measuring", compiles=True):
        table, title = analyse()
    if picture:
        outputs.save_picture(picture, [(getattr(parsimon.plot, name), table)])
    rows = records(table.rename_axis("term"))
    answer = {
        "target": data.target,
        "rows_used": data.y.size,
        **{str(key): value for key, value in table.attrs.items()},
        name: rows,
        "notes": data.notes,
        "warnings": caught,
    }
    if as_json:
        answers.print_json(answer)
        return
    with answers.framed(answer):
        answers.say(title, "bold")
        answers.tabulate_records(rows, "term", shown, "weaker columns")
