"""The adapter that makes a two-player PettingZoo game an `Environment`, for self-play."""

import contextlib
from collections.abc import Hashable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium import spaces

from ..core import Axes, Floats, InputError
from .adapter import Adapter

if TYPE_CHECKING:
    from pettingzoo import AECEnv

    Game = AECEnv[Any, Any, Any]

TOLERANCE = 1e-6
"""How far from zero a game's rewards may sum, as a share of their size."""


class GameEnv(Adapter):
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

    state_attributes = (*Adapter.state_attributes, "_totals", "_size")

    def __init__(
        self, game: "Game", reset_options: Mapping[str, Any] | None = None, *, owned: bool = False
    ) -> None:
        super().__init__(game, reset_options, owned=owned)
        self.players = tuple(getattr(game, "possible_agents", ()))
        """Their names, by seat."""
        self._check_turns()
        self.action_space, seen = self._shared("action_space"), self._shared("observation_space")
        self.observation_space = spaces.Dict(observation=seen, player=spaces.Discrete(2))
        self.own_axes = Axes.of(seen)
        """Those of the game's own observations, which come before the seat."""
        self.player_axis = len(self.own_axes)
        self._may_go_on = _has_active_wrapper(game)
        self._totals, self._size = [0.0, 0.0], 0.0

    @property
    def title(self) -> str:
        """What messages call it."""
        return self._metadata.get("name") or super().title

    @property
    def game(self) -> "Game":
        """The game, with its wrappers."""
        return self.adapted

    @property
    def action_names(self) -> list[str] | None:
        """The game's own, if it has any."""
        return getattr(self.game, "action_names", None)

    def reset(self, observation: Floats, rng: np.random.Generator) -> None:
        """Start a game with a seed drawn from `rng`, and write what the first mover sees."""
        self.reset_adapted(rng)
        self._totals, self._size = [0.0, 0.0], 0.0
        self._show(self.adapted.agent_selection, observation)

    def step(
        self, action: int, observation: Floats, rng: np.random.Generator
    ) -> tuple[float, bool, bool]:
        """Move, write what the next mover sees, and give (reward, terminated, truncated)."""
        game, seat = self.adapted, int(observation[-1])
        game.step(self.actions.nth(action))
        rewards, terminations, truncations = game.rewards, game.terminations, game.truncations
        paid = [float(rewards.get(player, 0)) for player in self.players]
        if paid[0] or paid[1]:
            self._totals = [self._totals[0] + paid[0], self._totals[1] + paid[1]]
            self._size += abs(paid[0]) + abs(paid[1])
        done = [p for p in self.players if terminations.get(p, True) or truncations.get(p)]
        if len(done) == 1 and game.agent_selection in done:  # The other plays on alone.
            game.step(None)
        lead = (paid[seat] - paid[1 - seat]) / 2
        if game.agent_selection in done or len(done) == 2:
            self._check_rewards(observation, action)
            terminated = any(terminations.values()) or not any(truncations.values())
            if (mover := self._would_move_next()) in game.agents:
                self._show(mover, observation, needed=not terminated)
            if not self._starts_another_game():
                return lead, terminated, not terminated
        self._show(game.agent_selection, observation)
        return lead, False, False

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

    @property
    def _metadata(self) -> Mapping[str, Any]:
        return getattr(self.game, "metadata", {})

    def _show(self, mover: Hashable, observation: Floats, needed: bool = True) -> None:
        """The position after the last move is not `needed`, and some games cannot show it."""
        if (shown := self.adapted.observe(mover)) is not None or needed:
            self.observe(self.own_axes, shown, self.adapted.infos.get(mover), observation[:-1])
            observation[-1] = self.players.index(mover)

    def _would_move_next(self) -> Hashable:
        """In a game that is over, the player whose turn it would have been.

        PettingZoo's `_deads_step_first` selects the first finished player, and sets that one aside.
        """
        inner = self.adapted.unwrapped
        if (set_aside := getattr(inner, "_skip_agent_selection", None)) is None:
            return self.adapted.agent_selection
        inner._skip_agent_selection = None  # Or it would be taken for the next game's too.
        return set_aside

    def _starts_another_game(self) -> bool:
        """Give the finished players their last steps, in which a wrapper may go on with a match."""
        if not (self._may_go_on and (game := self.adapted).agents):
            return False
        if len(game.agents) == 2:
            # Many games were never written to take these steps, and they are simply over.
            with contextlib.suppress(Exception):
                game.step(None)
            if len(game.agents) == 2:
                return False
        game.step(None)
        return any(not (game.terminations[p] or game.truncations[p]) for p in game.agents)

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

    def _check_rewards(self, observation: Floats, last: int) -> None:
        if abs(sum(self._totals)) > TOLERANCE * self._size:
            self.legal_actions(observation, legal := self.actions.mask(None))
            if not legal[last]:
                raise InputError(
                    f"{self.title} ended at the illegal move {self.actions.nth(last)!r}, with a "
                    "penalty that the other player does not gain. Leave masks=False out."
                )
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


def _has_active_wrapper(game: Any) -> bool:
    """Whether the game has a wrapper other than those with which PettingZoo checks moves."""
    from pettingzoo.utils import (
        AssertOutOfBoundsWrapper,
        OrderEnforcingWrapper,
        TerminateIllegalWrapper,
    )

    while type(game) in (AssertOutOfBoundsWrapper, OrderEnforcingWrapper, TerminateIllegalWrapper):
        game = game.env
    return game is not game.unwrapped
