"""The former home of `CopyError`, until nothing imports it from here."""

from ..copying import CopyError

__all__ = ["CopyError"]
