"""The saved form of a model: plain JSON with a format version."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import parsimon
from parsimon import families
from parsimon.runtime.files import replacing
from parsimon.tables import Encoded, recipe
from parsimon.tables.recipe import Step
from parsimon.tables.target import typed

FORMAT, VERSION = "parsimon model", 2
_MOST_BYTES = 1_000_000_000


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
    classes = {}
    if data.response and data.response.classes:
        classes = {"classes": data.response.classes, "class_type": data.response.class_type}
    return {
        "target": data.target,
        "family": data.family.name,
        **classes,
        "selected": list(used),
        "coefficients": dict(zip(terms, map(float, coefficients), strict=True)),
        "per_sd": dict(zip(terms, map(float, per_sd), strict=True)),
        "intercept": float(intercept),
        "columns": [recipe.record_of(step) for step in data.recipe if step.name in used],
        "products": products,
        "identifiers": data.identifiers,
        "dates": data.dates,
    }


def recipe_of(answer: dict[str, Any]) -> list[Step]:
    return [recipe.step_of(record) for record in answer["columns"]]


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
    from parsimon.selection import schema

    try:
        if type(version) is not int or version < 1:
            raise schema.DamageError("format_version")
        for migrate in _MIGRATIONS[version - 1 :]:
            answer = migrate(answer)
        answer = schema.checked(answer)
        if place := _contradiction(answer) or _contradiction(answer.get("dense", answer)):
            raise schema.DamageError(place)
    except schema.DamageError as error:
        raise ValueError(f"{path} is damaged: {error} is missing or wrong.") from None
    return answer


def _from_format_1(model: Any) -> Any:
    """It knew numbers and factors, matched levels loosely, and predicted classes as text.

    Whatever is not as that format had it is left for the schema to name.
    """
    if not isinstance(model, dict) or not isinstance(model.get("columns"), list):
        return model
    steps = []
    for step in model["columns"]:
        if isinstance(step, dict) and "fill" in step:
            step = step | {"kind": "number", "decimal": None}
        elif isinstance(step, dict):
            step = step | {"kind": "factor", "matching": "format-1", "commonest": step.get("base")}
        steps.append(step)
    model = model | {"columns": steps, "dates": []}
    if "classes" in model:
        model["class_type"] = "text"
    if "dense" in model:
        model["dense"] = _from_format_1(model["dense"])
    return model


_MIGRATIONS = [_from_format_1]  # Each leads from one version to the next.


def _contradiction(model: dict[str, Any]) -> str | None:
    """A field that is of the right type, and cannot be right beside the others."""
    steps, products = recipe_of(model), model["products"]
    terms = recipe.terms_of(steps)
    used = {part["term"] for parts in products.values() for part in parts}
    used |= model["coefficients"].keys() - products.keys()
    if len(set(terms)) < len(terms) or not used <= set(terms) or not all(map(_is_sound, steps)):
        return "columns"
    if model["coefficients"].keys() != model["per_sd"].keys():
        return "coefficients"
    if model["family"] not in families.NAMES:
        return "family"
    if families.named(model["family"]).is_classification:
        try:
            return None if typed(model["classes"], model["class_type"]).size == 2 else "classes"
        except KeyError, IndexError, ValueError:
            return "classes"
    return None


def _is_sound(step: Step) -> bool:
    return not isinstance(step, recipe.Categorical) or step.commonest in (step.base, *step.levels)
