"""Records the states that a policy visits. They give a search its scales and its thresholds."""

import random
from collections.abc import Callable

import numpy as np

from ..core import Bools, ComponentError, Element, Floats, display_name
from .policies import Act, Playable, act_of
from .search import Search
from .spaces import Spaces

LEVELS = np.array([0, 1 / 64, 1 / 32, 1 / 16, 0.1, 0.15, 0.2, 0.27, 0.35, 0.5, 0.65, 0.8, 1])
"""Shares of an action's range. They crowd at the low end, since bounds are often generous."""
MAX_CHOICES = 32


def action_choices(spaces: Spaces, rng: np.random.Generator) -> Floats:
    """Actions to try, one a row: all of them if they are few, and otherwise a spread."""
    axes = spaces.action
    if axes.countable and axes.count <= MAX_CHOICES:
        return axes.low + np.indices(axes.shape).reshape(len(axes), -1).T
    shares = np.tile(LEVELS[:, None], len(axes))
    if len(axes) > 1:
        shares = np.vstack([shares, rng.random((MAX_CHOICES - len(shares), len(axes)))])
    return np.unique(spaces.clipped(axes.low + shares * (axes.high - axes.low)), axis=0)


class Recorder:
    """A policy that acts as another does, and keeps the states and masks that it meets."""

    def __init__(self, search: Search, policy: Playable) -> None:
        self.act, self.spaces = act_of(policy, search.simulator.env, search.spaces), search.spaces
        self.states: list[Floats] = []
        self.masks: list[Bools | None] = []

    def __call__(self, observation: Element, legal: Bools | None) -> Element:
        self.states.append(self.spaces.observation.flatten(observation))
        self.masks.append(None if legal is None else legal.copy())
        return self.act(observation, legal)


def at_random(search: Search, draw: Callable[[], float] = random.random) -> Act:
    """A policy that takes legal actions at random. By default an episode's seed fixes them."""
    spaces, choices = search.spaces, action_choices(search.spaces, search.rng)

    def act(observation: Element, legal: Bools | None) -> Element:
        action = spaces.build_action(choices[int(draw() * len(choices))].tolist())
        return action if legal is None else spaces.made_legal(action, legal)

    return act


def visit(search: Search, policy: Playable, steps: float, epsilon: float = 0) -> Recorder:
    """Record about so many steps of a policy, which acts at random with probability `epsilon`."""
    recorder, stop, draw = Recorder(search, policy), search.spent + steps, search.rng.random
    usual, explore = recorder.act, at_random(search, draw)
    if epsilon:
        recorder.act = lambda *seen: usual(*seen) if draw() >= epsilon else explore(*seen)
    # In parts, since this policy's episodes may be much longer than the last one's.
    if search.simulator.kind.ends:
        search.play([recorder], search.batch(1), here=True)
    else:
        search.play([recorder], search.episodes(1, int(np.clip(steps, 50, 500))), here=True)
    while (left := stop - search.spent) > search.least_steps:
        search.play([recorder], search.batch(min(left, steps / 2)), here=True)
    if not (finite := np.isfinite(recorder.states).all(axis=1)).all():
        env, observation = display_name(search.simulator.env), recorder.states[finite.argmin()]
        raise ComponentError(
            f"The environment {env} gave an observation that is not finite: {observation.tolist()}."
        )
    return recorder
