"""Pictures of a `Reduction`."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from parsimon.analysis.reduction import Reduction, noise_edge
from parsimon.estimators.docs import documented
from parsimon.plot import canvas

_MOST_SHOWN = 6  # components


@documented
def scree(reduction: Reduction, *, ax: Axes | None = None) -> Axes:
    """Draw the leading eigenvalues beside that of noise; for PLS and LPP, the variance explained.

    Parameters
    ----------
    reduction : Reduction
        The result of `parsimon.reduce`, by any method but t-SNE.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    loadings : What the components are made of.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.scree(ps.reduce(X))
    """
    table, explained = _linear(reduction)
    ax, values, k = canvas.axes(ax), reduction.eigenvalues, reduction.n_components
    if values is None:
        shown = explained.to_numpy()
        ax.set_ylabel("share of the columns' variance")
    else:
        shown = values[: max(2 * k, 15)]
        # Shares are over the columns that vary, whether or not all eigenvalues were found.
        n_varying = round((table**2).to_numpy().sum() / explained.sum())
        edge = noise_edge(len(reduction.scores), n_varying)
        ax.axhline(edge, **canvas.DASHED, label="unrelated columns")
        ax.legend(frameon=False)
        ax.set_ylabel("eigenvalue of the correlations")
    steps = np.arange(1, shown.size + 1)
    ax.bar(steps, shown, color=np.where(steps <= k, canvas.COLOURS[0], canvas.FAINT).tolist())
    canvas.parameter_axis(ax, "n_components", steps)
    return ax


@documented
def loadings(reduction: Reduction, *, ax: Axes | None = None) -> Axes:
    """Draw the loadings of up to six components: bars for a few columns, and curves for many.

    Parameters
    ----------
    reduction : Reduction
        The result of `parsimon.reduce`, by any method but t-SNE.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    scores : The rows, in place of the columns.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.loadings(ps.reduce(X))
    """
    table = _linear(reduction)[0].iloc[:, :_MOST_SHOWN]
    ax, places, k = canvas.axes(ax), np.arange(len(table)), table.shape[1]
    is_few = len(table) <= canvas.MOST_ROWS
    for j, (name, column) in enumerate(table.items()):
        style: dict[str, Any] = {"color": canvas.COLOURS[j], "label": name}
        if is_few:
            ax.barh(places + 0.8 * (j + 0.5) / k - 0.4, column, 0.8 / k, **style)
        else:
            ax.plot(places, column, linewidth=1, **style)
    if is_few:
        canvas.name_rows(ax, table.index)
    else:
        ticks = np.linspace(0, places[-1], 5).astype(int)
        ax.set_xticks(ticks, [canvas.label(name) for name in table.index[ticks]], parse_math=False)
    (ax.set_xlabel if is_few else ax.set_ylabel)("loading")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=k, frameon=False)
    return ax


@documented
def scores(reduction: Reduction, color: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw the rows on the first two components.

    Parameters
    ----------
    reduction : Reduction
        The result of `parsimon.reduce`. A single component is drawn against the row's number.
    color : array of shape (n_rows,), optional
        A number or a label for each row.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    loadings : The columns, in place of the rows.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.scores(ps.reduce(X), color=y)
    """
    ax, table = canvas.axes(ax), reduction.scores
    x = table.iloc[:, 0].to_numpy()
    y = table.iloc[:, 1].to_numpy() if table.shape[1] > 1 else np.arange(x.size)
    ax.set(xlabel=table.columns[0], ylabel=[*table.columns, "row"][1])
    style: dict[str, Any] = {
        "s": np.clip(6000 / x.size, 1, 25),
        "lw": 0,
        "rasterized": x.size > 5000,
    }
    if color is None:
        ax.scatter(x, y, color=canvas.COLOURS[0], **style)
        return ax
    values = pd.Series(color)
    if values.size != x.size:
        raise ValueError(f"color must have one value for each of the {x.size} rows.")
    title, most = canvas.label(str(values.name or "")), len(canvas.COLOURS)
    if values.dtype.kind in "fiu" and values.nunique() > most:
        ax.scatter(x[values.isna()], y[values.isna()], color=canvas.FAINT, **style)
        bar = ax.figure.colorbar(ax.scatter(x, y, c=values.to_numpy(float), **style), ax=ax)
        bar.set_label(title, parse_math=False)
        return ax
    common = sorted(values.value_counts().index[:most])
    kinds = [
        (str(level), values.isin([level]), colour)
        for level, colour in zip(common, canvas.COLOURS, strict=False)
    ]
    if (is_other := ~values.isin(common)).any():
        kinds.append(("(other)", is_other, canvas.FAINT))
    handles = [ax.scatter(x[rows], y[rows], color=colour, **style) for _, rows, colour in kinds]
    # Names go in afterwards, since a legend would skip one that starts with an underscore.
    legend = ax.legend(handles, [" "] * len(kinds), title=title, markerscale=5 / style["s"] ** 0.5)
    legend.get_title().set_parse_math(False)
    for text, (name, *_) in zip(legend.get_texts(), kinds, strict=True):
        text.set(text=canvas.label(name), parse_math=False)
    return ax


def _linear(reduction: Reduction) -> tuple[pd.DataFrame, pd.Series]:
    if reduction.loadings is None or reduction.explained is None:
        raise ValueError("t-SNE has no loadings or variances; draw its scores.")
    return reduction.loadings, reduction.explained
