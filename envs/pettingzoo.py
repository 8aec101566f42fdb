"""The adapter that makes a two-player PettingZoo game an `Environment`, for self-play."""

import copy
import pickle
import weakref
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from gymnasium import spaces

from ..core import Actions, Axes, InputError
from ..core.arrays import Bools, Floats
from ..core.masks import Mask, find_mask
from .copying import copy_env, pack_env
from .gymnasium.adapter import SEEDS, checked_mask, misshapen

if TYPE_CHECKING:
    from pettingzoo import AECEnv

    Game = AECEnv[Any, Any, Any]

TOLERANCE = 1e-6
"""How far from zero a game's rewards may sum, as a share of their size."""


class GameEnv:
    """A zero-sum AEC game for two as an `Environment`. An episode is a game, and a step a move.

    An observation is `{"observation": what the mover sees, "player": the mover's seat}`, so the
    seats never share a state. Each step pays the mover half of its lead over the other player, so
    the rewards count alike whichever of the two the game pays first.

    Args:
        game: The game, which is stepped as it is, wrappers included.
        reset_options: Given to each `reset`.
        owned: Whether to close it with the adapter.

    Raises:
        InputError: Unless two players take turns, with the same spaces.
    """

    state_attributes: ClassVar[tuple[str, ...]] = ("_mask", "_totals", "_size")
    """What a checkpoint keeps of the adapter itself, for a game that is under way."""
    wrappers: ClassVar[tuple[()]] = ()

    def __init__(
        self, game: "Game", reset_options: Mapping[str, Any] | None = None, *, owned: bool = False
    ) -> None:
        self.game, self._close = game, weakref.finalize(self, game.close) if owned else None
        self.reset_options = copy.deepcopy(dict(reset_options)) if reset_options else None
        self.players = tuple(getattr(game, "possible_agents", ()))
        """Their names, by seat."""
        self._check_turns()
        self.action_space, seen = self._shared("action_space"), self._shared("observation_space")
        self.observation_space = spaces.Dict(observation=seen, player=spaces.Discrete(2))
        self.own_axes = Axes.of(seen)
        """Those of the game's own observations, which come before the seat."""
        self.player_axis = len(self.own_axes)
        self.actions = Actions.of(self.action_space)
        self._mask: Mask = None
        self._totals, self._size = [0.0, 0.0], 0.0

    @property
    def title(self) -> str:
        """What messages call it."""
        return self._metadata.get("name") or type(self.game.unwrapped).__name__

    @property
    def adapted(self) -> "Game":
        """The object whose state a checkpoint keeps."""
        return self.game

    @property
    def action_names(self) -> list[str] | None:
        """The game's own, if it has any."""
        return getattr(self.game, "action_names", None)

    def use_levels(self, actions: Actions) -> None:
        """Number the actions as the agent does."""
        self.actions = actions

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        """Start a game with a seed drawn from `rng`, and write what the first mover sees."""
        options = {"options": copy.deepcopy(self.reset_options)} if self.reset_options else {}
        self.game.reset(seed=int(rng.integers(SEEDS)), **options)
        self._totals, self._size = [0.0, 0.0], 0.0
        self._observe(self.game.agent_selection, observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        """Move, write what the next mover sees, and give (reward, terminated, truncated)."""
        game, seat = self.game, int(observation[-1])
        game.step(self.actions.nth(action))
        rewards, terminations, truncations = game.rewards, game.terminations, game.truncations
        paid = [float(rewards.get(player, 0)) for player in self.players]
        if paid[0] or paid[1]:
            self._totals = [self._totals[0] + paid[0], self._totals[1] + paid[1]]
            self._size += abs(paid[0]) + abs(paid[1])
        done = [p for p in self.players if terminations.get(p, True) or truncations.get(p)]
        if len(done) == 1 and game.agent_selection in done:  # The other plays on alone.
            game.step(None)
        over = (mover := game.agent_selection) in done or len(done) == 2
        if over:
            self._check_rewards()
        terminated = over and (any(terminations.values()) or not any(truncations.values()))
        if not over or mover in game.agents:
            self._observe(mover, observation, needed=not terminated)
        return (paid[seat] - paid[1 - seat]) / 2, terminated, over and not terminated

    def legal_actions(self, observation: Floats, mask: Bools) -> None:
        """Write the mask in the mover's `info` or observation, if there is one."""
        if self._mask is not None:
            mask[...] = checked_mask(self.title, self.actions, self._mask)

    def as_text(self) -> str | None:
        """The game as it draws itself in its "ansi" mode; None if it has none."""
        inner: Any = self.game.unwrapped
        if "ansi" not in self._metadata.get("render_modes", ()):
            return None
        mode, inner.render_mode = getattr(inner, "render_mode", None), "ansi"
        try:
            return None if (text := self.game.render()) is None else str(text)
        finally:
            inner.render_mode = mode

    def close(self) -> None:
        """Close the game if it was made for the adapter. A user's object stays open."""
        if self._close:
            self._close()

    def detach(self) -> None:
        """Go on with a copy, and leave the user's object as it is."""
        self.game = copy_env(self.game, successor=True)

    def __deepcopy__(self, memo: dict[int, Any]) -> "GameEnv":
        new = object.__new__(type(self))
        vars(new).update(vars(self), game=copy_env(self.game), _close=None)
        return new

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"game": pack_env(self.game), "_close": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, game=pickle.loads(state["game"]))

    @property
    def _metadata(self) -> Mapping[str, Any]:
        return getattr(self.game, "metadata", {})

    def _observe(self, mover: object, observation: Floats, needed: bool = True) -> None:
        """The position after the last move is not `needed`, and some games cannot show it."""
        shown = self.game.observe(mover)
        if shown is None and not needed:
            return
        self._mask = find_mask(shown, self.game.infos.get(mover))
        try:
            self.own_axes.write(shown, observation[:-1])
        except (TypeError, ValueError, LookupError):
            raise misshapen(self.title, shown, self.own_axes.space) from None
        observation[-1] = self.players.index(mover)

    def _shared(self, kind: str) -> spaces.Space[Any]:
        first, second = map(getattr(self.game, kind), self.players)
        if first != second:
            raise InputError(
                f"The players of {self.title} need the same {kind}, and have {first} and {second}. "
                "Give both one that holds either's, and mask the moves that a player lacks."
            )
        return first

    def _check_turns(self) -> None:
        from pettingzoo import ParallelEnv

        if isinstance(self.game.unwrapped, ParallelEnv) or self._metadata.get("is_parallelizable"):
            raise InputError(
                f"The players of {self.title} move simultaneously, which needs mixed strategies. "
                'Self-play takes an AECEnv whose metadata does not say "is_parallelizable", in '
                "which each player sees the other's move before making its own."
            )
        if len(self.players) != 2:
            raise InputError(
                f"Self-play is for two players, and the `possible_agents` of {self.title} has "
                f"{len(self.players)}: {list(self.players)}."
            )

    def _check_rewards(self) -> None:
        if abs(sum(self._totals)) > TOLERANCE * self._size:
            raise InputError(
                f"Self-play needs rewards that sum to zero, and a game of {self.title} paid "
                f"{dict(zip(self.players, self._totals, strict=True))}. Give each player the "
                "negative of the other's reward."
            )
        if not self._size and any(getattr(self.game, "_cumulative_rewards", {}).values()):
            raise InputError(
                f"{self.title} keeps its rewards only in `_cumulative_rewards`. Its `step` must "
                "put them in `rewards`, and then call `_accumulate_rewards()`."
            )
