"""Checks of a policy improver."""

import copy
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..core import Choice, Floats
from ..core.capabilities import has
from ..core.spaces.probabilities import TOLERANCE
from . import strategies
from .checks import Example, arrays_of, copy_arrays, define_check, require, skip_if
from .component import ComponentUnderTest

DRAWS, SAMPLING_ERROR = 200, 0.2
"""An improver that draws is averaged over so many draws, and may then be off by so much."""


def ask(improver: Any, choice: Choice, method: str = "probabilities") -> Floats:
    """What the method writes into `out`, at the start of an episode."""
    if has(improver, "begin_episode"):
        improver.begin_episode(choice.episode, choice.rng)
    out = np.zeros(len(choice.values))
    returned = getattr(improver, method)(choice, out)
    require(returned is None or out.any(), "It returned its answer instead of filling `out`.")
    return out


def with_any_choice(tested: ComponentUnderTest, example: Example, **options: Any) -> Any:
    """An improver that is set up, and a choice for it. `options` narrow the task."""
    improver, task = tested.set_up_for_example(example, **options)
    return improver, example.draw("choice", strategies.choices(task.actions, task.cells))


def _require_distribution(out: Floats) -> None:
    require((out >= 0).all(), f"It gave {out.tolist()}.")
    require(abs(out.sum() - 1) <= TOLERANCE, f"It gave {out.tolist()}, whose sum is {out.sum()}.")


@define_check(60)
def check_distribution(tested: ComponentUnderTest, example: Example) -> None:
    """Its probabilities are non-negative and sum to 1, whatever the values and the episode."""
    _require_distribution(ask(*with_any_choice(tested, example)))


@define_check(30)
def check_respects_mask(tested: ComponentUnderTest, example: Example) -> None:
    """It gives no probability to a masked action."""
    improver, choice = with_any_choice(tested, example, actions=(2, 3, 4, 7))
    out = ask(improver, copy_arrays(choice))
    skip_if(choice.mask.all(), "No action was ever masked.")
    require((out[~choice.mask] == 0).all(), f"It gave {out.tolist()}.")


@define_check(20)
def check_inputs_untouched(tested: ComponentUnderTest, example: Example) -> None:
    """It leaves the arrays of its `choice` as they are."""
    improver, choice = with_any_choice(tested, example, actions=(2, 3, 7))
    ask(improver, given := copy_arrays(choice))
    for name, now in arrays_of(given).items():
        require(np.array_equal(getattr(choice, name), now), f"It made {name} {now.tolist()}.")


def _mean_probabilities(improver: Any, choice: Choice) -> tuple[Floats, float]:
    """The improver's probabilities, averaged over its own draws, and their sampling error."""
    total, rng = np.zeros(len(choice.values)), np.random.default_rng(0)
    unused, improver = rng.bit_generator.state, copy.deepcopy(improver)
    for _ in range(DRAWS):
        out = ask(improver, copy_arrays(choice)._replace(rng=rng))
        if rng.bit_generator.state == unused:
            return out, 1e-9
        total += out
    return total / DRAWS, SAMPLING_ERROR


def _choice_without_ties(tested: ComponentUnderTest, example: Example) -> tuple[Any, Choice]:
    """Every action is legal and as well known as the others, and no two values are equal."""
    improver, task = tested.set_up_for_example(example, actions=(3, 2, 4))
    values = st.lists(st.integers(-9, 9), min_size=task.actions, max_size=task.actions, unique=True)
    age, ones = example.choose("episodes so far", (10**5, 100, 1)), np.ones(task.actions)
    shift = example.draw_unrecorded(st.sampled_from([-10.0, 0.0, 10.0]))
    values = example.record("values", shift + np.array(example.draw_unrecorded(values)))
    rng, cells = np.random.default_rng(0), np.zeros(1, np.int64)
    row = np.zeros(len(task.axes))
    return improver, Choice(0, values, age * ones, ones > 0, age, age, rng, ones / age, cells, row)


@define_check(25)
def check_prefers_better(tested: ComponentUnderTest, example: Example) -> None:
    """Other things equal, an action is no less likely for having the best value, nor the best
    action for having a rival masked."""
    improver, choice = _choice_without_ties(tested, example)
    values, best, worst = choice.values, choice.values.argmax(), choice.values.argmin()
    usual, error = _mean_probabilities(improver, choice)
    swapped = values.copy()
    swapped[[best, worst]] = values[[worst, best]]
    as_worst, other_error = _mean_probabilities(improver, choice._replace(values=swapped))
    require(
        usual[best] >= as_worst[best] - max(error, other_error),
        f"Action {best} gets {usual[best]:.3g} as the best, and {as_worst[best]:.3g} as the worst.",
    )
    without_worst = choice._replace(mask=values > values[worst])
    masked, other_error = _mean_probabilities(improver, without_worst)
    require(
        masked[best] >= usual[best] - max(error, other_error),
        f"The best action, {best}, gets {usual[best]:.3g}, and only {masked[best]:.3g} once action "
        f"{worst} is masked. Is a masked action's value taken to be 0?",
    )


@define_check(15, needs="marginal")
def check_marginal(tested: ComponentUnderTest, example: Example) -> None:
    """Its `marginal` is a distribution over the legal actions: the mean of its own draws."""
    improver, choice = _choice_without_ties(tested, example)
    choice = choice._replace(mask=example.draw("mask", strategies.masks(len(choice.mask))))
    out = ask(copy.deepcopy(improver), copy.deepcopy(choice), "marginal")
    _require_distribution(out)
    require(not out[~choice.mask].any(), f"It gave {out.tolist()}.")
    mean = _mean_probabilities(improver, choice)[0]
    close = abs(mean - out).max() <= SAMPLING_ERROR
    require(close, f"It gave {out.round(3).tolist()}; its draws come to {mean.round(3).tolist()}.")
