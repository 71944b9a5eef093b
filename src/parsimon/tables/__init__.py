"""A file becomes named columns, one rule gives each its kind, and those become terms."""

from parsimon.tables.encode import Encoded, encode
from parsimon.tables.formats.options import ReadOptions
from parsimon.tables.frames import frame_of
from parsimon.tables.hints import Hints
from parsimon.tables.read import read_table

__all__ = ["Encoded", "Hints", "ReadOptions", "encode", "frame_of", "read_table"]
