"""What all plots share."""

from collections.abc import Iterable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from parsimon.runtime.text import plain

# The colours of Paul Tol's "muted" scheme that read well on white, and with colour blindness
COLOURS = [
    "#332288",
    "#CC6677",
    "#117733",
    "#DDAA33",
    "#4499CC",
    "#882255",
    "#44AA99",
    "#999933",
    "#AA4499",
    "#555555",
]
FAINT = "#BBBBBB"
DASHED: dict[str, Any] = {"color": "black", "linestyle": "--", "linewidth": 0.8}
MOST_ROWS = 30

_TITLES = {
    "alpha": "alpha",
    "size": "columns in the model",
    "n_steps": "step",
    "n_components": "components",
}
_LONGEST_NAME = 28


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        _, ax = pyplot.subplots(figsize=(7, 4.5), layout="constrained")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(name: str) -> str:
    """A user's name, short enough to draw. Pass ``parse_math=False`` with it."""
    name, half = plain(name), _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}…{name[1 - half :]}"


def name_rows(ax: Axes, names: Iterable[str], from_zero: bool = True) -> None:
    """Label the rows 0, 1, ... from the top."""
    labels = [label(name) for name in names]
    ax.set_yticks(range(len(labels)), labels, parse_math=False)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    if from_zero:
        ax.axvline(0, color="black", linewidth=0.6)


def parameter_axis(ax: Axes, parameter: str, grid: Any) -> None:
    """Lay out x so that models grow to the right."""
    ax.set_xlabel(_TITLES[parameter])
    if parameter != "alpha":
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        return
    if grid.min() > 0:
        ax.set_xscale("log")
    ax.xaxis.set_inverted(True)


def fitted(model: Any, attribute: str, hint: str) -> Any:
    if not hasattr(model, attribute):
        raise ValueError(f"This plot needs {hint}, not {type(model).__name__} without {attribute}.")
    return getattr(model, attribute)
