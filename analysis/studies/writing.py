"""Moved to `folders`."""

from ..folders import STUDY

RECORD = STUDY.record
