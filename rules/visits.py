"""Records the states that a policy visits. They give a search its scales and its thresholds."""

import contextlib
import random
from collections.abc import Callable

import attrs
import numpy as np

from ..core import Bools, ComponentError, Element, Environment, Floats, display_name
from ..support.text import short
from .policies import Act, Playable, act_of
from .search import Search, steps_for_examples
from .spaces import Spaces
from .tree import Leaf
from .trials import OutOfSteps

LEVELS = np.array([0, 1 / 64, 1 / 32, 1 / 16, 0.1, 0.15, 0.2, 0.27, 0.35, 0.5, 0.65, 0.8, 1])
"""Shares of an action's range. They crowd at the low end, since bounds are often generous."""
MAX_CHOICES, EXAMPLES = 32, 8


def action_choices(spaces: Spaces, rng: np.random.Generator) -> Floats:
    """Actions to try, one a row: all of them if they are few, and otherwise a spread."""
    axes = spaces.action
    if axes.countable and axes.count <= MAX_CHOICES:
        return axes.low + np.indices(axes.shape).reshape(len(axes), -1).T
    shares = np.tile(LEVELS[:, None], len(axes))
    if len(axes) > 1:
        shares = np.vstack([shares, rng.random((MAX_CHOICES - len(shares), len(axes)))])
    return np.unique(spaces.clipped(axes.low + shares * (axes.high - axes.low)), axis=0)


@attrs.frozen(eq=False)
class VisitRecorder:
    """Plays a policy, or with probability `epsilon` one of `choices`, and keeps what it sees."""

    policy: Playable
    epsilon: float
    choices: Floats
    draw: Callable[[], float]
    """Gives a random number from 0 to 1."""
    states: list[Floats] = attrs.Factory(list)
    masks: list[Bools | None] = attrs.Factory(list)

    def act_in(self, env: Environment, spaces: Spaces) -> Act:
        """The policy's function, with the exploring and the recording around it."""
        usual, build = act_of(self.policy, env, spaces), spaces.build_action

        def act(observation: Element, legal: Bools | None) -> Element:
            self.states.append(spaces.observation.flatten(observation))
            self.masks.append(None if legal is None else legal.copy())
            if not self.epsilon or self.draw() >= self.epsilon:
                return usual(observation, legal)
            action = build(self.choices[int(self.draw() * len(self.choices))].tolist())
            return action if legal is None else spaces.made_legal(action, legal)

        return act


def at_random(search: Search) -> VisitRecorder:
    """A policy that takes legal actions at random, which an episode's seed fixes."""
    spaces, rng = search.trials.simulator.spaces, search.trials.rng
    choices = action_choices(spaces, rng)
    return VisitRecorder(
        Leaf.constant(choices[0], len(spaces.observation)), 1, choices, random.random
    )


def visit(search: Search, policy: Playable, steps: float, epsilon: float = 0) -> VisitRecorder:
    """Play about so many steps in this process, and return their record."""
    trials = search.trials
    choices = action_choices(trials.simulator.spaces, trials.rng)
    recorder = VisitRecorder(policy, epsilon, choices, trials.rng.random)
    stop = trials.spent + steps
    # In parts, since this policy's episodes may be much longer than the last one's.
    first = (
        search.batch(1)
        if trials.simulator.kind.ends
        else trials.runs(1, int(np.clip(steps, 50, 500)), 0)
    )
    trials.play([recorder], first, here=True)
    while (left := stop - trials.spent) > search.least_steps:
        trials.play([recorder], search.batch(min(left, steps / 2)), here=True)
    if not (finite := np.isfinite(recorder.states).all(axis=1)).all():
        env, observation = display_name(trials.simulator.env), recorder.states[finite.argmin()]
        raise ComponentError(
            f"The environment {env} gave an observation that is not finite: {observation.tolist()}."
        )
    return recorder


def examples_of(search: Search, policy: Playable, budget: int) -> list[list[float]]:
    """A spread of the observations that a policy meets, rounded. It ends a search of `budget`."""
    trials, steps = search.trials, steps_for_examples(budget)
    recorder = VisitRecorder(policy, 0, np.zeros(0), random.random)
    trials.budget = trials.spent + steps
    batch = trials.episodes(steps) if trials.simulator.kind.ends else trials.runs(1, steps, 0)
    if steps:
        with contextlib.suppress(OutOfSteps):
            trials.play([recorder], batch, here=True)
    rows = sorted({tuple(float(short(x)) for x in row) for row in recorder.states})
    return [list(row) for row in rows[:: len(rows) // EXAMPLES + 1] if np.isfinite(row).all()]
