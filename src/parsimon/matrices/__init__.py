"""How X is held: dense, sparse, as moments, in groups or on Dask workers. No y, and no family."""

from parsimon.matrices.base import Block, Matrix, Response, Scaling, Scan, Thresholds
from parsimon.matrices.moments import MomentMatrix, Moments
from parsimon.matrices.packed import Packed
from parsimon.matrices.rows import RowMatrix, Weighting

__all__ = [
    "Block",
    "Matrix",
    "MomentMatrix",
    "Moments",
    "Packed",
    "Response",
    "RowMatrix",
    "Scaling",
    "Scan",
    "Thresholds",
    "Weighting",
]
