"""How X is held: dense, sparse or as moments. A solver sees only `Problem` and `Block`."""

from parsimon.designs.design import Design, Fold
from parsimon.designs.glm import GlmProblem
from parsimon.designs.interactions import Interactions
from parsimon.matrices.base import Block, Problem, Scaling, Scan, Thresholds
from parsimon.matrices.moments import MomentProblem
from parsimon.matrices.packed import Packed
from parsimon.matrices.rows import RowProblem
from parsimon.runtime.families import FAMILIES, Family

__all__ = [
    "FAMILIES",
    "Block",
    "Design",
    "Family",
    "Fold",
    "GlmProblem",
    "Interactions",
    "MomentProblem",
    "Packed",
    "Problem",
    "RowProblem",
    "Scaling",
    "Scan",
    "Thresholds",
]
