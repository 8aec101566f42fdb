"""Notices that something has been replaced or changed, in a few microseconds."""

import functools
import operator
from collections.abc import Callable
from typing import Any


class Watch:
    def __init__(self) -> None:
        self._readers: list[Callable[[], object]] = []
        self._values: list[object] = []
        self._contents: list[tuple[Callable[[Any], object], object, object]] = []

    def read(self, reader: Callable[..., Any], *where: Any) -> Any:
        """`reader(*where)`, which is to go on giving the very same object."""
        self._readers.append(functools.partial(reader, *where))
        self._values.append(value := reader(*where))
        return value

    def content(self, reader: Callable[[Any], object], held: object) -> object:
        """`reader(held)`, which is to go on giving an equal one."""
        self._contents.append((reader, held, content := reader(held)))
        return content

    def sees_no_change(self) -> bool:
        try:
            same = all(map(operator.is_, map(operator.call, self._readers), self._values))
            return same and all(reader(held) == then for reader, held, then in self._contents)
        except (AttributeError, LookupError, ValueError):
            return False
