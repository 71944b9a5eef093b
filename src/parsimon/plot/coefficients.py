"""Coefficients: along a path, and in one fit."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.optimize import isotonic_regression

from parsimon.estimators import parameters
from parsimon.estimators.docs import documented
from parsimon.plot import canvas
from parsimon.runtime.arrays import Floats
from parsimon.solvers.coef_path import CoefPath


def _per_sd(fits: CoefPath) -> str:
    changed = "y" if fits.family.predicts_y_itself else fits.family.effect
    return f"change in {changed} for one sd of the column"


@documented
def path(model: Any, x: str | None = None, *, n_labels: int = 10, ax: Axes | None = None) -> Axes:
    """Draw each coefficient along the path, with the strongest named and the chosen point marked.

    Coefficients are for one standard deviation of their column.

    Parameters
    ----------
    model : fitted estimator or CoefPath
        A path of one point is drawn as bars.
    x : {"alpha", "l1", "step"}, optional
        The horizontal axis; by default what the method varies. "l1" is the L1 norm of the drawn
        coefficients.
    n_labels : int, default=10
        How many columns are named.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    tuning : Why that point was chosen.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.path(ps.Lasso().fit(X, y), x="l1")
    """
    is_path = isinstance(model, CoefPath)
    fits: CoefPath = model if is_path else canvas.fitted(model, "path_", "a fitted model or a path")
    chosen = -1 if is_path else model.point_
    effects = fits.values * fits.sd
    x = x or ("alpha" if fits.parameter == "alpha" else "step")
    parameters.choice(x, "x", ("alpha", "l1", "step"))
    if x == "alpha" and fits.alphas is None:
        raise ValueError('This path has no alphas; use x="l1" or x="step".')
    ax = canvas.axes(ax)
    order = np.lexsort([-np.abs(effects).max(axis=0), -np.abs(effects[chosen])])
    if len(fits) == 1:
        order = order[: min(np.count_nonzero(effects), canvas.MOST_ROWS)]
        ax.barh(range(order.size), effects[0, order], color=canvas.COLOURS[0])
        canvas.name_rows(ax, fits.names(fits.columns[order]))
        ax.set_xlabel(_per_sd(fits))
        return ax

    place = _horizontal(ax, fits, effects, x)
    named, others = np.split(order, [parameters.count(n_labels, "n_labels")])
    lines = np.stack(np.broadcast_arrays(place, effects[:, others].T), axis=-1)
    ax.add_collection(LineCollection(list(lines), colors=canvas.FAINT, linewidths=0.5))
    ax.axhline(0, color="black", linewidth=0.6)
    colours = np.resize(canvas.COLOURS, named.size)
    for j, colour in zip(named, colours, strict=True):
        ax.plot(place, effects[:, j], color=colour, linewidth=1.5)
    if not is_path:
        ax.axvline(place[chosen], **canvas.DASHED)
    ax.set_ylabel(_per_sd(fits))
    ax.margins(x=0.01)
    ax.autoscale_view()

    _name_ends(ax, fits.names(fits.columns[named]), effects[-1, named], colours)
    return ax


def _name_ends(ax: Axes, names: list[str], values: Floats, colours: np.ndarray) -> None:
    """Label lines that end at these values, in the margin on the right."""
    low, high = ax.get_ylim()
    ends = (values - low) / (high - low)
    for name, end, height, colour in zip(names, ends, _spread(ends), colours, strict=True):
        ax.annotate(
            canvas.label(name),
            (0.995, end),
            (1.04, height),
            xycoords="axes fraction",
            color=colour,
            va="center",
            fontsize="small",
            parse_math=False,
            arrowprops={"arrowstyle": "-", "color": colour, "linewidth": 0.5, "relpos": (0, 0.5)},
        )


def _horizontal(ax: Axes, fits: CoefPath, effects: Floats, x: str) -> np.ndarray:
    if x == "l1":
        ax.set_xlabel("L1 norm")
        return np.asarray(np.abs(effects).sum(axis=1))
    place: Any
    if x == "alpha":
        parameter, place = "alpha", fits.alphas
    elif fits.parameter in ("n_steps", "n_components"):
        parameter, place = fits.parameter, fits.grid
    else:
        parameter, place = "n_steps", np.arange(len(fits))
    canvas.parameter_axis(ax, parameter, place)
    return place


def _spread(heights: Floats) -> Floats:
    """Heights from 0 to 1 in the same order, moved just enough that labels do not touch."""
    order, gap = heights.argsort(), min(0.045, 1 / max(heights.size, 1))
    stack, spread = gap * np.arange(heights.size), np.empty(heights.size)
    if heights.size:
        spread[order] = stack + isotonic_regression(heights[order] - stack).x.clip(0, 1 - stack[-1])
    return spread


@documented
def key_regressors(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the adjusted R² that is lost by dropping each column, for the 30 that lose most.

    Parameters
    ----------
    table : DataFrame
        The result of `parsimon.key_regressors`.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    drop_test : The loss on held-out rows.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.key_regressors(ps.key_regressors(X, y))
    """
    ax, top = canvas.axes(ax), table.nsmallest(canvas.MOST_ROWS, "adjr2_change")
    for is_collinear, name in enumerate(["VIF up to 10", "VIF above 10"]):
        rows = np.flatnonzero(top["collinear"] == is_collinear)
        if rows.size:
            losses = -top["adjr2_change"].iloc[rows]
            ax.barh(rows, losses, color=canvas.COLOURS[is_collinear], label=name)
    canvas.name_rows(ax, top.index)
    ax.set_xlabel("adjusted R² lost by dropping it")
    ax.legend(frameon=False, loc="lower right")
    return ax
