"""Picks one point of a path, by folds or by a criterion."""

from parsimon.tuning.folds import Folds
from parsimon.tuning.tuner import CRITERIA, Choice, Tuning, tune

__all__ = ["CRITERIA", "Choice", "Folds", "Tuning", "tune"]
