"""Two ways to look for the smallest example on which a check fails."""

import contextlib
import random
from collections.abc import Callable, Iterable, Sequence

import attrs
import hypothesis
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from .checks import CheckFailed, Example, T

LARGEST_SIZE = 24
SHRINKS = 200
"""How many smaller examples are tried after a failure. Later tries seldom gain anything."""
EXAMPLE_BYTES = 2**16


@attrs.define
class _EnumeratedExample(Example):
    """Takes the options at the `wanted` indices, and after those the first of each."""

    wanted: Sequence[int] = ()
    made: list[tuple[int, int]] = attrs.Factory(list)

    def choose(self, name: str, simplest_first: Iterable[T]) -> T:
        options, turn = list(simplest_first), len(self.made)
        index = self.wanted[turn] if turn < len(self.wanted) else 0
        self.made.append((index, len(options)))
        return self.record(name, options[index])


def try_all(passes: Callable[[Example], bool]) -> None:
    """Every combination of choices, the simplest first, so that a failure needs no shrinking."""
    example = _EnumeratedExample(None)
    while passes(example):
        made = example.made
        while made and made[-1][0] + 1 == made[-1][1]:
            made.pop()
        if not made:
            return
        example = _EnumeratedExample(
            None, wanted=[*(index for index, _ in made[:-1]), made[-1][0] + 1]
        )


class _StopShrinking(BaseException):
    """Hypothesis would take an `Exception` for one more failure."""


def try_random(passes: Callable[[Example], bool], count: int) -> None:
    """Try seeded draws, and then ever smaller ones like the first that fails.

    Hypothesis makes the examples from our own random bytes. Left to itself it would mix in numbers
    from whatever source files are imported, and a verdict could differ between two programs.
    """
    shrinks = spent = 0

    @hypothesis.settings(
        database=InMemoryExampleDatabase(),  # It carries a failure over to the shrinker.
        derandomize=False,
        deadline=None,
        phases=[hypothesis.Phase.reuse, hypothesis.Phase.shrink],
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),  # pyright: ignore[reportArgumentType]
        verbosity=hypothesis.Verbosity.quiet,
    )
    @hypothesis.given(st.data())
    def test(data: st.DataObject) -> None:
        nonlocal shrinks, spent
        if shrinks > SHRINKS:
            raise _StopShrinking
        shrinks += shrinks > 0
        if not passes(example := Example(data, 1 + LARGEST_SIZE * spent // count)):
            raise CheckFailed
        spent += 0 if shrinks else example.cost - 1

    rng = random.Random(0)
    try:
        while (spent := spent + 1) <= count:
            test.hypothesis.fuzz_one_input(rng.randbytes(EXAMPLE_BYTES))  # pyright: ignore[reportFunctionMemberAccess]
    except CheckFailed:
        shrinks = 1
        # It ends in the failure again, or in Hypothesis's complaint that it does not repeat.
        with contextlib.suppress(_StopShrinking, Exception):
            test()
