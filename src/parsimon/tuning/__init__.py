"""Picks one point of a path, by folds or by a criterion."""

from parsimon.tuning.criteria import Criterion
from parsimon.tuning.folds import Folds
from parsimon.tuning.tuner import CRITERIA, Choice, Tuning, tune

__all__ = ["CRITERIA", "Choice", "Criterion", "Folds", "Tuning", "tune"]
