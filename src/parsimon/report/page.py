"""The HTML page. Users' text reaches it only through the template, which escapes it."""

from base64 import b64encode
from collections.abc import Callable
from functools import cache
from io import BytesIO
from typing import Any

import jinja2

from parsimon.report import words
from parsimon.runtime.text import plain

_MOST_TERMS = 100


@cache
def _templates() -> jinja2.Environment:
    return jinja2.Environment(
        loader=jinja2.PackageLoader("parsimon.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: plain(value) if type(value) is str else value,
    )


def fragment(answer: words.Answer) -> str:
    """The answer and the model, to stand inside another page."""
    return _templates().get_template("answer.html").render(_context(answer, _MOST_TERMS // 4))


def page(answer: words.Answer) -> str:
    rows, power = answer.get("comparison", []), 0.5 if answer["family"] == "gaussian" else 1.0
    rivals = [
        row
        | {"title": words.title(row["method"]), "error": (error := max(row["error"], 0) ** power)}
        | {"se": power * error * row["se"] / (row["error"] or 1.0)}
        for row in rows
    ]
    pictures = {
        key: _picture(draw, answer)
        for key, draw in [("curves", _curves), ("calibration", _calibration)]
        if key in answer and (answer["selected"] or key == "curves")
    }
    extras = {"rivals": rivals, "pictures": pictures}
    return _templates().get_template("page.html").render(_context(answer, _MOST_TERMS) | extras)


def _context(answer: words.Answer, most: int) -> dict[str, Any]:
    terms = words.terms(answer)
    largest = max((abs(term.per_sd) for term in terms), default=0.0) or 1.0
    return {
        "answer": answer,
        "words": words,
        "terms": terms[:most],
        "largest": largest,
        "hidden": len(terms[most:]),
    }


def _picture(draw: Callable[[Any, words.Answer], None], answer: words.Answer) -> str:
    from matplotlib.figure import Figure

    from parsimon.plot import canvas

    figure, file = Figure((4.4, 3.3), layout="constrained"), BytesIO()
    draw(canvas.axes(figure.add_subplot()), answer)
    figure.savefig(file, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + b64encode(file.getvalue()).decode()


def _curves(ax: Any, answer: words.Answer) -> None:
    from parsimon.plot import canvas

    power, kept, ceiling = (
        0.5 if answer["family"] == "gaussian" else 1.0,
        len(answer["selected"]),
        0.0,
    )
    for (kind, curve), colour in zip(answer["curves"].items(), canvas.COLOURS, strict=False):
        errors = [max(error, 0) ** power for error in curve["error"]]
        best = dict(sorted(zip(curve["size"], errors, strict=False), reverse=True))
        name = words.title(kind).replace("$", "")
        ax.plot(list(best), list(best.values()), ".-", color=colour, label=canvas.label(name))
        ceiling = max(ceiling, *errors[:1], 0)
    ax.axvline(kept, color="black", linestyle="--", linewidth=0.8, label="chosen")
    ax.set_xlim(-0.3, min(ax.get_xlim()[1], 2 * kept + 12))
    low = min((min(line.get_ydata(), default=0) for line in ax.lines[:-1]), default=0)
    ax.set_ylim(low - 0.05 * (ceiling - low) - 0.02 * ceiling, 1.15 * ceiling)
    canvas.parameter_axis(ax, "size", None)
    ax.set_ylabel(f"held-out {words.measure(answer)}")
    ax.legend(frameon=False, fontsize="small")


def _calibration(ax: Any, answer: words.Answer) -> None:
    from parsimon.plot import canvas

    predicted, actual = (answer["calibration"][key] for key in ("predicted", "actual"))
    ax.scatter(predicted, actual, color=canvas.COLOURS[0], s=22, zorder=3)
    ax.axline((ax.get_xlim()[0],) * 2, slope=1, color=canvas.FAINT)
    ax.set(xlabel="predicted", ylabel="actual")
