"""What checks are written with: `define_check`, `Example`, `require` and `skip_if`."""

from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any, TypeVar

import attrs
import numpy as np
from hypothesis import strategies as st

from ..core import Choice, Episode

T = TypeVar("T")
Record = TypeVar("Record", Episode, Choice)
CHOICE_FIELDS = ("values", "counts", "mask", "variances", "cell", "episode", "visits", "step")


class CheckFailed(AssertionError):
    """The component breaks its contract on this example."""


class CheckSkipped(Exception):
    """This example does not test anything."""


class NothingPassed(Exception):
    """This example fails the check only if no other example passes it."""


class Undecided(BaseException):
    """The example has come to a choice that was not planned. The argument counts the options."""


def require(condition: object, message: str) -> None:
    """Fail the check unless `condition` is true. Unlike `assert`, it works under `python -O`."""
    if not condition:
        raise CheckFailed(message)


def skip_if(condition: object, reason: str) -> None:
    """Leave the example out if `condition` is true. A check with no example left is skipped."""
    if condition:
        raise CheckSkipped(reason)


@attrs.define
class Example:
    """Draws a check's inputs, and keeps them as text for the report."""

    data: st.DataObject | None
    """None in a check that only chooses."""
    size: int = 1
    """A bound for what it draws. It grows as examples pass, so that small failures come first."""
    notes: dict[str, str] = attrs.Factory(dict)
    cost: int = 1
    """For how many of the check's examples it counts. A slow one says more than 1."""
    planned: list[int] = attrs.Factory(list)
    """Without `data`, the index of the option that each call of `choose` is to take."""

    def draw(self, name: str, strategy: st.SearchStrategy[T]) -> T:
        """Draw from a Hypothesis strategy, and record the value."""
        return self.record(name, self.draw_unrecorded(strategy))

    def draw_unrecorded(self, strategy: st.SearchStrategy[T]) -> T:
        assert self.data is not None, "A check that draws must say how many examples it wants."
        return self.data.draw(strategy)

    def choose(self, name: str, simplest_first: Iterable[T]) -> T:
        """Take one of a few options, and record it."""
        options = list(simplest_first)
        if self.data is not None:
            return self.record(name, options[self.data.draw(st.integers(0, len(options) - 1))])
        if not self.planned:
            raise Undecided(len(options))
        return self.record(name, options[self.planned.pop(0)])

    def record(self, name: str, value: T) -> T:
        """Show the value in the report if this example fails."""
        self.notes[name] = text(value)
        return value


def arrays_of(record: Episode | Choice) -> dict[str, np.ndarray]:
    """The record's fields that are arrays, by name."""
    return {name: x for name, x in record._asdict().items() if isinstance(x, np.ndarray)}


def copy_arrays(record: Record) -> Record:
    """The record with arrays of its own, for a component that might write into them."""
    return record._replace(**{name: array.copy() for name, array in arrays_of(record).items()})


def text(value: Any) -> str:
    """A value as a report shows it."""
    if isinstance(value, Episode):
        return "\n".join(_in_words(value))
    if isinstance(value, Choice):
        return "\n".join(f"{name}: {text(getattr(value, name))}" for name in CHOICE_FIELDS)
    whole = str(value.tolist() if hasattr(value, "tolist") else value)
    return whole if len(whole) < 200 else f"{whole[:200]}..."


def _in_words(episode: Episode) -> Iterator[str]:
    """A sentence for each step. Masks and probabilities are given only where they are unusual."""
    steps = zip(episode.cells, episode.actions, episode.raw_rewards, episode.masks, strict=False)
    for t, (cell, action, reward, mask) in enumerate(steps):
        line = f"In state {cell}, action {action} pays {reward:.7g}."
        line += "".join(f" Action {other} is masked." for other in np.flatnonzero(~mask))
        behaviour, target = episode.behaviour[t], episode.target[t]
        if behaviour not in (0.5, 1 / mask.sum()) or target != behaviour:
            line += f" Action {action} had probability {behaviour:.3g}"
            line += "." if target == behaviour else f", and {target:.3g} under the target policy."
        yield line
    final = episode.places[-1, 0]
    yield "The episode ends." if episode.terminated else f"Time runs out in state {final}."


@attrs.frozen
class Check:
    """One property of a kind of component."""

    name: str
    description: str
    body: Callable[[Any, Example], None]
    examples: int | None
    """How many to draw. With None it only chooses, and every combination is tried."""
    needs: str | None = None
    """The capability that it is about. A component without that is skipped."""


def define_check(examples: int | None = None, needs: str | None = None) -> Callable[[Any], Check]:
    """Make `check_some_name(tested, example)` the check "some-name", described by its docstring."""

    def make(body: Any) -> Check:
        name = body.__name__.removeprefix("check_").replace("_", "-")
        about = body.__doc__ or f"See {name} in the manual."  # `python -OO` drops docstrings.
        return Check(name, " ".join(about.split()), body, examples, needs)

    return make


def checks_in(*modules: ModuleType) -> tuple[Check, ...]:
    """The checks that the modules define, in their order."""
    return tuple(x for module in modules for x in vars(module).values() if isinstance(x, Check))
