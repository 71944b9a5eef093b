"""A file becomes named columns, and those become numbers."""

from parsimon.tables.encode import Encoded, encode
from parsimon.tables.read import frame_of, read_table

__all__ = ["Encoded", "encode", "frame_of", "read_table"]
