"""The losses. Wherever ``family`` is asked for, give one of these objects or its name."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsimon.families.base import Family as Family

NAMES = ("gaussian", "binomial", "poisson", "gamma", "tweedie", "negative_binomial", "huber")
"""Each is a module here, whose class has the same name in capitalized words."""

# They load on first use, so that the command line can list them without NumPy.
_MODULES = {name.title().replace("_", ""): name for name in NAMES} | {"Family": "base"}
__all__ = list(_MODULES)


def named(family: Any) -> Family:
    """The family itself, or the one of that name with its default parameters."""
    if isinstance(family, str) and family.replace("-", "_") in NAMES:
        return _default(family)
    if isinstance(family, __getattr__("Family")):
        return family
    raise ValueError(
        f"family must be one of {', '.join(map(repr, NAMES))}, or an object from "
        f"parsimon.families, not {family!r}."
    )


@cache
def _default(name: str) -> Family:
    return __getattr__(name.title().replace("-", "").replace("_", ""))()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'parsimon.families' has no attribute {name!r}")
    if name not in globals():
        globals()[name] = getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
