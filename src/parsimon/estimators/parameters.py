"""Turning what users pass into what the lower layers take, with errors that name the cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import column_or_1d

from parsimon.designs import FAMILIES, Design, Family, Scaling
from parsimon.designs.distant import Columns, DistantDesign
from parsimon.estimators import chunked
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats
from parsimon.runtime.chunks import as_array, is_lazy
from parsimon.solvers.penalty import Effort


def number(value: Any, name: str, high: float = np.inf) -> float:
    """A finite number from zero to ``high``."""
    is_number = type(value) is float or (isinstance(value, Real) and not isinstance(value, bool))
    if not (is_number and 0 <= value <= high and value < np.inf):
        wanted = "a finite number of at least 0" if high == np.inf else f"a number from 0 to {high}"
        raise ValueError(f"{name} must be {wanted}, not {value!r}.")
    return float(value)


def positive(value: Any, name: str, high: float = np.inf) -> float:
    if number(value, name, high) == 0:
        raise ValueError(f"{name} must be above 0.")
    return float(value)


def share(value: Any, name: str) -> float:
    if positive(value, name, high=1) == 1:
        raise ValueError(f"{name} must be below 1.")
    return float(value)


def count(value: Any, name: str, low: int = 0, high: float = np.inf) -> int:
    is_whole = isinstance(value, int | Integral) and not isinstance(value, bool)
    if not (is_whole and low <= value <= high):
        wanted = f"of at least {low}" if high == np.inf else f"from {low} to {high:,}"
        raise ValueError(f"{name} must be a whole number {wanted}, not {value!r}.")
    return int(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}.")
    return value


def flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def n_jobs(value: Any) -> int | None:
    if value is not None and (not isinstance(value, int | Integral) or value == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, not {value!r}.")
    return None if value is None else int(value)


def alphas(values: Any) -> Floats | None:
    """A decreasing copy of the grid, if there is one."""
    if values is None:
        return None
    if np.isscalar(values):
        raise ValueError(f"alphas must be a sequence of penalty strengths, not {values!r}.")
    return np.sort(inputs.non_negative(values, "alphas"))[::-1].copy()


def candidates(value: Any, name: str) -> list[Any]:
    """One value, or several to tune over."""
    values = list(value) if np.ndim(value) else [value]
    if not values:
        raise ValueError(f"{name} must hold at least one value.")
    return values


def design(
    X: Any,
    y: Any,
    sample_weight: Any,
    standardize: Any,
    fit_intercept: Any,
    family: Any = "gaussian",
    offset: Any = None,
    groups: Any = None,
) -> Design:
    """For the binomial family the second of the classes counts as one."""
    scaling = Scaling(flag(standardize, "standardize"), flag(fit_intercept, "fit_intercept"))
    names = inputs.column_names(X)
    family = FAMILIES[choice(family, "family", FAMILIES)]
    if offset is not None and family is Family.GAUSSIAN:
        raise ValueError(
            "offset is for the Poisson and binomial families; here, subtract it from y."
        )
    X = as_array(X) if is_lazy(X) else X
    if chunked.is_streamed(X, family):
        vectors = {"y": y, "sample_weight": sample_weight, "offset": offset}
        streamed = chunked.streamed_design(X, vectors, scaling, names, family)
        streamed.row_groups = inputs.row_groups(groups, X.shape[0])
        return streamed
    kind = DistantDesign if is_lazy(X) else Design
    X = Columns(X) if is_lazy(X) else inputs.matrix(X)
    n = X.shape[0]
    classes = None
    if family is Family.BINOMIAL and y is not None:
        y = column_or_1d(y, warn=True)
        classes = inputs.classes(y)
        y = (y == classes[1]).astype(float)
    y = inputs.target(y, n)
    weights = inputs.row_weights(sample_weight, n)
    if family is not Family.GAUSSIAN:
        _check_outcomes(y, weights, family)
    offset = None if offset is None else inputs.offsets(offset, n)
    design = kind(X, y, weights, scaling, names, family, offset)
    design.row_groups = inputs.row_groups(groups, n)
    design.classes = classes
    return design


def _check_outcomes(y: Floats, weights: Floats | None, family: Family) -> None:
    present = y if weights is None else y[weights > 0]
    if family is Family.BINOMIAL and present.min() == present.max():
        raise ValueError("Only one class has a positive sample_weight, and two are needed.")
    if y.min() < 0:
        raise ValueError("The counts in y must not be negative.")
    if not present.any():
        raise ValueError("The counts in y are all zero, so no rate can be estimated.")


def effort(tol: Any, max_iter: Any, solver: Any) -> Effort:
    max_iter = count(max_iter, "max_iter", low=1)
    return Effort(number(tol, "tol"), max_iter, choice(solver, "solver", ("auto", "cd")))
