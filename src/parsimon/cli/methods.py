"""An estimator from the name of a method and the options that were given for it."""

from dataclasses import replace
from typing import Any

from parsimon import families
from parsimon.estimators.registry import METHODS
from parsimon.families.base import Family
from parsimon.tables import Encoded

_COMPLEXITY = ("alpha", "size", "n_steps", "n_components")


def configure(method: str, settings: dict[str, Any], data: Encoded) -> Any:
    """``settings`` are parameters of the estimator. What the table implies is added to them."""
    model, settings = METHODS[method].make(), dict(settings)
    for name in settings:
        option = "--" + name.replace("_", "-")
        if not _takes(method, name):
            raise ValueError(f"{option} applies only to --method {_takers(name)}.")
        if name in _COMPLEXITY and "criterion" in settings:
            raise ValueError(
                f"Give {option} or --criterion, not both: a given {name} is not tuned."
            )
    if "keep" in settings:
        settings["keep"] = [j for name in settings["keep"] for j in data.positions(name)]
    if not data.family.is_quadratic:
        if not _takes(method, "family"):
            raise ValueError(
                f"--method {method} has no {data.family.name} form; use {_takers('family')}, "
                "or fit the target as a number with --family gaussian."
            )
        settings["family"] = data.family
    if METHODS[method].selects:
        if _takes(method, "feature_groups"):
            settings["feature_groups"] = data.groups
        elif len(data.terms) > data.owner.size:
            data.notes.append("This method takes a factor's levels one at a time.")
    return model.set_params(**settings)


def family_of(name: str | None, **settings: float) -> Family | None:
    """``settings`` are the family's own parameters."""
    family = None if name is None else families.named(name)
    for setting in settings:
        if not hasattr(family, setting):
            takers = (other for other in families.NAMES if hasattr(families.named(other), setting))
            option = " or ".join(takers).replace("_", "-")
            raise ValueError(f"--{setting} applies only to --family {option}.")
    return family and replace(family, **settings)


def _takes(method: str, parameter: str) -> bool:
    """Whether the method leaves this parameter to the user."""
    entry = METHODS[method]
    return parameter not in entry.preset and parameter in entry.make().get_params()


def _takers(parameter: str) -> str:
    """It loads every estimator, so it is for error messages only."""
    return ", ".join(method for method in METHODS if _takes(method, parameter))
