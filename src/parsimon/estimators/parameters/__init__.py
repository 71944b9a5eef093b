"""Turning what users pass into what the lower layers take, with errors that name the cause."""

from parsimon.estimators.parameters.data import design
from parsimon.estimators.parameters.settings import (
    alphas,
    candidates,
    choice,
    count,
    flag,
    n_jobs,
    number,
    positive,
    share,
    solver_options,
)

__all__ = [
    "alphas",
    "candidates",
    "choice",
    "count",
    "design",
    "flag",
    "n_jobs",
    "number",
    "positive",
    "share",
    "solver_options",
]
