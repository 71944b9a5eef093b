"""``parsimon fit``: one method on one table."""

from typing import TYPE_CHECKING, Annotated

import typer

from parsimon.cli import options as o
from parsimon.estimators.registry import METHODS

if TYPE_CHECKING:
    from parsimon.cli.source import Source


@o.reads_table(streams=True)
def fit(
    source: Source,
    target: o.Target,
    method: Annotated[
        o.MethodName, typer.Option(metavar="NAME", help=f"One of {', '.join(METHODS)}.")
    ] = "lasso",
    family: o.Family = None,
    power: Annotated[float | None, o.parameter("For tweedie: between 1 and 2.")] = None,
    theta: Annotated[
        float | None, o.parameter("For negative-binomial. Estimated when left out.")
    ] = None,
    delta: Annotated[float | None, o.parameter("For huber. Estimated when left out.")] = None,
    positive: o.Positive = None,
    criterion: Annotated[
        str | None,
        o.parameter("What tunes it: cv, cv1se, loo, aic, bic, ebic, cp, gcv, adjr2 or auc."),
    ] = None,
    alpha: Annotated[float | None, o.parameter("Penalty strength. Tuned when left out.")] = None,
    size: Annotated[int | None, o.parameter("Terms in a subset. Tuned when left out.")] = None,
    n_steps: Annotated[
        int | None, o.parameter("Steps of a greedy path. Tuned when left out.")
    ] = None,
    n_components: Annotated[int | None, o.parameter("For pls or pcr. Tuned when left out.")] = None,
    l1_ratio: Annotated[float | None, o.parameter("The elastic net's L1 share.")] = None,
    gamma: Annotated[float | None, o.parameter("For scad, mcp or adaptive-lasso.")] = None,
    pilot: Annotated[str | None, o.parameter("For adaptive-lasso: ols, ridge or marginal.")] = None,
    phi: Annotated[float | None, o.parameter("The share of alpha in a second stage.")] = None,
    q: Annotated[
        float | None, o.parameter("The bridge's power, or stability's picks from each half.")
    ] = None,
    refit: Annotated[str | None, o.parameter("For dantzig: gauss or double.")] = None,
    lam: Annotated[float | None, o.parameter("The Bayesian lasso's prior rate.")] = None,
    n_draws: Annotated[int | None, o.parameter("The Bayesian lasso's draws.")] = None,
    learning_rate: Annotated[float | None, o.parameter("The step of stagewise or l2boost.")] = None,
    direction: Annotated[
        str | None, o.parameter("For stepwise: both, forward or backward.")
    ] = None,
    start: Annotated[str | None, o.parameter("Where stepwise starts: empty or full.")] = None,
    keep: Annotated[
        list[str] | None, o.parameter("Force a column into a subset. Repeatable.", metavar="COL")
    ] = None,
    interactions: Annotated[
        bool | None, typer.Option("--interactions", help="Offer subsets products of two columns.")
    ] = None,
    n_best: Annotated[int | None, o.parameter("Best subsets to list for each size.")] = None,
    time_limit: Annotated[float | None, o.parameter("Seconds for a best-subset search.")] = None,
    n_resamples: Annotated[int | None, o.parameter("For bolasso or stability.")] = None,
    threshold: Annotated[float | None, o.parameter("The share of resamples to keep at.")] = None,
    plot: o.Plot = None,
    save: o.Save = None,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Fit one method, and print the columns it keeps and its held-out error."""
    from parsimon.cli import answers, fit_text, fitting, methods, outputs, streaming
    from parsimon.selection import saved

    settings = o.given(
        criterion=criterion,
        alpha=alpha,
        size=size,
        n_steps=n_steps,
        n_components=n_components,
        l1_ratio=l1_ratio,
        gamma=gamma,
        pilot=pilot,
        phi=phi,
        q=int(q) if q is not None and q.is_integer() else q,  # Stability's is a count.
        refit=refit,
        lam=lam,
        n_draws=n_draws,
        learning_rate=learning_rate,
        direction=direction,
        start=start,
        keep=keep,
        interactions=interactions,
        n_best=n_best,
        time_limit=time_limit,
        n_resamples=n_resamples,
        threshold=threshold,
        random_state=seed,
    )
    loss = methods.family_of(family, **o.given(power=power, theta=theta, delta=delta))
    outputs.check([source.file], plot=plot, save=save)
    with streaming.cluster(source.scheduler):
        data = source.encoded(target, loss, positive, keep)
        answer = fitting.fit_table(data, method, settings, plot)
    try:
        if save:
            saved.write(answer, save)
    finally:  # A full disk must not cost the answer.
        (answers.print_json if as_json else fit_text.print_fit)(answer)
