"""A policy to imitate, and what it says about some states: its action, and what others lose."""

from collections.abc import Sequence
from typing import Any

import attrs
import numpy as np

from ..agents import MonteCarloAgent
from ..core import Bools, Floats
from ..envs import Normalization
from .policies import Playable, act_of
from .search import Search
from .spaces import Spaces, repeated_axes

MAX_ACTIONS = 1000
"""With more actions than this, an agent learns too slowly to be worth its steps as a teacher."""
MAX_STEPS = 150_000
"""A teacher's steps cost more time than a rule's, and more would hardly change its imitation."""
Masks = Sequence[Bools | None]


@attrs.frozen(eq=False)
class Labels:
    """States that a teacher has been asked about.

    Attributes:
        states: one a row.
        actions: [state, axis]: the teacher's.
        losses: [state, axis, level]: what an agent expects to lose if that axis alone takes that
            level. It is empty for any other teacher, and an action then loses its distance.
        levels: by axis, the values that the agent knows, in rising order.
        spaces: of the observations and actions.
    """

    states: Floats
    actions: Floats
    losses: Floats
    levels: Sequence[Floats]
    spaces: Spaces

    @classmethod
    def of(cls, search: Search, teacher: Playable, states: Floats, masks: Masks) -> "Labels":
        """Ask the teacher about flattened observations, each with its legal actions."""
        spaces = search.spaces
        if isinstance(teacher, MonteCarloAgent):
            return cls(spaces.without_mask(states), *_values_lost(teacher, states, masks), spaces)
        observations = (spaces.observation.unflatten(state, exact=True) for state in states)
        taken = map(act_of(teacher, search.simulator.env, spaces), observations, masks)
        actions = np.array([spaces.action.flatten(action) for action in taken])
        return cls(spaces.without_mask(states), actions, np.zeros((*actions.shape, 0)), (), spaces)

    @classmethod
    def joined(cls, parts: Sequence["Labels"]) -> "Labels":
        """All of these in one, with 0 on each axis that only repeats another."""
        arrays = zip(*((part.states, part.actions, part.losses) for part in parts), strict=True)
        states, actions, losses = map(np.concatenate, arrays)
        states[:, repeated_axes(states)] = 0
        return attrs.evolve(parts[0], states=states, actions=actions, losses=losses)

    def where(self, chosen: np.ndarray) -> "Labels":
        """The labels that `chosen` selects."""
        arrays = self.states[chosen], self.actions[chosen], self.losses[chosen]
        return Labels(*arrays, self.levels, self.spaces)

    def stakes(self, axis: int) -> Floats:
        """How much the choice on this axis matters in each state."""
        return self.losses[:, axis].max(axis=1) if self.levels else np.ones(len(self.states))

    def loss(self, values: Floats, axis: int) -> Floats:
        """What is lost in each state, if the axis gets these values of a formula."""
        if self.levels:
            levels = self.levels[axis]
            nearest = np.searchsorted((levels[1:] + levels[:-1]) / 2, values)
            return self.losses[np.arange(len(self.states)), axis, nearest]
        low, high = self.spaces.bounds[axis]
        taken = np.clip(values.round() if self.spaces.action.discrete[axis] else values, low, high)
        return np.sqrt(np.abs(taken - self.actions[:, axis]) / max(high - low, 1e-300))


def _values_lost(agent: MonteCarloAgent, states: Floats, masks: Masks) -> tuple[Any, Any, Any]:
    """The `actions`, `losses` and `levels` of an agent's labels.

    An action that was never tried, or is not legal, counts as the worst that was tried.
    """
    asked = [agent.values_at(row) for row in Normalization.of(agent.env).apply(states)]
    values, counts = np.moveaxis(np.array(asked), 1, 0)
    actions, shape = agent.actions, agent.actions.shape
    known = (counts > 0) & [np.ones(actions.count, bool) if x is None else x for x in masks]
    values = np.where(known, values, -np.inf)
    with np.errstate(invalid="ignore"):
        lost = np.where(known, values.max(axis=1, keepdims=True) - values, 0)
    lost = np.where(known, lost, lost.max(axis=1, keepdims=True)).reshape(-1, *shape)
    best, rows = np.unravel_index(values.argmax(axis=1), shape), np.arange(len(states))
    levels, losses = [], np.zeros((len(states), len(shape), max(shape)))
    for axis, count in enumerate(shape):
        levels.append(actions.levels.get(axis, actions.axes.low[axis] + np.arange(count)))
        others = *best[:axis], *best[axis + 1 :]
        losses[:, axis, :count] = np.moveaxis(lost, axis + 1, -1)[rows, *others]
    return np.stack([each[at] for each, at in zip(levels, best, strict=True)], 1), losses, levels


def trained_teacher(search: Search, steps: int) -> MonteCarloAgent | None:
    """An agent that has learned from so many of the search's steps; None with too many actions."""
    simulator, axes = search.simulator, search.spaces.action
    if np.where(axes.in_box, 5, axes.high - axes.low + 1).prod() > MAX_ACTIONS:
        return None
    seed = int(search.rng.integers(2**31))
    with simulator.generators.restored():
        simulator.generators.seed(seed)
        agent = MonteCarloAgent(
            simulator.env,
            estimator="auto",
            gamma=1,
            max_steps=simulator.max_steps,
            seed=seed,
            continuing=not simulator.kind.ends,
            masks=simulator.masked,
            action_levels="fine",  # A search for levels would take steps that nobody counts.
        )
        before, steps = search.spent, min(steps, MAX_STEPS)
        try:
            agent.train(steps=steps, progress=lambda _: search.on_progress(before + agent.steps))
        finally:
            search.spent += agent.steps
    return agent
