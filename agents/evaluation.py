"""Evaluations: greedy episodes with the environment's own returns, or games against an opponent."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np
from numpy.random import Generator

from ..core import Actions, Axes, ComponentError, Environment, InputError
from ..core.arrays import Floats, Ints
from ..core.capabilities import Closes, implements
from ..core.components import display_name
from ..core.records import Element
from ..envs.global_rng import seeded_global_rngs
from ..envs.gymnasium.wrappers import record_own_rewards
from .control.buffer import CAPPED, TERMINATED, TRUNCATED
from .control.messages import NO_ACTION
from .observations import Chooser, GreedyAgent, function_policy, players_of
from .trainer.components import NO_ENVIRONMENT, AgentComponents
from .trainer.history import History
from .trainer.random_streams import EVALUATION, generator
from .trainer.step_limit import limit_when_circling
from .trainer.trainer import Trainer

Opponent = GreedyAgent | Callable[..., Element] | None
"""Another agent, a function as `function_policy` takes it, or None for a random player."""


@attrs.frozen(eq=False, repr=False)
class Evaluation(History):
    """The history of greedy episodes. In a game, `returns` are what the agent's side won.

    Attributes:
        own_returns: Each episode's return as the environment itself paid it, before any wrapper,
            such as `NormalizeReward` or `ClipReward`, changed the rewards.
        players: In a game, the name of the player in each seat.
        seats: In a game, the seat from which the agent played each episode.
    """

    own_returns: Floats = attrs.field(kw_only=True)
    players: Sequence[str] = attrs.field(default=(), kw_only=True)
    seats: Ints | None = attrs.field(default=None, kw_only=True)

    @classmethod
    def extending(cls, history: History, **more: Any) -> "Evaluation":
        """A history's entries, with further attributes."""
        return cls(**attrs.asdict(history, recurse=False), **more)

    @property
    def own_mean(self) -> float:
        """The mean of `own_returns`."""
        return float(self.own_returns.mean())

    @property
    def outcomes(self) -> dict[str, dict[str, int]] | None:
        """The agent's "wins", "draws" and "losses" as each player; None if it is no game."""
        if self.seats is None:
            return None
        signs = {"wins": 1, "draws": 0, "losses": -1}
        results = [np.sign(self.returns[self.seats == seat]) for seat in range(2)]
        return {
            player: {outcome: int((found == sign).sum()) for outcome, sign in signs.items()}
            for player, found in zip(self.players, results, strict=True)
        }

    def __repr__(self) -> str:
        if self.outcomes:
            return f"Evaluation({self.outcomes})"
        changed = not np.array_equal(self.own_returns, self.returns)
        own = f", own_mean={self.own_mean:.6g}" if changed else ""
        return f"Evaluation{History.__repr__(self).removeprefix('History')[:-1]}{own})"


def evaluate_alone(trainer: Trainer, episodes: int, seed: int) -> Evaluation:
    """Play greedy episodes in a copy of an environment that has one player."""
    env = copy.deepcopy(trainer.components.env)
    own_rewards = record_own_rewards(getattr(env, "adapted", None))
    history = trainer.evaluate(episodes, seed, env)
    own = history.returns
    if own_rewards is not None:
        # The last steps, since an evaluation starts again if it meets an endless episode.
        per_step = np.array(own_rewards)[-history.steps :]
        sums = np.add.reduceat(per_step, np.cumsum(history.lengths) - history.lengths)
        # Sums in another order differ by rounding, which is no change of the rewards.
        own = own if np.allclose(sums, own, rtol=1e-9, atol=1e-9 * abs(per_step).max()) else sums
    return Evaluation.extending(history, own_returns=own)


def evaluate_against(trainer: Trainer, episodes: int, seed: int, opponent: Opponent) -> Evaluation:
    """Play greedy games, from each seat in turn, against an opponent or else a random player."""
    if not trainer.components.has_env:
        raise InputError(NO_ENVIRONMENT)
    components, history = trainer.components, History.zeros(episodes)
    limit = components.settings.max_steps
    seats, rng = np.arange(episodes) % 2, generator(seed, EVALUATION, 0)
    lengths = trainer.recorder.finished.lengths[~trainer.recorder.finished.truncated]
    longest = limit or limit_when_circling(int(lengths.max(initial=0)))
    with copy_of(components.env) as env, seeded_global_rngs(seed):
        other = _opponent_policy(opponent, env, components, generator(seed, EVALUATION, 1))
        for number, seat in enumerate(seats.tolist()):
            policies = (other, trainer.greedy_at) if seat else (trainer.greedy_at, other)
            moves = play_game(env, policies, components.actions, components.settings.masks, rng)
            for move in itertools.islice(moves, longest):
                history.returns[number] += move.reward if move.seat == seat else -move.reward
                history.lengths[number] += 1
                cut = TRUNCATED if move.truncated or limit else CAPPED
                history.endings[number] = TERMINATED if move.terminated else cut
    history.epsilon[:] = np.nan
    players = [str(player) for player in players_of(components.env) or range(2)]
    return Evaluation.extending(history, own_returns=history.returns, players=players, seats=seats)


class Move(NamedTuple):
    """One step of a game. The reward is the mover's, and its negative is the other player's."""

    seat: int
    action: int
    reward: float
    terminated: bool
    truncated: bool


def play_game(
    env: Any, policies: Sequence[Chooser], actions: Actions, masks: bool | None, rng: Generator
) -> Iterator[Move]:
    """Play one game in an `Environment` with a `player_axis`, with a policy for each seat.

    Raises:
        InputError: If a policy makes an illegal move.
        ComponentError: If the game allows no move, though it has not ended.
    """
    axes = Axes.of(env.observation_space)
    row, over = np.zeros(len(axes)), False
    env.reset(row, rng)
    while not over:
        seat, legal = int(row[env.player_axis] > axes.low[env.player_axis]), actions.mask(None)
        if masks:
            env.legal_actions(row, legal)
        if not legal.any():
            raise ComponentError(NO_ACTION.format(env=display_name(env)))
        if not legal[action := policies[seat](row, legal)]:
            raise InputError(f"The opponent chose {actions.nth(action)!r}, which is not legal now.")
        reward, terminated, truncated = env.step(action, row, rng)
        yield Move(seat, action, float(reward), bool(terminated), bool(truncated))
        over = terminated or truncated


@contextlib.contextmanager
def copy_of(env: Environment) -> Iterator[Environment]:
    """A copy to play in, which is closed afterwards."""
    copied = copy.deepcopy(env)
    try:
        yield copied
    finally:
        if implements(copied, Closes) and copied is not env:
            copied.close()


def _opponent_policy(
    opponent: Opponent, env: Environment, ours: AgentComponents, rng: Generator
) -> Chooser:
    if opponent is None:
        return lambda row, legal: int(np.argmax(legal + rng.random(len(legal))))
    if callable(opponent):
        return function_policy(opponent, env, ours.actions)
    if not hasattr(opponent, "greedy_at"):
        raise InputError(
            "opponent must be an agent, or a function from an observation to an action, not "
            f"{type(opponent).__name__}."
        )
    theirs = opponent.task.axes.space, opponent.actions.axes.space, opponent.actions.shape
    if theirs != (env.observation_space, env.action_space, ours.actions.shape):
        raise InputError(
            f"The opponent learned another game: it sees {theirs[0]} and acts in {theirs[1]}."
        )
    return opponent.greedy_at
