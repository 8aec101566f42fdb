"""Checks of a schedule."""

import math

from . import strategies
from .checks import Example, define_check, require
from .component import ComponentUnderTest


@define_check(100)
def check_finite(tested: ComponentUnderTest, example: Example) -> None:
    """It is a finite number at every point, and the same when asked again."""
    schedule, episode = tested.build(), example.draw("episode", strategies.lifetimes())
    visits = example.choose("visits", (0, episode // 2, episode))
    first, second = schedule.at(episode, visits), schedule.at(episode, visits)
    require(math.isfinite(first) and first == second, f"It gave {first}, and then {second}.")
