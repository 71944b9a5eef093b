"""The HTML page. Users' text reaches it only through the template, which escapes it."""

from functools import cache
from typing import Any

import jinja2

from parsimon.report import words
from parsimon.runtime.text import plain
from parsimon.tables import description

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
    from parsimon.report.pictures import pictures  # A fragment needs no Matplotlib.

    rivals = [_rival(answer, row) for row in words.comparison(answer).values()]
    described = [description.cells(row) for row in answer.get("description", [])]
    extras: dict[str, Any] = {"rivals": rivals, "pictures": pictures(answer)}
    extras |= {"titles": description.TITLES, "described": described}
    return _templates().get_template("page.html").render(_context(answer, _MOST_TERMS) | extras)


def _rival(answer: words.Answer, row: dict[str, Any]) -> dict[str, Any]:
    """A row of the comparison, in the answer's measure."""
    error, se = words.measured(answer, row["error"]), row["se"]
    if words.family(answer).is_quadratic:
        se = se / (2 * error) if error else 0.0
    return row | {"title": words.title(row["method"]), "error": error, "se": se}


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
