"""How sure each column is."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from parsimon.estimators.docs import documented
from parsimon.plot import canvas

_VERDICTS = {"needed": canvas.COLOURS[0], "undecided": canvas.COLOURS[3], "droppable": canvas.FAINT}


@documented
def frequencies(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw how often the resamples picked each leading column, and any of its cluster.

    Parameters
    ----------
    model : Bolasso or StabilitySelection
        A fitted one.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    intervals : How large each effect may be.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.frequencies(ps.StabilitySelection().fit(X, y))
    """
    canvas.fitted(model, "frequency_", "a fitted Bolasso or StabilitySelection")
    table = model.frequencies()
    is_shown = (table["frequency"] > 0) | (table["cluster_frequency"] >= model.threshold)
    ax, top = canvas.axes(ax), table[is_shown].groupby("cluster").head(4).head(canvas.MOST_ROWS)
    colours = np.where(top["kept"], canvas.COLOURS[0], canvas.FAINT).tolist()
    ax.barh(range(len(top)), top["frequency"], color=colours)
    shared = np.flatnonzero(top["cluster_frequency"] > top["frequency"])
    if shared.size:
        together = top["cluster_frequency"].iloc[shared]
        colour, label = canvas.COLOURS[1], "with its near duplicates"
        ax.scatter(together, shared, marker="D", s=18, color=colour, label=label, zorder=3)
    ax.axvline(model.threshold, **canvas.DASHED, label="threshold")
    canvas.name_rows(ax, top.index)
    ax.set(xlim=(0, 1.02), xlabel="share of the fits that picked it")
    ax.legend(loc="lower right")
    return ax


@documented
def intervals(source: Any, *, ax: Axes | None = None) -> Axes:
    """Draw up to 30 estimates with their intervals, dark if those exclude zero.

    They are for one standard deviation of their column.

    Parameters
    ----------
    source : DataFrame or BayesianLasso
        The result of `parsimon.intervals`, or a `parsimon.BayesianLasso` that was sampled.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    frequencies : How often each column is picked.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.intervals(ps.intervals(X, y))
    """
    if isinstance(source, pd.DataFrame):
        table = source[["estimate", "lower", "upper"]].mul(source["sd"], axis=0).dropna()
        strength = table["estimate"].abs() / (table["upper"] - table["lower"])
        top = table.iloc[np.argsort(-strength.to_numpy(), kind="stable")[: canvas.MOST_ROWS]]
    else:
        canvas.fitted(source, "lower_", "a table of intervals or a sampled BayesianLasso")
        top = source.summary().iloc[1 : 1 + canvas.MOST_ROWS]
        top = top.mul(top["per_sd"] / top["coefficient"], axis=0).assign(estimate=top["per_sd"])
    ax = canvas.axes(ax)
    colours = np.where(top["lower"] * top["upper"] > 0, canvas.COLOURS[0], canvas.FAINT).tolist()
    ax.hlines(range(len(top)), top["lower"], top["upper"], colors=colours)
    ax.scatter(top["estimate"], range(len(top)), c=colours, zorder=3)
    canvas.name_rows(ax, top.index)
    ax.set_xlabel("effect of one sd of the column")
    return ax


@documented
def drop_test(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the out-of-bag RMSE over the samples, with all columns and without each, by verdict.

    Parameters
    ----------
    table : DataFrame
        The result of `parsimon.drop_test`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    importance : The cost of shuffling a column, for a forest.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.drop_test(ps.drop_test(X, y, n_resamples=100))
    """
    ax, top = canvas.axes(ax), table.nlargest(canvas.MOST_ROWS - 1, "change")
    errors = np.array([top["resampled_with"].iloc[0], *top["resampled_without"]])
    ends = np.nanquantile(errors, [0.025, 0.25, 0.5, 0.75, 0.975], axis=1)
    kinds = np.array(["", *top["verdict"]])
    for kind, colour in ({"": "black"} | _VERDICTS).items():
        if (rows := np.flatnonzero(kinds == kind)).size:
            ax.hlines(rows, ends[0, rows], ends[4, rows], colour, linewidth=1)
            ax.hlines(rows, ends[1, rows], ends[3, rows], colour, linewidth=6, label=kind)
    ax.axvline(ends[2, 0], **canvas.DASHED)
    canvas.name_rows(ax, ["(nothing dropped)", *top.index], from_zero=False)
    ax.set_xlabel("out-of-bag RMSE without it: middle 50% and 95% of samples")
    ax.legend(frameon=False, loc="lower right")
    return ax


@documented
def importance(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw a forest's 30 most important columns, largest first.

    Parameters
    ----------
    table : DataFrame
        The result of `parsimon.forest_importance`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    drop_test : The cost of refitting without a column.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.importance(ps.forest_importance(X, y, n_estimators=20))
    """
    ax, top = canvas.axes(ax), table.nlargest(canvas.MOST_ROWS, "importance")
    ax.barh(range(len(top)), top["importance"], color=canvas.COLOURS[0])
    canvas.name_rows(ax, top.index)
    ax.set_xlabel("rise in out-of-bag mean squared error when shuffled")
    return ax
