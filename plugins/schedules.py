"""Schedules. Each counts the agent's episodes or, with `per_cell`, those that visited the cell."""

import math
from collections.abc import Callable
from typing import Any, ClassVar, cast

import attrs

from ..core import Episode, Schedule, Table, compilable, flag, number, validated_field
from ..core.components import is_a


@compilable(strict=True)
@attrs.define
class Constant:
    """A value that never changes. A plain number stands for this schedule.

    Args:
        value: The value.
    """

    value: float = validated_field(0.0, number)

    def at(self, episode: int, visits: int) -> float:
        return self.value


@attrs.define
class FromStartToEnd:
    """A base for the schedules that move from one value towards another."""

    start: float = validated_field(1.0, number)
    end: float = validated_field(0.0, number)

    def between(self, left: float) -> float:
        """Exactly `start` when `left` is 1 and `end` when it is 0, and never outside them."""
        start, end = self.start, self.end
        return min(max(start * left + end * (1 - left), min(start, end)), max(start, end))


@compilable(strict=True)
@attrs.define
class Linear(FromStartToEnd):
    """A straight line from `start` to `end`, which then stays at `end`.

    Args:
        start: The first value.
        end: The last value.
        episodes: How many episodes the line lasts.
        per_cell: Whether to count only the episodes that visited the cell.
    """

    episodes: float = validated_field(1000, number, 1)
    per_cell: bool = validated_field(False, flag)

    tunable: ClassVar[dict[str, object]] = {"episodes": {"low": 30, "high": 100_000}}

    def at(self, episode: int, visits: int) -> float:
        done = (visits if self.per_cell else episode) / self.episodes
        return self.between(max(0.0, 1 - done))


@compilable(strict=True)
@attrs.define
class Exponential(FromStartToEnd):
    """After k episodes, `end` + (`start` - `end`) `rate` ** k.

    Args:
        start: The first value.
        end: The value that it approaches.
        rate: The share of the gap that each episode leaves.
        per_cell: Whether to count only the episodes that visited the cell.
    """

    rate: float = validated_field(0.999, number, 0, 1)
    per_cell: bool = validated_field(False, flag)

    tunable: ClassVar[dict[str, object]] = {"rate": [0.9, 0.97, 0.99, 0.997, 0.999, 0.9997, 0.9999]}

    def at(self, episode: int, visits: int) -> float:
        count = float(visits if self.per_cell else episode)
        return self.between(math.pow(self.rate, count))


@compilable(strict=True)
@attrs.define
class Decay(FromStartToEnd):
    """After k episodes, `end` + (`start` - `end`) / (1 + k / `scale`) ** `power`.

    Args:
        start: The first value.
        end: The value that it approaches.
        scale: The episodes after which the gap has halved, if `power` is 1.
        power: A lower one decays more slowly.
        per_cell: Whether to count only the episodes that visited the cell.
    """

    scale: float = validated_field(1000, number, 1e-9)
    power: float = validated_field(1.0, number, 0)
    per_cell: bool = validated_field(False, flag)

    tunable: ClassVar[dict[str, object]] = {
        "scale": {"low": 3.0, "high": 3000.0},
        "power": {"low": 0.3, "high": 1.5},
    }

    def at(self, episode: int, visits: int) -> float:
        count = visits if self.per_cell else episode
        left = self.scale / (self.scale + count)
        return self.between(left if self.power == 1 else math.pow(left, self.power))


def to_schedule(
    name: str, low: float = 0, high: float = math.inf
) -> Callable[[float | Schedule], Schedule]:
    """Make an attrs converter that takes a number or a schedule, and gives a schedule.

    Type checkers read a converter that is passed to `attrs.field`, and so let callers give either.

    Args:
        name: The option's name, for error messages.
        low: The lowest value that the schedule may take.
        high: The highest.

    Returns:
        The converter. It raises `InputError` for a value outside those bounds.
    """

    def convert(value: float | Schedule) -> Schedule:
        if not is_a("schedule", value):
            return Constant(number(name, value, low, high))
        schedule = cast(Schedule, value)
        for count in (0, 2**53):
            number(f"Every value of {name}", schedule.at(count, count), low, high)
        return schedule

    return convert


def scheduled(default: float, low: float = 0, high: float = math.inf) -> Any:
    """Declare an attrs field that takes a number or a schedule, and holds a schedule.

    Args:
        default: The option's default.
        low: The lowest value that the schedule may take.
        high: The highest.

    Returns:
        The field, with `to_schedule` as its converter.
    """

    def convert(value: float | Schedule, field: "attrs.Attribute[Schedule]") -> Schedule:
        return to_schedule(field.name, low, high)(value)

    return attrs.field(default=default, converter=attrs.Converter(convert, takes_field=True))


def _to_step_size(value: float | Schedule) -> float | Schedule:
    schedule = to_schedule("alpha", 0, 1)(value)
    return value if schedule is value else schedule.at(0, 0)


def _follow(estimator: object, field: object, alpha: float | Schedule) -> None:
    object.__setattr__(estimator, "alpha_at", to_schedule("alpha")(alpha).at)


def step_size_field(default: float, kw_only: bool = False) -> Any:
    """Declare the field `alpha` of a `StepSize`, which keeps a number or a schedule as given."""
    return attrs.field(default=default, kw_only=kw_only, converter=_to_step_size, validator=_follow)


@attrs.define(eq=False)
class StepSize:
    """A base for estimators with the book's step size `alpha`. An `alpha` of 0 stands for none."""

    alpha: float | Schedule = step_size_field(0.0)
    alpha_at: Callable[[int, int], float] = attrs.field(init=False, repr=False, eq=False)
    """The method `at` of `alpha` as a schedule."""

    def has_alpha(self) -> bool:
        return self.alpha_at(0, 0) > 0

    def step_size(self, table: Table, episode: Episode, t: int) -> float:
        return self.alpha_at(episode.number, int(table.visits[episode.cells[t]]))

    def move(self, table: Table, episode: Episode, t: int, target: float) -> None:
        """Q(S(t), A(t)) <- Q(S(t), A(t)) + alpha (target - Q(S(t), A(t)))."""
        table.move(episode.places[t], episode.actions[t], target, self.step_size(table, episode, t))
