"""What a saved model must hold. Only reading one needs this, so only that loads pydantic."""

import json
from typing import Annotated, Any, NotRequired, TypedDict

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, with_config

from parsimon.tables.recipe import Categorical, Date, Number, record_of
from parsimon.tables.target import ClassType

# Other keys are the details of one method or another, which are shown and never computed with.
_CHECKED = ConfigDict(strict=True, allow_inf_nan=False, extra="ignore")


class Part(TypedDict):
    term: str
    center: float


class HeldOut(TypedDict):
    se: float
    folds: int


class SquaredError(HeldOut):
    rmse: float
    baseline_rmse: float


class Deviance(HeldOut):
    deviance: float
    baseline_deviance: float


class Model(TypedDict):
    """All that predicting needs."""

    method: str
    target: str
    family: str
    classes: NotRequired[list[str]]
    class_type: NotRequired[ClassType]
    selected: list[str]
    coefficients: dict[str, float]
    per_sd: dict[str, float]
    intercept: float
    columns: list[Annotated[Number | Categorical | Date, Field(discriminator="kind")]]
    products: dict[str, list[Part]]
    identifiers: list[str]
    dates: list[str]
    held_out: SquaredError | Deviance


class Rival(TypedDict):
    method: str
    error: float
    se: float
    size: float
    stability: float | None
    seconds: float | None


class Curve(TypedDict):
    size: list[int]
    error: list[float]


class Calibration(TypedDict):
    predicted: list[float]
    actual: list[float]


class Described(TypedDict):
    column: str
    kind: str
    missing: float
    values: str
    left_out: str | None
    remarks: str


@with_config(_CHECKED)
class Answer(Model):
    rows_used: int
    columns_offered: int
    notes: list[str]
    warnings: list[str]
    description: NotRequired[list[Described]]
    frequency: NotRequired[dict[str, float]]
    term_frequency: NotRequired[dict[str, float]]
    runners_up: NotRequired[dict[str, float]]
    stand_ins: NotRequired[dict[str, dict[str, float]]]
    look_alikes: NotRequired[list[str]]
    forced: NotRequired[list[str]]
    accuracy: NotRequired[float]
    comparison: NotRequired[list[Rival]]
    curves: NotRequired[dict[str, Curve]]
    calibration: NotRequired[Calibration]
    dense: NotRequired[Model]


_ADAPTER = TypeAdapter(Answer)


class DamageError(ValueError):
    """Its text is the place that is missing or wrong."""


def checked(answer: dict[str, Any]) -> dict[str, Any]:
    """The answer, with every field of its steps filled in."""
    try:
        valid: Any = _ADAPTER.validate_json(json.dumps(answer))
    except ValidationError as error:
        raise DamageError(".".join(map(str, error.errors()[0]["loc"])) or "its text") from None
    for model, own in ((answer, valid), (answer.get("dense"), valid.get("dense"))):
        if model is not None:
            model["columns"] = [record_of(step) for step in own["columns"]]
    return answer
