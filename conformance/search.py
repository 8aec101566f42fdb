"""Two ways to look for the smallest example on which a check fails."""

import contextlib
import random
from collections.abc import Callable, Sequence

import hypothesis
from hypothesis import strategies as st
from hypothesis.database import InMemoryExampleDatabase

from .checks import CheckFailed, Example, Undecided

LARGEST_SIZE = 24
SHRINKS = 200
"""How many smaller examples are tried after a failure. Later tries seldom gain anything."""
EXAMPLE_BYTES = 2**16


def try_all(passes: Callable[[Example], bool], planned: Sequence[int] = ()) -> bool:
    """Try every combination of choices that begins as `planned`, and return whether all passed.

    The simplest come first, so a failure needs no shrinking.
    """
    try:
        return passes(Example(None, planned=list(planned)))
    except Undecided as choice:
        return all(try_all(passes, [*planned, index]) for index in range(choice.args[0]))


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
