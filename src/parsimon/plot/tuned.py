"""How the points of a path scored."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from parsimon.estimators import parameters
from parsimon.estimators.docs import documented
from parsimon.plot import canvas

_TITLES = {
    "aic": "AIC",
    "bic": "BIC",
    "ebic": "EBIC",
    "cp": "Cp",
    "gcv": "GCV",
    "adjr2": "adjusted R²",
    "r2": "R²",
}
_COMPARED = ["aic", "bic", "ebic", "cp"]


@documented
def tuning(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw each point's score with its standard error, the best, and the simplest close to it.

    Parameters
    ----------
    model : estimator
        A fitted one that was tuned, and so has ``tuning_``.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    path : The coefficients at those points.
    subsets : Several criteria at once, for best subset.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.tuning(ps.Lasso().fit(X, y))
    """
    scores = canvas.fitted(model, "tuning_", "a model that was tuned")
    ax, grid, colour = canvas.axes(ax), scores.grid, canvas.COLOURS[0]
    score = np.where(np.isfinite(scores.score), scores.score, np.nan)
    if scores.criterion == "adjr2":  # Scores are lower when better, so it is held negated.
        score = -score
    ax.plot(grid, score, color=colour, marker="." if grid.size <= 60 else "")
    marks = [("best", scores.best, "o")]
    if scores.se.any():
        ax.fill_between(grid, score - scores.se, score + scores.se, color=colour, alpha=0.15, lw=0)
        marks.append(("within one standard error", scores.one_se, "s"))
    for (name, point, marker), colour in zip(marks, canvas.COLOURS[1:], strict=False):
        text = f"{name}: {grid[point]:.4g}" + (" (chosen)" if point == scores.chosen else "")
        ax.axvline(grid[point], color=colour, linestyle="--", linewidth=0.8)
        ax.plot(grid[point], score[point], marker, color=colour, label=text)
    canvas.parameter_axis(ax, scores.parameter, grid)
    titles = _TITLES | {"auc": "1 - held-out AUC"}
    ax.set_ylabel(titles.get(scores.criterion, f"held-out {model.path_.family.measure}"))
    ax.legend(loc="lower right" if scores.criterion == "adjr2" else "upper center")
    return ax


@documented
def subsets(model: Any, criterion: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw the criteria of the best subset of each size, with the best size under each ringed.

    Parameters
    ----------
    model : BestSubset
        A fitted one.
    criterion : {"aic", "bic", "ebic", "cp", "gcv", "adjr2", "r2"}, optional
        One column of its ``table_``, shown with the runners-up. By default AIC, BIC, EBIC and Cp
        are shown together, each as its distance from its best value.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    tuning : The one criterion that chose the model.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.subsets(ps.BestSubset().fit(X, y))
    """
    table = canvas.fitted(model, "table_", "a fitted BestSubset")
    best = table[table["rank"] == 1]
    names = [parameters.choice(criterion, "criterion", _TITLES)] if criterion else _COMPARED
    ax = canvas.axes(ax)
    for name, colour in zip(names, canvas.COLOURS, strict=False):
        values = best[name].to_numpy()
        if np.isnan(values).all():
            continue
        winner = np.nanargmax(values) if name.endswith("r2") else np.nanargmin(values)
        values = values if criterion else values - values[winner]
        ax.plot(best["size"], values, ".-", color=colour, label=_TITLES[name])
        ax.plot(best["size"].iloc[winner], values[winner], "o", color=colour, mfc="none", ms=10)
    if criterion:
        others = table[table["rank"] > 1]
        ax.plot(
            others["size"], others[criterion], ".", color=canvas.FAINT, label="runners-up", zorder=1
        )
    else:
        ax.set_yscale("symlog", linthresh=10)
        ax.yaxis.set_major_formatter("{x:g}")
        ax.set_ylim(bottom=-1)
    ax.set_ylabel(_TITLES[criterion] if criterion else "distance from the best value")
    canvas.parameter_axis(ax, "size", best["size"])
    if ax.lines:
        ax.legend(frameon=False)
    return ax
