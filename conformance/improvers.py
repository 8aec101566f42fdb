"""What an improver, and a schedule, promises."""

import copy
import math
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..core import Choice
from ..core.arrays import Floats
from ..core.capabilities import BeginsEpisodes, HasMarginal, implements
from ..core.model import TOLERANCE
from . import strategies
from .promises import Example, NothingToCheck, promise, require
from .subject import Subject

DRAWS, SLACK = 200, 0.2
"""An improver that draws is averaged over so many draws, and may then be off by so much."""


def _begin(improver: object, choice: Choice) -> None:
    if implements(improver, BeginsEpisodes):
        improver.begin_episode(choice.episode, choice.rng)


def _ask(subject: Subject, example: Example, **among: Any) -> tuple[Choice, Choice, Floats]:
    """The choice as it was, as the improver left it, and the answer."""
    improver, task = subject.ready(example, **among)
    choice = example.draw("choice", strategies.choices(task.actions, task.cells))
    given, out = copy.deepcopy(choice), np.zeros(task.actions)
    _begin(improver, given)
    returned = improver.probabilities(given, out)
    require(returned is None or out.any(), "It returned its answer instead of filling `out`.")
    return choice, given, out


@promise(100)
def check_distribution(subject: Subject, example: Example) -> None:
    """Its probabilities are non-negative and sum to 1, whatever the values and the episode."""
    out = _ask(subject, example)[2]
    require((out >= 0).all(), f"It gave {out.tolist()}.")
    require(abs(out.sum() - 1) <= TOLERANCE, f"It gave {out.tolist()}, whose sum is {out.sum()}.")


@promise(60)
def check_respects_mask(subject: Subject, example: Example) -> None:
    """It gives no probability to a masked action."""
    choice, _, out = _ask(subject, example, actions=(2, 3, 4, 7))
    if choice.mask.all():
        raise NothingToCheck("No action was ever masked.")
    require((out[~choice.mask] == 0).all(), f"It gave {out.tolist()}.")


@promise(30)
def check_inputs_untouched(subject: Subject, example: Example) -> None:
    """It leaves the arrays of its `choice` as they are."""
    before, after, _ = _ask(subject, example, actions=(2, 3, 7))
    for name in ("values", "counts", "mask", "variances", "cells", "observation"):
        now = getattr(after, name)
        require(np.array_equal(getattr(before, name), now), f"It made {name} {now.tolist()}.")


def _on_average(improver: Any, choice: Choice) -> tuple[Floats, float]:
    """Its probabilities over its own draws, and how far off they may be."""
    total, rng = np.zeros(len(choice.values)), np.random.default_rng(0)
    unused, improver = rng.bit_generator.state, copy.deepcopy(improver)
    for _ in range(DRAWS):
        given = choice._replace(values=choice.values.copy(), mask=choice.mask.copy(), rng=rng)
        _begin(improver, given)
        improver.probabilities(given, out := np.zeros_like(total))
        if rng.bit_generator.state == unused:
            return out, 1e-9
        total += out
    return total / DRAWS, SLACK


def _plain_choice(subject: Subject, example: Example) -> tuple[Any, Choice]:
    """Every action is legal and as well known as the others, and no two values are equal."""
    improver, task = subject.ready(example, actions=(3, 2, 4))
    values = st.lists(st.integers(-9, 9), min_size=task.actions, max_size=task.actions, unique=True)
    age, ones = example.pick("episodes so far", (10**5, 100, 1)), np.ones(task.actions)
    shift = example.untold(st.sampled_from([-10.0, 0.0, 10.0]))
    values = example.note("values", shift + np.array(example.untold(values)))
    rng, cells = np.random.default_rng(0), np.zeros(1, np.int64)
    row = np.zeros(len(task.axes))
    return improver, Choice(0, values, age * ones, ones > 0, age, age, rng, ones / age, cells, row)


@promise(25)
def check_prefers_better(subject: Subject, example: Example) -> None:
    """Other things equal, an action is no less likely for having the best value, nor the best
    action for having a rival masked."""
    improver, choice = _plain_choice(subject, example)
    values, best, worst = choice.values, choice.values.argmax(), choice.values.argmin()
    usual, slack = _on_average(improver, choice)
    swapped = values.copy()
    swapped[[best, worst]] = values[[worst, best]]
    as_worst, more = _on_average(improver, choice._replace(values=swapped))
    require(
        usual[best] >= as_worst[best] - max(slack, more),
        f"Action {best} gets {usual[best]:.3g} as the best, and {as_worst[best]:.3g} as the worst.",
    )
    masked, more = _on_average(improver, choice._replace(mask=values > values[worst]))
    require(
        masked[best] >= usual[best] - max(slack, more),
        f"The best action, {best}, gets {usual[best]:.3g}, and only {masked[best]:.3g} once action "
        f"{worst} is masked. Is a masked action's value taken to be 0?",
    )


@promise(25)
def check_marginal(subject: Subject, example: Example) -> None:
    """Its `marginal` is a distribution over the legal actions: the mean of its own draws."""
    if not implements(subject.build(), HasMarginal):
        raise NothingToCheck("It has no `marginal`.")
    improver, choice = _plain_choice(subject, example)
    choice = choice._replace(mask=example.draw("mask", strategies.masks(len(choice.mask))))
    asked, out = copy.deepcopy(improver), np.zeros(len(choice.mask))
    _begin(asked, choice)
    asked.marginal(copy.deepcopy(choice), out)
    valid = (out >= 0).all() and abs(out.sum() - 1) <= TOLERANCE and not out[~choice.mask].any()
    require(valid, f"It gave {out.tolist()}, whose sum is {out.sum()}.")
    mean = _on_average(improver, choice)[0]
    close = abs(mean - out).max() <= SLACK
    require(close, f"It gave {out.round(3).tolist()}; its draws come to {mean.round(3).tolist()}.")


@promise(100)
def check_finite(subject: Subject, example: Example) -> None:
    """It is a finite number at every point, and the same when asked again."""
    schedule, episode = subject.build(), example.draw("episode", strategies.lifetimes())
    visits = example.pick("visits", (0, episode // 2, episode))
    first, second = schedule.at(episode, visits), schedule.at(episode, visits)
    require(math.isfinite(first) and first == second, f"It gave {first}, and then {second}.")


CHECKS = (
    check_distribution,
    check_respects_mask,
    check_inputs_untouched,
    check_prefers_better,
    check_marginal,
)
SCHEDULE_CHECKS = (check_finite,)
