"""Checks of single settings, each with an error that names the parameter."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from parsimon.runtime import inputs
from parsimon.solvers.options import Grid, SolverOptions

_MOST_ALPHAS = 100_000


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


def grid(alphas: Any, alpha_min_ratio: Any = None, max_size: Any = None) -> Grid:
    """``alphas`` is the grid in any order, the length of an automatic one, or None."""
    ratio = None if alpha_min_ratio is None else share(alpha_min_ratio, "alpha_min_ratio")
    max_size = None if max_size is None else count(max_size, "max_size")
    if alphas is None or isinstance(alphas, Integral):
        size = None if alphas is None else count(alphas, "alphas", 1, _MOST_ALPHAS)
        return Grid(None, size, ratio, max_size)
    if np.isscalar(alphas):
        raise ValueError(
            f"alphas must be a sequence of penalty strengths, or their number, not {alphas!r}."
        )
    if ratio is not None:
        raise ValueError("alpha_min_ratio is for an automatic grid, so give it no list of alphas.")
    return Grid(np.sort(inputs.non_negative(alphas, "alphas"))[::-1].copy(), max_size=max_size)


def candidates(value: Any, name: str) -> list[Any]:
    """One value, or several to tune over."""
    values = list(value) if np.ndim(value) else [value]
    if not values:
        raise ValueError(f"{name} must hold at least one value.")
    return values


def solver_options(tol: Any, max_iter: Any, solver: Any) -> SolverOptions:
    max_iter = count(max_iter, "max_iter", low=1)
    return SolverOptions(number(tol, "tol"), max_iter, choice(solver, "solver", ("auto", "cd")))
