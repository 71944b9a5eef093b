"""Why a penalty selects: two coefficients, the contours of their loss, and the allowed region."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from parsimon.estimators import parameters
from parsimon.estimators.docs import documented
from parsimon.plot import canvas
from parsimon.runtime.arrays import Floats
from parsimon.solvers.least_squares.ols import PivotedCholesky

_SIDES = 2_000  # points on each quarter of the region's edge


@documented
def geometry(
    X: Any,
    y: ArrayLike,
    penalty: str = "lasso",
    *,
    bound: float | None = None,
    l1_ratio: float | None = None,
    q: float = 0.5,
    ax: Axes | None = None,
) -> Axes:
    """Draw least squares on two standardized columns, under a bound on the coefficients.

    It shows the contours of the loss, the allowed region, and the solution where they touch. A
    region with corners on the axes is why a penalty selects.

    Parameters
    ----------
    X : array or frame of shape (n_rows, 2)
        The two columns.
    penalty : {"lasso", "ridge", "elastic-net", "lq"}, default="lasso"
        The size is ``sum(|b|)``, ``sum(b**2)``, their mix by ``l1_ratio``, or ``sum(|b|**q)``.
    bound : float, optional
        The limit on that size. By default the size of a third of the least-squares coefficients.
    l1_ratio : float, optional
        For "elastic-net". By default one that gives both terms equal weight at that size.
    q : float, default=0.5
        The power for "lq", above 0 and at most 20.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    See Also
    --------
    path : The solutions for all bounds, and any number of columns.

    Examples
    --------
    >>> import parsimon as ps
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    >>> ax = ps.plot.geometry(X[["bmi", "s4"]], y, "lq", q=0.5)
    """
    design = parameters.design(X, y)
    if design.n_features != 2:
        raise ValueError(f"geometry draws two columns, but X has {design.n_features}.")
    gram, target = design.problem.matrix.gram(np.arange(2)), design.problem.Xty
    if not gram.diagonal().all() or PivotedCholesky.of(gram).rest.size or not target.any():
        raise ValueError("geometry needs two columns that vary, differ, and say something about y.")
    centre = PivotedCholesky.of(gram).solve(target)
    if l1_ratio is None:
        l1_ratio = float(1 - 1 / (1 + np.abs(centre).max() / 3))
    shapes = {
        "lasso": (1.0, 1.0),
        "ridge": (0.0, 1.0),
        "elastic-net": (parameters.number(l1_ratio, "l1_ratio", high=1), 1.0),
        "lq": (1.0, parameters.positive(q, "q", high=20)),
    }
    share, power = shapes[parameters.choice(penalty, "penalty", shapes)]

    def size(b: Floats) -> float:
        return float((share * np.abs(b) ** power + (1 - share) * b**2).sum())

    def excess(b: Floats) -> Floats:
        return np.asarray(np.einsum("...i,ij,...j", b - centre, gram, b - centre))

    bound = size(centre / 3) if bound is None else parameters.positive(bound, "bound")
    edge = _edge(share, power, bound)
    solution = centre if size(centre) <= bound else edge[excess(edge).argmin()]

    ax = canvas.axes(ax)
    region, loss = canvas.COLOURS[:2]
    ax.fill(*edge.T, facecolor=(region, 0.2), edgecolor=region, label=f"{penalty} ≤ {bound:.3g}")
    angle = np.linspace(0, 2 * np.pi, 400)
    ring = np.linalg.solve(np.linalg.cholesky(gram).T, [np.cos(angle), np.sin(angle)])
    radius = float(excess(solution) or excess(np.zeros(2)) / 4) ** 0.5
    for step in (1 / 3, 2 / 3, 1):
        ax.plot(*(centre[:, None] + step * radius * ring), color=loss, linewidth=0.4 + step**3)
    ax.plot(*centre, "+", color=loss, markersize=9, label="least squares")
    text = f"solution ({solution[0] + 0:.3g}, {solution[1] + 0:.3g})"  # Adding 0 clears -0.
    ax.plot(*solution, "o", color="black", label=text)
    ax.axhline(0, color=canvas.FAINT, linewidth=0.6, zorder=0)
    ax.axvline(0, color=canvas.FAINT, linewidth=0.6, zorder=0)
    names = design.column_names
    ax.set_xlabel(canvas.label(names[0]), parse_math=False)
    ax.set_ylabel(canvas.label(names[1]), parse_math=False)
    ax.set_aspect("equal", adjustable="datalim")
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _edge(share: float, power: float, bound: float) -> Floats:
    """Points in order around the region, its corners exactly among them."""
    spent = bound * np.sin(np.linspace(0, np.pi / 2, _SIDES)) ** 2
    if share == 1:
        length = spent ** (1 / power)
    else:
        length = (np.sqrt(share**2 + 4 * (1 - share) * spent) - share) / (2 * (1 - share))
    quarter = np.column_stack([length[::-1], length])
    half = np.vstack([quarter, quarter[::-1] * [-1, 1]])
    return np.vstack([half, -half])
