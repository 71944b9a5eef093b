"""Exact, fast variable selection and penalized regression."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from parsimon.estimators.linear import ElasticNet, Lasso, Ridge
    from parsimon.estimators.paths import lasso_path
    from parsimon.solvers.path import CoefPath
    from parsimon.tuning import Tuning

__version__ = "0.1.0"
__all__ = ["CoefPath", "ElasticNet", "Lasso", "Ridge", "Tuning", "lasso_path"]

# Names load on first use, so that importing the package costs no Numba or scikit-learn.
_HOMES = {
    "CoefPath": "solvers.path",
    "ElasticNet": "estimators.linear",
    "Lasso": "estimators.linear",
    "Ridge": "estimators.linear",
    "Tuning": "tuning",
    "lasso_path": "estimators.paths",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'parsimon' has no attribute {name!r}")
    globals()[name] = value = getattr(import_module(f"parsimon.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return __all__
