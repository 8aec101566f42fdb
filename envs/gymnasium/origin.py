"""The former name of `Baseline`, until nothing imports it from here."""

from ..contents import Baseline as Origin

__all__ = ["Origin"]
