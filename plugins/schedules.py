"""Schedules. Each counts the agent's episodes or, with `per_cell`, those that visited the cell."""

import math
from typing import Any

import attrs

from ..core import Schedule, compilable
from ..core.kinds import is_a
from ..core.validation import flag, number, validated_field


@compilable
@attrs.define
class Constant:
    """Always `value`. A plain number stands for this."""

    value: float = validated_field(0.0, number)

    def at(self, episode: int, visits: int) -> float:
        return self.value


@compilable
@attrs.define
class Linear:
    """From `start` to `end` in a straight line over `episodes`, then `end`."""

    start: float = validated_field(1.0, number)
    end: float = validated_field(0.0, number)
    episodes: float = validated_field(1000, number, 1)
    per_cell: bool = validated_field(False, flag)

    def at(self, episode: int, visits: int) -> float:
        done = (visits if self.per_cell else episode) / self.episodes
        return _between(self.start, self.end, max(0.0, 1 - done))


@compilable
@attrs.define
class Exponential:
    """From `start` towards `end`; the gap shrinks by the factor `rate` each episode."""

    start: float = validated_field(1.0, number)
    end: float = validated_field(0.0, number)
    rate: float = validated_field(0.999, number, 0, 1)
    per_cell: bool = validated_field(False, flag)

    def at(self, episode: int, visits: int) -> float:
        count = float(visits if self.per_cell else episode)
        return _between(self.start, self.end, math.pow(self.rate, count))


@compilable
@attrs.define
class Decay:
    """From `start` towards `end` with no deadline.

    The gap is divided by (1 + episodes / `scale`) ** `power`.
    """

    start: float = validated_field(1.0, number)
    end: float = validated_field(0.0, number)
    scale: float = validated_field(1000, number, 1e-9)
    power: float = validated_field(1.0, number, 0)
    per_cell: bool = validated_field(False, flag)

    def at(self, episode: int, visits: int) -> float:
        count = visits if self.per_cell else episode
        left = self.scale / (self.scale + count)
        return _between(
            self.start, self.end, left if self.power == 1 else math.pow(left, self.power)
        )


def _between(start: float, end: float, left: float) -> float:
    """Exactly `start` when `left` is 1 and `end` when it is 0, and never outside them."""
    return min(max(start * left + end * (1 - left), min(start, end)), max(start, end))


def scheduled(default: float, low: float = 0, high: float = math.inf) -> Any:
    """An attrs field that takes a number or a schedule, and always holds a schedule."""

    def convert(value: float | Schedule, field: "attrs.Attribute[Any]") -> Schedule:
        if not is_a("schedule", value):
            return Constant(number(field.name, value, low, high))
        schedule: Any = value
        for count in (0, 2**53):
            number(f"Every value of {field.name}", schedule.at(count, count), low, high)
        return schedule

    return attrs.field(default=default, converter=attrs.Converter(convert, takes_field=True))
