"""A run in a folder, and its summary."""

from .folder import Run
from .summary import summarize

__all__ = ["Run", "summarize"]
