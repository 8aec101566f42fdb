"""A policy to imitate, which says what each action loses in a state."""

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from ..agents import MonteCarloAgent, readable
from ..core import Bools, Floats
from ..envs import Normalization
from .policies import AgentPlayer, Playable, act_of
from .search import Search
from .visits import action_choices

Masks: TypeAlias = Sequence[Bools | None]

MAX_ACTIONS = 10
"""With more actions than this, a table learns too slowly to be worth its steps as a teacher."""


@attrs.frozen(eq=False)
class Teacher:
    """A policy, the actions that a leaf may copy from it, and the loss of each.

    Attributes:
        policy: how it plays.
        actions: one a row.
        losses: from flattened observations and their masks to what each action loses in each.
    """

    policy: Playable
    actions: Floats
    losses: Callable[[Floats, Masks], Floats]

    @classmethod
    def of(cls, policy: Playable, search: Search) -> "Teacher":
        """An agent's losses come from its values. For any other, an action loses its distance."""
        simulator = search.trials.simulator
        spaces = simulator.spaces
        if isinstance(policy, AgentPlayer):
            agent = policy.agent
            rows = np.array([agent.actions.row(n) for n in range(agent.actions.count)])
            return cls(policy, rows, functools.partial(_value_lost, agent))
        act, rows = (
            act_of(policy, simulator.env, spaces),
            action_choices(spaces, search.trials.rng),
        )
        widths = np.maximum(spaces.action.high - spaces.action.low, 1e-300)

        def losses(states: Floats, masks: Masks) -> Floats:
            observations = (spaces.observation.unflatten(state, exact=True) for state in states)
            taken = np.array([spaces.action.flatten(a) for a in map(act, observations, masks)])
            return np.sqrt(np.abs(rows - taken[:, None]) / widths).sum(axis=2)

        return cls(policy, rows, losses)


def _value_lost(agent: MonteCarloAgent, states: Floats, masks: Masks) -> Floats:
    """An action that was never tried, or is not legal, counts as the worst that was tried."""
    found = readable.decisions_at(agent, Normalization.of(agent.env).apply(states))
    values, known = found.values, found.counts > 0
    for flags, legal in zip(known, masks, strict=True):
        if legal is not None:
            flags &= legal
    best = values.max(axis=1, where=known, initial=-np.inf, keepdims=True)
    losses = np.where(known, best - values, 0)
    return np.where(known, losses, losses.max(axis=1, keepdims=True))


def trained_teacher(search: Search, steps: int) -> Teacher | None:
    """An agent that has learned from so many of the search's steps; None if no table suits.

    A table needs few actions. Of a continuous axis it gets both ends and the middle, which is of
    use for a force that acts both ways, but not for an amount.
    """
    trials, simulator = search.trials, search.trials.simulator
    axes = simulator.spaces.action
    choices = np.where(axes.discrete, axes.high - axes.low + 1, 3).prod()
    if choices > MAX_ACTIONS or not (axes.discrete | (axes.low * axes.high < 0)).all():
        return None
    seed = int(trials.rng.integers(2**31))
    with simulator.seeded(seed):
        agent = MonteCarloAgent(
            simulator.env,
            estimator="auto",
            max_steps=simulator.max_steps,
            seed=seed,
            continuing=not simulator.kind.ends,
            masks=simulator.masked,
            action_levels=None if axes.countable else "all",
        )
        before = trials.spent
        try:
            agent.train(steps=steps, progress=lambda _: trials.on_progress(before + agent.steps))
        finally:
            trials.spent += agent.steps
    return Teacher.of(AgentPlayer(agent), search)
