"""Variants of an experiment, over many seeds."""

from .results import StudyResults
from .study import Study

__all__ = ["Study", "StudyResults"]
