"""One thing that an environment remembers, in a checkpoint and back in its place."""

import collections
import contextlib
import copy
import enum
import random
from collections.abc import Collection
from typing import Any

import attrs
import numpy as np

from ...core import CheckpointError
from ...envs.gymnasium.contents import CONTAINERS, Held, Path, is_hidden, look_at
from ...envs.gymnasium.standins import FILES
from ...envs.gymnasium.wrappers import stateless
from .state import Decoder, Encoder


def is_random(value: object) -> bool:
    return isinstance(value, np.random.Generator | np.random.RandomState | random.Random)


@attrs.frozen
class Entry:
    path: Path = attrs.field(converter=tuple)
    began: str | None
    """Its digest when the agent got the environment. None if it was not there."""
    digest: str | None
    """Its digest when it was saved. None if nothing can stand for it."""
    data: dict[str, Any]
    """Its `value`, or the `position` in a file that is read. Empty if it cannot be saved."""

    @classmethod
    def of(cls, path: Path, held: Held | None, began: str | None, encoder: Encoder) -> "Entry":
        if held is None or is_hidden(held) or held.parts is not None:
            return cls(path, began, None, {})
        value, data = held.value, {}
        if isinstance(value, FILES):
            data = {} if value.closed or value.writable() else {"position": value.tell()}
        elif held.plain or is_random(value) or isinstance(value, CONTAINERS | enum.Enum):
            with contextlib.suppress(CheckpointError):
                data = {"value": encoder.encode(value, "env")}
        return cls(path, began, held.digest, data)

    def name(self, layer: object) -> str:
        return ".".join([type(layer).__name__, *self.path])

    def is_in(self, now: dict[Path, Held]) -> bool:
        """Whether the layer has it already, or has declared that it does not matter."""
        if self.path[0] in stateless(now[()].value):
            return True
        return self.path in now and now[self.path].digest == self.digest

    def put(self, now: dict[Path, Held], decoder: Decoder, linked: bool = False) -> bool:
        """Whether it could be put back just as it was. What is `linked` is changed in place."""
        whole, key = now.get(self.path[:-1]), self.path[-1]
        if whole is None or whole.parts is None or not self.data or key.startswith("__"):
            return False
        present: Any = whole.parts.get(key)
        if key in whole.parts and look_at(present).digest == self.digest:
            return True
        try:
            if "position" in self.data:
                present.seek(self.data["position"])
                return True
            # A deque's length or a Counter's class comes from the one that is there.
            like = present if is_random(present) else _emptied(present)
            value = decoder.decode(self.data["value"], like)
            if not (linked and _refill(present, value)):
                _assign(whole.value, key, value, present)
        except (CheckpointError, AttributeError, TypeError):
            return False
        return is_random(value) or look_at(value).digest == self.digest


def links(paths: Collection[Path], now: dict[Path, Held]) -> set[Path]:
    """Those that are one object with another of them, or the array that another is a view of.

    Anything else is replaced, not refilled: it may be a row of a data set.
    """
    values = {path: now[path].value for path in paths if path in now}
    counts = collections.Counter(id(value) for value in values.values())
    counts.update(id(v.base) for v in values.values() if isinstance(v, np.ndarray))
    others = {id(held.value) for path, held in now.items() if path not in values}
    owners = {p: v for p, v in values.items() if not isinstance(v, np.ndarray) or v.base is None}
    return {
        path for path, value in owners.items() if counts[id(value)] > 1 and id(value) not in others
    }


def _emptied(present: Any) -> Any:
    if isinstance(present, dict | collections.deque):
        present = copy.copy(present)
        present.clear()
        return present
    return present if isinstance(present, enum.Enum) or hasattr(present, "_make") else None


def _refill(present: Any, value: Any) -> bool:
    if type(present) is not type(value):
        return False
    if isinstance(value, np.ndarray) and (present.shape, present.dtype) == (
        value.shape,
        value.dtype,
    ):
        present[...] = value
    elif isinstance(value, list | collections.deque | dict | set):
        present.clear()
        (present.update if isinstance(value, dict | set) else present.extend)(value)
    else:
        return False
    return True


def _assign(whole: Any, key: str, value: object, present: object) -> None:
    try:
        if isinstance(whole, dict):
            whole[list(whole)[int(key)]] = value
        elif isinstance(whole, list | collections.deque):
            whole[int(key)] = value
        elif value is not present:
            setattr(whole, key, value)
    except AttributeError:  # What is frozen can only have changed in place.
        if not _refill(present, value):
            raise
