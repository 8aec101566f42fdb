"""Moved to `folders`."""

from ..folders import TUNING

RECORD = TUNING.record
