"""Turning what users pass into what the lower layers take, with errors that name the cause."""

import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import column_or_1d

from parsimon.designs import FAMILIES, Design, Family, Scaling
from parsimon.designs.distant import Columns, DistantDesign
from parsimon.estimators import chunked
from parsimon.runtime import inputs
from parsimon.runtime.arrays import Floats
from parsimon.runtime.chunks import as_array, is_lazy
from parsimon.solvers.path import CoefPath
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


def grid(alpha: Any, values: Any) -> Floats | None:
    """The one alpha if it is given, else any grid to tune over."""
    given = alphas(values)
    return given if alpha is None else np.array([number(alpha, "alpha")])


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
    names, family, classes = (
        inputs.column_names(X),
        FAMILIES[choice(family, "family", FAMILIES)],
        None,
    )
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
    kind, X = (DistantDesign, Columns(X)) if is_lazy(X) else (Design, inputs.matrix(X))
    n = X.shape[0]
    if family is Family.BINOMIAL and y is not None:
        classes = inputs.classes(y := column_or_1d(y, warn=True))
        y = (y == classes[1]).astype(float)
    y, weights = inputs.target(y, n), inputs.row_weights(sample_weight, n)
    present = y if weights is None or family is Family.GAUSSIAN else y[weights > 0]
    if family is Family.BINOMIAL and present.min() == present.max():
        raise ValueError("Only one class has a positive sample_weight, and two are needed.")
    if family is Family.POISSON and not (y.min() >= 0 and present.max() > 0):
        fault = (
            "are all zero, so no rate can be estimated" if y.min() >= 0 else "must not be negative"
        )
        raise ValueError(f"The counts in y {fault}.")
    offset = None if offset is None else inputs.offsets(offset, n)
    design = kind(X, y, weights, scaling, names, family, offset)
    design.row_groups, design.classes = inputs.row_groups(groups, n), classes
    return design


def effort(tol: Any, max_iter: Any, solver: Any) -> Effort:
    max_iter = count(max_iter, "max_iter", low=1)
    return Effort(number(tol, "tol"), max_iter, choice(solver, "solver", ("auto", "cd")))


def warn_unconverged(path: CoefPath, depth: int = 1) -> None:
    """``depth`` is how many of our functions lie between this one and the user."""
    what = "A fit made for tuning" if path.converged else "The fit"
    if path.n_iter is None:
        message = f"{what} ends early: rounding on nearly dependent columns hides its next step."
    else:
        gap = None if path.converged else path.dual_gap
        detail = "" if gap is None else f" (relative duality gap {gap.max():.1e})"
        message = (
            f"{what} did not converge{detail}, so coefficients may be wrong. "
            "Raise max_iter, or alpha if it is near zero."
        )
    warnings.warn(message, ConvergenceWarning, stacklevel=2 + depth)


def warn_unbounded(depth: int = 1) -> None:
    warnings.warn(
        "Unpenalized columns separate some rows perfectly, so their coefficients have no finite "
        "best value; they were stopped where predictions no longer change. A larger alpha, or a "
        "penalty on every column, gives a finite answer.",
        ConvergenceWarning,
        stacklevel=2 + depth,
    )
