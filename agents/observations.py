"""The one way from a user's observation and mask to what the table is asked, and back.

Inside the agent an observation is a flat row, a mask is a flag for each action, and an action is
a number. Training, `act`, evaluations, logs and comparisons all translate through here or, for an
environment's own masks, through the same two readers: `find_mask` and `Actions.mask`.
"""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol

import numpy as np
from gymnasium.spaces import Dict

from ..core import Actions, Axes, Bools, Environment, Floats, InputError, Mask, Task
from ..core.capabilities import has
from ..core.records import Element
from ..core.spaces.masks import find_mask
from ..envs.gymnasium.normalization import Normalization
from .normalization import normalization_of
from .rollouts import Chooser


class GreedyAgent(Protocol):
    """What it takes of a `MonteCarloAgent` to play its policy."""

    @property
    def env(self) -> Environment | None: ...
    @property
    def task(self) -> Task: ...
    @property
    def actions(self) -> Actions: ...
    def greedy_at(self, row: Floats, mask: Bools) -> int: ...


def players_of(env: object) -> Sequence[Hashable]:
    """The names of an adapted game's two players, by seat; none for any other environment."""
    return getattr(env, "players", ()) if hasattr(env, "own_axes") else ()


def own_axes(axes: Axes, env: object) -> Axes:
    """The axes of the observations that a user has: for an adapted game, all but the seat."""
    return getattr(env, "own_axes", axes)


def read_legal(
    actions: Actions, observation: Element, action_mask: Mask = None, masks: bool | None = True
) -> Bools:
    """Which actions are legal at an observation.

    Args:
        actions: The numbered actions.
        observation: As the environment gives it.
        action_mask: In any form that `Actions.mask` takes. By default the observation's own
            "action_mask", if it is a dictionary with one.
        masks: Whether the observation's own mask counts.

    Returns:
        A flag for each action, at least one of them true.

    Raises:
        InputError: If the mask does not fit the actions, is ambiguous, or allows none.
    """
    given = _mask_in(observation) if action_mask is None and masks else action_mask
    if not np.count_nonzero(legal := actions.mask(given)):
        raise InputError(f"action_mask needs at least one true entry: {given!r}.")
    return legal


def read_seats(axes: Axes, env: object, observation: Element, player: Hashable) -> list[Floats]:
    """The flat rows that a game's observation may stand for.

    Args:
        axes: The agent's, whose last is the seat.
        env: The adapted game.
        observation: The game's own, or one with its seat, as `play` gives it.
        player: The mover's name or seat, or None if that is not known.

    Returns:
        A row for the mover's seat if that is known, and else one for each seat.

    Raises:
        InputError: If it is no game, or the observation or the player is not one of its own.
    """
    if not (players := players_of(env)):
        raise InputError("player= is for a PettingZoo game, and this agent has none.")
    if player is not None and player not in players and player not in (0, 1):
        raise InputError(f"player must be one of {list(players)}, not {player!r}.")
    try:
        row = own_axes(axes, env).flatten(observation)
    except InputError:
        if not (isinstance(observation, dict) and observation.keys() == {"observation", "player"}):
            raise
        return [axes.flatten(observation)]
    seat = players.index(player) if player in players else player
    return [np.append(row, each) for each in ((0, 1) if player is None else (seat,))]  # pyright: ignore


def holds_mask(axes: Axes) -> bool:
    """Whether observations on these axes have an "action_mask" of their own."""
    return _mask_in(axes.space.spaces if isinstance(axes.space, Dict) else None) is not None


def legal_in_rows(axes: Axes, actions: Actions, rows: Floats) -> Bools | None:
    """The masks that flat observations hold, a row of flags for each; None if they hold none."""
    if not holds_mask(axes):
        return None
    columns = ["action_mask" in path[:2] for path in axes.paths]
    _, first, inverse = np.unique(rows[:, columns], True, True, axis=0)
    masks = [actions.mask(_mask_in(axes.unflatten(row))) for row in rows[first]]
    return np.array(masks, bool).reshape(-1, actions.count)[inverse.ravel()]


def agent_policy(agent: GreedyAgent, env: Environment) -> Chooser:
    """An agent's greedy policy, for playing in another copy of its environment.

    Args:
        agent: If it was trained under `NormalizeObservation`, its own statistics are used.
        env: With that wrapper or without. Its running statistics are frozen.

    Returns:
        The policy.

    Raises:
        InputError: If the statistics differ and cannot be carried: see `normalization_of`.
    """
    if has(env, "freeze"):
        env.freeze()
    if not (trained := Normalization.of(agent.env)) or trained.same_as(Normalization.of(env)):
        return agent.greedy_at
    trained, shown = normalization_of(agent.env), normalization_of(env)
    return lambda row, legal: agent.greedy_at(trained.apply(shown.undo(row)), legal)


def _mask_in(observation: Any) -> Any:
    """An observation's own mask. In a game it may lie one level down, beside the seat."""
    if isinstance(observation, dict) and observation.keys() == {"observation", "player"}:
        observation = observation["observation"]
    return find_mask(getattr(observation, "spaces", observation))
