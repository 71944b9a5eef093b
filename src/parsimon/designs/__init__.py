"""The user's data as a `Design`, and the `Problem` that each weighting of its rows poses."""

from parsimon.designs.design import Design, Fold
from parsimon.designs.interactions import Interactions
from parsimon.designs.memory import MemoryDesign
from parsimon.designs.problem import Problem

__all__ = ["Design", "Fold", "Interactions", "MemoryDesign", "Problem"]
