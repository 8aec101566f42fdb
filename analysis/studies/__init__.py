"""Variants of an experiment over many seeds, and the search for the best."""

from .results import StudyResults
from .study import Study
from .tuning import Tuning, TuningResults

__all__ = ["Study", "StudyResults", "Tuning", "TuningResults"]
