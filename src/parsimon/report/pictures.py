"""The pictures of the HTML page, as addresses that hold their own data."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from parsimon.plot import canvas
from parsimon.report import words


def pictures(answer: words.Answer) -> dict[str, str]:
    found = {}
    if "curves" in answer:
        found["curves"] = _address(_curves, answer)
    if "calibration" in answer and answer["selected"]:
        found["calibration"] = _address(_calibration, answer)
    return found


def _address(draw: Callable[[Axes, words.Answer], None], answer: words.Answer) -> str:
    figure, file = Figure((4.4, 3.3), layout="constrained"), BytesIO()
    draw(canvas.axes(figure.add_subplot()), answer)
    figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()


def _curves(ax: Axes, answer: words.Answer) -> None:
    empty, lowest = 0.0, []  # the error with no columns, and the best of each curve
    for (kind, curve), colour in zip(answer["curves"].items(), canvas.COLOURS, strict=False):
        errors = [words.measured(answer, error) for error in curve["error"]]
        # The last of each size in this order, which the dict keeps, has the least error.
        best = dict(sorted(zip(curve["size"], errors, strict=False), reverse=True))
        name = words.title(kind).replace("$", "")
        ax.plot(list(best), list(best.values()), ".-", color=colour, label=canvas.label(name))
        empty = max([empty, *errors[:1]])
        lowest.append(min(best.values(), default=0.0))
    kept, low = len(answer["selected"]), min(lowest, default=0.0)
    ax.axvline(kept, **canvas.DASHED, label="chosen")
    ax.set_xlim(-0.3, min(ax.get_xlim()[1], 2 * kept + 12))
    ax.set_ylim(low - 0.05 * (empty - low) - 0.02 * empty, 1.15 * empty)
    canvas.parameter_axis(ax, "size", None)
    ax.set_ylabel(f"held-out {words.measure(answer)}")
    ax.legend(frameon=False, fontsize="small")


def _calibration(ax: Axes, answer: words.Answer) -> None:
    points = answer["calibration"]
    ax.scatter(points["predicted"], points["actual"], color=canvas.COLOURS[0], s=22, zorder=3)
    left, _ = ax.get_xlim()
    ax.axline((left, left), slope=1, color=canvas.FAINT)
    ax.set(xlabel="predicted", ylabel="actual")
