"""Two ways to look for the smallest example on which a promise breaks."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any
from unittest import mock

import attrs
import hypothesis
from hypothesis import strategies as st
from hypothesis.internal.conjecture import providers

from .promises import Broken, Example

SHRINKS = 100
"""How many smaller examples are tried after a failure. Later tries seldom gain anything."""


@attrs.define
class _Listed(Example):
    """Makes the picks that it is told to, and then the simplest."""

    wanted: Sequence[int] = ()
    made: list[tuple[int, int]] = attrs.Factory(list)

    def pick(self, name: str, simplest_first: Any) -> Any:
        options, turn = list(simplest_first), len(self.made)
        index = self.wanted[turn] if turn < len(self.wanted) else 0
        self.made.append((index, len(options)))
        return self.note(name, options[index])


def try_all(holds: Callable[[Example], bool]) -> None:
    """Every combination of picks, the simplest first, so that a failure needs no shrinking."""
    example = _Listed(None)
    while holds(example):
        made = example.made
        while made and made[-1][0] + 1 == made[-1][1]:
            made.pop()
        if not made:
            return
        example = _Listed(None, wanted=[*(index for index, _ in made[:-1]), made[-1][0] + 1])


class _Enough(BaseException):
    """Hypothesis would take an `Exception` for one more failure."""


def try_some(holds: Callable[[Example], bool], count: int) -> None:
    """Seeded draws, and then ever smaller ones like the first that fails."""
    shrinks = 0

    @hypothesis.settings(
        max_examples=count,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),  # pyright: ignore[reportArgumentType]
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.data())
    def test(data: st.DataObject) -> None:
        nonlocal shrinks
        if shrinks > SHRINKS:
            raise _Enough
        shrinks += shrinks > 0
        if not holds(Example(data)):
            shrinks = shrinks or 1
            raise Broken

    try:
        with contextlib.suppress(_Enough), _without_local_constants():
            test()
    except Exception:  # The failure, or Hypothesis's complaint that it does not repeat.
        if not shrinks:
            raise


def _without_local_constants() -> Any:
    """Hypothesis would read every imported source file for numbers to try. That is slow, and would
    make the examples depend on what else has been imported."""
    none = getattr(providers, "Constants", None)
    return mock.patch.object(providers, "_get_local_constants", none, create=True)
