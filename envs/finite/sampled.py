"""Environments that are sampled from their own model."""

from typing import Any

import attrs
import numpy as np
from gymnasium import spaces

from ...core import Bools, Floats, Grid, InputError, Ints, Model, compilable, integer
from ...core.capabilities.grid import picture


@compilable(strict=True)
@attrs.frozen(eq=False)
class OutcomeSampler:
    """A model laid out for sampling. Row `pair` lists its outcomes; the last row, the starts."""

    rows: Ints
    """Row r runs from `rows[r]` up to `rows[r + 1]`."""
    cumulative: Floats
    guides: Ints
    """Entry j of a row of n is an outcome at or before the one where `cumulative` passes j / n. A
    search from there takes a step or two (Chen & Asau, 1974)."""
    states: Ints
    rewards: Floats
    ends: Bools
    observations: Floats
    legal: Bools
    live: Ints
    """The states that `reset_anywhere` and `reset_to` may start in."""

    @classmethod
    def of(cls, model: Model) -> "OutcomeSampler":
        count, blank = model.states, np.zeros(model.states, bool)
        pairs = np.append(model.pairs, np.full(count, count * model.actions))
        chances = np.append(model.probabilities, model.start)
        order = np.argsort(pairs, kind="stable")
        order = order[chances[order] > 0]
        rows = np.searchsorted(pairs[order], np.arange(count * model.actions + 2))
        running = np.append(0, np.cumsum(chances[order]))
        low, high = rows[pairs[order]], rows[pairs[order] + 1]
        shares = (np.arange(len(order)) - low) / (high - low) - 1e-7  # Wider than any rounding.
        return cls(
            rows,
            running[1:] - running[low],
            np.clip(np.searchsorted(running[1:], running[low] + shares), low, high - 1),
            np.append(model.next_states, np.arange(count))[order],
            np.append(model.rewards, blank)[order],
            np.append(model.ends, blank)[order],
            np.ascontiguousarray(model.observations),
            np.ones((count, model.actions), bool) if model.legal is None else model.legal,
            np.flatnonzero(model.live),
        )

    def draw(self, row: int, rng: np.random.Generator) -> int:
        """Sample an outcome of this row with one random number, and return its index."""
        u, low, high = rng.random(), self.rows[row], self.rows[row + 1] - 1
        if high < low:
            raise InputError("The model has no such action in this state. Leave masks on.")
        if low < high:
            low = self.guides[low + int(u * (high - low + 1))]
            while low < high and self.cumulative[low] <= u:
                low += 1
        return int(low)


@attrs.define(eq=False)
class Sampled:
    """An `Environment` that samples a model, which a subclass makes in `build`.

    Args:
        max_steps: the time limit of an episode, if any.
    """

    max_steps: int | None = attrs.field(default=None, kw_only=True)

    known: Model = attrs.field(init=False, repr=False)
    outcomes: OutcomeSampler = attrs.field(init=False, repr=False)
    state: Ints = attrs.field(init=False, repr=False, factory=lambda: np.zeros(1, np.int64))

    def build(self) -> Model:
        """Make the model from the options. It is called once."""
        raise NotImplementedError

    def __attrs_post_init__(self) -> None:
        if self.max_steps is not None:
            self.max_steps = integer("max_steps", self.max_steps, 1)
        self.known = self.build()
        self.outcomes = OutcomeSampler.of(self.known)

    @property
    def observation_space(self) -> spaces.Space[Any]:
        """The smallest space that holds all of the model's observations."""
        shown = self.known.observations
        low, high = shown.min(axis=0), shown.max(axis=0)
        if (shown != shown.round()).any():
            return spaces.Box(low, high, dtype=np.float64)
        if len(low) == 1:
            return spaces.Discrete(int(high[0] - low[0]) + 1, start=int(low[0]))
        return spaces.MultiDiscrete(high - low + 1, start=low)

    @property
    def action_space(self) -> spaces.Space[Any]:
        return spaces.Discrete(self.known.actions)

    def model(self) -> Model:
        return self.known

    def enter(self, state: int, observation: Floats) -> None:
        """Move to `state`, and write its observation into `observation`."""
        self.state[0] = state
        for axis in range(len(observation)):
            observation[axis] = self.outcomes.observations[state, axis]

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        outcomes = self.outcomes
        self.enter(outcomes.states[outcomes.draw(len(outcomes.rows) - 2, rng)], observation)

    def reset_anywhere(self, observation: Floats, rng: np.random.Generator) -> None:
        live = self.outcomes.live
        self.enter(live[int(rng.random() * len(live))], observation)

    def reset_to(self, observation: Floats, rng: np.random.Generator) -> None:
        for state in self.outcomes.live:
            same = True
            for axis in range(len(observation)):
                same = same and observation[axis] == self.outcomes.observations[state, axis]
            if same:
                self.state[0] = state
                return
        raise ValueError("no state in which an episode can start shows that observation")

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        outcomes = self.outcomes
        drawn = outcomes.draw(self.state[0] * outcomes.legal.shape[1] + action, rng)
        self.enter(outcomes.states[drawn], observation)
        return outcomes.rewards[drawn], outcomes.ends[drawn], False


@attrs.define(eq=False)
class OnGrid(Sampled):
    """A finite environment whose states lie on a grid, which a subclass gives in `grid_layout`."""

    def grid_layout(self) -> Grid:
        """The symbol of each cell, and the direction of each action."""
        raise NotImplementedError

    def format_policy(self, actions: Ints) -> str:
        """Draw the action of each state as an arrow, in rows of text."""
        return self.grid_layout().format(actions)

    def render(self, observation: Floats) -> Any:
        """An RGB picture of the grid, with the agent at a cell's number or its row and column."""
        cells, place = self.grid_layout().cells, observation.astype(int).tolist()
        return picture(cells, divmod(place[0], cells.shape[1]) if len(place) == 1 else tuple(place))


@attrs.define(eq=False)
class Masked(Sampled):
    """A finite environment whose model may say which actions are legal."""

    @property
    def masks_on_request(self) -> bool:
        return self.known.legal is None

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        for action in range(len(mask)):
            mask[action] = self.outcomes.legal[self.state[0], action]


@compilable(strict=True)
@attrs.define(eq=False)
class FiniteMDP(Masked):
    """Any `Model`, as an environment.

    Args:
        dynamics: the model.
    """

    dynamics: Model = attrs.field(repr=False)

    def build(self) -> Model:
        return self.dynamics
