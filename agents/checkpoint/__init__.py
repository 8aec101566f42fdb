"""Saving and loading. docs/checkpoints.md describes the format.

`archive` is the file, `state` turns objects into JSON and arrays, and `saving` applies both to
an agent.
"""

from .saving import load, save

__all__ = ["load", "save"]
