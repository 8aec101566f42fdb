"""Moved to `jobs`."""

from .jobs import RunResult as Outcome
from .jobs import usual_threshold

__all__ = ["Outcome", "usual_threshold"]
