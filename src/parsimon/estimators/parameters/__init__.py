"""Turning what users pass into what the lower layers take, with errors that name the cause."""

from parsimon.estimators.parameters.data import design, plain_design, scaling
from parsimon.estimators.parameters.settings import (
    candidates,
    choice,
    count,
    flag,
    grid,
    n_jobs,
    number,
    positive,
    share,
    solver_options,
)

__all__ = [
    "candidates",
    "choice",
    "count",
    "design",
    "flag",
    "grid",
    "n_jobs",
    "number",
    "plain_design",
    "positive",
    "scaling",
    "share",
    "solver_options",
]
