"""``--plot``: the pictures of a fit, in one file."""

from pathlib import Path
from typing import Any

_FORMATS = (".png", ".svg", ".pdf")


def check(file: Path) -> None:
    """Fail before the work, not after it."""
    if file.suffix.lower() not in _FORMATS:
        raise ValueError(f"--plot needs a file name that ends in {', '.join(_FORMATS)}.")
    if not file.parent.is_dir():
        raise ValueError(f"There is no folder {str(file.parent)!r} for the plot.")


def save(file: Path, model: Any, key_table: Any) -> None:
    from matplotlib.figure import Figure

    from parsimon import plot

    panels: list[tuple[Any, Any]] = [
        (plot.intervals if hasattr(model, "lower_") else plot.path, model)
    ]
    if key_table is not None:
        panels.append((plot.key_regressors, key_table))
    if hasattr(model, "tuning_"):
        panels.append((plot.tuning, model))
    if hasattr(model, "table_"):
        panels.append((plot.subsets, model))
    figure = Figure((6.5 * len(panels), 4.5), layout="constrained")
    for place, (draw, subject) in enumerate(panels, 1):
        draw(subject, ax=figure.add_subplot(1, len(panels), place))
    try:
        figure.savefig(file, dpi=130)
    except OSError as error:
        raise ValueError(f"Cannot write {str(file)!r}: {error.strerror}.") from None
