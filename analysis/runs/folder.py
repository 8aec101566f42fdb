"""Moved to `folders` and `runs.run`."""

from ..folders import RUN
from .run import Run

EXPERIMENT = RUN.record
__all__ = ["EXPERIMENT", "Run"]
