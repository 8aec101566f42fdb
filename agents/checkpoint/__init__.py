"""Saving and loading. docs/checkpoints.md describes the format.

`archive` is the file, `state` turns objects into JSON and arrays, `saving` and `loading` apply both
to an agent, and `migrations` brings an older file up to date.
"""

from .loading import load
from .saving import save
from .state import Decoder, Encoder

__all__ = ["Decoder", "Encoder", "load", "save"]
