"""Variants of an experiment over many seeds, and the search for the best."""

from .results import StudyResults
from .study import Study
from .tuned import TuningResults
from .tuning import Tuning

__all__ = ["Study", "StudyResults", "Tuning", "TuningResults"]
