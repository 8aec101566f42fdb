"""Detects, in a few microseconds, that a value has been replaced or modified since it was read."""

import functools
import itertools
import operator
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

T = TypeVar("T")


class ChangeDetector:
    """Remembers how each value was read, so that all can be read again and compared."""

    def __init__(self) -> None:
        self._getters: list[Callable[[], object]] = []
        self._values: list[object] = []
        self._attribute_getters: dict[int, Callable[[], tuple[object, ...]]] = {}
        self._attributes: list[object] = []
        self._kept: list[object] = []
        self._summaries: list[tuple[Callable[[Any], object], object, object]] = []

    def track(self, getter: Callable[..., T], *arguments: object) -> T:
        """Return `getter(*arguments)`. It has changed once that gives another object."""
        self._getters.append(functools.partial(getter, *arguments))
        self._values.append(value := getter(*arguments))
        return value

    def track_attributes(self, owner: object, names: Iterable[str]) -> None:
        """Like `track` of `getattr` for each name, but quicker to check."""
        if id(owner) not in self._attribute_getters:
            # Two more, since `attrgetter` gives a tuple only for several names.
            getter = functools.partial(operator.attrgetter("__class__", "__class__", *names), owner)
            self._attribute_getters[id(owner)] = getter
            self._attributes += getter()

    def keep(self, value: object) -> None:
        """Keep alive a value that cannot change."""
        self._kept.append(value)

    def track_content(self, summarise: Callable[[Any], T], value: object) -> T:
        """Return `summarise(value)`. It has changed once that gives an unequal result."""
        self._summaries.append((summarise, value, summary := summarise(value)))
        return summary

    def unchanged(self) -> bool:
        """Whether everything tracked is still as it was."""
        try:
            attributes = map(operator.call, self._attribute_getters.values())
            same = all(map(operator.is_, itertools.chain(*attributes), self._attributes))
            same = same and all(map(operator.is_, map(operator.call, self._getters), self._values))
            return same and all(summary(value) == old for summary, value, old in self._summaries)
        except (AttributeError, LookupError, ValueError):
            return False
