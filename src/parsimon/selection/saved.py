"""The saved form of a model: plain JSON with a format version."""

import json
import os
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import parsimon
from parsimon.runtime.files import replacing
from parsimon.tables import Encoded
from parsimon.tables.recipe import Factor, Number, Step, terms_of

FORMAT, VERSION = "parsimon model", 1
_MOST_BYTES = 1_000_000_000

# A shape is a type, a set of the values allowed, a tuple of shapes to choose from, [shape] for a
# list, {str: shape} for a mapping, or a dict of fields. A field whose name ends in ? may be absent.
_FIGURE = (float, type(None))
_MODEL = {
    "method": str,
    "target": str,
    "family": {"gaussian", "binomial", "poisson"},
    "classes?": [str],
    "selected": [str],
    "coefficients": {str: float},
    "per_sd": {str: float},
    "intercept": float,
    "columns": [({"name": str, "fill": float}, {"name": str, "base": str, "levels": [str]})],
    "products": {str: [{"term": str, "center": float}]},
    "identifiers": [str],
    "held_out": (
        {"rmse": float, "se": float, "baseline_rmse": float, "folds": int},
        {"deviance": float, "se": float, "baseline_deviance": float, "folds": int},
    ),
}
_ANSWER = _MODEL | {
    "rows_used": int,
    "columns_offered": int,
    "notes": [str],
    "warnings": [str],
    "frequency?": {str: float},
    "runners_up?": {str: float},
    "stand_ins?": {str: {str: float}},
    "look_alikes?": [str],
    "forced?": [str],
    "accuracy?": float,
    "comparison?": [
        {"method": str, "error": float, "se": float, "size": float}
        | {"stability": _FIGURE, "seconds": _FIGURE}
    ],
    "curves?": {str: {"size": [int], "error": [float]}},
    "calibration?": {"predicted": [float], "actual": [float]},
    "dense?": _MODEL,
}


def model_record(
    data: Encoded,
    terms: Sequence[str],
    coefficients: Any,
    per_sd: Any,
    intercept: float,
    products: dict[str, list[dict[str, Any]]] | None = None,
) -> dict[str, Any]:
    """All that predicting needs, for terms that are strongest first."""
    products = products or {}
    source = dict(zip(data.terms, data.sources, strict=True))
    parts = ([part["term"] for part in products[t]] if t in products else [t] for t in terms)
    used = dict.fromkeys(source[term] for group in parts for term in group)
    return {
        "target": data.target,
        "family": data.family,
        **({"classes": data.classes} if data.classes else {}),
        "selected": list(used),
        "coefficients": dict(zip(terms, map(float, coefficients), strict=True)),
        "per_sd": dict(zip(terms, map(float, per_sd), strict=True)),
        "intercept": float(intercept),
        "columns": [asdict(step) for step in data.recipe if step.name in used],
        "products": products,
        "identifiers": data.identifiers,
    }


def recipe_of(answer: dict[str, Any]) -> list[Step]:
    return [
        Number(step["name"], step["fill"])
        if "fill" in step
        else Factor(step["name"], step["base"], step["levels"])
        for step in answer["columns"]
    ]


def write(answer: dict[str, Any], path: str | os.PathLike[str]) -> None:
    head = {"format": FORMAT, "format_version": VERSION, "written_by": parsimon.__version__}
    text = json.dumps(head | answer, indent=1, allow_nan=False)
    with replacing(path) as draft:
        draft.write_text(text + "\n", "utf-8")


def read(path: str | os.PathLike[str]) -> dict[str, Any]:
    path = Path(path)
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
        if len(content) > _MOST_BYTES:
            raise ValueError(f"it has over {_MOST_BYTES:,} bytes")
        answer = json.loads(content)
    except OSError as error:
        raise ValueError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is damaged, or is no saved model: {error}.") from None
    if not isinstance(answer, dict) or answer.pop("format", None) != FORMAT:
        raise ValueError(f"{path} is no saved model; --save writes one.")
    version, writer = answer.pop("format_version", None), answer.pop("written_by", "?")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{path} has format version {version}, from parsimon {writer}, and this release "
            f"reads up to {VERSION}; upgrade parsimon."
        )
    fault = "format_version" if version != VERSION else _fault(answer, _ANSWER)
    if fault is None:
        fault = _contradiction(answer) or _contradiction(answer.get("dense", answer))
    if fault is not None:
        raise ValueError(f"{path} is damaged: {fault.lstrip('.')} is missing or wrong.")
    return answer


def _fault(value: Any, shape: Any) -> str | None:
    """The place in ``value`` that does not have this shape, if any."""
    if isinstance(shape, tuple):
        faults = [_fault(value, option) for option in shape]
        return None if None in faults else faults[0]
    if isinstance(shape, set):
        return None if isinstance(value, str) and value in shape else ""
    if shape is float:  # The comparison also refuses NaN, and integers that no float can hold.
        return None if type(value) in (int, float) and abs(value) < 1e308 else ""
    if isinstance(shape, type):
        return None if type(value) is shape else ""
    if type(value) is not type(shape):
        return ""
    if isinstance(shape, list):
        parts = [(f"[{k}]", item, shape[0]) for k, item in enumerate(value)]
    elif str in shape:
        parts = [(f".{key}", item, shape[str]) for key, item in value.items()]
    else:
        fields = {
            name.rstrip("?"): own
            for name, own in shape.items()
            if name[-1] != "?" or name[:-1] in value
        }
        parts = [(f".{name}", value.get(name, ...), own) for name, own in fields.items()]
    found = ((place, _fault(item, own)) for place, item, own in parts)
    return next((place + fault for place, fault in found if fault is not None), None)


def _contradiction(model: dict[str, Any]) -> str | None:
    terms, products = terms_of(recipe_of(model)), model["products"]
    used = {part["term"] for parts in products.values() for part in parts}
    used |= model["coefficients"].keys() - products.keys()
    if len(set(terms)) < len(terms) or not used <= set(terms):
        return "columns"
    if model["coefficients"].keys() != model["per_sd"].keys():
        return "coefficients"
    if model["family"] == "binomial" and len(model.get("classes", ())) != 2:
        return "classes"
    return None
