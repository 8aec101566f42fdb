"""What an improver, and a schedule, promises."""

import copy
import math

import numpy as np

from ..core import Choice
from ..core.arrays import Floats
from ..core.model import TOLERANCE
from . import strategies
from .promises import Example, NothingToCheck, promise, require
from .subject import Subject


def _ask(subject: Subject, example: Example) -> tuple[Choice, Choice, Floats]:
    """The choice as it was, as the improver left it, and the answer."""
    improver, task = subject.ready(example)
    choice = example.draw("choice", strategies.choices(task.actions, task.cells))
    given, out = copy.deepcopy(choice), np.zeros(task.actions)
    if hasattr(improver, "begin_episode"):
        improver.begin_episode(choice.episode, given.rng)
    returned = improver.probabilities(given, out)
    require(returned is None or out.any(), "It returned its answer instead of filling `out`.")
    return choice, given, out


@promise()
def check_distribution(subject: Subject, example: Example) -> None:
    """Its probabilities are non-negative and sum to 1, whatever the values and the episode."""
    out = _ask(subject, example)[2]
    require((out >= 0).all(), f"It gave {out.tolist()}.")
    require(abs(out.sum() - 1) <= TOLERANCE, f"It gave {out.tolist()}, whose sum is {out.sum()}.")


@promise()
def check_respects_mask(subject: Subject, example: Example) -> None:
    """It gives no probability to a masked action."""
    choice, _, out = _ask(subject, example)
    if choice.mask.all():
        raise NothingToCheck("No action was ever masked.")
    require((out[~choice.mask] == 0).all(), f"It gave {out.tolist()}.")


@promise()
def check_inputs_untouched(subject: Subject, example: Example) -> None:
    """It leaves the values, the counts and the mask as they are."""
    before, after, _ = _ask(subject, example)
    for name in ("values", "counts", "mask"):
        now = getattr(after, name)
        require(np.array_equal(getattr(before, name), now), f"It made {name} {now.tolist()}.")


@promise()
def check_finite(subject: Subject, example: Example) -> None:
    """It is a finite number at every point, and the same when asked again."""
    schedule, episode = subject.build(), example.draw("episode", strategies.lifetimes())
    visits = example.pick("visits", (0, episode // 2, episode))
    first, second = schedule.at(episode, visits), schedule.at(episode, visits)
    require(math.isfinite(first) and first == second, f"It gave {first}, and then {second}.")


CHECKS = (check_distribution, check_respects_mask, check_inputs_untouched)
SCHEDULE_CHECKS = (check_finite,)
