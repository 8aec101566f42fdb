"""A policy to imitate, which says what each action loses in a state."""

from collections.abc import Callable

import attrs
import numpy as np

from ..agents import MonteCarloAgent
from ..core.arrays import Bools, Floats
from ..envs.gymnasium.normalization import Normalization
from .policies import AgentPlayer, Playable, act_of
from .search import Search
from .visits import action_choices

MAX_ACTIONS = 10
"""With more actions than this, a table learns too slowly to be worth its steps as a teacher."""


@attrs.frozen(eq=False)
class Teacher:
    """A policy, the actions that a leaf may copy from it, and the loss of each.

    Attributes:
        policy: how it plays.
        actions: one a row.
        losses: from a flattened observation and its mask to what each of `actions` loses.
    """

    policy: Playable
    actions: Floats
    losses: Callable[[Floats, Bools | None], Floats]

    @classmethod
    def of(cls, policy: Playable, search: Search) -> "Teacher":
        """An agent's losses come from its values. For any other, an action loses its distance."""
        simulator = search.rollouts.simulator
        spaces = simulator.spaces
        if isinstance(policy, AgentPlayer):
            agent = policy.agent
            rows = np.array([agent.actions.row(n) for n in range(agent.actions.count)])
            scaled = Normalization.of(agent.env).apply
            return cls(policy, rows, lambda state, legal: _value_lost(agent, scaled(state), legal))
        act, rows = (
            act_of(policy, simulator.env, spaces),
            action_choices(spaces, search.rollouts.rng),
        )
        widths = np.maximum(spaces.action.high - spaces.action.low, 1e-300)

        def losses(state: Floats, legal: Bools | None) -> Floats:
            action = spaces.action.flatten(act(spaces.observation.unflatten(state, True), legal))
            return np.sqrt(np.abs(rows - action) / widths).sum(axis=1)

        return cls(policy, rows, losses)


def _value_lost(agent: MonteCarloAgent, state: Floats, legal: Bools | None) -> Floats:
    values, counts = agent.values_at(state)
    known = counts > 0 if legal is None else (counts > 0) & legal
    if not known.any():
        return np.zeros(len(values))
    losses = values[known].max() - np.where(known, values, values[known].min())
    return losses


def trained_teacher(search: Search, steps: int) -> Teacher | None:
    """An agent that has learned from so many of the search's steps; None if no table suits.

    A table needs few actions. Of a continuous axis it gets both ends and the middle, which is of
    use for a force that acts both ways, but not for an amount.
    """
    rollouts, simulator = search.rollouts, search.rollouts.simulator
    axes = simulator.spaces.action
    choices = np.where(axes.discrete, axes.high - axes.low + 1, 3).prod()
    if choices > MAX_ACTIONS or not (axes.discrete | (axes.low * axes.high < 0)).all():
        return None
    seed = int(rollouts.rng.integers(2**31))
    with simulator.seeded(seed):
        agent = MonteCarloAgent(
            simulator.env,
            estimator="planning" if simulator.spaces.observation.countable else "lambda-return",
            max_steps=simulator.max_steps,
            seed=seed,
            continuing=simulator.continuing,
            masks=simulator.masked,
            action_levels=None if axes.countable else "all",
        )
        before = rollouts.spent
        try:
            agent.train(steps=steps, progress=lambda _: rollouts.on_progress(before + agent.steps))
        finally:
            rollouts.spent += agent.steps
    return Teacher.of(AgentPlayer(agent), search)
