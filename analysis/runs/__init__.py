"""A run in a folder, and its summary."""

from .run import Run
from .summary import summarize

__all__ = ["Run", "summarize"]
